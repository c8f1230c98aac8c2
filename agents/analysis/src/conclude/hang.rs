//! Tells a hung job from a moving one, and finds the ranks that the others wait for.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Rank, RankSet, Site, ThreadState};
use rankscope_logp::units::seconds as duration;
use rankscope_report::{self as report, Cause, CauseKind, Finding};

use super::names::function;
use super::{Context, excess};
use crate::amount::ratio;
use crate::merge::merged;
use crate::node::is_mpi_io;
use crate::property::Property;

/// How long a job without a known iteration may go without completing a call, in seconds.
const LONGEST_SILENCE: f64 = 25.0;
const MOST_PLACES: usize = 6;

/// Calls that only another thread or a signal can end.
const WITHOUT_TIME_LIMIT: [&str; 7] =
    ["pause", "sigsuspend", "sigwait", "pthread_mutex_lock", "pthread_cond_wait", "pthread_join", "sem_wait"];

/// `quiet` is how long no call has completed, and `period` the job's iteration, if it had any.
pub fn finding(context: &Context, quiet: f64, ever_moved: bool, period: Option<f64>) -> Option<Finding> {
    let evidence = context.evidence;
    let progress = &evidence.progress;
    let waiting: RankSet = merged(progress.waiting.values().cloned());
    let outside = evidence.ranks.without(&waiting).without(&progress.ended);
    let blocked_for_good = progress.outside.iter().filter(|&(&(id, state), _)| {
        let callee = context.stack(id).callee.as_deref();
        state == ThreadState::Blocked
            && evidence.threads.0 == 1
            && callee.is_some_and(|name| WITHOUT_TIME_LIMIT.contains(&name))
    });
    let may_return =
        outside.without(&progress.stopped).without(&merged(blocked_for_good.map(|(_, ranks)| ranks.clone())));
    let in_file_call = progress.waiting.keys().any(|site| is_mpi_io(&site.call));
    // Samples alone cannot tell one endless call from the same call made again and again.
    let counted = waiting.is_subset(&evidence.coverage.entered);
    let all_present = evidence.ranks.len() == u64::from(context.size);
    let in_one_collective = waiting == evidence.ranks
        && progress.waiting.keys().exactly_one().is_ok_and(|site| !is_pairwise(site));
    let certain = may_return.is_empty()
        && !in_file_call
        && !in_one_collective
        && all_present
        && (counted || !outside.is_empty());

    let usual = period.map_or(LONGEST_SILENCE, |period| (10.0 * period).clamp(2.0, LONGEST_SILENCE));
    let long_enough = if !ever_moved {
        0.3
    } else if certain {
        1.0
    } else {
        usual
    };
    let (site, _) = progress.waiting.iter().max_by_key(|(_, ranks)| ranks.len())?;
    if quiet < long_enough
        || !counted && outside.is_empty() && progress.waiting.len() == 1
        || !counted && ever_moved
    {
        return None;
    }

    let mut facts = vec![format!("No MPI call has completed for {}.", duration(quiet))];
    let mut causes = outside_causes(context, &outside);
    if causes.is_empty() {
        causes = match cycle(context) {
            _ if in_one_collective => {
                facts.push("Every rank is in the same call, which may only be slow.".to_owned());
                waiting_causes(context, &waiting, CauseKind::Mpi)
            }
            Some(cycle) => {
                let rest = cycle.iter().skip(1).chain(&cycle[..1]).join(", which waits for ");
                facts.push(format!("Deadlock: rank {} waits for {rest}.", cycle[0]));
                waiting_causes(context, &cycle.into_iter().collect(), CauseKind::Deadlock)
            }
            None => {
                facts.push("Every rank is inside MPI. The calls began before the probe was on, so their peers are unknown.".to_owned());
                waiting_causes(context, &suspects(&progress.waiting), CauseKind::Mpi)
            }
        };
    } else if !certain {
        facts.push("This may be a long phase of the culprit's, and no hang.".to_owned());
    }
    if progress.waiting.len() > 1 {
        let places = progress.waiting.iter().take(MOST_PLACES).map(|(site, ranks)| {
            format!("{} in {} from {}", ranks, site.call, context.names.place(&[site.address]).function)
        });
        facts.push(format!("The waiting ranks: {}.", places.format("; ")));
    }
    if !progress.ended.is_empty() {
        facts.push(format!("These ranks have exited: {}.", progress.ended));
    }
    let all: u64 = causes.iter().map(|cause| cause.ranks.len()).sum();
    causes.iter_mut().for_each(|cause| cause.share = ratio(cause.ranks.len(), all));

    let severity = ratio(waiting.len(), evidence.ranks.len());
    // A phase that has lasted `quiet` is taken to be as likely as not to outlast `usual`.
    let confidence = if certain { quiet / (quiet + 0.05) } else { quiet / (quiet + usual) };
    Some(Finding {
        property: Property::NoProgress.name().to_owned(),
        meaning: Property::NoProgress.meaning().to_owned(),
        severity,
        interval: [severity; 2],
        confidence,
        ranks: waiting,
        site: report::Site { call: site.call.to_string(), location: context.names.place(&[site.address]) },
        causes,
        evidence: facts,
        advice: Property::NoProgress.advice().to_owned(),
        ..Finding::default()
    })
}

/// The ranks that are not in MPI: stopped ones first, then the smallest group.
fn outside_causes(context: &Context, outside: &RankSet) -> Vec<Cause> {
    let progress = &context.evidence.progress;
    let mut causes: BTreeMap<_, Cause> = BTreeMap::new();
    let mut add = |ranks: RankSet, cause: Cause| {
        for (ranks, kind) in [
            (ranks.intersection(&progress.stopped), CauseKind::Stopped),
            (ranks.without(&progress.stopped), cause.kind),
        ] {
            if !ranks.is_empty() {
                causes
                    .entry((function(&cause.location), kind))
                    .or_insert(Cause { kind, ..cause.clone() })
                    .ranks
                    .add(&ranks);
            }
        }
    };
    for (&(id, state), ranks) in &progress.outside {
        let stack = context.stack(id);
        let state = if state == ThreadState::Preempted { ThreadState::Running } else { state };
        let cause = Cause {
            location: context.place(id).clone(),
            kind: excess::kind(stack.activity, state),
            call: stack.callee.as_deref().map(str::to_owned),
            path: context.names.callers(stack),
            ..Cause::default()
        };
        add(ranks.clone(), cause);
    }
    let unseen = outside.without(&merged(progress.outside.values().cloned()));
    add(unseen, Cause { location: context.names.place(&[]), ..Cause::default() });
    causes
        .into_values()
        .sorted_by_key(|cause| (cause.kind != CauseKind::Stopped, cause.ranks.len()))
        .collect()
}

fn waiting_causes(context: &Context, culprits: &RankSet, kind: CauseKind) -> Vec<Cause> {
    let sites =
        context.evidence.progress.waiting.iter().map(|(site, ranks)| (site, ranks.intersection(culprits)));
    let causes = sites.filter(|(_, ranks)| !ranks.is_empty()).map(|(site, ranks)| Cause {
        ranks,
        location: context.names.place(&[site.address]),
        kind,
        call: Some(site.call.to_string()),
        ..Cause::default()
    });
    causes.sorted_by_key(|cause| cause.ranks.len()).collect()
}

fn is_pairwise(site: &Site) -> bool {
    let call = site.call.to_lowercase();
    ["send", "recv", "probe", "mpi_wait", "mpi_test"].iter().any(|part| call.contains(part))
}

/// Ranks in a collective wait for those that are not in it, so point-to-point calls are suspected
/// first; among calls of one kind, the ranks that are not where most are.
fn suspects(waiting: &BTreeMap<Site, RankSet>) -> RankSet {
    let all: RankSet = merged(waiting.values().cloned());
    let pairwise: RankSet =
        merged(waiting.iter().filter(|(site, _)| is_pairwise(site)).map(|(_, ranks)| ranks.clone()));
    let majority = waiting.values().find(|ranks| ranks.len() * 2 > all.len() && ranks.len() < all.len());
    match majority {
        // A lone rank that is elsewhere than very many is the likelier mistake, whatever its call.
        Some(ranks) if pairwise.is_empty() || pairwise == all || ranks.len() * 8 >= all.len() * 7 => {
            all.without(ranks)
        }
        _ if pairwise.is_empty() => all,
        _ => pairwise,
    }
}

/// Ranks that each wait for the next. One in a collective waits for the members not yet in it.
fn cycle(context: &Context) -> Option<Vec<Rank>> {
    let progress = &context.evidence.progress;
    let next = |rank: Rank| {
        let awaited = progress.awaited.get(&rank)?;
        let beside = progress.waiting.values().find(|ranks| ranks.contains(rank))?;
        let known = |ranks: RankSet| ranks.iter().find(|rank| progress.awaited.contains_key(rank));
        known(awaited.without(beside)).or_else(|| known(awaited.clone()))
    };
    progress.awaited.keys().find_map(|&start| {
        let mut path = vec![start];
        loop {
            let rank = next(path[path.len() - 1])?;
            if let Some(first) = path.iter().position(|&seen| seen == rank) {
                return Some(path.split_off(first));
            }
            path.push(rank);
        }
    })
}
