//! The frontend's handle on its agents.

use std::future::pending;
use std::time::Duration;

use rankscope_data::{Nanos, RankSet};
use rankscope_proto::tree::Orders;

use crate::launch::{Processes, Spawn, Threads};
use crate::parent::Branch;
use crate::{Clock, Error, Launcher, LeafSpec, Port, Protocol, charter, member, network_thread, plan};

#[derive(Clone, Debug)]
pub struct Options {
    /// The most children that the frontend or a relay starts.
    pub fanout: usize,
    pub launcher: Launcher,
    /// How long a keep-alive may go unanswered before the agent counts as lost.
    pub silence: Duration,
    /// For tests: `HOST:SECONDS:PPM,...` offsets those hosts' clocks and lets them drift.
    pub test_clocks: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fanout: 16,
            launcher: Launcher::default(),
            silence: Duration::from_secs(3),
            test_clocks: String::new(),
        }
    }
}

pub struct Round<R> {
    pub reply: R,
    /// The ranks that the reply leaves out, because their agents are lost or were late.
    pub missing: RankSet,
    /// An agent has been lost or adopted since the last round, so relays may have lost what they kept.
    pub reshaped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub agents: u32,
    /// The levels below the frontend.
    pub depth: u32,
}

/// Its methods block, and are for a plain thread. Dropping it ends every agent.
pub struct Tree<P> {
    branch: Branch<P>,
    ranks: RankSet,
    shape: Shape,
    /// After the last round, with the frontend.
    agents: u32,
    ever_late: RankSet,
    added_notes: Vec<String>,
    cpu: Nanos,
    busiest_cpu: Nanos,
    received_bytes: u64,
}

impl<P: Protocol> Tree<P> {
    /// Starts the agents, as processes of the running binary, and waits until every leaf is ready.
    pub fn start(leaves: Vec<LeafSpec<P::Setup>>, options: Options) -> Result<Self, Error> {
        Self::start_with(leaves, &options, &Processes(options.launcher.clone()))
    }

    /// Starts the agents as threads of this process, two each, with real TLS and gRPC on loopback.
    /// Each agent takes about seven file descriptors.
    pub fn start_in_process(
        leaves: Vec<LeafSpec<P::Setup>>,
        options: Options,
        leaf: fn(P::Setup, Port<P>),
    ) -> Result<Self, Error> {
        Self::start_with(leaves, &options, &Threads(leaf))
    }

    fn start_with(
        leaves: Vec<LeafSpec<P::Setup>>,
        options: &Options,
        spawn: &dyn Spawn,
    ) -> Result<Self, Error> {
        let children = plan::plan(&leaves, options.fanout)?;
        let orders = Orders { agent: 0, host: None, charter: Some(charter::draw_up(options)?) };
        let branch = Branch::new(network_thread()?, &orders, 0);
        branch.start(children, spawn, Clock::default(), pending::<()>()).map_err(Error::Start)?;
        let top = branch.member();
        let doubles = member::doubles(&top);
        if !doubles.is_empty() {
            drop(branch);
            let single = leaves.into_iter().zip(1..).filter(|(_, agent)| !doubles.contains(agent));
            return Self::start_with(single.map(|(leaf, _)| leaf).collect(), options, spawn);
        }
        let agents = member::agents(&top);
        Ok(Self {
            branch,
            ranks: member::ranks(&top),
            shape: Shape { agents: agents - 1, depth: member::height(&top) },
            agents,
            ever_late: RankSet::default(),
            added_notes: Vec::new(),
            cpu: 0,
            busiest_cpu: 0,
            received_bytes: 0,
        })
    }

    /// Each leaf has `patience` to reply. An agent that falls silent holds the round up until it
    /// counts as lost. Losing agents, even all of them, is no error: their ranks are missing.
    pub fn round(&mut self, request: P::Request, patience: Duration) -> Result<Round<P::Reply>, Error> {
        let patience = patience.as_nanos().try_into().unwrap_or(Nanos::MAX);
        let gathered = self.branch.round(request, patience, Clock::default(), pending::<()>())?;
        self.cpu += gathered.relay_cpu;
        self.busiest_cpu = gathered.busiest_cpu;
        self.received_bytes += gathered.received_bytes;
        let reshaped = std::mem::replace(&mut self.agents, gathered.agents) != gathered.agents;
        if !reshaped {
            self.ever_late.add(&gathered.late);
        }
        let missing = self.ranks.without(&gathered.ranks.without(&gathered.late));
        Ok(Round { reply: gathered.reply, missing, reshaped })
    }

    /// The ranks that the leaves found at the start, whatever has been lost since.
    pub fn ranks(&self) -> RankSet {
        self.ranks.clone()
    }

    /// Each leaf's host and ranks.
    pub fn leaves(&self) -> Vec<(Option<String>, RankSet)> {
        let top = self.branch.member();
        member::leaves(&top).into_iter().map(|leaf| (leaf.host.clone(), member::ranks(leaf))).collect()
    }

    /// As it was started.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// What has been lost, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = [self.added_notes.clone(), member::notes(&self.branch.member())].concat();
        if !self.ever_late.is_empty() {
            notes.push(format!(
                "Some measurements of {} came too late to be used.",
                member::name_ranks(&self.ever_late)
            ));
        }
        notes
    }

    /// Adds a sentence about a loss that the tree cannot see, such as hosts that it was not given.
    pub fn add_note(&mut self, note: String) {
        self.added_notes.push(note);
    }

    /// The relays' CPU time so far, without their start.
    pub fn cpu(&self) -> Nanos {
        self.cpu
    }

    /// The most CPU time that one relay or leaf used for the last round.
    pub fn busiest_cpu(&self) -> Nanos {
        self.busiest_cpu
    }

    /// The size of all replies that have reached the frontend.
    pub fn received_bytes(&self) -> u64 {
        self.received_bytes
    }
}
