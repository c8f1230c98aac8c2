//! The findings about file I/O, by line.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, RankSet, seconds};
use rankscope_report::{Cause, CauseKind, Finding, Site};

use super::symptoms::{Symptoms, margin};
use super::{Assessment, Context, assessment, finding, size};
use crate::amount::Share;
use crate::conclude::names::{as_shown, function, heaviest};
use crate::evidence::StackId;
use crate::merge::{Table, merged};
use crate::node::{FileTime, is_mpi_io};
use crate::property::Property;

/// Calls are small up to twice the buffer of stdio, and many from this number a second of I/O.
const SMALL: u64 = 8 << 10;
const MANY: f64 = 200.0;
/// I/O is serial if one rank does it, or at most one in this many.
const FEW: u64 = 16;

type About = (&'static str, &'static str, &'static str);
const WAIT: About = (
    "io-wait",
    "reading or writing files",
    "read or write less or less often, do it in the background, or use a faster file system",
);
const SMALL_CALLS: About = (
    "small-io",
    "reading or writing in many small pieces",
    "gather the data into blocks of a MiB or more, in binary, and do not flush after each piece",
);
const SERIAL: About = (
    "serial-io",
    "few ranks reading or writing while the others wait",
    "let every rank read or write its own part, with MPI-IO or parallel HDF5, or do it in the background",
);

pub fn assess(context: &Context, waits: &mut [Assessment]) -> Option<Assessment> {
    let tally = &context.evidence.tally;
    let mut lines: BTreeMap<Site, (FileTime, BTreeMap<StackId, u64>)> = BTreeMap::new();
    for (&id, times) in &tally.node.files {
        let call = context.stack(id).callee.as_deref().unwrap_or_default().to_owned();
        let site = Site { call, location: as_shown(context.place(id)) };
        lines.add(site, (times.clone(), BTreeMap::from([(id, times.time.total)])));
    }
    let mut findings = Vec::new();
    for (site, (times, stacks)) in
        lines.into_iter().sorted_by_key(|line| std::cmp::Reverse(line.1.0.time.total))
    {
        let stack = context.stack(heaviest(stacks.into_iter().map(|(id, nanos)| (id, nanos as f64)))?);
        let own = match stack.activity {
            Activity::Mpi => take_from_mpi(&site, waits),
            _ => times.time.share_of(&tally.sampled.whole, None),
        };
        let path = context.names.callers(stack);
        findings.push(Finding { path, ..of_line(context, site, &times, own, waits) });
    }
    (!findings.is_empty()).then(|| assessment("io-time", &[WAIT.0, SMALL_CALLS.0, SERIAL.0], findings))
}

/// The time of an MPI-IO call that is not spent waiting for other ranks to join it.
fn take_from_mpi(site: &Site, waits: &mut [Assessment]) -> Share {
    use Property::{LargeMessages, MpiTime, SlowTransfer, SmallMessages};
    let is_transfer = |wait: &mut Finding| {
        let transfers = [MpiTime, SmallMessages, LargeMessages, SlowTransfer].map(Property::name);
        is_mpi_io(&wait.site.call)
            && (&wait.site.call, as_shown(&wait.site.location)) == (&site.call, site.location.clone())
            && transfers.contains(&wait.property.as_str())
    };
    let mut share = Share::default();
    for assessment in waits {
        for taken in assessment.findings.extract_if(.., is_transfer) {
            assessment.severity = (assessment.severity - taken.severity).max(0.0);
            share = Share { value: share.value + taken.severity, margin: share.margin.hypot(margin(&taken)) };
        }
    }
    share
}

fn of_line(context: &Context, site: Site, times: &FileTime, own: Share, waits: &mut [Assessment]) -> Finding {
    let top = times.ranks.keys().next_back().copied().unwrap_or(0);
    let ranks: RankSet = merged(times.ranks.range(top.saturating_sub(3)..).map(|(_, ranks)| ranks.clone()));
    let mut evidence = [files(times), calls(times)].into_iter().flatten().collect_vec();

    // Threads that idle meanwhile are another matter, so only MPI's waits are claimed.
    let explains =
        |cause: &Cause| cause.kind == CauseKind::Io && function(&cause.location) == function(&site.location);
    let (symptoms, waits) = (Symptoms { explains: &explains, besides: &|_| 0.0 }, &mut waits[..1]);
    let with_waits = symptoms.with(own, waits);
    let are_few = ranks.len() <= (u64::from(context.size) / FEW).max(1);
    let is_serial = times.probed > 0 && are_few && with_waits.value >= 1.5 * own.value && own.value > 0.0;
    let is_small = times.calls as f64 > MANY * seconds(times.probed) && times.bytes <= SMALL * times.calls;
    let (about, share) = match (is_serial, is_small) {
        (true, _) => (SERIAL, with_waits),
        (false, true) => (SMALL_CALLS, own),
        (false, false) => (WAIT, own),
    };
    if is_serial {
        evidence.extend(symptoms.take(waits));
    }
    let advice = if is_small { SMALL_CALLS.2 } else { about.2 }.to_owned();
    Finding { ranks, site, evidence, advice, ..finding(about.0, about.1, share) }
}

fn files(times: &FileTime) -> Option<String> {
    let most = *times.files.values().max()?;
    let likely = times.files.iter().filter(|&(_, &votes)| votes >= most / 2).map(|file| file.0).collect_vec();
    Some(match likely[..] {
        [one] => format!("The file is {one}."),
        [one, other] => format!("The files in use are {one} and {other}."),
        _ => format!("The files in use are {} and {} others.", likely[0], likely.len() - 1),
    })
}

fn calls(times: &FileTime) -> Option<String> {
    let (each, rate) = (times.bytes.checked_div(times.calls)?, times.bytes as f64 / seconds(times.probed));
    Some(format!(
        "A system call moves {} on average, and a rank {} a second of I/O.",
        size(each),
        size(rate as u64)
    ))
}
