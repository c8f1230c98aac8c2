//! The peak memory of rankscope's agents.

use std::thread;
use std::time::Duration;

use crate::Process;

/// Follows a frontend to its end, and gives the highest resident size of any agent below it, in MiB.
///
/// The kernel keeps each peak, so only what an agent adds in its last 50 ms can be missed.
pub fn largest_agent(frontend: &mut Process, limit: Duration) -> Option<u64> {
    const PERIOD: Duration = Duration::from_millis(50);
    let mut largest = None;
    for _ in 0..limit.div_duration_f64(PERIOD) as u64 {
        if !frontend.is_running() {
            break;
        }
        largest = largest.max(frontend.descendants().into_iter().filter_map(peak_kib).max());
        thread::sleep(PERIOD);
    }
    largest.map(|kib| kib.div_ceil(1024))
}

fn peak_kib(pid: i32) -> Option<u64> {
    procfs::process::Process::new(pid).ok()?.status().ok()?.vmhwm
}
