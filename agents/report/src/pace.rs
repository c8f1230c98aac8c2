//! How fast the job advanced. Shares alone cannot say whether one run is slower than another.

use serde::{Deserialize, Serialize};

use crate::Site;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    /// Whether the report's `calls` hold every call of the time that was measured.
    pub every_call: bool,
    /// The mean time between a rank's calls from each site that recurs. Polls are left out.
    pub sites: Vec<SitePeriod>,
    /// The periods with which the sampled functions repeat, clearest first. Later ones are about
    /// as clear, so another run may have them first.
    pub rhythms: Vec<Period>,
    /// The hottest functions over whole iterations, which gives narrower intervals than the profile
    /// has. Empty if no period is known, or the measurement was long.
    pub functions: Vec<FunctionShare>,
    /// The share of the time in which threads were ready to run, but had no core.
    pub preempted: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SitePeriod {
    pub site: Site,
    #[serde(flatten)]
    pub period: Period,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Period {
    pub seconds: f64,
    /// Half the width of its 95% interval, as a share of it.
    pub margin: f64,
    /// The standard deviation between batches, as a share of it.
    pub spread: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionShare {
    pub function: String,
    pub share: f64,
    /// Half the width of its 95% interval.
    pub margin: f64,
}
