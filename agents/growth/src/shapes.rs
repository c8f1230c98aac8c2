//! The models that are tried: work that is divided, work that is not, and a cost that grows.

use itertools::iproduct;
use rankscope_report::growth::Term;

use crate::fit::MOST_TERMS;

/// How much better a model must predict to be worth one more term.
const PER_TERM: f64 = 1.5;
/// Likewise for an exponent that few algorithms have.
const RARE: f64 = 1.35;

/// Likewise for a cost that grows, since a wrong one spoils a prediction most.
const GROWTH: f64 = 1.2;

/// A power, a power of the logarithm, and a handicap.
type Shape = (f64, u8, f64);

/// Volumes, then the surfaces of blocks in three and two dimensions.
const SHRINKING: [Shape; 4] = [(-1.0, 0, 1.0), (-2.0 / 3.0, 0, RARE), (-0.5, 0, RARE), (-1.0, 1, RARE)];
const CONSTANT: [Shape; 1] = [(0.0, 0, 1.0)];
/// Of two that predict equally well, the slower is preferred.
const GROWING: [Shape; 9] = [
    (0.0, 1, 1.0),
    (0.0, 2, RARE),
    (1.0 / 3.0, 0, RARE),
    (0.5, 0, 1.1),
    (1.0, 0, 1.05),
    (1.0, 1, RARE),
    (1.5, 0, RARE * 1.1),
    (2.0, 0, RARE),
    (3.0, 0, RARE * RARE),
];

pub struct Hypothesis {
    /// With coefficients of 1, slowest growth first.
    pub terms: Vec<Term>,
    /// The factor on its error when models are compared.
    pub handicap: f64,
}

/// Those that leave at least two of this many points to spare.
pub fn hypotheses(points: usize) -> impl Iterator<Item = Hypothesis> {
    let optional = |shapes: &'static [Shape]| [None].into_iter().chain(shapes.iter().map(Some));
    let choices = iproduct!(optional(&SHRINKING), optional(&CONSTANT), optional(&GROWING));
    let all = choices.map(|(shrinking, constant, growing)| {
        let shapes = [shrinking, constant, growing].into_iter().flatten();
        let terms = shapes.clone().map(|&(power, log_power, _)| Term { coefficient: 1.0, power, log_power });
        Hypothesis {
            terms: terms.collect(),
            handicap: shapes.map(|shape| PER_TERM * shape.2).chain(growing.map(|_| GROWTH)).product(),
        }
    });
    all.filter(move |hypothesis| (1..=MOST_TERMS.min(points - 2)).contains(&hypothesis.terms.len()))
}

impl Hypothesis {
    /// A term may be negative only as in `p - 1` or `1 - 1/p`, which vanish on one processor.
    pub fn allows(&self, coefficients: &[f64]) -> bool {
        let terms = || self.terms.iter().zip(coefficients);
        let last = self.terms[self.terms.len() - 1];
        terms().enumerate().all(|(index, (term, &coefficient))| {
            let next = coefficients.get(index + 1).filter(|_| index + 2 == self.terms.len());
            let offsets =
                term.log_power == 0 && (term.power == 0.0 || term.power == -1.0 && last.power == 0.0);
            coefficient >= 0.0 || offsets && next.is_some_and(|next| -coefficient <= 1.2 * next)
        })
    }
}
