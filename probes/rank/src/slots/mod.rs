//! Points import slots at wrappers, and back.
//!
//! Nothing is remembered about a slot: a patched one holds the stub of a hook, and the hook knows
//! the target. So libraries may come and go.

mod hook;
mod module;
mod symbols;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

pub use hook::{HOOK_COUNT, HOOKS, Hook};
pub use module::{Import, Module};
pub use symbols::{lookup, lookup_beside, next_definition};

use hook::Hooks;
use module::with_modules;
use rankscope_contract::family;

use crate::{CATALOGUES, files, named};

/// A kind of function that can be wrapped.
pub trait Catalogue: Sync {
    /// Called before slots are patched, and whenever an agent asks for anything.
    fn prepare(&self);

    /// How to wrap calls that `importer` makes to `symbol`. This runs under the loader's lock.
    fn find(&self, importer: &Module, symbol: &str) -> Option<Wrapping>;

    /// Called after these families were switched on or off.
    fn toggled(&self, families: u32);
}

pub struct Wrapping {
    /// The name under which the calls are reported.
    pub name: &'static str,
    /// The slot is patched while any of these families is on.
    pub families: u32,
    /// The code that the stub jumps to.
    pub entry: usize,
    /// For the wrapper to read from its hook.
    pub detail: usize,
}

pub struct Patcher {
    hooks: Hooks,
    families: u32,
    /// How many modules had ever been loaded when the slots were last gone through.
    loads_seen: u64,
    skipped_modules: bool,
}

impl Patcher {
    pub fn new() -> Self {
        module::exclude_forks();
        Self { hooks: Hooks::default(), families: 0, loads_seen: 0, skipped_modules: false }
    }

    /// Whether some library's slots may not be as last asked.
    pub fn is_behind(&self) -> bool {
        self.skipped_modules || self.families != 0 && module::loads() != self.loads_seen
    }

    /// Patches the slots of these families, and restores all others.
    pub fn apply(&mut self, families: u32) {
        self.families = families;
        // A lazy slot must be resolved first, or the loader would overwrite the stub. That cannot
        // be done during a walk of the modules, which takes the loader's locks in the other order.
        let mut targets = BTreeMap::<CString, Option<usize>>::new();
        self.loads_seen = with_modules(|modules, loads| {
            for module in modules.iter().filter(|_| families != 0) {
                let lazy = module.imports().filter(|import| module.is_unbound(import));
                let wanted = lazy.filter(|import| wrapping(module, import.symbol, families).is_some());
                targets.extend(wanted.map(|import| (import.symbol.to_owned(), None)));
            }
            loads
        });
        symbols::wait_for_loader();
        targets.iter_mut().for_each(|(symbol, target)| *target = lookup(symbol));

        with_modules(|modules, loads| {
            // Modules loaded since the wait are at the end, and may not be relocated yet.
            let relocated = modules.len().saturating_sub((loads - self.loads_seen) as usize).max(1);
            self.skipped_modules = relocated < modules.len();
            for module in modules.iter().take(relocated) {
                let change = |import| Some((import, self.new_value(modules, module, &import, &targets)?));
                module.write_slots(&module.imports().filter_map(change).collect::<Vec<_>>());
            }
        });
    }

    fn new_value(
        &mut self,
        modules: &[Module],
        module: &Module,
        import: &Import,
        targets: &BTreeMap<CString, Option<usize>>,
    ) -> Option<usize> {
        match (Hook::behind(import.value), wrapping(module, import.symbol, self.families)) {
            (Some(hook), None) => Some(hook.target()),
            // Another family wants the function now; the next pass patches it afresh.
            (Some(hook), Some(wrapping)) if hook.entry() != wrapping.entry => {
                self.skipped_modules = true;
                Some(hook.target())
            }
            (None, Some(wrapping)) if wrapping.families == family::NAMED => {
                named::may_patch(module, import, wrapping.name)
                    .then(|| self.hooks.stub(&wrapping, import.value))?
            }
            (None, Some(wrapping)) => {
                let target =
                    if module.is_unbound(import) { (*targets.get(import.symbol)?)? } else { import.value };
                // A weak import of an absent function has to stay null.
                let may_patch = target != 0
                    && (wrapping.families != family::FILES
                        || files::may_patch(modules, module, import, target));
                may_patch.then(|| self.hooks.stub(&wrapping, target))?
            }
            _ => None,
        }
    }
}

fn wrapping(importer: &Module, symbol: &CStr, families: u32) -> Option<Wrapping> {
    let symbol = symbol.to_str().ok().filter(|_| families != 0 && !importer.is_the_probe())?;
    let mut wrappings = CATALOGUES.iter().filter_map(|catalogue| catalogue.find(importer, symbol));
    wrappings.find(|wrapping| wrapping.families & families != 0)
}
