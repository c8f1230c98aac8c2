//! How fast the job advanced. Shares alone cannot say whether one run is slower than another.

use serde::{Deserialize, Serialize};

use crate::Site;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pace {
    /// From the end of `MPI_Init` to the last `MPI_Finalize`, if all of that was measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_seconds: Option<f64>,
    /// Whether the report's `calls` hold every call of that run.
    pub every_call: bool,
    /// The mean time between a rank's calls from each site that recurs. Polls are left out.
    pub sites: Vec<SitePeriod>,
    /// The periods with which the sampled functions repeat, clearest first. Later ones are about
    /// as clear, so another run may have them first.
    pub rhythms: Vec<Period>,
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
