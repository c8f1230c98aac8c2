//! What the samplers of one agent share.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

use rankscope_data::{CodeAddress, ModuleId, Stack, Symbol, stable_hash};
use rankscope_process::proc::FileKey;
use rustc_hash::{FxHashMap, FxHashSet};

use super::maps::Mapping;
use super::{Module, Owner, open};
use crate::symbols;

/// The files that any of an agent's ranks has mapped. Clones share everything.
#[derive(Clone, Default)]
pub struct Modules(Arc<Shared>);

#[derive(Default)]
struct Shared {
    by_file: Mutex<FxHashMap<FileKey, Arc<Module>>>,
    by_id: Mutex<FxHashMap<ModuleId, Arc<Module>>>,
    /// Python functions, each a module whose offsets are lines.
    scripts: Mutex<FxHashMap<ModuleId, Symbol>>,
    stacks: Mutex<FxHashSet<Arc<Stack>>>,
    threads: AtomicUsize,
}

impl Modules {
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether this is code of libc, MPI, a language or OpenMP runtime, or a tool.
    pub fn is_runtime(&self, address: CodeAddress) -> bool {
        self.get(address.module).is_some_and(|module| {
            module.owner != Owner::User || module.place(address.offset, false).owner != Owner::User
        })
    }

    /// For each address its function, after those that were inlined there, innermost first;
    /// nothing if none of this agent's ranks has the module. Works after the ranks have ended.
    pub fn resolve(&self, addresses: &[CodeAddress]) -> Vec<Option<Vec<Symbol>>> {
        let resolve = |address: &CodeAddress| match self.get(address.module) {
            Some(module) => Some(symbols::resolve(&module, address.offset)),
            None => {
                let function = self.0.scripts.lock().unwrap().get(&address.module)?.clone();
                Some(vec![Symbol {
                    line: u32::try_from(address.offset).ok().filter(|&line| line > 0),
                    ..function
                }])
            }
        };
        addresses.iter().map(resolve).collect()
    }

    fn get(&self, id: ModuleId) -> Option<Arc<Module>> {
        self.0.by_id.lock().unwrap().get(&id).cloned()
    }

    pub(crate) fn load(&self, pid: Option<u32>, mapping: &Mapping, all: &[Mapping]) -> Arc<Module> {
        let mut by_file = self.0.by_file.lock().unwrap();
        if let Some(module) = by_file.get(&mapping.file) {
            return module.clone();
        }
        let elf = open::mapped_file(pid, mapping, all);
        let mut module = Arc::new(Module::new(mapping.path.clone(), elf, pid));
        let mut by_id = self.0.by_id.lock().unwrap();
        match by_id.get(&module.id) {
            // Each rank has a copy of its own of the probe, and some have one of the program.
            Some(same) if same.elf.is_some() && module.elf.is_some() => module = same.clone(),
            _ => drop(by_id.insert(module.id, module.clone())),
        }
        // Another rank may still be able to open what this one could not.
        if module.elf.is_some() {
            by_file.insert(mapping.file.clone(), module.clone());
        }
        module
    }

    /// The module that stands for a Python function.
    pub(crate) fn script(&self, function: Symbol) -> ModuleId {
        let id = ModuleId(stable_hash(&function));
        self.0.scripts.lock().unwrap().entry(id).or_insert(function);
        id
    }

    /// The one shared copy of this stack.
    pub(crate) fn intern(&self, stack: Stack) -> Arc<Stack> {
        let mut stacks = self.0.stacks.lock().unwrap();
        if let Some(known) = stacks.get(&stack) {
            return known.clone();
        }
        if stacks.len() == stacks.capacity() {
            stacks.retain(|stack| Arc::strong_count(stack) > 1);
            let in_use = stacks.len();
            stacks.reserve(in_use.max(1000));
        }
        let stack = Arc::new(stack);
        stacks.insert(stack.clone());
        stack
    }

    /// How many threads share the memory that the agent may lock.
    pub(crate) fn threads(&self) -> &AtomicUsize {
        &self.0.threads
    }
}
