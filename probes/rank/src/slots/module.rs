//! The executable and its libraries, as the loader has mapped them.

use std::cell::{OnceCell, UnsafeCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use crate::machine::{GLOB_DAT, JUMP_SLOT, PAGE, references};

const VERSION_HIDDEN: u16 = 1 << 15;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6fff_fff9;

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: i64,
}

/// Valid only inside [`with_modules`], which keeps it from being unloaded.
pub struct Module<'a> {
    pub base: usize,
    /// Empty for the executable.
    pub file_name: &'a [u8],
    segments: &'a [Elf64_Phdr],
    dynamic: &'a [[u64; 2]],
    symbols: usize,
    strings: usize,
    /// For each slot that the code refers to, whether it only calls through it.
    only_called: OnceCell<BTreeMap<usize, bool>>,
}

#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub symbol: &'a CStr,
    pub value: usize,
    slot: &'a AtomicUsize,
    /// The symbol's own address, if the module also defines it.
    own_definition: Option<usize>,
    lazy: bool,
}

impl<'a> Module<'a> {
    /// # Safety
    /// `info` comes from the loader, and the module stays loaded for `'a`.
    unsafe fn new(info: &dl_phdr_info) -> Self {
        let base = info.dlpi_addr as usize;
        // SAFETY: the loader's name, program headers and dynamic section are mapped.
        let (path, segments, dynamic) = unsafe {
            let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let dynamic = segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC).map(|segment| {
                let start = base.wrapping_add(segment.p_vaddr as usize) as *const [u64; 2];
                slice::from_raw_parts(start, segment.p_memsz as usize / 16)
            });
            (CStr::from_ptr(info.dlpi_name).to_bytes(), segments, dynamic.unwrap_or_default())
        };
        let file_name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let module =
            Self { base, file_name, segments, dynamic, symbols: 0, strings: 0, only_called: OnceCell::new() };
        match (module.table(DT_SYMTAB), module.table(DT_STRTAB)) {
            (Some(symbols), Some(strings)) => Self { symbols, strings, ..module },
            _ => Self { dynamic: &[], ..module },
        }
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    pub fn contains(&self, address: usize) -> bool {
        self.ranges(libc::PT_LOAD).any(|range| range.contains(&address))
    }

    pub fn is_the_probe(&self) -> bool {
        self.contains(loads as *const () as usize)
    }

    fn value(&self, tag: u64) -> Option<usize> {
        let mut entries = self.dynamic.iter().take_while(|[tag, _]| *tag != 0);
        entries.find(|entry| entry[0] == tag).map(|entry| entry[1] as usize)
    }

    /// The loader adds the base to these entries, unless the dynamic section is read-only.
    pub(super) fn table(&self, tag: u64) -> Option<usize> {
        let value = self.value(tag)?;
        [value, self.base.wrapping_add(value)].into_iter().find(|&address| self.contains(address))
    }

    /// # Safety
    /// The index comes from one of this module's tables.
    pub(super) unsafe fn symbol(&self, index: u32) -> (&'a CStr, Option<usize>) {
        // SAFETY: the loader itself relies on these tables.
        unsafe {
            let symbol = &*(self.symbols as *const Elf64_Sym).add(index as usize);
            // An old version of a function, such as libgomp's first locks, may take other arguments.
            let version = self.table(DT_VERSYM).map_or(0, |table| *(table as *const u16).add(index as usize));
            let definition = (symbol.st_shndx != 0 && version & VERSION_HIDDEN == 0)
                .then(|| self.base.wrapping_add(symbol.st_value as usize));
            (CStr::from_ptr((self.strings + symbol.st_name as usize) as *const _), definition)
        }
    }

    fn relocations(&self, table: u64, size: u64) -> &'a [Relocation] {
        let (Some(start), Some(bytes)) = (self.table(table), self.value(size)) else { return &[] };
        // SAFETY: the dynamic section gives the table's place and size.
        unsafe { slice::from_raw_parts(start as *const Relocation, bytes / size_of::<Relocation>()) }
    }

    pub fn imports(&self) -> impl Iterator<Item = Import<'a>> {
        let without_symbols = self.value(DT_RELACOUNT).unwrap_or(0);
        let data = self.relocations(DT_RELA, DT_RELASZ).iter().skip(without_symbols);
        let all = data.filter(|entry| entry.kind == GLOB_DAT).chain(self.relocations(DT_JMPREL, DT_PLTRELSZ));
        all.filter(|entry| matches!(entry.kind, GLOB_DAT | JUMP_SLOT)).map(|entry| {
            // SAFETY: the relocation names a symbol, and an aligned word of this module.
            let ((symbol, own_definition), slot) = unsafe {
                (self.symbol(entry.symbol), &*(self.base.wrapping_add(entry.offset) as *const AtomicUsize))
            };
            Import { symbol, value: slot.load(Relaxed), slot, own_definition, lazy: entry.kind == JUMP_SLOT }
        })
    }

    /// Whether the slot still leads to the loader, which fills it at the first call.
    pub fn is_unbound(&self, import: &Import) -> bool {
        import.lazy && self.contains(import.value) && import.own_definition != Some(import.value)
    }

    /// Whether the module's code calls through the slot, and does nothing else with it.
    pub fn only_calls_through(&self, import: &Import) -> bool {
        let slot = import.slot.as_ptr() as usize;
        import.lazy || self.only_called.get_or_init(|| self.uses_of_slots()).get(&slot) == Some(&true)
    }

    /// One pass serves all slots, since the loader is locked meanwhile and the code may be large.
    fn uses_of_slots(&self) -> BTreeMap<usize, bool> {
        let slots = || self.imports().map(|import| import.slot.as_ptr() as usize);
        let slots = slots().min().unwrap_or(0)..=slots().max().unwrap_or(0);
        let is_code = |segment: &&Elf64_Phdr| {
            segment.p_type == libc::PT_LOAD && segment.p_flags == libc::PF_R | libc::PF_X
        };
        let mut only_called = BTreeMap::new();
        for segment in self.segments.iter().filter(is_code) {
            let start = self.base.wrapping_add(segment.p_vaddr as usize) as *const u8;
            // SAFETY: the segment is mapped and readable.
            let code = unsafe { slice::from_raw_parts(start, segment.p_filesz as usize) };
            for (slot, is_call) in references(code).filter(|(address, _)| slots.contains(address)) {
                *only_called.entry(slot).or_insert(true) &= is_call;
            }
        }
        only_called
    }

    /// Leaves alone a slot that someone else has changed since it was read.
    pub fn write_slots(&self, changes: &[(Import, usize)]) {
        let page = |address: usize| address & !(PAGE - 1);
        let read_only = self.ranges(libc::PT_GNU_RELRO).map(|range| page(range.start)..page(range.end));
        let holds_a_slot = |pages: &Range<usize>| {
            changes.iter().any(|(import, _)| pages.contains(&(import.slot.as_ptr() as usize)))
        };
        let read_only: Vec<_> = read_only.filter(holds_a_slot).collect();
        let protect = |pages: &Range<usize>, access| {
            // SAFETY: the pages are data that stays readable throughout.
            unsafe { libc::mprotect(pages.start as *mut c_void, pages.len(), access) == 0 }
        };
        if read_only.iter().all(|pages| protect(pages, libc::PROT_READ | libc::PROT_WRITE)) {
            for (import, value) in changes {
                let _ = import.slot.compare_exchange(import.value, *value, Release, Relaxed);
            }
        }
        for pages in &read_only {
            protect(pages, libc::PROT_READ);
        }
    }
}

/// Calls `visit` for each module in load order, under the loader's lock, until it returns true.
fn walk(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid struct, and the pointer that it was given below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*info).into() }
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

/// Runs `work` while no module can be added or removed, with the number of modules ever loaded.
fn with_loader_locked<T: Default>(mut work: impl FnMut(u64) -> T) -> T {
    let mut result = T::default();
    lock_out_forks();
    walk(&mut |first| {
        result = work(first.dlpi_adds);
        true
    });
    allow_forks();
    result
}

/// The number of modules that were ever loaded.
pub fn loads() -> u64 {
    with_loader_locked(|loads| loads)
}

/// `work` also gets [`loads`]. It must not call `dlsym` or `dlopen`.
pub fn with_modules<T: Default>(mut work: impl FnMut(&[Module], u64) -> T) -> T {
    with_loader_locked(|loads| {
        let mut modules = Vec::new();
        walk(&mut |info| {
            // SAFETY: the outer walk holds the lock, which is recursive, until `work` is done.
            modules.push(unsafe { Module::new(info) });
            false
        });
        work(&modules, loads)
    })
}

struct ForkLock(UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: a pthread mutex is made to be shared.
unsafe impl Sync for ForkLock {}

static FORK_LOCK: ForkLock = ForkLock(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER));

extern "C" fn lock_out_forks() {
    // SAFETY: the mutex is static and initialised.
    unsafe { libc::pthread_mutex_lock(FORK_LOCK.0.get()) };
}

extern "C" fn allow_forks() {
    // SAFETY: as above, and each unlock follows a lock.
    unsafe { libc::pthread_mutex_unlock(FORK_LOCK.0.get()) };
}

/// A child forked during a walk would inherit the loader's lock with nobody to release it.
pub fn exclude_forks() {
    // SAFETY: the handlers live as long as the process, since the probe is never unloaded.
    unsafe { libc::pthread_atfork(Some(lock_out_forks), Some(allow_forks), Some(allow_forks)) };
}
