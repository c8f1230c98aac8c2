//! One window's events, kept by `--trace`. Events are arrays, so that a million stay small.
//! Times are nanoseconds from the window's start.

use serde::{Deserialize, Serialize};

use crate::{Rank, Site};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    pub nanos: u64,
    pub sites: Vec<Site>,
    /// The names that waits refer to.
    pub properties: Vec<String>,
    pub ranks: Vec<RankTimeline>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RankTimeline {
    pub rank: Rank,
    /// In order of entry. Calls of different threads may overlap.
    pub calls: Vec<TimelineCall>,
    /// The messages that this rank received.
    pub messages: Vec<TimelineMessage>,
    pub waits: Vec<TimelineWait>,
}

/// Entry, exit, index of the site, and the thread counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineCall(pub u64, pub u64, pub u32, pub u32);

/// The sender, when it was sent, when it was received, bytes and tag.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineMessage(pub Rank, pub u64, pub u64, pub u64, pub i32);

/// Start, end, the rank that was waited for, and the index of the property.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineWait(pub u64, pub u64, pub Rank, pub u32);
