//! What a watch announces, each as one line of JSON.

use std::time::SystemTime;

use rankscope_report::{Episode, Job, Reading, Verdict};
use serde::Serialize;

use crate::detector::Change;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Attached { job: Job },
    Reading(Reading),
    Changed(Change),
    Searched { verdict: Verdict, notes: Vec<String> },
    Began(Episode),
    Ended(Episode),
    Detached { reason: Ending },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    JobEnded,
    Duration,
    Signal,
    /// The agents were lost, or the strategy failed.
    Failure,
}

impl Event {
    /// With the time of day, and the `seconds` since the watch began.
    pub fn line(&self, seconds: f64) -> serde_json::Result<String> {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            event: &'a Event,
            at: String,
            seconds: f64,
        }
        let at = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        serde_json::to_string(&Line { event: self, at, seconds }).map(|line| line + "\n")
    }
}
