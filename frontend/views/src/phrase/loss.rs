//! Findings regrouped by what causes them, because a cause is what a user can change.

use std::collections::BTreeMap;

use rankscope_report::{Cause, CauseKind, Finding, RankSet, Report};

use super::finding::{Role, sentence};
use super::units::rounded;
use super::{percent, property, ranks};
use crate::plain;

/// Less than this share of the job's time is a detail.
const NOTABLE: f64 = 0.01;
const MOST_NOTABLE: usize = 5;
/// Below this confidence the reader is warned.
pub(super) const SURE: f64 = 0.9;

/// The time lost to one cause over all findings or, where no cause is known, to one property.
#[derive(Clone, Debug)]
pub struct Loss<'a> {
    /// Of the job's time.
    pub share: f64,
    /// As the largest part has it, but with the culprits of all parts.
    pub cause: Option<Cause>,
    /// Largest first, and never empty.
    pub parts: Vec<Part<'a>>,
    /// Whether a short report shows it.
    pub notable: bool,
}

/// As much of one finding as belongs to a [`Loss`].
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    pub finding: &'a Finding,
    /// Of the job's time.
    pub share: f64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Cause { function: &'a str, kind: CauseKind },
    Property(&'a str),
}

/// Largest first.
pub fn losses(report: &Report) -> Vec<Loss<'_>> {
    let mut groups = BTreeMap::<Key, Vec<(Part, Option<&Cause>)>>::new();
    for finding in &report.findings {
        for cause in &finding.causes {
            let key = Key::Cause { function: &cause.location.function, kind: cause.kind };
            let part = Part { finding, share: finding.severity * cause.share };
            groups.entry(key).or_default().push((part, Some(cause)));
        }
        let share = finding.severity * (1.0 - finding.causes.iter().map(|cause| cause.share).sum::<f64>());
        if finding.causes.is_empty() || share >= NOTABLE {
            groups.entry(Key::Property(&finding.property)).or_default().push((Part { finding, share }, None));
        }
    }
    let mut losses: Vec<Loss> = groups.into_values().map(Loss::of).collect();
    losses.sort_by(|a, b| b.share.total_cmp(&a.share));
    for (index, loss) in losses.iter_mut().enumerate().take(MOST_NOTABLE) {
        loss.notable = index == 0 || loss.share >= NOTABLE;
    }
    losses
}

impl<'a> Loss<'a> {
    /// The members of one finding are adjacent.
    fn of(members: Vec<(Part<'a>, Option<&Cause>)>) -> Self {
        let share: f64 = members.iter().map(|(part, _)| part.share).sum();
        let causes = || members.iter().filter_map(|&(part, cause)| Some((part.share, cause?)));
        let cause = causes().rev().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, largest)| {
            let mut ranks = RankSet::default();
            causes().for_each(|(_, cause)| ranks.add(&cause.ranks));
            let indirect: f64 = causes().map(|(weight, cause)| weight * cause.indirect).sum();
            Cause { ranks, indirect: indirect / share.max(f64::MIN_POSITIVE), ..largest.clone() }
        });
        let mut parts: Vec<Part> = members
            .chunk_by(|a, b| std::ptr::eq(a.0.finding, b.0.finding))
            .map(|same| Part { share: same.iter().map(|(part, _)| part.share).sum(), ..same[0].0 })
            .collect();
        parts.sort_by(|a, b| b.share.total_cmp(&a.share));
        Self { share, cause, parts, notable: false }
    }

    /// The finding that contributes most.
    pub fn finding(&self) -> &'a Finding {
        self.parts[0].finding
    }

    /// Half the width of the share's interval, as if the parts' errors all pointed the same way.
    pub fn margin(&self) -> f64 {
        let margins = self.parts.iter().filter(|part| part.finding.severity > 0.0).map(|part| {
            let [low, high] = part.finding.interval;
            (high - low) / 2.0 * part.share / part.finding.severity
        });
        margins.sum()
    }

    /// `44% of the job's time is lost waiting for rank 0`.
    pub fn title(&self) -> String {
        format!("{} of the job's time {}", percent(self.share), self.predicate())
    }

    /// The title without its subject: `is lost waiting for rank 0`.
    pub fn predicate(&self) -> String {
        let finding = self.finding();
        let Some(cause) = &self.cause else {
            return match finding.causes.is_empty() {
                true if finding.meaning.is_empty() => format!("is lost: {}", property(&finding.property)),
                true => format!("is lost: {}", plain(&finding.meaning)),
                false => "is lost in waits whose cause was not found".into(),
            };
        };
        match self.role(cause) {
            Role::Late { .. } => format!("is lost waiting for {}", ranks(&cause.ranks)),
            Role::InTurn => format!("is lost because {} are late in turn", ranks(&cause.ranks)),
            Role::Thread => "is lost by threads that wait for another thread".into(),
        }
    }

    /// What the culprits do.
    pub fn explanation(&self) -> Option<String> {
        self.cause.as_ref().map(|cause| sentence(cause, self.role(cause)))
    }

    /// Says so if the culprits hold ranks up through others, which then look guilty but are not.
    pub fn chain(&self) -> Option<String> {
        let indirect = self.cause.as_ref()?.indirect;
        (indirect >= 0.1)
            .then(|| format!("{} of this wait is passed on by ranks that wait themselves", percent(indirect)))
    }

    /// A warning, if the main finding may be noise.
    pub fn doubt(&self) -> Option<String> {
        let confidence = self.finding().confidence;
        (confidence < SURE)
            .then(|| format!("only {} sure; a longer --duration would tell", percent(confidence)))
    }

    /// What to try, and what that could gain.
    pub fn advice(&self) -> Vec<String> {
        // A finding's advice is about its first cause.
        let is_about_this = |finding: &&Finding| match (finding.causes.first(), &self.cause) {
            (Some(first), Some(own)) => {
                first.kind == own.kind && first.location.function == own.location.function
            }
            (first, _) => first.is_none(),
        };
        let mut findings = self.parts.iter().map(|part| part.finding).filter(is_about_this);
        let advice = findings.find(|finding| !finding.advice.is_empty());
        let gain =
            self.cause.as_ref().and_then(|cause| cause.gain).filter(|gain| (NOTABLE..1.0).contains(gain));
        let gain = gain.map(|gain| match gain < 0.2 {
            true => format!("spread evenly, this work would take up to {} off the run time", percent(gain)),
            false => {
                let speedup = rounded(1.0 / (1.0 - gain));
                format!("with this work spread evenly, the job would run up to {speedup}x as fast")
            }
        });
        advice.map(|finding| plain(&finding.advice).into_owned()).into_iter().chain(gain).collect()
    }

    fn role(&self, cause: &Cause) -> Role {
        Role::of(cause, self.parts.iter().map(|part| part.finding))
    }
}
