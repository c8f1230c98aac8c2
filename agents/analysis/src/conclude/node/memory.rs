//! The findings about page faults and growing memory.

use rankscope_data::{Activity, Counter, RankSet, seconds};
use rankscope_logp::units::bytes as size;
use rankscope_report::{Finding, Location, Site};

use super::{Assessment, Context, assessment, finding};
use crate::amount::{Share, ratio};
use crate::conclude::names::{as_shown, heaviest};
use crate::merge::merged;

/// Growth is reported once it has gone on this long, if it reaches the limit within a day.
const LEAST_WATCHED: f64 = 2.5;
const HORIZON: f64 = 24.0 * 3600.0;

pub fn paging(context: &Context) -> Option<Assessment> {
    let tally = &context.evidence.tally;
    let paging = Some(&tally.node.paging).filter(|paging| !paging.ranks.is_empty())?;
    let share = merged([paging.running, paging.blocked]).share_of(&tally.sampled.whole, None);
    let (faults, location, kind, advice) = if paging.blocked.total > paging.running.total {
        let stacks = paging.stacks.iter().map(|(&id, &nanos)| (as_shown(context.place(id)), nanos as f64));
        let advice = "use less memory on each host, or read mapped files in order and ahead of their use";
        (paging.major_faults, heaviest(stacks), "read from a disk", advice)
    } else {
        let advice = "allocate large arrays once and reuse them, or let malloc keep freed memory with \
                      `MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=-1`";
        (paging.faults, faulting_line(context), "touched for the first time", advice)
    };
    let found = Finding {
        ranks: paging.ranks.clone(),
        site: Site { call: String::new(), location: location.unwrap_or_default() },
        evidence: vec![format!("While the job was measured, {faults} pages were {kind}.")],
        advice: advice.to_owned(),
        ..finding("paging", "the kernel handling page faults", share)
    };
    Some(assessment("paging", &[], vec![found]))
}

/// For faults in a library, such as in `memset`, this is the line that spends most time in libraries.
fn faulting_line(context: &Context) -> Option<Location> {
    let tally = &context.evidence.tally;
    let faults = tally.node.counts.iter().filter(|(key, _)| key.1 == Counter::PageFaults);
    let own = |address| context.names.is_users(address).then(|| as_shown(&context.names.place(&[address])));
    heaviest(faults.map(|(key, &count)| (own(key.2), count as f64)))?.or_else(|| {
        let in_libraries = tally.profiles.values().flatten().filter(|(doing, _)| {
            let stack = context.stack(doing.0);
            stack.activity == Activity::User && stack.callee.is_some()
        });
        heaviest(in_libraries.map(|(doing, &nanos)| (as_shown(context.place(doing.0)), nanos as f64)))
    })
}

/// It costs no time yet, and is listed whatever else holds.
pub fn growth(context: &Context) -> Option<Finding> {
    let hosts = context.evidence.node.hosts.values().filter_map(|host| {
        let growth = host.growth.as_ref().filter(|growth| seconds(growth.watched.0) >= LEAST_WATCHED)?;
        let left = ratio(growth.room?.0, growth.bytes_a_second);
        (left < HORIZON).then_some((left, &host.name, growth))
    });
    let ranks: RankSet = merged(hosts.clone().map(|host| host.2.ranks.clone()));
    let (left, name, growth) = hosts.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let watched = seconds(growth.watched.0);
    let left = match left / 60.0 {
        ..2.0 => format!("{left:.0} seconds"),
        minutes @ ..120.0 => format!("{minutes:.0} minutes"),
        minutes => format!("{:.0} hours", minutes / 60.0),
    };
    Some(Finding {
        ranks,
        // A short look may have caught a phase in which the job fills its arrays.
        confidence: watched / (watched + LEAST_WATCHED),
        evidence: vec![format!(
            "On {name}, memory has grown by {} a second for {watched:.0} seconds. At that rate it runs out in {left}.",
            size(growth.bytes_a_second)
        )],
        advice: "free what each iteration allocates, including MPI requests, datatypes and communicators"
            .to_owned(),
        ..finding("memory-growth", "memory that grows steadily towards its limit", Share::default())
    })
}
