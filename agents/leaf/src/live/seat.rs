//! Keeps the leaf's thread off the cores of the ranks that others wait for. What it takes from those
//! delays the whole job, and when every core is busy the scheduler leaves it wherever it began.

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

pub struct Seat {
    allowed: Option<CpuSet>,
}

impl Seat {
    pub fn new() -> Self {
        Self { allowed: sched_getaffinity(THIS_THREAD).ok() }
    }

    /// If these threads may run on all of the leaf's cores, so does the leaf.
    pub fn avoid(&self, tids: impl Iterator<Item = u32>) {
        let Some(allowed) = self.allowed else { return };
        let mut rest = allowed;
        for taken in tids.filter_map(|tid| sched_getaffinity(Pid::from_raw(tid as i32)).ok()) {
            for core in (0..CpuSet::count()).filter(|&core| taken.is_set(core) == Ok(true)) {
                let _ = rest.unset(core);
            }
        }
        let _ = sched_setaffinity(THIS_THREAD, if rest == CpuSet::new() { &allowed } else { &rest });
    }
}
