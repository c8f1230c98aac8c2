//! A leaf agent: it runs the strategy for its own ranks, switches their probes, and hands what
//! they measure to the analysis.

#![forbid(unsafe_code)]

mod live;
mod serve;
mod source;

pub use live::process_cpu;
use rankscope_analysis::protocol::{Relay, Reply, Request};
use rankscope_data::RankSet;
use rankscope_link::Arrival;
use rankscope_process::JobKey;
use rankscope_tree::{Port, Protocol};
use serde::{Deserialize, Serialize};
pub use serve::serve;
pub use source::Source;

/// The ranks that one leaf looks after.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub key: Option<JobKey>,
    /// Of the job's ranks on the leaf's host; all of them if absent.
    pub ranks: Option<RankSet>,
    /// Ranks that were started with the probe in them, and may have ended already.
    pub arrivals: Vec<Arrival>,
}

/// The analysis, as the agent tree carries it.
#[derive(Default)]
pub struct Analysis(Relay);

impl Protocol for Analysis {
    type Setup = Setup;
    type Request = Request;
    type Reply = Reply;

    fn route(&mut self, request: Request, children: &[RankSet]) -> Vec<Request> {
        self.0.route(request, children)
    }

    fn merge(&mut self, replies: Vec<Reply>, ranks: &RankSet) -> Reply {
        self.0.merge(replies, ranks)
    }
}

/// The life of a leaf that measures real ranks.
pub fn leaf(setup: Setup, port: Port<Analysis>) {
    serve(live::Host::new(setup), port);
}
