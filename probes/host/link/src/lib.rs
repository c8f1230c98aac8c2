//! An agent's connection to the probe inside a rank.

use std::ffi::OsString;
use std::time::Duration;

use rankscope_data::{CodeAddress, Family, Rank, Site, Span, Totals, Trace};
use serde::{Deserialize, Serialize};

/// The probe, as a shared library.
pub const LIBRARY: &[u8] = &[];

/// Turns an address in the rank into one that means the same in every rank.
pub type Locate<'a> = &'a mut dyn FnMut(u64) -> CodeAddress;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    Off,
    Count,
    Events,
}

/// Nanoseconds that the probe adds to one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub count: f64,
    pub events: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the probe is not loaded in the process")]
    NotLoaded,
    #[error("another analysis is measuring the process")]
    Busy,
    #[error("the process has ended")]
    Gone,
    #[error("the process has not initialised MPI yet")]
    NotInitialised,
}

pub struct Link(std::convert::Infallible);

impl Link {
    pub fn connect(_pid: u32) -> Result<Link, LinkError> {
        Err(LinkError::NotLoaded)
    }
    pub fn adopt(_arrival: &Arrival) -> Result<Link, LinkError> {
        Err(LinkError::NotLoaded)
    }
    pub fn set(&mut self, _mode: Mode, _families: &[Family]) -> Result<(), LinkError> {
        match self.0 {}
    }
    pub fn settled(&self) -> bool {
        match self.0 {}
    }
    pub fn set_exact_times(&mut self, _exact: bool) {}
    pub fn set_event_limit(&mut self, _calls: usize) {}
    pub fn poll(&mut self) -> Result<(), LinkError> {
        match self.0 {}
    }
    pub fn alive(&self) -> bool {
        match self.0 {}
    }
    pub fn totals(&self, _locate: Locate) -> Vec<(Site, Totals)> {
        match self.0 {}
    }
    pub fn overflowed(&self) -> u64 {
        match self.0 {}
    }
    pub fn open_calls(&self, _locate: Locate) -> Vec<(Site, Span)> {
        match self.0 {}
    }
    pub fn trace(&mut self, _locate: Locate) -> Trace {
        match self.0 {}
    }
    pub fn cost(&self) -> Cost {
        match self.0 {}
    }
    pub fn mpi_version(&self) -> Option<String> {
        match self.0 {}
    }
    pub fn saved_maps(&self) -> Option<String> {
        match self.0 {}
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arrival {
    pub rank: Rank,
    pub size: u32,
    pub pid: u32,
}

pub struct Lobby;

impl Lobby {
    pub fn open(_initial: Mode) -> Result<Lobby, LinkError> {
        Err(LinkError::NotLoaded)
    }
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        Vec::new()
    }
    pub fn arrivals(&mut self, _timeout: Duration) -> Vec<Arrival> {
        Vec::new()
    }
}
