//! An ELF file, read piece by piece. It is never mapped, because a mapped file that is cut short
//! by a rebuild raises SIGBUS.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};
use object::{LittleEndian as LE, Pod, pod};

pub type Header = FileHeader64<LE>;
pub type Section = SectionHeader64<LE>;
pub type Segment = ProgramHeader64<LE>;

pub struct Elf {
    file: File,
    length: u64,
    segments: Vec<Segment>,
    sections: Vec<Section>,
    section_names: Vec<u8>,
    /// Where the module began in the memory that it was copied from, if it was.
    pub copied_from: u64,
}

impl Elf {
    pub fn parse(file: File) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        let mut elf =
            Self { file, length, segments: vec![], sections: vec![], section_names: vec![], copied_from: 0 };
        let header = *elf.array::<Header>(0, 1)?.first()?;
        if !header.is_supported() || !header.is_little_endian() {
            return None;
        }
        elf.segments = elf.array(header.e_phoff(LE), header.e_phnum(LE).into()).unwrap_or_default();
        elf.sections = elf.array(header.e_shoff(LE), header.e_shnum(LE).into()).unwrap_or_default();
        let names = elf.sections.get(usize::from(header.e_shstrndx(LE).0));
        elf.section_names = names.and_then(|names| elf.contents(names)).unwrap_or_default();
        Some(elf)
    }

    /// For the loaded parts of a file, which began at `address`. Its sections are not among them.
    pub fn parse_copy(copy: File, address: u64) -> Option<Self> {
        Some(Self { sections: Vec::new(), copied_from: address, ..Self::parse(copy)? })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn holds(&self, offset: u64, length: u64) -> bool {
        offset.checked_add(length).is_some_and(|end| end <= self.length)
    }

    pub fn read(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = self.holds(offset, length).then(|| vec![0; length as usize])?;
        self.file.read_exact_at(&mut bytes, offset).ok()?;
        Some(bytes)
    }

    fn array<T: Pod>(&self, offset: u64, count: u64) -> Option<Vec<T>> {
        let bytes = self.read(offset, count * size_of::<T>() as u64)?;
        Some(pod::slice_from_all_bytes(&bytes).ok()?.to_vec())
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn name_of(&self, section: &Section) -> &[u8] {
        string_at(&self.section_names, section.sh_name.get(LE) as usize)
    }

    /// The section of this name, if the file holds its contents.
    pub fn section(&self, name: &str) -> Option<&Section> {
        let present = |section: &&Section| section.sh_type.get(LE) != elf::SHT_NOBITS;
        self.sections.iter().filter(present).find(|section| self.name_of(section) == name.as_bytes())
    }

    pub fn contents(&self, section: &Section) -> Option<Vec<u8>> {
        self.read(section.sh_offset.get(LE), section.sh_size.get(LE))
    }

    pub fn entries<T: Pod>(&self, section: &Section) -> Vec<T> {
        let count = section.sh_size.get(LE) / size_of::<T>() as u64;
        self.array(section.sh_offset.get(LE), count).unwrap_or_default()
    }

    pub fn segments(&self, kind: elf::ProgramType) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(move |segment| segment.p_type(LE) == kind)
    }

    /// Up to `length` bytes that are loaded at `address`; fewer where their segment ends.
    pub fn loaded(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let segment = self.segments(elf::PT_LOAD).find(|segment| addresses(segment).contains(&address))?;
        let offset = segment.p_offset(LE).checked_add(address - segment.p_vaddr(LE))?;
        self.read(offset, length.min(addresses(segment).end - address))
    }

    fn code_segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments(elf::PT_LOAD).filter(|segment| segment.p_flags(LE).contains(elf::PF_X))
    }

    /// The stretch of code that holds this address.
    pub fn code_around(&self, address: u64) -> Option<Range<u64>> {
        self.code_segments().map(addresses).find(|code| code.contains(&address))
    }

    /// What turns a file offset into an address, for code that is mapped from these offsets.
    pub fn code_shift(&self, offsets: Range<u64>) -> Option<u64> {
        let segment = self.code_segments().find(|segment| {
            let start = segment.p_offset(LE);
            start < offsets.end && offsets.start < start.saturating_add(segment.p_filesz(LE))
        })?;
        Some(segment.p_vaddr(LE).wrapping_sub(segment.p_offset(LE)))
    }

    /// Whether this address is in a stub that forwards calls to another module.
    pub fn in_stubs(&self, address: u64) -> bool {
        self.sections.iter().any(|section| {
            address.wrapping_sub(section.sh_addr.get(LE)) < section.sh_size.get(LE)
                && self.name_of(section).starts_with(b".plt")
        })
    }

    pub fn build_id(&self) -> Option<Vec<u8>> {
        let in_section = self.section(".note.gnu.build-id").and_then(|notes| self.contents(notes));
        let in_segments =
            self.segments(elf::PT_NOTE).filter_map(|notes| self.read(notes.p_offset(LE), notes.p_filesz(LE)));
        in_section.into_iter().chain(in_segments).find_map(|bytes| {
            let mut notes = NoteIterator::<Header>::new(LE, 4, &bytes).ok()?;
            std::iter::from_fn(|| notes.next().ok()?)
                .find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID)
                .map(|note| note.desc().to_vec())
        })
    }
}

fn addresses(segment: &Segment) -> Range<u64> {
    segment.p_vaddr(LE)..segment.p_vaddr(LE).saturating_add(segment.p_filesz(LE))
}

/// The bytes from `start` up to the next zero.
pub fn string_at(table: &[u8], start: usize) -> &[u8] {
    table.get(start..).and_then(|rest| rest.split(|&byte| byte == 0).next()).unwrap_or_default()
}
