//! The words of a report, shared by every view so that all say the same thing.
//!
//! Whatever these functions return has passed through [`plain`](crate::plain).

mod coverage;
mod finding;
mod grouping;
mod history;
mod job;
mod loss;
mod names;
mod search;
mod stall;
pub(crate) mod study;
mod units;

pub use coverage::{caveats, lines_hint};
pub use finding::{caller, cause, wait};
pub use grouping::losses;
pub use history::{clock, episode, watched};
pub use job::{efficiency, headline, job, time_split, verdict};
pub use loss::{Blame, Loss, Part};
pub use names::{function, place, property, ranks, relative};
pub use rankscope_logp::units::{bytes, count, seconds, time as precise_seconds};
pub use search::{began, setting, step};
pub use stall::{blockers, stall_doubt};
pub use units::{counted, percent, signed_percent};
