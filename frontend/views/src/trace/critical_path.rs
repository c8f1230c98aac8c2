//! The chain of work that sets the run time.

use super::{Lanes, Span};

/// Walks back from `end`. Where the lane that it follows had just waited, it crosses to the rank that
/// was waited for. Returns stretches in order of time, each with the index of its lane.
pub fn critical_path(all: &Lanes, end: u64) -> Vec<Span<usize>> {
    let last_wait = |&lane: &usize| all.lanes[lane].waits.last().map(|wait| wait.end);
    let Some(mut lane) = (0..all.lanes.len()).min_by_key(|lane| (all.lanes[*lane].thread, last_wait(lane)))
    else {
        return Vec::new();
    };
    let (mut path, mut time) = (Vec::new(), end);
    while time > 0 {
        let waits = &all.lanes[lane].waits;
        let Some(wait) = waits[..waits.partition_point(|wait| wait.start < time)].last() else {
            path.push(Span { start: 0, end: time, what: lane });
            break;
        };
        if wait.end < time {
            path.push(Span { start: wait.end, end: time, what: lane });
        }
        // A wait for a rank that was not traced, or that still waits itself, leaves a gap.
        let released = wait.end.min(time);
        let is_free = |&culprit: &usize| {
            let waits = &all.lanes[culprit].waits;
            waits
                .get(waits.partition_point(|wait| wait.end < released))
                .is_none_or(|wait| wait.start >= released)
        };
        (lane, time) = match all.of_rank(wait.what.culprit).find(is_free) {
            Some(culprit) => (culprit, released),
            None => (lane, wait.start),
        };
    }
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rankscope_report::{RankTimeline, Timeline, TimelineWait};

    use super::*;

    /// Each rank's waits as start, length and culprit.
    fn lanes(ranks: Vec<Vec<(u64, u64, u32)>>) -> Lanes {
        let ranks = ranks.into_iter().zip(0..).map(|(waits, rank)| {
            let waits =
                waits.into_iter().map(|(start, length, late)| TimelineWait(start, start + length, late, 0));
            RankTimeline { rank, waits: waits.collect(), ..RankTimeline::default() }
        });
        Lanes::of(&Timeline { ranks: ranks.collect(), ..Timeline::default() })
    }

    #[test]
    fn follows_a_culprit_that_changes() {
        let path = critical_path(&lanes(vec![vec![(10, 20, 1)], vec![(40, 30, 0)]]), 100);
        assert_eq!(path, [Span { start: 0, end: 30, what: 1 }, Span { start: 30, end: 100, what: 0 }]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn ends_on_any_waits_and_never_runs_through_one(
            ranks in prop::collection::vec(prop::collection::vec((0..40u64, 0..9u64, 0..5u32), 0..8), 1..5)
        ) {
            let all = lanes(ranks);
            let path = critical_path(&all, 40);
            prop_assert!(path.is_sorted_by(|a, b| a.end <= b.start));
            for stretch in path {
                let waits = &all.lanes[stretch.what].waits;
                prop_assert!(waits.iter().all(|wait| wait.end <= stretch.start || wait.start >= stretch.end));
            }
        }
    }
}
