//! Whether the program became slower, and where.
//!
//! Each function is tried as the only one that changed. That gives two estimates of the change in
//! the whole: the measured time, which the machine's speed blurs, and the shrinking of the other
//! functions' shares, which it does not. The function for which they are clearest together decides.
//! All changes here are logarithms of ratios.

use itertools::Itertools;

use crate::shares::{Shares, names};
use crate::{Criteria, Culprit, Doubt, Outcome, Timing};

/// So many standard errors are no chance, although many functions are tried.
const CLEAR: f64 = 3.0;
/// So many are enough to name a function, once the slowdown is established.
const SUGGESTIVE: f64 = 2.0;
/// The machine's speed has long tails, so a change of all functions alike needs this many.
const BEYOND_MACHINES: f64 = 5.0;
/// Batches also differ by a program's phases, so their spread counts as noise only up to this.
const MOST_SPREAD: f64 = 0.03;
/// No share is known better than this.
const LEAST_ERROR: f64 = 0.003;
/// Waiting for cores that differs by this much of the time is named as a reason for doubt.
const BUSY: f64 = 0.03;
const MOST_NAMED: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Estimate {
    value: f64,
    error: f64,
}

impl Estimate {
    const UNKNOWN: Self = Self { value: 0.0, error: 1e3 };

    /// In standard errors.
    fn clarity(self) -> f64 {
        self.value / self.error
    }

    fn joined(self, other: Self) -> Self {
        let [mine, theirs] = [self, other].map(|each| each.error.powi(-2));
        Self {
            value: (self.value * mine + other.value * theirs) / (mine + theirs),
            error: (mine + theirs).powf(-0.5),
        }
    }

    fn agrees_with(self, other: Self) -> bool {
        (self.value - other.value).abs() < CLEAR * self.error.hypot(other.error)
    }
}

struct Suspect<'a> {
    name: &'a String,
    /// The change in the whole if only this function changed: by the shares, and with the time too.
    by_shares: Estimate,
    joined: Estimate,
}

/// `preempted` is by how much more of the time the new run's threads waited for a core.
pub fn outcome(timing: Option<Timing>, shares: &[Shares; 2], preempted: f64, criteria: Criteria) -> Outcome {
    let tolerance = criteria.tolerance.ln_1p();
    let machine = timing.map_or(0.0, |timing| timing.spread.min(MOST_SPREAD)).max(criteria.noise);
    let time = timing.map_or(Estimate::UNKNOWN, |timing| Estimate {
        value: timing.change().ln_1p(),
        error: machine.hypot(timing.error).hypot(preempted).max(1e-3),
    });
    let suspects = names(shares).map(|name| {
        let by_shares = by_shares(name, shares, machine.hypot(preempted));
        Suspect { name, by_shares, joined: by_shares.joined(time) }
    });
    let suspects = suspects.sorted_by(|a, b| b.joined.clarity().total_cmp(&a.joined.clarity())).collect_vec();
    let waiting = (shares[0].computing / shares[1].computing).ln();
    let [grown, shrunk] =
        [suspects.first(), suspects.last()].map(|each| each.map_or(0.0, |each| each.joined.clarity()));

    // With few functions, one's growth looks in the shares like another's shrinking.
    let by_one = suspects.first().filter(|best| {
        let is_clear = grown >= CLEAR && grown.powi(2) >= shrunk.min(0.0).powi(2) + SUGGESTIVE;
        let is_slower = timing.is_none() || time.value >= tolerance / 2.0;
        let is_own = best.by_shares.agrees_with(time) || best.by_shares.clarity() >= SUGGESTIVE;
        is_clear
            && is_slower
            && is_own
            && best.joined.value.min(best.by_shares.value.max(time.value)) >= tolerance
    });
    let is_slower = time.value >= tolerance && time.clarity() >= CLEAR;
    // Work that grows on few ranks is slight in the shares of all; the others' waiting is not.
    let by_waiting = is_slower && waiting >= time.value / 3.0;
    let by_several = is_slower
        && (grown >= CLEAR && suspects[0].by_shares.clarity() >= CLEAR || time.clarity() >= BEYOND_MACHINES);
    if by_one.is_some() || by_waiting || by_several {
        return Outcome::Regression(culprit(&suspects, by_one.is_some(), by_waiting));
    }

    let plausible = suspects.iter().filter(|each| each.by_shares.agrees_with(time)).map(|each| each.joined);
    let plausible = plausible.chain(suspects.is_empty().then_some(time));
    let worst = plausible.map(|change| change.value + 1.645 * change.error).fold(0.0, f64::max);
    let enough = (2.0 * tolerance).max(tolerance + 2.0 * criteria.noise);
    match () {
        _ if timing.is_none() => Outcome::CannotTell(Doubt::NoPace),
        _ if time.value <= -tolerance && (time.clarity() <= -CLEAR || shrunk <= -CLEAR) => Outcome::Faster,
        _ if worst < enough && !is_slower && time.value < 2.0 * enough && time.error < enough => {
            Outcome::Unchanged
        }
        _ if time.value + 1.645 * time.error < tolerance => Outcome::Unchanged,
        _ if preempted.abs() >= BUSY => Outcome::CannotTell(Doubt::BusyMachine),
        _ if worst < enough && time.error < enough => Outcome::CannotTell(Doubt::Alike),
        _ => Outcome::CannotTell(Doubt::Noisy),
    }
}

/// By how much all computing has grown, if the other functions take as long as they did.
fn by_shares(name: &str, shares: &[Shares; 2], machine: f64) -> Estimate {
    let [(old, old_error), (new, new_error)] = shares.each_ref().map(|shares| {
        let (value, error) = shares.of(name);
        (1.0 - value / shares.computing, error / shares.computing)
    });
    if !(old > 0.02 && new > 0.02) {
        return Estimate::UNKNOWN;
    }
    // Neighbours on the machine slow some code more than other code.
    let uneven = machine * (1.0 - old.midpoint(new));
    let sampled = (old_error.max(LEAST_ERROR) / old).hypot(new_error.max(LEAST_ERROR) / new);
    Estimate { value: (old / new).ln(), error: sampled.hypot(uneven) }
}

fn culprit(suspects: &[Suspect], by_one: bool, by_waiting: bool) -> Culprit {
    let is_grown = |each: &&Suspect| each.by_shares.clarity() >= SUGGESTIVE;
    let Some((best, others)) = suspects.split_first() else { return Culprit::Everything };
    let best = if by_one && !by_waiting { Some(best) } else { suspects.iter().find(is_grown) };
    let Some(best) = best else { return if by_waiting { Culprit::Waiting } else { Culprit::Everything } };
    let others = others.iter().filter(|other| other.name != best.name);
    let is_large = |each: &&Suspect| each.by_shares.clarity() >= CLEAR && each.by_shares.value >= 0.02;
    let is_rival = |other: &&Suspect| {
        other.joined.clarity().max(0.0).powi(2) + SUGGESTIVE.powi(2) > best.joined.clarity().powi(2)
    };
    let certain = is_large(&best) || !others.clone().any(|other| is_rival(&other));
    let others = others.filter(|other| if certain { is_large(other) } else { is_rival(other) });
    let names = [best].into_iter().chain(others).take(MOST_NAMED);
    Culprit::Functions { names: names.map(|each| each.name.clone()).collect(), certain }
}
