//! Where one process has mapped its modules.

use std::sync::{Arc, OnceLock};
use std::{fs, io};

use rankscope_data::{CodeAddress, ModuleId};

use super::maps::{self, Mapping};
use super::{Module, Modules, Owner};

pub struct AddressSpace {
    pid: Option<u32>,
    modules: Modules,
    mappings: Vec<Mapping>,
    code: Vec<Code>,
}

/// An executable mapping. Its file is opened when an address in it is first met.
struct Code {
    start: u64,
    end: u64,
    mapping: usize,
    /// The module, and what its addresses are moved by in this process.
    loaded: OnceLock<(Arc<Module>, u64)>,
}

impl AddressSpace {
    /// The address space of a process that has ended, from the text of its `/proc/PID/maps`.
    pub fn from_maps(maps: &str, modules: &Modules) -> Self {
        Self::new(None, maps.as_bytes(), modules)
    }

    pub(crate) fn of_process(pid: u32, modules: &Modules) -> io::Result<Self> {
        let space = Self::new(Some(pid), &fs::read(format!("/proc/{pid}/maps"))?, modules);
        if space.code.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(space) }
    }

    fn new(pid: Option<u32>, maps: &[u8], modules: &Modules) -> Self {
        let mappings = maps::parse(maps);
        let code = (mappings.iter().enumerate())
            .filter(|(_, mapping)| mapping.executable)
            .map(|(mapping, Mapping { addresses, .. })| Code {
                start: addresses.start,
                end: addresses.end,
                mapping,
                loaded: OnceLock::new(),
            })
            .collect();
        Self { pid, modules: modules.clone(), mappings, code }
    }

    /// Names an address so that it means the same in every rank.
    pub fn locate(&self, address: u64) -> CodeAddress {
        match self.find(address) {
            Some((module, offset)) => CodeAddress { module: module.id, offset },
            None => CodeAddress { module: ModuleId::UNKNOWN, offset: address },
        }
    }

    /// The module that holds this address, and the address as that module gives it.
    pub(crate) fn find(&self, address: u64) -> Option<(&Module, u64)> {
        let code = self.code.get(self.code.partition_point(|code| code.end <= address))?;
        if address < code.start {
            return None;
        }
        let (module, bias) = code.loaded.get_or_init(|| {
            let mapping = &self.mappings[code.mapping];
            let module = self.modules.load(self.pid, mapping, &self.mappings);
            let shift = module.elf.as_ref().and_then(|elf| elf.code_shift(mapping.offsets())).unwrap_or(0);
            (module, code.start.wrapping_sub(mapping.offset).wrapping_sub(shift))
        });
        Some((module, address.wrapping_sub(*bias)))
    }

    /// Whether one of the libraries is this owner's.
    pub(crate) fn has(&self, owner: Owner) -> bool {
        self.code.iter().any(|code| Owner::of_file(&self.mappings[code.mapping].path) == owner)
    }

    pub(crate) fn modules(&self) -> &Modules {
        &self.modules
    }
}
