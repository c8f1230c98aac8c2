//! Samples a rank's stacks from outside and names their code.

use std::sync::Arc;

use rankscope_data::{CodeAddress, ModuleId, Nanos, Stack, Symbol, ThreadSamples, ThreadState};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("process {0} has ended")]
    Gone(u32),
}

/// One compute thread at one instant.
#[derive(Clone, Debug)]
pub struct ThreadStack {
    pub tid: u32,
    pub main: bool,
    pub state: ThreadState,
    pub stack: Arc<Stack>,
    /// Every frame, the runtimes' too, innermost first. Empty if the thread could not be seen.
    pub frames: Vec<CodeAddress>,
}

#[derive(Clone, Default)]
pub struct Modules {}

impl Modules {
    pub fn new() -> Self {
        Self {}
    }
    pub fn is_runtime(&self, _address: CodeAddress) -> bool {
        false
    }
    pub fn resolve(&self, addresses: &[CodeAddress]) -> Vec<Option<Vec<Symbol>>> {
        vec![None; addresses.len()]
    }
}

pub struct AddressSpace {}

impl AddressSpace {
    pub fn from_maps(_maps: &str, _modules: &Modules) -> Self {
        Self {}
    }
    pub fn locate(&self, address: u64) -> CodeAddress {
        CodeAddress { module: ModuleId::UNKNOWN, offset: address }
    }
}

pub struct Sampler {}

impl Sampler {
    pub const SAMPLE_COST: Nanos = 20_000;
    pub fn open(_pid: u32, _modules: &Modules) -> Result<Self, Error> {
        Ok(Self {})
    }
    pub fn set_rate(&mut self, _hertz: f64) {}
    pub fn poll(&mut self) {}
    pub fn take(&mut self) -> Vec<ThreadSamples> {
        Vec::new()
    }
    pub fn limits(&self) -> Vec<String> {
        Vec::new()
    }
    pub fn cost(&self) -> Nanos {
        0
    }
    pub fn stopped(&self) -> bool {
        false
    }
    pub fn locate(&mut self, address: u64) -> CodeAddress {
        CodeAddress { module: ModuleId::UNKNOWN, offset: address }
    }
    /// The stacks of these ranks' compute threads now, in the order given. Waits for running
    /// threads, all at once, for at most a second.
    pub fn snapshot_all<'a>(samplers: impl IntoIterator<Item = &'a mut Sampler>) -> Vec<Vec<ThreadStack>> {
        samplers.into_iter().map(|_| Vec::new()).collect()
    }
}
