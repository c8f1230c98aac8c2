//! A loaded ELF file, read from memory, because the file may be replaced or out of sight.

use std::io;
use std::ops::Range;

use object::NativeEndian as Native;
use object::elf::{self, Dyn64, FileHeader64, GnuHashHeader, ProgramHeader64, Sym64};
use rankscope_process::proc::Mapping;

use crate::memory::Memory;
use crate::x86_64::PAGE;

/// Asks nothing of a segment's flags.
pub const ANY: elf::ProgramFlags = elf::ProgramFlags(0);

pub struct Image<'a> {
    memory: &'a Memory,
    base: u64,
    segments: Vec<ProgramHeader64<Native>>,
}

impl<'a> Image<'a> {
    /// The shared library that `mapping` is part of.
    pub fn of(memory: &'a Memory, mappings: &[Mapping], mapping: &Mapping) -> io::Result<Self> {
        let mut below =
            mappings.iter().rev().filter(|other| other.addresses.start <= mapping.addresses.start);
        let first = below.find(|other| other.path == mapping.path && other.offset == 0);
        let base = first.ok_or(io::ErrorKind::NotFound)?.addresses.start;
        let header: FileHeader64<Native> = memory.value(base)?;
        if header.e_ident.magic != elf::ELFMAG || header.e_ident.class != elf::ELFCLASS64 {
            return Err(io::Error::other("a library is not a 64-bit ELF file"));
        }
        let table = base.wrapping_add(header.e_phoff.get(Native));
        let segments: Vec<ProgramHeader64<Native>> =
            memory.values(table, header.e_phnum.get(Native).into())?;
        let first = segments.iter().find(|segment| segment.p_type.get(Native) == elf::PT_LOAD);
        let linked_at = first.map_or(0, |segment| segment.p_vaddr.get(Native));
        Ok(Self { memory, base: base.wrapping_sub(linked_at), segments })
    }

    /// The addresses of the segments of this type that have all of these flags.
    pub fn segments(
        &self,
        kind: elf::ProgramType,
        flags: elf::ProgramFlags,
    ) -> impl Iterator<Item = Range<u64>> {
        let wanted = move |segment: &&ProgramHeader64<Native>| {
            segment.p_type.get(Native) == kind && segment.p_flags.get(Native).contains(flags)
        };
        self.segments.iter().filter(wanted).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr.get(Native));
            start..start.wrapping_add(segment.p_memsz.get(Native))
        })
    }

    /// `length` bytes of the padding between the end of the code and the end of its last page:
    /// executable, and never used.
    pub fn spare_code(&self, length: u64) -> Option<u64> {
        let start =
            self.segments(elf::PT_LOAD, elf::PF_X).last()?.end.checked_next_multiple_of(PAGE)? - length;
        let overlaps = |segment: Range<u64>| segment.start < start + length && start < segment.end;
        (!self.segments(elf::PT_LOAD, ANY).any(overlaps)).then_some(start)
    }

    /// The addresses of a symbol that this file exports.
    pub fn symbol(&self, name: &str) -> io::Result<Option<Range<u64>>> {
        let Some([hashes, symbols, names]) =
            self.tables([elf::DT_GNU_HASH, elf::DT_SYMTAB, elf::DT_STRTAB])?
        else {
            return Ok(None);
        };
        let header: GnuHashHeader<Native> = self.memory.value(hashes)?;
        let bucket_count = u64::from(header.bucket_count.get(Native).max(1));
        let first_hashed = u64::from(header.symbol_base.get(Native)).max(1);
        let buckets = hashes + size_of_val(&header) as u64 + 8 * u64::from(header.bloom_count.get(Native));
        let chains = buckets + 4 * bucket_count;
        let hash = elf::gnu_hash(name.as_bytes());
        let mut index = u64::from(self.memory.value::<u32>(buckets + 4 * (u64::from(hash) % bucket_count))?);
        while index >= first_hashed {
            let link: u32 = self.memory.value(chains + 4 * (index - first_hashed))?;
            if link | 1 == hash | 1 {
                let symbol: Sym64<Native> =
                    self.memory.value(symbols + index * size_of::<Sym64<Native>>() as u64)?;
                let text = names + u64::from(symbol.st_name.get(Native));
                if self.memory.bytes(text, name.len() as u64 + 1)?.strip_suffix(b"\0")
                    == Some(name.as_bytes())
                {
                    let start = self.base.wrapping_add(symbol.st_value.get(Native));
                    return Ok(Some(start..start.wrapping_add(symbol.st_size.get(Native))));
                }
            }
            // The lowest bit ends a chain.
            index = if link & 1 == 0 { index + 1 } else { 0 };
        }
        Ok(None)
    }

    /// Where these entries of the dynamic section point. glibc has made them absolute.
    fn tables<const N: usize>(&self, tags: [elf::DynamicTag; N]) -> io::Result<Option<[u64; N]>> {
        let Some(section) = self.segments(elf::PT_DYNAMIC, ANY).next() else { return Ok(None) };
        let count = section.end.wrapping_sub(section.start) / size_of::<Dyn64<Native>>() as u64;
        let entries: Vec<Dyn64<Native>> = self.memory.values(section.start, count)?;
        let addresses = tags.map(|tag| {
            let entry = entries.iter().find(|entry| entry.d_tag.get(Native) == tag);
            entry.map_or(0, |entry| entry.d_val.get(Native))
        });
        Ok((!addresses.contains(&0)).then_some(addresses))
    }
}
