//! One executable or library, with what has been learnt of it. All ranks share it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use rankscope_data::{CodeAddress, Construct, ModuleId, stable_hash};
use rustc_hash::FxHashMap;

use super::Owner;
use super::elf::Elf;
use super::openmp::{Landmarks, outlined};
use super::tables::{Functions, Imports};
use crate::symbols::{Routine, Source};
use crate::x86_64::{self, Call, FrameTable, Rule, Target};

/// Bounds the cache of one module to about 10 MiB.
const MOST_PLACES: usize = 50_000;
/// Longer functions are not searched for tail calls.
pub const LONGEST_FUNCTION: u64 = 64 << 10;

/// All that unwinding and classifying need to know about one instruction.
pub struct Place {
    pub address: CodeAddress,
    pub owner: Owner,
    /// Where its function starts.
    pub function: Option<u64>,
    pub rule: Option<Rule>,
    /// Its function, unless that is the user's.
    pub routine: Option<Routine>,
    /// The call that ends here, in a caller's frame.
    pub call: Option<Call>,
    /// Whether it only forwards a call to another module.
    pub stub: bool,
    /// In the user's code: its function's last call into an OpenMP runtime before it.
    pub after: Option<Construct>,
    /// In an OpenMP runtime: whether its function has a loop that spins.
    pub waits: bool,
    /// In a frame that opens a parallel region through libgomp: the region's own function.
    pub outlined: Option<u64>,
    pub after_system_call: bool,
}

/// A jump from one function to another, which leaves no frame behind.
pub struct TailCall {
    pub address: u64,
    pub call: Call,
}

pub struct Module {
    pub id: ModuleId,
    pub path: PathBuf,
    pub owner: Owner,
    /// A process that has mapped it, in whose file system its debug information may be.
    pub user: Option<u32>,
    /// Absent if the file cannot be read.
    pub elf: Option<Elf>,
    pub source: Mutex<Option<Source>>,
    frames: OnceLock<Option<FrameTable>>,
    functions: OnceLock<Functions>,
    imports: OnceLock<Imports>,
    places: Mutex<FxHashMap<(u64, bool), Arc<Place>>>,
    tail_calls: Mutex<FxHashMap<u64, Arc<[TailCall]>>>,
    landmarks: Mutex<FxHashMap<u64, Landmarks>>,
}

impl Module {
    pub fn new(path: PathBuf, elf: Option<Elf>, user: Option<u32>) -> Self {
        let build_id = elf.as_ref().and_then(Elf::build_id);
        Self {
            id: ModuleId(build_id.map_or_else(|| stable_hash(&path), |id| stable_hash(&id))),
            owner: Owner::of_file(&path),
            path,
            user,
            elf,
            source: Mutex::default(),
            frames: OnceLock::new(),
            functions: OnceLock::new(),
            imports: OnceLock::new(),
            places: Mutex::default(),
            tail_calls: Mutex::default(),
            landmarks: Mutex::default(),
        }
    }

    pub fn frames(&self) -> Option<&FrameTable> {
        self.frames.get_or_init(|| FrameTable::read(self.elf.as_ref()?)).as_ref()
    }

    pub fn functions(&self) -> &Functions {
        self.functions.get_or_init(|| self.elf.as_ref().map(Functions::read).unwrap_or_default())
    }

    /// `calling` says that `offset` is the last byte before a return address.
    pub fn place(&self, offset: u64, calling: bool) -> Arc<Place> {
        let mut places = self.places.lock().unwrap();
        if places.len() >= MOST_PLACES {
            places.clear();
        }
        places.entry((offset, calling)).or_insert_with(|| Arc::new(self.study(offset, calling))).clone()
    }

    fn study(&self, offset: u64, calling: bool) -> Place {
        let (function, rule) = self.frames().and_then(|frames| frames.lookup(offset)).unzip();
        let (functions, rule) = (self.functions(), rule.flatten());
        let function = function.map(|addresses| addresses.start).or_else(|| functions.start(offset));
        let owner = match self.owner {
            Owner::User if rule == Some(Rule::Outermost) => Owner::System,
            Owner::User => (functions.names(offset, function))
                .map(|name| Owner::of_function(&name, functions))
                .find(|&owner| owner != Owner::User)
                .unwrap_or(Owner::User),
            owner => owner,
        };
        let name = (owner != Owner::User).then(|| functions.name(offset, function)).flatten();
        let (after, waits) =
            function.map(|start| self.among_landmarks(owner, start, offset)).unwrap_or_default();
        let before = || self.elf.as_ref()?.loaded(offset.checked_sub(2)?, 2);
        let call = calling.then(|| self.call_before(offset.wrapping_add(1))).flatten();
        let opens = matches!(&call, Some(Call::Import(routine)) if routine.name.starts_with("GOMP_parallel"));
        Place {
            outlined: function.filter(|_| opens).and_then(|start| outlined(self, start, offset)),
            after,
            waits,
            after_system_call: owner != Owner::User
                && before().is_some_and(|code| code == x86_64::SYSTEM_CALL),
            address: CodeAddress { module: self.id, offset },
            owner,
            function,
            rule,
            routine: name.map(|name| Routine::new(&name)),
            call,
            stub: !calling && self.elf.as_ref().is_some_and(|elf| elf.in_stubs(offset)),
        }
    }

    fn among_landmarks(&self, owner: Owner, function: u64, offset: u64) -> (Option<Construct>, bool) {
        let find = match owner {
            Owner::OpenMp => Landmarks::of_runtime,
            Owner::User if self.imports().is_some_and(|imports| imports.use_openmp) => {
                Landmarks::of_user_code
            }
            _ => return (None, false),
        };
        let mut known = self.landmarks.lock().unwrap();
        let landmarks = known.entry(function).or_insert_with(|| find(self, function).unwrap_or_default());
        (landmarks.last_before(offset), landmarks.waits)
    }

    fn imports(&self) -> Option<&Imports> {
        self.elf.as_ref().map(|elf| self.imports.get_or_init(|| Imports::read(elf)))
    }

    fn call_before(&self, next: u64) -> Option<Call> {
        let elf = self.elf.as_ref()?;
        let start =
            next.saturating_sub(x86_64::LONGEST_CALL).max(elf.code_around(next.checked_sub(1)?)?.start);
        let code = elf.loaded(start, next - start)?;
        x86_64::calls_ending(&code, next).find_map(|target| self.follow(elf, target))
    }

    /// Looks through stubs and import slots. Gives nothing if `target` cannot be one.
    pub fn follow(&self, elf: &Elf, target: Target) -> Option<Call> {
        match target {
            Target::Code(address) if elf.in_stubs(address) => {
                let stub = elf.loaded(address, x86_64::STUB_LENGTH)?;
                self.follow(elf, x86_64::stub_target(&stub, address))
            }
            // Without sections, a stub cannot be told from a function.
            Target::Code(address) if elf.sections().is_empty() => {
                elf.code_around(address).map(|_| Call::Indirect)
            }
            Target::Code(address) => elf.code_around(address).map(|_| Call::Direct(address)),
            Target::Slot(slot) => {
                let imports = self.imports()?;
                let imported = || imports.name(slot).map(|name| Call::Import(Routine::new(&name)));
                Some(imports.own_function(slot).map(Call::Direct).or_else(imported).unwrap_or(Call::Indirect))
            }
            Target::Computed => Some(Call::Indirect),
        }
    }

    /// The jumps that may lead to other functions, in the function that starts at `function`.
    pub fn tail_calls(&self, function: u64) -> Arc<[TailCall]> {
        let mut known = self.tail_calls.lock().unwrap();
        known.entry(function).or_insert_with(|| self.find_tail_calls(function).unwrap_or_default()).clone()
    }

    fn find_tail_calls(&self, function: u64) -> Option<Arc<[TailCall]>> {
        let (elf, frames) = (self.elf.as_ref()?, self.frames()?);
        let body = frames.function(function)?;
        let code = elf.loaded(body.start, (body.end - body.start).min(LONGEST_FUNCTION))?;
        let leaving = x86_64::jumps(&code, body.start).filter_map(|(address, target)| {
            let call = self.follow(elf, target)?;
            let enters_function = match call {
                Call::Direct(to) => !body.contains(&to) && frames.function(to)?.start == to,
                Call::Import(_) | Call::Indirect => true,
            };
            enters_function.then_some(TailCall { address, call })
        });
        Some(leaving.collect())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn names_any_address_in_a_damaged_file(
            damage in prop::collection::vec((prop_oneof![0usize..0x2000, any::<usize>()], any::<u8>()), 0..200),
            offset in prop_oneof![0u64..0x8000, any::<u64>()],
        ) {
            let mut bytes = std::fs::read("/bin/true").unwrap();
            let length = bytes.len();
            damage.into_iter().for_each(|(place, byte)| bytes[place % length] = byte);
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&bytes).unwrap();
            let module = Module::new("/bin/true".into(), Elf::parse(file), None);
            prop_assert_eq!(module.place(offset, true).address.offset, offset);
            prop_assert!(module.tail_calls(offset).len() <= LONGEST_FUNCTION as usize);
            prop_assert_eq!(&crate::symbols::resolve(&module, offset)[0].module, "true");
        }
    }
}
