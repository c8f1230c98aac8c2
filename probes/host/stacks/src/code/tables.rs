//! A module's symbol table and its imports.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, Rela64, Sym64};
use object::pod;
use rankscope_data::Construct;
use rustc_hash::FxHashMap;

use super::elf::{Elf, string_at};

struct Entry {
    start: u64,
    size: u32,
    name: u32,
}

/// The functions that a file defines, in order of address.
#[derive(Default)]
pub struct Functions {
    entries: Vec<Entry>,
    names: Vec<u8>,
    /// Whether the file holds an MPI library, or a tool that wraps one.
    pub holds_mpi: bool,
    /// Whether libc is linked into the file.
    pub holds_libc: bool,
}

/// The symbols in the table of this kind, and their names.
fn table(elf: &Elf, kind: elf::SectionType) -> Option<(Vec<Sym64<LE>>, Vec<u8>)> {
    if elf.sections().is_empty() {
        return loaded_table(elf);
    }
    let section = elf.sections().iter().find(|section| section.sh_type.get(LE) == kind)?;
    let names = elf.contents(elf.sections().get(section.sh_link.get(LE) as usize)?)?;
    Some((elf.entries(section), names))
}

/// The dynamic symbols of a module that was copied from memory, where sections are not loaded.
fn loaded_table(elf: &Elf) -> Option<(Vec<Sym64<LE>>, Vec<u8>)> {
    let segment = elf.segments(elf::PT_DYNAMIC).next()?;
    let dynamic = elf.read(segment.p_offset.get(LE), segment.p_filesz.get(LE))?;
    let dynamic = pod::slice_from_all_bytes::<Dyn64<LE>>(&dynamic).ok()?;
    let value = |tag| Some(dynamic.iter().find(|entry| entry.d_tag.get(LE) == tag)?.d_val.get(LE));
    // Linkers put the names right after the symbols.

    let (symbols, names) = (value(elf::DT_SYMTAB)?, value(elf::DT_STRTAB)?);
    // The loader may have added the place of the module in memory.
    let bias = if symbols >= elf.copied_from { elf.copied_from } else { 0 };
    let symbols = elf.loaded(symbols.wrapping_sub(bias), names.checked_sub(symbols)?)?;
    let whole = pod::slice_from_bytes(&symbols, symbols.len() / size_of::<Sym64<LE>>()).ok()?.0;
    Some((whole.to_vec(), elf.loaded(names.wrapping_sub(bias), value(elf::DT_STRSZ)?)?))
}

impl Functions {
    pub fn read(elf: &Elf) -> Self {
        let Some((symbols, names)) = table(elf, elf::SHT_SYMTAB).or_else(|| table(elf, elf::SHT_DYNSYM))
        else {
            return Self::default();
        };
        let mut entries: Vec<_> = symbols
            .iter()
            .filter(|symbol| symbol.st_type() == elf::STT_FUNC && symbol.st_shndx.get(LE) != elf::SHN_UNDEF)
            .map(|symbol| Entry {
                start: symbol.st_value.get(LE),
                size: symbol.st_size.get(LE) as u32,
                name: symbol.st_name.get(LE),
            })
            .collect();
        entries.sort_by_key(|entry| entry.start);
        let defines = |prefix: &[u8]| {
            entries
                .iter()
                .any(|entry| names.get(entry.name as usize..).is_some_and(|n| n.starts_with(prefix)))
        };
        let holds_mpi = [&b"PMPI_"[..], b"MPI_Init\0", b"MPI_Finalize\0"].into_iter().any(defines);
        let holds_libc = defines(b"__libc_start_main\0");
        Self { entries, names, holds_mpi, holds_libc }
    }

    /// All names of the function that covers this address. A symbol without a size counts only
    /// if the unwind tables say that the address's function `starts` there.
    pub fn names(&self, address: u64, starts: Option<u64>) -> impl Iterator<Item = Cow<'_, str>> {
        let before = &self.entries[..self.entries.partition_point(|entry| entry.start <= address)];
        let nearest = before.last().map(|entry| entry.start);
        before
            .iter()
            .rev()
            .take_while(move |entry| Some(entry.start) == nearest)
            .filter(move |entry| address - entry.start < entry.size.into() || Some(entry.start) == starts)
            .map(|entry| String::from_utf8_lossy(string_at(&self.names, entry.name as usize)))
    }

    /// Where the function starts whose symbol covers this address.
    pub fn start(&self, address: u64) -> Option<u64> {
        let entry = self.entries[..self.entries.partition_point(|entry| entry.start <= address)].last()?;
        (address - entry.start < entry.size.into()).then_some(entry.start)
    }

    /// The name that a programmer would have written, among a function's aliases.
    pub fn name(&self, address: u64, starts: Option<u64>) -> Option<Cow<'_, str>> {
        let underscores = |name: &str| name.bytes().take_while(|&byte| byte == b'_').count();
        self.names(address, starts).min_by_key(|name| (underscores(name), name.len()))
    }
}

/// The function that the loader puts into each import slot.
#[derive(Default)]
pub struct Imports {
    slots: FxHashMap<u64, u32>,
    /// Slots for the module's own functions, through which Rust makes its calls.
    own: FxHashMap<u64, u64>,
    names: Vec<u8>,
    pub use_openmp: bool,
}

impl Imports {
    pub fn read(elf: &Elf) -> Self {
        let Some((symbols, names)) = table(elf, elf::SHT_DYNSYM) else { return Self::default() };
        let mut imports = Self { names, ..Self::default() };
        let table = elf.section(".got").map(|table| (table.sh_addr.get(LE), table.sh_size.get(LE)));
        let relocations = elf.sections().iter().filter(|section| section.sh_type.get(LE) == elf::SHT_RELA);
        for relocation in relocations.flat_map(|section| elf.entries::<Rela64<LE>>(section)) {
            let slot = relocation.r_offset.get(LE);
            match relocation.r_type(LE, false) {
                elf::R_X86_64_JUMP_SLOT | elf::R_X86_64_GLOB_DAT => {
                    let symbol = symbols.get(relocation.r_sym(LE, false) as usize);
                    imports.slots.extend(symbol.map(|symbol| (slot, symbol.st_name.get(LE))));
                }
                elf::R_X86_64_RELATIVE
                    if table.is_some_and(|(start, size)| slot.wrapping_sub(start) < size) =>
                {
                    imports.own.insert(slot, relocation.r_addend.get(LE) as u64);
                }
                _ => {}
            }
        }
        let is_openmp = |&slot: &u64| imports.name(slot).is_some_and(|name| Construct::of(&name).is_some());
        imports.use_openmp = imports.slots.keys().any(is_openmp);
        imports
    }

    pub fn own_function(&self, slot: u64) -> Option<u64> {
        self.own.get(&slot).copied()
    }

    pub fn name(&self, slot: u64) -> Option<Cow<'_, str>> {
        Some(String::from_utf8_lossy(string_at(&self.names, *self.slots.get(&slot)? as usize)))
    }
}
