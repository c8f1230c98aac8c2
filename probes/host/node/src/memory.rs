//! A rank's page faults, and the size of its memory over time.

use procfs::process::Process;
use procfs::{Current, Meminfo};
use rankscope_data::{MILLISECOND, Memory, Nanos};

use crate::cgroup::Cgroups;
use crate::from_ticks;

const FIRST_STEP: Nanos = 80 * MILLISECOND;
/// At this length the history is thinned to half.
const LONGEST_HISTORY: usize = 128;
/// Less than the analysis takes for growth, which then needs the limits.
const SOME_GROWTH: u64 = 256 << 10;

pub struct MemoryWatch {
    pid: u32,
    process: Option<Process>,
    /// The totals when the window began.
    before: Memory,
    history: Vec<(Nanos, u64)>,
    step: Nanos,
}

impl MemoryWatch {
    pub fn new(pid: u32) -> Self {
        Self {
            pid,
            process: Process::new(pid as i32).ok(),
            before: Memory::default(),
            history: Vec::new(),
            step: FIRST_STEP,
        }
    }

    pub fn open_window(&mut self) {
        self.before = self.totals().unwrap_or_default();
    }

    pub fn poll(&mut self, now: Nanos) {
        if self.history.last().is_some_and(|last| now < last.0 + self.step) {
            return;
        }
        let pages = self.process.as_ref().and_then(|process| process.statm().ok());
        let private = pages.filter(|pages| pages.size > 0).map(|pages| pages.resident - pages.shared);
        self.history.extend(private.map(|pages| (now, pages * procfs::page_size())));
        if self.history.len() == LONGEST_HISTORY {
            self.history = self.history.iter().copied().step_by(2).collect();
            self.step *= 2;
        }
    }

    pub fn read(&self) -> Memory {
        let totals = self.totals().unwrap_or_default();
        let has_grown =
            self.history.first().map(|first| first.1 + SOME_GROWTH) < self.history.last().map(|last| last.1);
        Memory {
            faults: totals.faults.saturating_sub(self.before.faults),
            major_faults: totals.major_faults.saturating_sub(self.before.major_faults),
            system_time: totals.system_time.saturating_sub(self.before.system_time),
            history: self.history.clone(),
            room: has_grown.then(|| self.room()).flatten(),
        }
    }

    fn totals(&self) -> Option<Memory> {
        let stat = self.process.as_ref()?.stat().ok()?;
        Some(Memory {
            faults: stat.minflt + stat.majflt,
            major_faults: stat.majflt,
            system_time: from_ticks(stat.stime),
            ..Memory::default()
        })
    }

    fn room(&self) -> Option<u64> {
        let on_host = Meminfo::current().ok().and_then(|memory| memory.mem_available);
        on_host.into_iter().chain(Cgroups::of(self.pid).memory_room()).min()
    }
}
