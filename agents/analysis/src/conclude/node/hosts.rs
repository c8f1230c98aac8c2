//! Finds hosts on which the same code takes longer than on the others.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, Nanos, RankSet, ThreadState};
use rankscope_report::{Cause, CauseKind, Finding};

use super::symptoms::Symptoms;
use super::{Assessment, Context, assessment, finding};
use crate::amount::{Share, ratio};
use crate::conclude::names::{Function, function};
use crate::merge::{Table, merged};
use crate::node::HostState;
use crate::property::HOLDS;

/// Every rank of a slow host works at least this many times as long as those of the usual host.
const SLOWER: f64 = 1.08;
const MOST_NAMED: usize = 8;

/// Nothing, for a job on one host.
pub fn assess(context: &Context, waits: &mut [Assessment]) -> Option<Assessment> {
    let is_spread = context.evidence.balance.hosts.len() > 1;
    is_spread.then(|| assessment("slow-host", &[], slow_hosts(context, waits).into_iter().collect()))
}

fn slow_hosts(context: &Context, waits: &mut [Assessment]) -> Option<Finding> {
    let evidence = context.evidence;
    let means = evidence.balance.hosts.values().map(|&(sum, ranks)| sum / ranks).sorted().collect_vec();
    let usual = means[(means.len() - 1) / 2];
    let slowdown = |host: &HostState| ratio(host.least_useful.map_or(0, |least| least.0), usual);
    // With one rank on a host, a slow host cannot be told from a rank with more to do.
    let slow = evidence.node.hosts.values().filter(|host| host.ranks.len() > 1 && slowdown(host) >= SLOWER);
    let slow = slow.collect_vec();
    let factor = slow.iter().map(|host| slowdown(host)).reduce(f64::min)?;
    let ranks: RankSet = merged(slow.iter().map(|host| host.ranks.clone()));

    // Extra work in other code would change the mix of functions by this much.
    let if_other_code = 1.0 - 1.0 / factor;
    let (theirs, others) = (mix(context, &ranks), mix(context, &evidence.ranks.without(&ranks)));
    let alike: f64 =
        theirs.iter().filter_map(|(function, share)| Some(share.min(*others.get(function)?))).sum();
    let explains = |cause: &Cause| cause.kind == CauseKind::Compute && cause.ranks.is_subset(&ranks);
    let symptoms = Symptoms { explains: &explains, besides: &|_| 0.0 };
    let share = symptoms.with(Share::default(), waits);
    if 1.0 - alike > if_other_code / 2.0 || share.value < HOLDS {
        return None;
    }

    let names = slow.iter().map(|host| &host.name).sorted().take(MOST_NAMED).join(",");
    let more = if slow.len() > MOST_NAMED {
        format!(" and {} more", slow.len() - MOST_NAMED)
    } else {
        String::new()
    };
    let longer = 100.0 * (factor - 1.0);
    let fact =
        format!("Every rank on {names}{more} takes at least {longer:.0}% longer for the same functions.");
    Some(Finding {
        evidence: [fact].into_iter().chain(symptoms.take(waits)).collect(),
        advice: format!(
            "leave the host out (`--exclude={names}` in Slurm) and have it checked; if the same ranks are slow on \
             another host, they have more data"
        ),
        ranks: ranks.clone(),
        ..finding("slow-host", "waiting for a host on which the same code takes longer", share)
    })
}

/// Each function's part of the time that these ranks compute.
fn mix(context: &Context, ranks: &RankSet) -> BTreeMap<Function, f64> {
    let mut times: BTreeMap<Function, Nanos> = BTreeMap::new();
    let profiles = context.evidence.tally.profiles.iter().filter(|(rank, _)| ranks.contains(**rank));
    for (&(id, state), &nanos) in profiles.flat_map(|(_, profile)| profile) {
        if state == ThreadState::Running && context.stack(id).activity == Activity::User {
            times.add(function(context.place(id)), nanos);
        }
    }
    let all = times.values().sum();
    times.into_iter().map(|(function, nanos)| (function, ratio(nanos, all))).collect()
}
