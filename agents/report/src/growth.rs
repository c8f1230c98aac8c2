//! How the times of a scaling study grow with the number of processors, and what that predicts.

use serde::{Deserialize, Serialize};

/// The models of one series of points, which differ in their number of ranks or of threads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Models {
    /// What is counted: `ranks` or `threads`.
    pub parameter: String,
    /// What the series holds fixed, if the study has others: `2 threads, size 512`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub series: String,
    /// The counts that the models rest on, smallest first.
    pub counts: Vec<u32>,
    /// The time of a run. Absent if there is no model; the notes say why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<Model>,
    /// The mean time of a processor in each function; most time at the largest prediction first.
    pub functions: Vec<FunctionModel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// What was left out or cannot be said, why, and the way out: whole sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionModel {
    pub function: String,
    #[serde(flatten)]
    pub model: Model,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Model {
    /// Seconds are the sum of these. The one that grows fastest is last.
    pub terms: Vec<Term>,
    /// The usual relative error in predicting a measured point from the others.
    pub error: f64,
    /// Smallest count first.
    pub predictions: Vec<Prediction>,
}

/// `coefficient` x p^`power` x log2(p)^`log_power`, at a count of p.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Term {
    pub coefficient: f64,
    pub power: f64,
    pub log_power: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prediction {
    pub count: u32,
    pub seconds: f64,
    /// The 95% interval, which also covers the other models that fit about as well.
    pub interval: [f64; 2],
    /// Against the smallest count. Only the whole run has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efficiency: Option<f64>,
}

/// How far the program scales.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limit {
    /// The least efficiency that is acceptable.
    pub threshold: f64,
    /// The count beyond which efficiency is under the threshold, or `horizon` if there is none so far.
    pub count: u32,
    /// The same for the slow and the fast end of the predictions' intervals.
    pub interval: [u32; 2],
    /// The largest count about which the models say anything.
    pub horizon: u32,
}

impl Term {
    pub fn at(&self, count: f64) -> f64 {
        self.coefficient * count.powf(self.power) * count.log2().powi(self.log_power.into())
    }
}

impl Model {
    pub fn seconds_at(&self, count: f64) -> f64 {
        self.terms.iter().map(|term| term.at(count)).sum()
    }
}
