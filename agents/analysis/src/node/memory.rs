//! The time in page faults, and memory that keeps growing.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{
    Activity, MICROSECOND, MILLISECOND, Memory, Nanos, Rank, RankSet, Sample, ThreadState, seconds,
};

use super::time;
use crate::amount::{Amount, ratio};
use crate::evidence::{StackId, Tally};
use crate::leaf::Frame;
use crate::merge::{Least, Merge, Most, Table, mergeable};
use crate::observation::Observation;
use crate::property::LISTED;

/// The most that a fault is taken to cost: mapping a page and freeing it again, or reading it.
const MINOR_FAULT: Nanos = 3 * MICROSECOND;
const MAJOR_FAULT: Nanos = 20 * MILLISECOND;
/// The return from the trap and a miss in the TLB follow outside the kernel, and add this part to a fault.
const AFTER_FAULT: f64 = 0.125;
/// Growth is steady if each of this many parts of the history adds about as much, and at least this.
const PARTS: usize = 4;
const LEAST_RISE: u64 = 128 << 10;

mergeable! {
    pub struct Paging {
        /// In the kernel, and waiting for a disk.
        pub running: Amount,
        pub blocked: Amount,
        pub faults: u64,
        pub major_faults: u64,
        pub ranks: RankSet,
        /// Where threads waited for a disk.
        pub stacks: BTreeMap<StackId, Nanos>,
    }
}

mergeable! {
    /// The ranks of one host that grow.
    pub struct Growth {
        pub ranks: RankSet,
        pub bytes_a_second: u64,
        pub room: Option<Least<u64>>,
        pub watched: Most<Nanos>,
    }
}

/// Gives the rank's time in faults.
pub fn tally(seen: &Observation, frame: &Frame, tally: &mut Tally) -> Nanos {
    let memory = &seen.node.memory;
    let doing = |activity, state| {
        seen.samples().filter(move |sample| sample.stack.activity == activity && sample.state == state)
    };
    let at_most = |time: Amount, limit: Nanos| time.scaled(ratio(limit, time.total).min(1.0));

    let in_files = time(frame, doing(Activity::Io, ThreadState::Running)).total;
    let in_kernel = memory.system_time.saturating_sub(in_files).min(memory.faults * MINOR_FAULT);
    let with_return = (in_kernel as f64 * (1.0 + AFTER_FAULT)) as Nanos;
    let running = at_most(time(frame, doing(Activity::User, ThreadState::Running)), with_return);

    // Only a fault puts a thread to sleep outside every call, or in one that just copies memory.
    let is_fault = |sample: &&Sample| {
        !sample.stack.frames.is_empty()
            && sample.stack.callee.as_ref().is_none_or(|call| call.contains("mem"))
    };
    let asleep = || doing(Activity::User, ThreadState::Blocked).filter(is_fault);
    let blocked = at_most(time(frame, asleep()), memory.major_faults * MAJOR_FAULT);

    let lost = running.total + blocked.total;
    if ratio(lost, seen.span.length()) < LISTED {
        return 0;
    }
    let mut stacks = BTreeMap::new();
    for sample in asleep().filter(|_| blocked.total > 0) {
        stacks.add(tally.intern(&sample.stack), sample.span.length());
    }
    let (faults, major_faults, ranks) = (memory.faults, memory.major_faults, RankSet::one(seen.rank));
    tally.node.paging.merge(Paging { running, blocked, faults, major_faults, ranks, stacks });
    lost
}

/// Each part's lowest point counts, so that memory which is freed again is no growth.
pub fn growth(rank: Rank, memory: &Memory) -> Option<Growth> {
    let history = &memory.history;
    let part = |index: usize| &history[index * history.len() / PARTS..(index + 1) * history.len() / PARTS];
    let floors: Option<Vec<_>> =
        (0..PARTS).map(|index| part(index).iter().min_by_key(|point| point.1)).collect();
    let floors = floors?;
    let rises = floors.iter().tuple_windows().map(|(earlier, later)| later.1.saturating_sub(earlier.1));
    let (least, most) = rises.minmax().into_option()?;
    let (first, last) = (floors[0], floors[PARTS - 1]);
    (least >= LEAST_RISE.max(most / 3)).then(|| Growth {
        ranks: RankSet::one(rank),
        bytes_a_second: ((last.1 - first.1) as f64 / seconds(last.0 - first.0)) as u64,
        room: memory.room.map(Least),
        watched: Most(history[history.len() - 1].0 - history[0].0),
    })
}

#[cfg(test)]
mod tests {
    use rankscope_data::SECOND;

    use super::*;

    fn mib_a_second(mib_at: impl Fn(u64) -> u64) -> Option<u64> {
        let history = (0..40).map(|second| (second * SECOND, mib_at(second) << 20)).collect();
        growth(0, &Memory { history, ..Memory::default() }).map(|growth| growth.bytes_a_second >> 20)
    }

    #[test]
    fn only_a_steady_rise_is_growth() {
        assert_eq!(mib_a_second(|second| 3 * second + second % 2 * 500), Some(3));
        assert_eq!(mib_a_second(|second| second % 7 * 100), None);
        assert_eq!(mib_a_second(|second| second.min(15) * 100), None);
        assert_eq!(growth(0, &Memory::default()), None);
    }
}
