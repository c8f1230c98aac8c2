//! A parent's children over time: started, watched, replaced by their own children, and stopped.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use rankscope_data::RankSet;
use rankscope_proto::tree::{Assignment, Member, Orders, Plan};
use tokio::time::{Instant, timeout_at};
use tonic::Code;

use super::link::{Credentials, Hold, Link, describe};
use crate::charter::Timing;
use crate::launch::{Process, Spawn};
use crate::member::{self, name_ranks, place};
use crate::{Clock, lock};

/// How long children may take to end when they are told to.
const FAREWELL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Child {
    pub link: Arc<Link>,
    pub member: Arc<Member>,
    /// All below it, and how many agents serve them.
    pub ranks: RankSet,
    pub agents: u32,
}

impl Child {
    fn new(link: Arc<Link>, member: Member) -> Self {
        Self {
            link,
            ranks: member::ranks(&member),
            agents: member::agents(&member),
            member: Arc::new(member),
        }
    }
}

#[derive(Default)]
struct State {
    children: Vec<Child>,
    notes: Vec<String>,
    /// By agent.
    processes: Vec<(u32, Process)>,
    is_stopping: bool,
}

pub struct Family {
    pub own: Credentials,
    host: Option<String>,
    state: Mutex<State>,
}

/// What is left of a lost child's subtree.
#[derive(Default)]
struct Estate {
    adopted: Vec<(Child, Hold)>,
    notes: Vec<String>,
}

impl Family {
    pub fn new(own: Credentials, host: Option<String>) -> Arc<Self> {
        Arc::new(Self { own, host, state: Mutex::default() })
    }

    /// In the order of their ranks.
    pub fn children(&self) -> Vec<Child> {
        let mut children = lock(&self.state).children.clone();
        children.sort_by_key(|child| (child.ranks.first(), child.member.agent));
        children
    }

    /// The subtree as it is now. The parent adds who and where its top is.
    pub fn member(&self) -> Member {
        let state = lock(&self.state);
        let children = state.children.iter().map(|child| Member::clone(&child.member)).collect();
        Member { children, notes: state.notes.clone(), ..Member::default() }
    }

    /// Takes note of what a child says about its subtree.
    pub fn update(&self, link: &Arc<Link>, news: Member) {
        let mut state = lock(&self.state);
        if let Some(child) = state.children.iter_mut().find(|child| Arc::ptr_eq(&child.link, link)) {
            let Member { agent, host, addresses, .. } = Member::clone(&child.member);
            *child = Child::new(link.clone(), Member { agent, host, addresses, ..news });
        }
    }

    /// Starts a child, and waits until all below it are ready. `clock` is the parent's own.
    pub async fn raise(self: &Arc<Self>, plan: Plan, spawn: &dyn Spawn, clock: Clock) -> Result<(), String> {
        let (agent, host) = (plan.agent, plan.host.clone());
        let at = place(host.as_deref());
        let from = self.host.as_ref().filter(|_| self.host != host);
        let from = from.map(|relay| format!(" from {relay}")).unwrap_or_default();
        let orders = Orders { agent, host: host.clone(), charter: Some(self.own.charter.clone()) };
        let spawned = spawn.spawn(orders, host == self.host).await;
        let spawned = spawned.map_err(|cause| format!("cannot start an agent on {at}{from}: {cause}"))?;

        let member = Member { agent, host: host.clone(), addresses: spawned.addresses, ..Member::default() };
        let (child, hold) = self.reach(member, self.timing().first_contact).await.map_err(|cause| {
            format!("cannot connect to the agent on {at}{from}: {cause}. Check that no firewall stops TCP connections to it")
        })?;
        let link = child.link.clone();
        {
            let mut state = lock(&self.state);
            state.processes.extend(spawned.process.map(|process| (agent, process)));
            self.take_in(&mut state, child, hold);
        }

        let clock = Some(link.clock().then(clock).0);
        match link.client().start(Assignment { parent: Some(self.own.parent), plan: Some(plan), clock }).await
        {
            Ok(ready) => self.update(&link, ready.into_inner()),
            Err(from_below) if from_below.code() == Code::Aborted => return Err(describe(&from_below)),
            Err(status) => {
                return Err(format!("the agent on {at} failed as it started: {}", describe(&status)));
            }
        }
        Ok(())
    }

    /// Ends every child, and reaps every process.
    pub async fn stop(&self) {
        let deadline = Instant::now() + FAREWELL;
        lock(&self.state).is_stopping = true;
        let children = self.children();
        let farewells = children.iter().map(|child| async {
            child.link.client().stop(self.own.parent).await.ok();
            child.link.settled.wait().await;
        });
        timeout_at(deadline, join_all(farewells)).await.ok();
        let processes = std::mem::take(&mut lock(&self.state).processes);
        let ends = processes.into_iter().map(|(agent, process)| {
            let was_told = children.iter().any(|child| child.member.agent == agent);
            process.end(if was_told { deadline - Instant::now() } else { Duration::ZERO })
        });
        join_all(ends).await;
    }

    fn timing(&self) -> Timing {
        Timing::of(&self.own.charter)
    }

    async fn reach(&self, member: Member, patience: Duration) -> Result<(Child, Hold), String> {
        // An agent with one address listens on loopback alone.
        let is_near = member.host == self.host || member.addresses.len() == 1;
        let (link, hold) = Link::open(&member, is_near, &self.own, patience).await?;
        Ok((Child::new(Arc::new(link), member), hold))
    }

    fn take_in(self: &Arc<Self>, state: &mut State, child: Child, hold: Hold) {
        let (family, link) = (self.clone(), child.link.clone());
        state.children.push(child);
        tokio::spawn(async move {
            link.keep(hold, &family.own.face).await;
            family.replace(&link).await;
            link.settled.set(()).ok();
        });
    }

    /// Puts a lost child's children in its place, in one step, so that no round sees half of it.
    async fn replace(self: &Arc<Self>, link: &Arc<Link>) {
        let is_lost = |child: &Child| Arc::ptr_eq(&child.link, link);
        let lost = self.children().into_iter().find(is_lost).filter(|_| !lock(&self.state).is_stopping);
        let Some(lost) = lost else { return };
        let estate = self.inherit(&lost.member).await;
        let mut state = lock(&self.state);
        state.children.retain(|child| !is_lost(child));
        state.notes.extend(estate.notes);
        for (child, hold) in estate.adopted {
            self.take_in(&mut state, child, hold);
        }
        // A frozen agent must not keep probes on. A launcher is spared: adopted agents may live in it.
        let index = state.processes.iter().position(|(agent, _)| *agent == lost.member.agent);
        if let Some(index) = index.filter(|_| lost.member.host == self.host) {
            tokio::spawn(state.processes.swap_remove(index).1.end(Duration::ZERO));
        }
    }

    /// Adopts the children of a lost agent, or theirs where they are lost too.
    fn inherit<'a>(&'a self, lost: &'a Member) -> BoxFuture<'a, Estate> {
        let adopt = |orphan: &'a Member| async {
            match self.reach(orphan.clone(), self.timing().adoption).await {
                Ok(adopted) => Estate { adopted: vec![adopted], notes: Vec::new() },
                Err(_) => self.inherit(orphan).await,
            }
        };
        Box::pin(async move {
            let mut estate = Estate { adopted: Vec::new(), notes: lost.notes.clone() };
            estate.notes.push(obituary(lost));
            for part in join_all(lost.children.iter().map(adopt)).await {
                estate.adopted.extend(part.adopted);
                estate.notes.extend(part.notes);
            }
            estate
        })
    }
}

fn obituary(lost: &Member) -> String {
    let (at, ranks) = (place(lost.host.as_deref()), member::ranks(lost));
    match (lost.children.is_empty(), ranks.is_empty()) {
        (false, _) => {
            format!(
                "A relay on {at} stopped answering; the agents below it that still answered were adopted."
            )
        }
        (true, true) => format!("An agent on {at} stopped answering; it had no ranks."),
        (true, false) => {
            format!(
                "The agent for {} on {at} stopped answering; nothing was measured there since.",
                name_ranks(&ranks)
            )
        }
    }
}
