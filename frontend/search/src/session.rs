//! The agents of one job, from attach to detach.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail};
use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use rankscope_analysis::conclude::Names;
use rankscope_analysis::protocol::{Order, Reply, Request};
use rankscope_data::{CodeAddress, Nanos, Rank, RankSet, Symbol, ThreadState};
use rankscope_leaf::Analysis;
use rankscope_process::RankProcess;
use rankscope_tree::Tree;

/// Dropping it detaches.
pub struct Session {
    pub job: rankscope_report::Job,
    /// The ranks on each host.
    pub hosts: BTreeMap<String, RankSet>,
    /// Watched to notice the job's end at once.
    pub(crate) local_ranks: Vec<RankProcess>,
    pub(crate) tree: Tree<Analysis>,
    pub(crate) names: Names,
    /// Whether an agent has been lost or late since this was last cleared.
    pub(crate) disturbed: bool,
    /// Since this was last taken.
    pub(crate) traffic: Traffic,
    missing: RankSet,
    over: bool,
}

/// What some rounds took of the agent tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// Into the frontend.
    pub bytes: u64,
    /// The sum over the rounds of the CPU time of each one's busiest agent.
    pub busiest_cpu: Nanos,
}

/// Threads that have one stack.
#[derive(Clone, Debug)]
pub struct ThreadGroup {
    pub ranks: RankSet,
    pub threads: u64,
    pub state: ThreadState,
    /// Outermost first, with inlined functions.
    pub frames: Vec<Symbol>,
}

impl Session {
    pub fn over(tree: Tree<Analysis>) -> anyhow::Result<Self> {
        let mut session = Self {
            job: rankscope_report::Job::default(),
            hosts: BTreeMap::new(),
            local_ranks: Vec::new(),
            tree,
            names: Names::default(),
            disturbed: false,
            traffic: Traffic::default(),
            missing: RankSet::default(),
            over: false,
        };
        let facts = session.ask(Order::Describe)?.job.context("the job ended before it could be measured")?;
        let highest = session.tree.ranks().ranges().last().map_or(0, |range| range.end() + 1);
        session.job = rankscope_report::Job {
            ranks: facts.job.ranks.max(highest),
            hosts: facts.hosts.len() as u32,
            measured_at: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            ..facts.job
        };
        session.hosts = facts.hosts;
        Ok(session)
    }

    pub(crate) fn ask(&mut self, request: impl Into<Request>) -> anyhow::Result<Reply> {
        let request = request.into();
        let patience = Duration::from_secs(match request.order {
            // These read large files, which may be on a slow shared file system.
            Order::Resolve(_) | Order::Snapshot => 120,
            _ => 30,
        });
        let _span = tracing::debug_span!("round", order = <&str>::from(&request.order)).entered();
        let before = self.tree.received_bytes();
        let round = self.tree.round(request, patience)?;
        let (bytes, busiest_cpu) = (self.tree.received_bytes() - before, self.tree.busiest_cpu());
        tracing::debug!(bytes, busiest_cpu);
        self.traffic.bytes += bytes;
        self.traffic.busiest_cpu += busiest_cpu;
        self.disturbed |= round.reshaped || round.missing != self.missing;
        self.missing = round.missing;
        let all_ended =
            round.reply.evidence.as_ref().is_some_and(|evidence| evidence.progress.ended == evidence.ranks);
        self.over |= all_ended || self.tree.ranks().is_subset(&self.missing);
        if let Some(error) = round.reply.errors.first() {
            bail!("{error}");
        }
        Ok(round.reply)
    }

    /// Names the addresses that have no name yet, each at a rank that has its module.
    pub(crate) fn resolve(
        &mut self,
        addresses: impl Iterator<Item = (CodeAddress, Rank)>,
    ) -> anyhow::Result<()> {
        let mut wanted: BTreeMap<Rank, BTreeSet<CodeAddress>> = BTreeMap::new();
        for (address, rank) in addresses.filter(|(address, _)| !self.names.0.contains_key(address)) {
            wanted.entry(rank).or_default().insert(address);
        }
        if !wanted.is_empty() {
            let symbols = self.ask(Order::Resolve(wanted))?.symbols;
            self.names.0.extend(symbols);
        }
        Ok(())
    }

    /// Whether a search found that every rank has ended, or that every agent is lost.
    pub fn is_over(&self) -> bool {
        self.over
    }

    /// Whether the job had ranks on this host, and all of them are gone. It is asked often, so it only
    /// looks for their ids; the next review sees through a zombie or a reused id.
    pub fn has_ended_here(&self) -> bool {
        !self.local_ranks.is_empty()
            && !self
                .local_ranks
                .iter()
                .any(|rank| kill(Pid::from_raw(rank.pid as i32), None) != Err(Errno::ESRCH))
    }

    /// Every compute thread's stack now. Nothing enters or stops a rank.
    pub fn stacks(&mut self) -> anyhow::Result<Vec<ThreadGroup>> {
        let snapshot = self.ask(Order::Snapshot)?.snapshot;
        let mut holders = BTreeMap::new();
        let addresses = snapshot
            .iter()
            .flat_map(|((frames, _), (ranks, _))| frames.iter().map(move |&frame| (frame, ranks)));
        self.resolve(addresses.filter_map(|(frame, ranks)| {
            Some((frame, *holders.entry(frame.module).or_insert(ranks.first()?)))
        }))?;
        let groups = snapshot.into_iter().map(|((frames, state), (ranks, threads))| {
            let symbols =
                frames.iter().filter_map(|frame| self.names.0.get(frame)).flat_map(|symbols| symbols.iter());
            ThreadGroup { ranks, threads, state, frames: symbols.rev().cloned().collect() }
        });
        Ok(groups.collect())
    }
}
