//! The time in file calls by stack, and the files, calls and bytes that go with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rankscope_data::{Activity, FileUse, Nanos, RankSet, Sample, Span, ThreadSamples, ThreadState};

use super::time;
use crate::amount::{Amount, ratio};
use crate::evidence::{StackId, Tally, parts};
use crate::leaf::Frame;
use crate::merge::{Merge, Table, mergeable};
use crate::observation::Observation;

/// How strongly a look speaks for a file that is merely open, that has moved, or that is waited for.
const VOTES: [u64; 3] = [1, 32, 256];
const MOST_FILES: usize = 4;

mergeable! {
    pub struct FileTime {
        pub time: Amount,
        /// The ranks, by the binary logarithm of the share of their own time that they spend here.
        pub ranks: BTreeMap<u32, RankSet>,
        /// The part of the time that the probe saw, with its system calls and their bytes.
        pub probed: Nanos,
        pub calls: u64,
        pub bytes: u64,
        /// The votes for each file, from the ranks that send their stacks.
        pub files: BTreeMap<Arc<str>, u64>,
    }
}

pub fn is_mpi_io(call: &str) -> bool {
    call.starts_with("MPI_File_")
}

/// Time without a core belongs to the shortage of cores.
fn is_in_files(sample: &Sample) -> bool {
    let stack = &sample.stack;
    sample.state != ThreadState::Preempted
        && (stack.activity == Activity::Io || stack.callee.as_deref().is_some_and(is_mpi_io))
}

/// Gives the time of the thread that spends most in files.
pub fn tally(seen: &Observation, frame: &Frame, profiled: bool, tally: &mut Tally) -> Nanos {
    let mut most = 0;
    for thread in &seen.threads {
        let in_files = thread.samples.iter().filter(|sample| is_in_files(sample));
        let mut stacks: BTreeMap<StackId, FileTime> = BTreeMap::new();
        for samples in in_files.into_group_map_by(|sample| Arc::as_ptr(&sample.stack)).into_values() {
            let entry = stacks.entry(tally.intern(&samples[0].stack)).or_default();
            entry.time.merge(time(frame, samples.into_iter()));
        }
        for used in seen.node.files.iter().filter(|used| used.tid == thread.tid) {
            divide(used, thread, seen.span.start, tally, &mut stacks);
        }
        most = most.max(stacks.values().map(|entry| entry.time.total).sum());
        for (id, mut entry) in stacks {
            let level = parts(ratio(entry.time.total, seen.span.length())).max(1).ilog2();
            entry.ranks.insert(level, RankSet::one(seen.rank));
            let files = entry.files.into_iter().filter(|_| profiled);
            entry.files = files.k_largest_by_key(MOST_FILES, |file| file.1).collect();
            tally.node.files.add(id, entry);
        }
    }
    most
}

/// Divides what happened between two looks among the stacks that were in files then.
fn divide(
    used: &FileUse,
    thread: &ThreadSamples,
    window_start: Nanos,
    tally: &mut Tally,
    stacks: &mut BTreeMap<StackId, FileTime>,
) {
    let span = Span::new(window_start + used.span.start, window_start + used.span.end);
    let first = thread.samples.partition_point(|sample| sample.span.end <= span.start);
    let during = thread.samples[first..].iter().take_while(|sample| sample.span.start < span.end);
    let during = during.filter(|sample| is_in_files(sample)).collect_vec();
    let all: Nanos = during.iter().map(|sample| sample.span.within(span).length()).sum();
    for sample in during {
        let entry = stacks.entry(tally.intern(&sample.stack)).or_default();
        let nanos = sample.span.within(span).length();
        entry.probed += nanos;
        entry.calls += (used.calls as f64 * ratio(nanos, all)).round() as u64;
        entry.bytes += (used.bytes as f64 * ratio(nanos, all)).round() as u64;
        for (path, moved) in used.open.iter() {
            entry.files.add(path.clone(), VOTES[usize::from(*moved)] * nanos);
        }
        if let Some(path) = used.blocked_on.as_ref().filter(|_| sample.span.end >= span.end) {
            entry.files.add(path.clone(), VOTES[2] * span.length());
        }
    }
}
