//! Enters all of the job's time once: as work of a function, or as a wait with its causes.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, Counter, CounterGroup, Nanos, ThreadState, seconds};
use rankscope_report::ledger::{Blame, Ledger, Rates, Wait, Work};
use rankscope_report::{Cause, CauseKind, Finding, Location};

use super::{Context, findings, openmp};
use crate::amount::{Amount, ratio};
use crate::evidence::StackId;
use crate::merge::{Table, merged};
use crate::openmp::ThreadProperty;

/// Enough to get out of nested helpers.
const LONGEST_PATH: usize = 5;
/// Imbalance lasts if the ranks' totals explain this part of the waiting.
const LASTING: f64 = 0.5;
/// Less than this part of the worst path's excess is noise.
const NOTABLE: f64 = 0.3;
/// Waiting for turns takes at least this part of the time that the others' turns do. Less is jitter,
/// or imbalance that moves.
const TURNS: f64 = 0.5;

/// The function and its nearest callers.
type Path = Vec<String>;

impl Context<'_> {
    pub fn ledger(&self) -> Ledger {
        let (run, stacks) = (&self.evidence.run, &self.evidence.tally.stacks);
        let working =
            stacks.iter().filter(|(_, stack)| matches!(stack.activity, Activity::User | Activity::Io));
        let paths =
            working.map(|(&id, stack)| (id, path(self.place(id), &self.names.callers(stack)))).collect();
        let books = Books { context: self, paths };
        let mut waits = books.waits();
        books.settle_blame(&mut waits);
        let outside = 1.0 - waits.iter().map(|wait| wait.share).sum::<f64>();
        let began = run.began.filter(|_| run.finished == self.evidence.ranks);
        Ledger {
            run_seconds: began.map(|began| seconds(run.last_finish.0.saturating_sub(began.0))),
            cores: run.cores.values().map(|cores| cores.0).sum(),
            work: books.work(outside.max(0.0)),
            waits,
            counters: books.counters(),
        }
    }
}

fn path(place: &Location, callers: &[Location]) -> Path {
    let functions = [place].into_iter().chain(callers).map(|location| location.function.clone());
    functions.dedup().take(LONGEST_PATH).collect()
}

fn wait(finding: Finding, factor: f64) -> Wait {
    let blame = |cause: &Cause| Blame {
        path: path(&cause.location, &cause.path),
        kind: cause.kind,
        share: cause.share,
        in_turns: false,
    };
    Wait {
        causes: finding.causes.iter().map(blame).collect(),
        share: finding.severity * factor,
        margin: (finding.interval[1] - finding.interval[0]) / 2.0 * factor,
        property: finding.property,
        site: finding.site,
    }
}

struct Books<'a> {
    context: &'a Context<'a>,
    /// Of the stacks that are work.
    paths: BTreeMap<StackId, Path>,
}

impl Books<'_> {
    /// Events know how much time is `outside` the runtimes; samples only divide it.
    fn work(&self, outside: f64) -> Vec<Work> {
        let tally = &self.context.evidence.tally;
        let key = |id: &StackId| Some((self.paths.get(id)?, self.context.stack(*id).callee.as_deref()));
        let (mut times, mut states) =
            (BTreeMap::<_, Amount>::new(), BTreeMap::<_, BTreeMap<_, Nanos>>::new());
        for (key, &time) in tally.stack_times.iter().filter_map(|(id, time)| Some((key(id)?, time))) {
            times.add(key, time);
        }
        for ((id, state), &nanos) in tally.profiles.values().flatten() {
            key(id).into_iter().for_each(|key| states.entry(key).or_default().add(*state, nanos));
        }
        let whole: Amount = merged(times.values().copied());
        let entries = times.into_iter().filter(|(_, time)| time.total > 0).map(|(key, time)| {
            let (share, states) = (time.share_of(&whole, None), states.remove(&key).unwrap_or_default());
            let part = |state| ratio(states.get(&state).copied().unwrap_or(0), states.values().sum());
            Work {
                path: key.0.clone(),
                call: key.1.map(str::to_owned),
                share: share.value * outside,
                margin: share.margin * outside,
                asleep: part(ThreadState::Blocked),
                queued: part(ThreadState::Preempted),
            }
        });
        entries.sorted_by(|a, b| b.share.total_cmp(&a.share)).collect()
    }

    fn waits(&self) -> Vec<Wait> {
        let (context, tally) = (self.context, &self.context.evidence.tally);
        // In windows before a rank made its workers, their time was not there to be sampled.
        let sampled = merged(tally.stack_times.values().map(|time| time.total));
        let workers = f64::from(context.evidence.threads.0.saturating_sub(1));
        let (mut serial, mut unmade_in_mpi) = (BTreeMap::<&Path, f64>::new(), 0.0);
        for (id, &nanos) in tally.alone.iter().filter(|_| workers > 0.0) {
            let sum = self.paths.get(id).map_or(&mut unmade_in_mpi, |path| serial.entry(path).or_default());
            *sum += workers * ratio(nanos, sampled);
        }
        let unmade: f64 = serial.values().sum();
        let whole = 1.0 + unmade + unmade_in_mpi;

        let mpi = findings::all(context);
        let in_mpi = mpi.iter().map(|finding| finding.severity).sum::<f64>().max(f64::MIN_POSITIVE);
        let mpi = mpi.into_iter().map(|finding| wait(finding, (1.0 + unmade_in_mpi / in_mpi) / whole));
        let threads = openmp::assess(context).into_iter().flat_map(|threads| threads.findings);
        let blame = |(path, share): (&Path, f64)| Blame {
            path: path.clone(),
            share: share / unmade,
            ..Blame::default()
        };
        let before_workers = Wait {
            property: ThreadProperty::Serial.name().to_owned(),
            share: unmade / whole,
            causes: serial.into_iter().filter(|entry| entry.1 > 0.0).map(blame).collect(),
            ..Wait::default()
        };
        let all = mpi.chain(threads.map(|finding| wait(finding, 1.0 / whole))).chain([before_workers]);
        all.filter(|wait| wait.share > 0.0).sorted_by(|a, b| b.share.total_cmp(&a.share)).collect()
    }

    /// Each path's mean share of a rank's time, and how much more the busiest rank has.
    fn loads(&self) -> BTreeMap<&Path, (f64, f64)> {
        let profiles = &self.context.evidence.tally.profiles;
        let mut loads: BTreeMap<&Path, (f64, f64)> = BTreeMap::new();
        for profile in profiles.values() {
            let (mut times, whole) = (BTreeMap::<&Path, Nanos>::new(), profile.values().sum());
            let working =
                profile.iter().filter_map(|(doing, &nanos)| Some((self.paths.get(&doing.0)?, nanos)));
            working.for_each(|(path, nanos)| times.add(path, nanos));
            for (path, nanos) in times {
                let (mean, most) = loads.entry(path).or_default();
                (*mean, *most) =
                    (*mean + ratio(nanos, whole) / profiles.len() as f64, most.max(ratio(nanos, whole)));
            }
        }
        loads.into_iter().map(|(path, (mean, most))| (path, (mean, most - mean))).collect()
    }

    /// Compares what ranks wait for with the ranks' totals. Those tell through which callers a
    /// function is uneven, where a cause has only one of them, and whether it is uneven at all.
    fn settle_blame(&self, waits: &mut [Wait]) {
        let (loads, others) = (self.loads(), f64::from(self.context.size.max(2) - 1));
        let mut of_ranks = waits.iter_mut().filter(|wait| !wait.property.starts_with("omp-")).collect_vec();
        let causes = of_ranks.iter().flat_map(|wait| wait.causes.iter().map(|cause| (cause, wait.share)));
        let blamed = causes
            .map(|(cause, share)| (cause.path[0].clone(), share * cause.share))
            .into_grouping_map()
            .sum();
        let settle = |cause: Blame| {
            let waited = blamed[&cause.path[0]];
            let same =
                loads.iter().filter(|(path, _)| path[0] == cause.path[0]).map(|(path, load)| (*path, load.1));
            let worst = same.clone().map(|(_, excess)| excess).fold(0.0, f64::max);
            let uneven = same.filter(|&(_, excess)| excess >= NOTABLE * worst).collect_vec();
            let lasting: f64 = uneven.iter().map(|(_, excess)| excess).sum();
            if lasting <= LASTING * waited {
                let in_turns = loads.get(&cause.path).is_some_and(|load| waited >= TURNS * others * load.0);
                return vec![Blame { in_turns, ..cause }];
            }
            let part = |(path, excess): (&Path, f64)| Blame {
                path: path.clone(),
                share: cause.share * excess / lasting,
                ..cause.clone()
            };
            uneven.into_iter().map(part).collect()
        };
        for wait in &mut of_ranks {
            let (in_mpi, working): (Vec<_>, _) =
                wait.causes.drain(..).partition(|cause| cause.kind == CauseKind::Mpi);
            wait.causes = working.into_iter().flat_map(settle).chain(in_mpi).collect();
        }
    }

    fn counters(&self) -> BTreeMap<String, Rates> {
        let mut counts: BTreeMap<String, BTreeMap<_, u64>> = BTreeMap::new();
        for (&(group, counter, address), &count) in &self.context.evidence.tally.node.counts {
            counts
                .entry(self.context.names.place(&[address]).function)
                .or_default()
                .add((group, counter), count);
        }
        let rates = counts.into_iter().filter_map(|(function, counts)| {
            // Only counts of one group cover the same time.
            let per_cycle = |group, counter| {
                let count = counts.get(&(group, counter)).copied().unwrap_or(0);
                Some(ratio(count, *counts.get(&(group, Counter::Cycles))?))
            };
            let pace = per_cycle(CounterGroup::Pace, Counter::Instructions).filter(|&pace| pace > 0.0)?;
            let misses = per_cycle(CounterGroup::Misses, Counter::CacheMisses)?;
            Some((
                function,
                Rates { cycles_per_instruction: 1.0 / pace, misses_per_instruction: misses / pace },
            ))
        });
        rates.collect()
    }
}
