//! The findings about file I/O, by line.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, RankSet, seconds};
use rankscope_logp::units::bytes as size;
use rankscope_report::{Cause, CauseKind, FileTotals, Finding, Site};

use super::symptoms::{Symptoms, margin};
use super::{Assessment, Context, assessment, finding};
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

pub fn assess(context: &Context, totals: &[FileTotals], waits: &mut [Assessment]) -> Option<Assessment> {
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
        let counted = counted_at(&site, totals);
        findings.push(Finding { path, ..of_line(context, site, (&times, &counted), own, waits) });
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

/// What the probe has counted at a sampled call, which may be a runtime's that makes others in turn.
fn counted_at<'a>(site: &Site, totals: &'a [FileTotals]) -> Vec<&'a FileTotals> {
    let at_line = totals.iter().filter(|totals| as_shown(&totals.site.location) == site.location);
    let (same, others): (Vec<_>, _) = at_line.partition(|totals| site.call.contains(&totals.site.call));
    if same.is_empty() { others } else { same }
}

fn of_line(
    context: &Context,
    site: Site,
    (times, counted): (&FileTime, &[&FileTotals]),
    own: Share,
    waits: &mut [Assessment],
) -> Finding {
    let top = times.ranks.keys().next_back().copied().unwrap_or(0);
    let ranks: RankSet = merged(times.ranks.range(top.saturating_sub(3)..).map(|(_, ranks)| ranks.clone()));
    let (exact, from_outside) = (Transfers::counted(counted), Transfers::from_outside(times));
    // MPI may cut one large call into many small ones.
    let pieces = from_outside.filter(|pieces| exact.is_none() || is_mpi_io(&site.call) && pieces.are_small());
    let transfers = [exact, pieces].into_iter().flatten().collect_vec();
    let named = counted.iter().filter(|totals| !totals.path.is_empty());
    let files = files(named.map(|totals| (totals.path.as_str(), totals.seconds)))
        .or_else(|| files(times.files.iter().map(|(path, &votes)| (&**path, votes as f64))));
    let mut evidence = files.into_iter().chain(transfers.iter().map(Transfers::sentence)).collect_vec();

    // Threads that idle meanwhile are another matter, so only MPI's waits are claimed.
    let explains =
        |cause: &Cause| cause.kind == CauseKind::Io && function(&cause.location) == function(&site.location);
    let (symptoms, waits) = (Symptoms { explains: &explains, besides: &|_| 0.0 }, &mut waits[..1]);
    let with_waits = symptoms.with(own, waits);
    let are_few = ranks.len() <= (u64::from(context.size) / FEW).max(1);
    let is_serial = times.probed > 0 && are_few && with_waits.value >= 1.5 * own.value && own.value > 0.0;
    let is_small = transfers.iter().any(Transfers::are_small);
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

/// Names the files that have at least half the weight of the heaviest.
fn files<'a>(weighted: impl Iterator<Item = (&'a str, f64)>) -> Option<String> {
    let mut weights = BTreeMap::<&str, f64>::new();
    weighted.for_each(|(path, weight)| *weights.entry(path).or_default() += weight);
    let most = weights.values().copied().reduce(f64::max)?;
    let likely =
        weights.into_iter().filter(|&(_, weight)| weight >= most / 2.0).map(|file| file.0).collect_vec();
    Some(match likely[..] {
        [several] if several.contains('*') => format!("The files are {several}."),
        [one] => format!("The file is {one}."),
        [one, other] => format!("The files in use are {one} and {other}."),
        _ => format!("The files in use are {} and {} others.", likely.first()?, likely.len() - 1),
    })
}

/// Some calls, with their bytes and their time.
#[derive(Clone, Copy)]
struct Transfers {
    each_is: &'static str,
    calls: u64,
    bytes: u64,
    seconds: f64,
}

impl Transfers {
    /// Gives nothing for calls such as `fsync`, whose time is that of what other lines have written.
    fn counted(totals: &[&FileTotals]) -> Option<Self> {
        let moving = totals.iter().filter(|totals| totals.bytes > 0);
        let (calls, bytes) = merged(moving.map(|totals| (totals.count, totals.bytes)));
        let seconds = totals.iter().map(|totals| totals.seconds).sum();
        (calls > 0).then_some(Self { each_is: "call", calls, bytes, seconds })
    }

    fn from_outside(times: &FileTime) -> Option<Self> {
        let (calls, bytes, seconds) = (times.calls, times.bytes, seconds(times.probed));
        (calls > 0).then_some(Self { each_is: "system call", calls, bytes, seconds })
    }

    fn are_small(&self) -> bool {
        self.calls as f64 > MANY * self.seconds && self.bytes / self.calls <= SMALL
    }

    fn sentence(&self) -> String {
        let (each, rate) = (
            size((self.bytes + self.calls / 2) / self.calls),
            size((self.bytes as f64 / self.seconds) as u64),
        );
        format!("A {} moves {each} on average, and a rank {rate} a second of I/O.", self.each_is)
    }
}
