//! Lost time with its causes, as sentences.

use rankscope_logp::units::rounded;
use rankscope_report::{Cause, Finding};

use super::finding::{Role, sentence, wait_with_share};
use super::grouping::{Key, NOTABLE};
use super::{percent, property, ranks};
use crate::plain;

/// Below this confidence the reader is warned.
pub(super) const SURE: f64 = 0.9;
const MOST_MAIN_CAUSES: usize = 3;

/// The time lost to one set of culprits or, where no cause is known, to one property.
#[derive(Clone, Debug)]
pub struct Loss<'a> {
    /// Of the job's time.
    pub share: f64,
    /// Largest first. All have the same ranks.
    pub causes: Vec<Blame>,
    /// Largest first, and never empty.
    pub parts: Vec<Part<'a>>,
    /// Whether a short report shows it.
    pub notable: bool,
}

/// One cause, summed over all findings.
#[derive(Clone, Debug)]
pub struct Blame {
    /// Of the job's time.
    pub share: f64,
    /// As the finding that it adds most to has it, but with the culprits of all.
    pub cause: Cause,
}

/// As much of one finding as belongs to a [`Loss`].
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    pub finding: &'a Finding,
    /// Of the job's time.
    pub share: f64,
}

impl<'a> Loss<'a> {
    /// The largest cause.
    pub fn cause(&self) -> Option<&Cause> {
        self.causes.first().map(|blame| &blame.cause)
    }

    /// The causes that a short report shows.
    pub fn main_causes(&self) -> &[Blame] {
        let notable = self.causes.partition_point(|blame| blame.share >= NOTABLE);
        &self.causes[..notable.clamp(1, MOST_MAIN_CAUSES).min(self.causes.len())]
    }

    /// The finding that contributes most.
    pub fn finding(&self) -> &'a Finding {
        self.parts[0].finding
    }

    /// Half the width of the share's interval, as if the parts' errors all pointed the same way.
    /// None if it is too small to show.
    pub fn margin(&self) -> Option<f64> {
        let margins = self.parts.iter().filter(|part| part.finding.severity > 0.0).map(|part| {
            let [low, high] = part.finding.interval;
            (high - low) / 2.0 * part.share / part.finding.severity
        });
        Some(margins.sum()).filter(|&margin| margin >= 0.0005)
    }

    /// `44% of the job's time is lost waiting for rank 0`.
    pub fn title(&self) -> String {
        format!("{} of the job's time {}", percent(self.share), self.predicate())
    }

    /// The title without its subject: `is lost waiting for rank 0`.
    pub fn predicate(&self) -> String {
        let finding = self.finding();
        let Some(cause) = self.cause() else {
            return match finding.causes.is_empty() {
                true if finding.meaning.is_empty() => format!("is lost: {}", property(&finding.property)),
                true if self.share == 0.0 => format!("is lost so far to {}", plain(&finding.meaning)),
                true => format!("is lost: {}", plain(&finding.meaning)),
                false => "is lost in waits whose cause was not found".into(),
            };
        };
        match self.role(cause) {
            Role::Late { .. } | Role::Hung => format!("is lost waiting for {}", ranks(&cause.ranks)),
            Role::InTurn => format!("is lost because {} are late in turn", ranks(&cause.ranks)),
            Role::Thread => "is lost by threads that wait for another thread".into(),
        }
    }

    /// What the culprits do, with its share if they do several things.
    pub fn explanation(&self, blame: &Blame) -> String {
        let sentence = sentence(&blame.cause, self.role(&blame.cause));
        if self.causes.len() > 1 { format!("{}: {sentence}", percent(blame.share)) } else { sentence }
    }

    /// Where the time is lost, with its share if there are several places.
    pub fn wait(&self, part: &Part) -> String {
        wait_with_share(part.finding, (self.parts.len() > 1).then_some(part.share))
    }

    /// Says so if the culprits hold ranks up through others, which then look guilty but are not.
    pub fn chain(&self) -> Option<String> {
        let passed_on: f64 = self.causes.iter().map(|blame| blame.share * blame.cause.indirect).sum();
        let indirect = passed_on / self.share;
        (indirect >= 0.1)
            .then(|| format!("{} of this loss is passed on by ranks that wait themselves", percent(indirect)))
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
        let is_about_this = |finding: &&Finding| match finding.causes.first() {
            Some(first) => self.causes.iter().any(|blame| Key::of(&blame.cause) == Key::of(first)),
            None => true,
        };
        let mut findings = self.parts.iter().map(|part| part.finding).filter(is_about_this);
        let advice = findings.find(|finding| !finding.advice.is_empty());
        let gains: Vec<f64> = self.main_causes().iter().filter_map(|blame| blame.cause.gain).collect();
        let work = match gains.len() {
            1 => "this work".into(),
            several => format!("the work of these {several} functions"),
        };
        let gain = Some(gains.iter().sum()).filter(|gain| (NOTABLE..1.0).contains(gain)).map(|gain: f64| {
            let effect = match gain < 0.2 {
                true => format!("take up to {} less time", percent(gain)),
                false => format!("run up to {}x as fast", rounded(1.0 / (1.0 - gain))),
            };
            format!("with {work} spread evenly, the job would {effect}")
        });
        advice.map(|finding| plain(&finding.advice).into_owned()).into_iter().chain(gain).collect()
    }

    fn role(&self, cause: &Cause) -> Role {
        Role::of(cause, self.parts.iter().map(|part| part.finding))
    }
}
