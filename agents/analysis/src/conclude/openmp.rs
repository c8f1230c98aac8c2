//! The findings about OpenMP threads, and their part in the efficiencies.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Construct, Nanos, RankSet};
use rankscope_report::{self as report, Cause, CauseKind, Efficiency, Finding, OpenMpEfficiency};

use super::assessment::Assessment;
use super::excess::{self, Profile};
use super::names::{as_shown, function};
use super::{Context, causes};
use crate::amount::{Share, ratio};
use crate::evidence::Doing;
use crate::merge::{Table, merged};
use crate::openmp::{ThreadLoss, ThreadProperty, opener};
use crate::property::LISTED;
use crate::waits::blame::Stretch;

/// The share of the job's time that threads lose to each other.
pub fn share(context: &Context) -> Share {
    let tally = &context.evidence.tally;
    merged(tally.threads.values().map(|loss| loss.time)).share_of(&tally.sampled.whole, None)
}

/// Nothing, for a job without a team of threads.
pub fn assess(context: &Context) -> Option<Assessment> {
    let stacks = context.evidence.tally.stacks.values();
    let outlined: BTreeMap<_, _> =
        stacks.filter_map(|stack| opener(stack).zip(stack.region?.outlined)).collect();
    let mut lines: BTreeMap<_, ThreadLoss> = BTreeMap::new();
    for (&(property, spot), loss) in &context.evidence.tally.threads {
        let call = spot.and_then(|spot| spot.1).map(|call| {
            outlined.get(&call).copied().filter(|&start| context.names.is_users(start)).unwrap_or(call)
        });
        let construct = spot.map(|(construct, _)| match (property, construct) {
            (ThreadProperty::Serial, Construct::Barrier) => Construct::Single,
            _ => construct,
        });
        let location = as_shown(&context.names.place(call.as_slice()));
        let inlined_into =
            context.names.path(call.as_slice()).skip(1).map(|place| as_shown(&place)).collect_vec();
        lines.add((property, construct, location, inlined_into), loss.clone());
    }
    let findings = lines.into_iter().map(|((property, construct, location, path), loss)| {
        let site = construct.map(|construct| report::Site { call: construct.name().to_owned(), location });
        Finding { path, ..finding(context, property, construct, site, &loss) }
    });
    let findings = findings.sorted_by(|a, b| b.severity.total_cmp(&a.severity)).collect_vec();
    (!findings.is_empty()).then(|| Assessment {
        name: "omp-time",
        severity: share(context).value,
        tested: ThreadProperty::ALL.map(ThreadProperty::name).into(),
        findings,
    })
}

fn finding(
    context: &Context,
    property: ThreadProperty,
    construct: Option<Construct>,
    site: Option<report::Site>,
    loss: &ThreadLoss,
) -> Finding {
    let share = loss.time.share_of(&context.evidence.tally.sampled.whole, None);
    let worst = loss.losers.keys().next_back().copied().unwrap_or(0);
    let ranks: RankSet = merged(loss.losers.range(worst.saturating_sub(2)..).map(|(_, ranks)| ranks.clone()));
    let found = excess::causes(context, &profile(&loss.late), &profile(&loss.early));
    let causes =
        causes::combine(found.into_iter().map(|cause| Cause { ranks: ranks.clone(), ..cause }).collect());
    // Outside regions there is no construct, and the serial code stands for one.
    let serial_code = || report::Site {
        call: String::new(),
        location: causes.first().map_or_else(|| context.names.place(&[]), |cause| cause.location.clone()),
    };
    let rate = (property == ThreadProperty::Overhead && loss.rate.0 >= 1000)
        .then(|| format!("A thread comes here every {:.1} microseconds.", 1e6 / loss.rate.0 as f64));
    Finding {
        property: property.name().to_owned(),
        meaning: property.meaning().to_owned(),
        severity: share.value,
        interval: share.interval(),
        confidence: share.confidence_above(LISTED),
        ranks,
        site: site.unwrap_or_else(serial_code),
        evidence: rate.into_iter().collect(),
        advice: advice(property, construct, causes.first()),
        causes,
        ..Finding::default()
    }
}

fn profile(sampled: &BTreeMap<Doing, (u128, u64)>) -> Profile {
    let outside = sampled.values().map(|entry| entry.0).sum();
    let mut profile = Profile::default();
    profile.add_stretch(&Stretch { weight: 1, outside, sampled: sampled.clone(), ..Stretch::default() }, 1.0);
    profile
}

fn advice(property: ThreadProperty, construct: Option<Construct>, cause: Option<&Cause>) -> String {
    use ThreadProperty::{Contention, Imbalance, Overhead, Serial};
    let work =
        cause.map_or("the work".to_owned(), |cause| format!("the work in {}", cause.location.function));
    match (property, construct, cause.map(|cause| cause.kind)) {
        (_, _, Some(CauseKind::Preempted)) => {
            "give each thread a core of its own, and keep other processes off those cores".to_owned()
        }
        (Imbalance, Some(Construct::Taskwait), _) => format!("cut {work} into more tasks of similar size"),
        (Imbalance, ..) => {
            format!("spread {work} evenly over the threads, for instance with schedule(dynamic) or schedule(guided)")
        }
        (Serial, _, Some(CauseKind::Io)) => {
            "do that I/O less often, or in a task or thread of its own while the others compute".to_owned()
        }
        (Serial, Some(Construct::Ordered), _) => {
            format!("move {work} out of the ordered section, or store the results and use them after the loop")
        }
        (Serial, Some(_), _) => format!("share {work} among the threads, or let the others go on with nowait"),
        (Serial, None, _) => format!("do {work} in parallel too, or run fewer threads in each of more processes"),
        (Contention, ..) => {
            format!("do {work} without holding the lock: use a reduction, atomics, private copies or finer locks")
        }
        (Overhead, Some(Construct::Loop), _) => "hand out larger chunks, or use schedule(static)".to_owned(),
        (Overhead, Some(Construct::Task | Construct::Taskwait), _) => {
            "make fewer, larger tasks, and stop making them below some size".to_owned()
        }
        (Overhead, Some(Construct::Parallel), _) => {
            "give the region more work: parallelise an outer loop, join neighbouring regions, or add an if clause"
                .to_owned()
        }
        (Overhead, ..) => "synchronise less often: do more work in between, or use nowait".to_owned(),
    }
}

/// Says so where a rank that others wait for is held up by one of its own threads.
pub fn link_to_waits(threads: &[Finding], waits: &mut [Finding]) {
    for wait in waits {
        let Some(cause) = wait.causes.first() else { continue };
        let is_same = |other: &Cause| {
            function(&other.location) == function(&cause.location)
                && cause.ranks.without(&other.ranks) != cause.ranks
        };
        let mut listed = threads.iter().take_while(|finding| finding.severity >= LISTED);
        if let Some(finding) = listed.find(|finding| finding.causes.first().is_some_and(is_same)) {
            let code = &cause.location.function;
            wait.evidence.push(format!(
                "The late rank's own threads wait for one thread in {code} too ({}).",
                finding.property
            ));
            wait.advice = format!("{}; or {}", finding.advice, wait.advice);
        }
    }
}

/// Multiplies in how well threads use the time that MPI leaves them.
pub fn with_threads(context: &Context, efficiency: Efficiency) -> Efficiency {
    let tally = &context.evidence.tally;
    let left = |properties: &[ThreadProperty]| {
        let losses = tally.threads.iter().filter(|(key, _)| properties.contains(&key.0));
        let lost: Nanos = losses.map(|(_, loss)| loss.time.total).sum();
        (1.0 - ratio(lost, tally.sampled.whole.total) / efficiency.parallel).max(f64::MIN_POSITIVE)
    };
    let serial = left(&[ThreadProperty::Serial]);
    let balanced = left(&[ThreadProperty::Serial, ThreadProperty::Imbalance]);
    let parallel = left(&ThreadProperty::ALL);
    let openmp =
        OpenMpEfficiency { parallel, serial, balance: balanced / serial, scheduling: parallel / balanced };
    Efficiency {
        parallel: efficiency.parallel * parallel,
        openmp: (!tally.threads.is_empty()).then_some(openmp),
        ..efficiency
    }
}
