//! What goes down and up the agent tree. A step of the search is a fixed sequence of rounds:
//!
//! | Round | Leaves |
//! |---|---|
//! | `Propose` | run the strategy for their ranks |
//! | `Prepare`, `Begin` | load and switch probes, then open the window at one instant |
//! | `Survey` | read their probes, and offer a reference sequence of each communicator's collectives |
//! | `Match` | send the ends of messages to peers, and arrival times to communicators |
//! | `Blame` | find their ranks' waits, and tell the ranks that were waited for |
//! | `Judge` | work out why those were late, and reply with all evidence |
//!
//! `Match` and `Blame` are left out of a step without events. A leaf that is the only one has nobody
//! to wait for, and takes the last four as one `Review`.

mod mail;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use mail::{Group, Inbox, Mail, PostOffice};
use rankscope_data::{CodeAddress, Nanos, Rank, RankSet, Site, Span, Symbol, ThreadState};
use rankscope_report::RankTimeline;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::focus::Focus;
use crate::merge::{Least, Merge, Most, Top, mergeable};
use crate::pace::Course;
use crate::strategy::{Digest, Probes, Script, Wish};
use crate::waits::one_sided::Notices;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub order: Order,
    pub mail: Mail,
}

#[derive(Clone, Debug, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Order {
    /// Say what job the ranks belong to.
    Describe,
    /// Forget all evidence, and begin a new search of a job of this size.
    Search {
        size: u32,
        script: Arc<Script>,
    },
    Propose(Arc<Digest>),
    /// Load the probe where it is needed, and patch its slots.
    Prepare(Probes),
    Begin(Window),
    /// Of the open window, up to this instant.
    Survey(Nanos),
    Match(Arc<Scope>),
    Blame,
    Judge(Arc<Scope>),
    /// All of [`review`], for the only leaf of a job of this size.
    Review {
        end: Nanos,
        size: u32,
    },
    /// Switch every probe off.
    Rest,
    /// Name these addresses, each at the leaf of the given rank.
    Resolve(BTreeMap<Rank, BTreeSet<CodeAddress>>),
    /// Hand over the longest window's events.
    Timeline,
    /// Hand over the ranks' diaries.
    Pace,
    /// Take each thread's stack, now.
    Snapshot,
}

/// A stretch of measuring, named on the frontend's clock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    /// An extension has the number of the window that it prolongs.
    pub number: u32,
    pub start: Nanos,
    pub probes: Probes,
    /// When the MPI probe goes off, if the budget does not let it stay on.
    pub probe_until: Option<Nanos>,
    /// Samples a second for a thread whose rank asked for full density.
    pub hertz: f64,
    /// How many more calls a rank may record.
    pub events: u64,
    pub keep_timeline: bool,
}

/// What every leaf must agree on to analyse a window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// The span in which every rank's events are complete, if there are any.
    pub events: Option<Span>,
    /// Whether the events cover only a small part of the window.
    pub is_burst: bool,
    /// When the last rank finished, once all have.
    pub finished: Option<Nanos>,
    /// The ranks that have events.
    pub traced: RankSet,
    pub focus: Focus,
    pub clock_error: Nanos,
    pub notices: Notices,
}

mergeable! {
    /// A reply fills only the part that its order asked for.
    pub struct Reply {
        pub mail: Mail,
        pub job: Option<JobFacts>,
        pub wish: Option<Wish>,
        pub survey: Survey,
        pub evidence: Option<Box<Evidence>>,
        /// Up to when every rank's events are complete, if there are any.
        pub events_end: Option<Most<Nanos>>,
        pub symbols: BTreeMap<CodeAddress, Arc<[Symbol]>>,
        pub timelines: BTreeMap<Rank, Arc<Timeline>>,
        pub courses: BTreeMap<Rank, Arc<Course>>,
        /// The threads that have each stack, innermost frame first: their ranks, and how many.
        pub snapshot: BTreeMap<(Vec<CodeAddress>, ThreadState), (RankSet, u64)>,
        /// Reasons to end the analysis.
        pub errors: BTreeSet<String>,
    }
}

impl<T: Merge> Merge for Box<T> {
    fn merge(&mut self, other: Self) {
        self.as_mut().merge(*other);
    }
}

mergeable! {
    pub struct Survey {
        pub latest_start: Most<Nanos>,
        pub earliest_end: Option<Least<Nanos>>,
        /// The ranks with the most time outside MPI, each with some of its peers.
        pub busiest: Top<(u64, Rank, RankSet)>,
        /// Whether some rank has not finished, and when the last of the others did.
        pub running: bool,
        pub last_finish: Most<Nanos>,
        /// The length of the window.
        pub longest: Most<Nanos>,
        pub traced: RankSet,
        pub hubs: RankSet,
        pub clock_error: Most<Nanos>,
        pub notices: Notices,
    }
}

impl Survey {
    pub fn scope(self, size: u32) -> Scope {
        let suspects = self.busiest.iter().map(|&(_, rank, _)| rank).collect();
        let witnesses = crate::merge::merged(self.busiest.iter().map(|(_, _, peers)| peers.clone()));
        let finished = (!self.running).then_some(self.last_finish.0 + 1);
        let events = self
            .earliest_end
            .map(|end| Span::new(self.latest_start.0, end.0.min(finished.unwrap_or(Nanos::MAX))));
        Scope {
            events: events.filter(|span| span.length() > 0),
            is_burst: self.earliest_end.is_some_and(|end| {
                finished.is_none_or(|finished| end.0 < finished)
                    && end.0.saturating_sub(self.latest_start.0) < self.longest.0 * 2 / 3
            }),
            finished,
            traced: self.traced,
            focus: Focus { size, suspects, witnesses, hubs: self.hubs },
            // Two clocks can err in opposite directions.
            clock_error: 2 * self.clock_error.0,
            notices: self.notices,
        }
    }
}

/// The job as its lowest rank's leaf sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobFacts {
    pub lowest_rank: Rank,
    pub job: rankscope_report::Job,
    pub hosts: BTreeMap<String, RankSet>,
}

impl Merge for JobFacts {
    fn merge(&mut self, mut other: Self) {
        if other.lowest_rank < self.lowest_rank {
            std::mem::swap(self, &mut other);
        }
        Merge::merge(&mut self.hosts, other.hosts);
    }
}

/// One rank's events, with the sites that its calls refer to. Waits refer to [`crate::Property::ALL`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub nanos: Nanos,
    pub sites: Vec<Site>,
    pub events: RankTimeline,
}

impl From<Order> for Request {
    fn from(order: Order) -> Self {
        Self { order, mail: Mail::default() }
    }
}

/// Drives the rounds that analyse the open window up to `end`. The reply holds the evidence.
pub fn review<E>(
    end: Nanos,
    size: u32,
    mut ask: impl FnMut(Request) -> Result<Reply, E>,
) -> Result<Reply, E> {
    let surveyed = ask(Order::Survey(end).into())?;
    let scope = Arc::new(surveyed.survey.scope(size));
    let mut mail = surveyed.mail;
    if scope.events.is_some() {
        mail = ask(Request { order: Order::Match(scope.clone()), mail })?.mail;
        mail = ask(Request { order: Order::Blame, mail })?.mail;
    }
    let events_end = scope.events.map(|events| Most(events.end));
    Ok(Reply { events_end, ..ask(Request { order: Order::Judge(scope), mail })? })
}

/// A relay's part in the analysis.
#[derive(Default)]
pub struct Relay {
    office: PostOffice,
}

impl Relay {
    pub fn route(&mut self, request: Request, children: &[RankSet]) -> Vec<Request> {
        let mut mail = self.office.collect(request.mail, &request.order);
        let for_child = |ranks: &RankSet| {
            let order = match &request.order {
                Order::Resolve(wanted) => {
                    let below = wanted.iter().filter(|&(&rank, _)| ranks.contains(rank));
                    Order::Resolve(below.map(|(&rank, addresses)| (rank, addresses.clone())).collect())
                }
                order => order.clone(),
            };
            Request { order, mail: mail.take_for(ranks) }
        };
        children.iter().map(for_child).collect()
    }

    pub fn merge(&mut self, replies: Vec<Reply>, ranks: &RankSet) -> Reply {
        let mut reply = crate::merge::merged(replies);
        self.office.hold_local(&mut reply.mail, ranks);
        reply
    }
}
