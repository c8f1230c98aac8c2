//! What /proc shows of one thread.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use rankscope_data::Nanos;

use crate::timeline::Scheduled;
use crate::x86_64::Registers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// On a CPU, or waiting for one.
    Awake,
    AtRest(Registers),
    /// At rest, but where is not ours to see.
    Hidden,
    Gone,
}

pub struct Task {
    folder: String,
    system_call: Option<File>,
    /// Whether the last look lacked ptrace permission.
    pub refused: bool,
}

impl Task {
    pub fn new(pid: u32, tid: u32) -> Self {
        Self { folder: format!("/proc/{pid}/task/{tid}"), system_call: None, refused: false }
    }

    pub fn name(&self) -> Vec<u8> {
        fs::read(format!("{}/comm", self.folder)).unwrap_or_default()
    }

    /// The letter that `ps` shows.
    pub fn state(&self) -> Option<u8> {
        let stat = fs::read(format!("{}/stat", self.folder)).ok()?;
        stat.rsplit(|&byte| byte == b')').next()?.get(1).copied()
    }

    /// The least time that the thread's reads and writes so far can have taken.
    pub fn time_in_files(&self) -> Option<Nanos> {
        const CALL: Nanos = 100;
        const BYTES_A_NANOSECOND: u64 = 20;
        let text = fs::read_to_string(format!("{}/io", self.folder)).ok()?;
        let count = |name| figure(&text, name);
        Some(
            (count("syscr:")? + count("syscw:")?) * CALL
                + (count("rchar:")? + count("wchar:")?) / BYTES_A_NANOSECOND,
        )
    }

    pub fn scheduled(&self) -> Option<Scheduled> {
        let text = fs::read_to_string(format!("{}/schedstat", self.folder)).ok()?;
        let mut numbers = text.split_ascii_whitespace().map(|number| number.parse().ok());
        let (ran, queued, turns): (_, _, u64) = (numbers.next()??, numbers.next()??, numbers.next()??);
        // The turns include every yield of a rank that polls.
        let status = fs::read_to_string(format!("{}/status", self.folder)).ok()?;
        let sleeps = figure(&status, "voluntary_ctxt_switches:")?;
        // A kernel that does not keep them gives zeros.
        (turns > 0).then_some(Scheduled { ran, queued, sleeps })
    }

    pub fn look(&mut self) -> Look {
        let mut text = [0; 256];
        let read = self.read_system_call(&mut text);
        self.refused = read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
        read.ok().and_then(|length| parse_system_call(&text[..length])).unwrap_or_else(|| {
            match self.state() {
                Some(b'R') => Look::Awake,
                Some(b'Z' | b'X') | None => {
                    self.refused = false;
                    Look::Gone
                }
                Some(_) => Look::Hidden,
            }
        })
    }

    fn read_system_call(&mut self, text: &mut [u8]) -> io::Result<usize> {
        let file = match self.system_call.take() {
            Some(file) => file,
            None => File::open(format!("{}/syscall", self.folder))?,
        };
        self.system_call.insert(file).read_at(text, 0)
    }

    /// Gives back the descriptor that makes looks cheap.
    pub fn close(&mut self) {
        self.system_call = None;
    }
}

fn figure(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
}

/// `running`, or a call's number and arguments followed by the stack pointer and program counter.
fn parse_system_call(text: &[u8]) -> Option<Look> {
    let text = str::from_utf8(text).ok()?.trim_end();
    if text == "running" {
        return Some(Look::Awake);
    }
    let mut numbers = text.rsplit(' ').map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let (pc, sp) = (numbers.next()??, numbers.next()??);
    (sp != 0).then_some(Look::AtRest(Registers { pc, sp, bp: None }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn finds_no_stack_in_a_running_or_dead_thread() {
        assert_eq!(parse_system_call(b"running\n"), Some(Look::Awake));
        assert_eq!(parse_system_call(b"-1 0x0 0x0\n"), None);
        assert_eq!(parse_system_call(b""), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn finds_the_registers(call in "-1|[0-9]{1,3}( 0x[0-9a-f]{1,16}){6}", sp in 1u64.., pc: u64) {
            let look = parse_system_call(format!("{call} {sp:#x} {pc:#x}\n").as_bytes());
            prop_assert_eq!(look, Some(Look::AtRest(Registers { pc, sp, bp: None })));
        }
    }
}
