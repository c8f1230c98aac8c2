//! The tree of agents. It carries rounds: one request down, one merged reply up.

#![forbid(unsafe_code)]
#![allow(unused_variables)]

use std::marker::PhantomData;
use std::time::Duration;

use rankscope_data::{Nanos, RankSet};
use serde::{Serialize, de::DeserializeOwned};

pub trait Protocol: Default + Send + 'static {
    type Setup: Serialize + DeserializeOwned + Clone + Send;
    type Request: Serialize + DeserializeOwned + Send;
    type Reply: Serialize + DeserializeOwned + Send;
    fn route(&mut self, request: Self::Request, children: &[RankSet]) -> Vec<Self::Request>;
    fn merge(&mut self, replies: Vec<Self::Reply>, ranks: &RankSet) -> Self::Reply;
}

#[derive(Debug, thiserror::Error)]
#[error("the agent was shut down")]
pub struct Closed;

#[derive(Debug, thiserror::Error)]
pub enum Error {}

#[derive(Clone, Copy, Debug, Default)]
pub struct Clock;
impl Clock {
    pub fn to_root(self, local: Nanos) -> Nanos {
        todo!()
    }
    pub fn to_local(self, root: Nanos) -> Nanos {
        todo!()
    }
    pub fn error(self) -> Nanos {
        todo!()
    }
}

pub struct Port<P>(PhantomData<P>);
impl<P: Protocol> Port<P> {
    pub fn ready(&mut self, ranks: RankSet) {
        todo!()
    }
    pub fn receive(&mut self, timeout: Duration) -> Result<Option<P::Request>, Closed> {
        todo!()
    }
    pub fn reply(&mut self, reply: P::Reply) {
        todo!()
    }
    pub fn clock(&self) -> Clock {
        todo!()
    }
}

pub fn now() -> Nanos {
    todo!()
}

pub fn agent<P: Protocol>(leaf: fn(P::Setup, Port<P>)) -> anyhow::Result<()> {
    todo!()
}

#[derive(Clone, Debug)]
pub struct LeafSpec<S> {
    pub host: Option<String>,
    pub setup: S,
}

#[derive(Clone, Debug, Default)]
pub enum Launcher {
    #[default]
    Ssh,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub fanout: usize,
    pub launcher: Launcher,
}
impl Default for Options {
    fn default() -> Self {
        Self { fanout: 16, launcher: Launcher::Ssh }
    }
}

pub struct Round<R> {
    pub reply: R,
    pub missing: RankSet,
    pub reshaped: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub agents: u32,
    pub depth: u32,
}

pub struct Tree<P>(PhantomData<P>);
impl<P: Protocol> Tree<P> {
    pub fn start(leaves: Vec<LeafSpec<P::Setup>>, options: Options) -> Result<Self, Error> {
        todo!()
    }
    pub fn round(&mut self, request: P::Request, patience: Duration) -> Result<Round<P::Reply>, Error> {
        todo!()
    }
    pub fn ranks(&self) -> RankSet {
        todo!()
    }
    pub fn shape(&self) -> Shape {
        todo!()
    }
    pub fn notes(&self) -> Vec<String> {
        todo!()
    }
    pub fn cpu(&self) -> Nanos {
        todo!()
    }
    pub fn received_bytes(&self) -> u64 {
        todo!()
    }
}
