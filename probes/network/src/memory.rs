//! Buffers as large as the host and the job's limits allow.

use std::fs;
use std::path::Path;

use memmap2::{Advice, MmapMut};

use crate::environment::field;

pub const PAGE_BYTES: usize = 4096;
/// A prime, so that stepping by it visits every page.
const PAGE_STRIDE: usize = 1_000_003;

/// What each of `sharers` processes may take, leaving half of what is free to the library.
pub fn allowance(sharers: usize) -> usize {
    let kibibytes = field("/proc/meminfo", "MemAvailable");
    let free =
        kibibytes.and_then(|text| text.trim_end_matches(" kB").parse::<usize>().ok()).map(|kib| kib << 10);
    free.into_iter().chain(group_limits()).min().unwrap_or(usize::MAX) / 2 / sharers
}

/// A batch system sets its limit on the job's control group, or on one above it.
fn group_limits() -> Vec<usize> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let limit = |group: &Path| fs::read_to_string(format!("{mount}{}/{file}", group.display())).ok();
        limits.extend(
            Path::new(group).ancestors().filter_map(|group| limit(group)?.trim().parse::<usize>().ok()),
        );
    }
    limits
}

/// Page-aligned and already faulted in; halved until the address space has room for it.
pub fn buffer(wanted: usize) -> MmapMut {
    let mut sizes = std::iter::successors(Some(wanted), |&bytes| (bytes > 1).then_some(bytes / 2));
    let mut buffer = sizes.find_map(|bytes| MmapMut::map_anon(bytes).ok()).expect("a page of memory");
    // Touched in order, pages are physically adjacent in one run and not in the next, which moves
    // the speed of large messages by a quarter. Scattered pages behave alike in every run.
    let pages = buffer.len().div_ceil(PAGE_BYTES);
    (0..pages).for_each(|step| buffer[step * PAGE_STRIDE % pages * PAGE_BYTES] = 1);
    // The second time that the kernel pins a page it moves it to another list, which is slow.
    (0..2).for_each(|_| _ = buffer.advise(Advice::PopulateRead));
    buffer
}
