//! The records of an event, as `perf_event_open(2)` lays them out.

use perf_event_open_sys::bindings as abi;
use rankscope_data::Nanos;

use crate::x86_64::{self, Registers};

#[derive(Debug, PartialEq, Eq)]
pub struct Tick<'a> {
    pub time: Nanos,
    pub registers: Registers,
    /// Whether the thread was just returning from a system call.
    pub after_system_call: bool,
    /// The stack, from the stack pointer upwards.
    pub stack: &'a [u8],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Tick(Tick<'a>),
    SwitchedIn(Nanos),
    SwitchedOut {
        time: Nanos,
        runnable: bool,
    },
    Exited(Nanos),
    /// The thread made another thread or process.
    Forked,
    /// The thread mapped code.
    Mapped,
    /// The ring was full.
    Lost,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&[a, b, c, d, low, high, _, _], body) = bytes.split_first_chunk()?;
        let flag = |flag: u32| u32::from(u16::from_le_bytes([low, high])) & flag != 0;
        let time = u64::from_le_bytes(*body.last_chunk()?);
        Some(match u32::from_le_bytes([a, b, c, d]) {
            abi::PERF_RECORD_SWITCH if flag(abi::PERF_RECORD_MISC_SWITCH_OUT) => {
                Self::SwitchedOut { time, runnable: flag(abi::PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) }
            }
            abi::PERF_RECORD_SWITCH => Self::SwitchedIn(time),
            abi::PERF_RECORD_SAMPLE => Self::Tick(Tick::parse(body)?),
            abi::PERF_RECORD_EXIT => Self::Exited(time),
            abi::PERF_RECORD_FORK => Self::Forked,
            abi::PERF_RECORD_MMAP => Self::Mapped,
            abi::PERF_RECORD_LOST => Self::Lost,
            _ => return None,
        })
    }
}

impl<'a> Tick<'a> {
    fn parse(mut body: &'a [u8]) -> Option<Self> {
        let mut word = || body.split_off(..8)?.try_into().ok().map(u64::from_le_bytes);
        let time = word()?;
        word().filter(|&kind| kind == u64::from(abi::PERF_SAMPLE_REGS_ABI_64))?;
        let (registers, after_system_call) = x86_64::sampled([word()?, word()?, word()?, word()?]);
        let room = word()? as usize;
        let (copy, rest) = body.split_at_checked(room)?;
        let filled = rest.first_chunk().map_or(0, |&filled| u64::from_le_bytes(filled));
        Some(Self { time, registers, after_system_call, stack: copy.get(..filled as usize)? })
    }
}
