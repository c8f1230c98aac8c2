//! Findings regrouped by what causes them, because a cause is what a user can change.

use std::collections::BTreeMap;

use rankscope_report::{Cause, CauseKind, RankSet, Report};

use super::{Blame, Loss, Part};

/// Less than this share of the job's time is a detail.
pub(super) const NOTABLE: f64 = 0.01;
/// The unexplained rest of a finding offers nothing to act on, so it must be larger.
const NOTABLE_REST: f64 = 0.05;
const MOST_NOTABLE: usize = 5;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key<'a> {
    Cause { function: &'a str, kind: CauseKind },
    Property(&'a str),
}

impl<'a> Key<'a> {
    pub(super) fn of(cause: &'a Cause) -> Self {
        // Where a rank happens to be when it loses its core is no part of the cause.
        let function = if cause.kind == CauseKind::Preempted { "" } else { &cause.location.function };
        Self::Cause { function, kind: cause.kind }
    }
}

/// The notable losses and then the others, each largest first.
///
/// Findings are summed by the function and kind of their causes. Causes that lie with the same ranks, and
/// show most in the same finding, then make one loss.
pub fn losses(report: &Report) -> Vec<Loss<'_>> {
    let mut alike = BTreeMap::<Key, Vec<(Part, Option<&Cause>)>>::new();
    for finding in &report.findings {
        for cause in &finding.causes {
            let part = Part { finding, share: finding.severity * cause.share };
            alike.entry(Key::of(cause)).or_default().push((part, Some(cause)));
        }
        let share = finding.severity * (1.0 - finding.causes.iter().map(|cause| cause.share).sum::<f64>());
        if finding.causes.is_empty() || share >= NOTABLE {
            alike.entry(Key::Property(&finding.property)).or_default().push((Part { finding, share }, None));
        }
    }
    let mut losses = Vec::<Loss>::new();
    let mut indexes = BTreeMap::new();
    for single in alike.into_values().map(of_one_cause) {
        let key = (single.cause().map(|cause| cause.ranks.clone()), std::ptr::from_ref(single.finding()));
        let index = *indexes.entry(key).or_insert(losses.len());
        match losses.get_mut(index) {
            Some(loss) => loss.absorb(single),
            None => losses.push(single),
        }
    }
    losses.sort_by(|a, b| b.share.total_cmp(&a.share));
    let is_notable = |(index, loss): &(usize, &mut Loss)| {
        let is_rest = loss.causes.is_empty() && !loss.finding().causes.is_empty();
        let is_warning = loss.finding().severity == 0.0;
        *index == 0 || is_warning || loss.share >= if is_rest { NOTABLE_REST } else { NOTABLE }
    };
    losses
        .iter_mut()
        .enumerate()
        .filter(is_notable)
        .take(MOST_NOTABLE)
        .for_each(|(_, loss)| loss.notable = true);
    losses.sort_by_key(|loss| !loss.notable);
    losses
}

fn of_one_cause<'a>(members: Vec<(Part<'a>, Option<&Cause>)>) -> Loss<'a> {
    let share: f64 = members.iter().map(|(part, _)| part.share).sum();
    let causes = || members.iter().filter_map(|&(part, cause)| Some((part.share, cause?)));
    let blame = causes().rev().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, largest)| {
        let mut ranks = RankSet::default();
        causes().for_each(|(_, cause)| ranks.add(&cause.ranks));
        let indirect: f64 = causes().map(|(weight, cause)| weight * cause.indirect).sum();
        Blame {
            share,
            cause: Cause { ranks, indirect: indirect / share.max(f64::MIN_POSITIVE), ..largest.clone() },
        }
    });
    let parts = by_finding(members.iter().map(|&(part, _)| part).collect());
    Loss { share, causes: blame.into_iter().collect(), parts, notable: false }
}

/// One part for each finding, largest first.
fn by_finding(mut parts: Vec<Part>) -> Vec<Part> {
    parts.sort_by_key(|part| std::ptr::from_ref(part.finding));
    let same = parts.chunk_by(|a, b| std::ptr::eq(a.finding, b.finding));
    let mut sums: Vec<_> =
        same.map(|same| Part { share: same.iter().map(|part| part.share).sum(), ..same[0] }).collect();
    sums.sort_by(|a, b| b.share.total_cmp(&a.share));
    sums
}

impl Loss<'_> {
    fn absorb(&mut self, other: Self) {
        self.share += other.share;
        self.causes.extend(other.causes);
        self.causes.sort_by(|a, b| b.share.total_cmp(&a.share));
        self.parts = by_finding([self.parts.as_slice(), &other.parts].concat());
    }
}
