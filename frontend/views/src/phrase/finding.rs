//! A cause or a wait as a sentence.

use rankscope_logp::units::rounded;
use rankscope_report::{Cause, CauseKind, Finding, Location, RankSet, Site};

use super::{function, percent, property, ranks};
use crate::plain;

/// `late receiver: rank 1 blocks in MPI_Send, called from exchange`.
pub fn wait(finding: &Finding) -> String {
    wait_with_share(finding, None)
}

pub(super) fn wait_with_share(finding: &Finding, share: Option<f64>) -> String {
    let share = share.map(|share| format!(" ({})", percent(share)));
    let (name, site) = (property(&finding.property) + &share.unwrap_or_default(), &finding.site);
    let subject = ranks(&finding.ranks);
    if finding.ranks.is_empty() {
        return if *site == Site::default() { name } else { format!("{name} in {}", caller(site)) };
    }
    let waits = !finding.causes.is_empty() && !site.call.is_empty();
    let verb = agree(&finding.ranks, "blocks", "block");
    match waits {
        _ if *site == Site::default() => format!("{name} on {subject}"),
        _ if is_among_threads(finding) && site.call.is_empty() => {
            format!("{name}: the other threads of {subject} idle outside parallel regions")
        }
        _ if is_among_threads(finding) => format!("{name}: threads of {subject} at {}", caller(site)),
        true => format!("{name}: {subject} {verb} in {}", caller(site)),
        false => format!("{name}: {subject} in {}", caller(site)),
    }
}

/// `MPI_Send, called from exchange`.
pub fn caller(site: &Site) -> String {
    match site.call.as_str() {
        "" => function(&site.location),
        call if site.location == Location::default() => plain(call).into_owned(),
        call if call.starts_with("omp ") => format!("`{}` in {}", plain(call), function(&site.location)),
        call => format!("{}, called from {}", plain(call), function(&site.location)),
    }
}

/// What one of a finding's causes does: `rank 0 spends 11x as long in refine as its peers`.
pub fn cause(cause: &Cause, finding: &Finding) -> String {
    sentence(cause, Role::of(cause, [finding].into_iter()))
}

/// How the culprits relate to those who wait for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Other ranks wait, this many of them.
    Late { peers: u64 },
    /// The culprits are also the ones that wait, at other times.
    InTurn,
    /// Threads wait for a thread of their own process.
    Thread,
    /// The whole job has stopped for them.
    Hung,
}

impl Role {
    pub(super) fn of<'a>(cause: &Cause, findings: impl Iterator<Item = &'a Finding> + Clone) -> Self {
        if findings.clone().all(is_among_threads) {
            return Self::Thread;
        }
        if findings.clone().any(|finding| finding.property == "no-progress") {
            return Self::Hung;
        }
        let mut peers = RankSet::default();
        findings.clone().for_each(|finding| peers.add(&finding.ranks));
        match peers.without(&cause.ranks).len() {
            0 if cause.ranks.len() > 1 => Self::InTurn,
            peers => Self::Late { peers },
        }
    }
}

fn is_among_threads(finding: &Finding) -> bool {
    finding.property.starts_with("omp-")
}

pub(super) fn sentence(cause: &Cause, role: Role) -> String {
    let culprits = ranks(&cause.ranks);
    let (subject, plural) = match role {
        Role::Late { .. } | Role::Hung => (culprits, cause.ranks.len() > 1),
        Role::InTurn => (format!("whichever of {culprits} is late"), false),
        Role::Thread => (format!("on {culprits}, the thread that others wait for"), false),
    };
    let say = |one: &'static str, many: &'static str| if plural { many } else { one };
    let peers = match role {
        Role::Late { peers: 1 } => say("its peer", "their peer"),
        _ => say("its peers", "their peers"),
    };
    let known = cause.location != Location::default() || cause.call.is_some();
    let code =
        caller(&Site { call: cause.call.clone().unwrap_or_default(), location: cause.location.clone() });
    let inside = if known { format!(" in {code}") } else { String::new() };
    let is = say("is", "are");
    match (cause.kind, cause.ratio.filter(|&ratio| ratio > 1.0)) {
        (CauseKind::Compute, _) if !known => format!("{subject} {is} busy in code that was not identified"),
        (CauseKind::Compute, Some(ratio)) => {
            let spends = say("spends", "spend");
            match ratio < 1.95 {
                true => format!("{subject} {spends} {} longer than {peers}{inside}", percent(ratio - 1.0)),
                false => format!("{subject} {spends} {}x as long as {peers}{inside}", rounded(ratio)),
            }
        }
        (CauseKind::Compute, None) => format!("{subject} {is} still computing{inside}"),
        (CauseKind::Sleep, _) => format!("{subject} {is} asleep{inside}"),
        (CauseKind::Io, _) => format!("{subject} {is} reading or writing{inside}"),
        (CauseKind::Preempted, _) => {
            let mostly = if known { ", most often" } else { "" };
            format!("{subject} {is} ready to run but {} no core{mostly}{inside}", say("has", "have"))
        }
        (CauseKind::Mpi, _) if role == Role::Hung => format!("{subject} {is} stuck{inside}"),
        (CauseKind::Mpi, _) => format!("{subject} {is} busy communicating{inside}"),
        (CauseKind::Stopped, _) => format!("{subject} {is} stopped by a signal or a debugger{inside}"),
        (CauseKind::Deadlock, _) => format!("{subject} {is} deadlocked{inside}"),
    }
}

fn agree(subject: &RankSet, one: &'static str, many: &'static str) -> &'static str {
    if subject.len() > 1 { many } else { one }
}
