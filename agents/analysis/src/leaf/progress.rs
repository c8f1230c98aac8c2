//! Whether one rank is moving, and where it is if not.

use itertools::Itertools;
use rankscope_data::{Activity, Nanos, RankSet, SECOND, Sample, Site, Span};

use super::sampled;
use crate::evidence::{Evidence, Progress};
use crate::merge::{Merge, Most, Table};
use crate::observation::{Observation, is_poll, site_of};

/// Where a rank is now is judged from this much of its latest samples.
const RECENT: Nanos = SECOND;

#[derive(Debug, Default)]
pub struct Movement {
    calls: u64,
    last_call: Nanos,
    /// The end of what has been judged so far.
    judged: Nanos,
    /// Kept from window to window, since a later window does not see an open call begin.
    awaited: RankSet,
}

impl Movement {
    pub fn update(&mut self, seen: &Observation, awaited: RankSet, profiled: bool, evidence: &mut Evidence) {
        let recent =
            Span::new(self.judged.max(seen.span.end.saturating_sub(RECENT)), seen.span.end).within(seen.span);
        self.judged = seen.span.end;
        let samples = seen.leading_thread().map_or(&[][..], |thread| &thread.samples);
        let samples = &samples[samples.partition_point(|sample| sample.span.end <= recent.start)..];
        let in_mpi = |sample: &&Sample| sample.stack.activity == Activity::Mpi;

        let calls =
            seen.totals.iter().filter(|(site, _)| !is_poll(site)).map(|(_, totals)| totals.count).sum();
        let blocking =
            samples.iter().filter(in_mpi).map(|sample| site_of(&sample.stack)).filter(|site| !is_poll(site));
        let known = |site: &Site| site.address.offset != 0;
        let changed_call = blocking.clone().filter(known).dedup().nth(1).is_some();
        let left_a_call = blocking.clone().next().is_some()
            && samples
                .iter()
                .skip_while(|sample| !in_mpi(sample))
                .any(|sample| !in_mpi(&sample) && !sample.stack.frames.is_empty());
        // With the probe off again, counts that stand still say nothing.
        if calls != self.calls || changed_call || !seen.probed && (left_a_call || calls > 0) {
            (self.calls, self.last_call, self.awaited) = (calls, seen.span.end, RankSet::default());
        }
        self.awaited.add(&awaited);

        let (rank, progress) = (RankSet::one(seen.rank), &mut evidence.progress);
        progress.last_call.merge(Most(self.last_call));
        progress.unseen_calls |= seen.unseen_calls;
        progress.now.merge(Most(seen.span.end));
        let time = |samples: &mut dyn Iterator<Item = &Sample>| {
            samples.map(|sample| sample.span.within(recent).length()).sum::<Nanos>()
        };
        if seen.ended {
            progress.ended.add(&rank);
        } else if !seen.stopped && time(&mut samples.iter().filter(in_mpi)) * 2 > time(&mut samples.iter()) {
            self.enter_waiting(samples.iter().filter(in_mpi), seen, profiled, progress);
        } else {
            if seen.stopped {
                progress.stopped.add(&rank);
            }
            let profile = sampled::profile(samples.iter().filter(|_| profiled), recent, &mut evidence.tally);
            if let Some((doing, _)) = profile.into_iter().max_by_key(|&(_, nanos)| nanos) {
                evidence.progress.outside.add(doing, rank);
            }
        }
    }

    fn enter_waiting<'a>(
        &self,
        samples: impl Iterator<Item = &'a Sample>,
        seen: &Observation,
        profiled: bool,
        progress: &mut Progress,
    ) {
        let counts = samples.map(|sample| site_of(&sample.stack)).counts();
        let site = counts.into_iter().max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0)));
        // A moving job's ranks are at random sites, which would make the sets large and say nothing.
        if let Some((site, _)) = site.filter(|_| self.last_call < seen.span.end) {
            progress.waiting.add(site, RankSet::one(seen.rank));
        }
        if profiled && !self.awaited.is_empty() {
            progress.awaited.insert(seen.rank, self.awaited.without(&RankSet::one(seen.rank)));
        }
    }
}
