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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn reads_a_whole_sample_and_no_stack_from_part_of_one(
            time: u64, registers: [u64; 4], stack in prop::collection::vec(any::<u8>(), 1..64), cut: prop::sample::Index,
        ) {
            let words = [&[abi::PERF_RECORD_SAMPLE.into(), time, 2], &registers[..], &[64]].concat();
            let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).chain(stack.clone()).collect();
            bytes.resize(8 * words.len() + 64, 0);
            bytes.extend((stack.len() as u64).to_le_bytes());
            let (registers, after_system_call) = x86_64::sampled(registers);
            let tick = Tick { time, registers, after_system_call, stack: &stack };
            prop_assert_eq!(Record::parse(&bytes), Some(Record::Tick(tick)));
            let part = Record::parse(&bytes[..cut.index(bytes.len())]);
            prop_assert!(matches!(part, None | Some(Record::Tick(Tick { stack: [], .. }))), "{:?}", part);
        }
    }
}
