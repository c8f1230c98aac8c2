//! Lines and inlined functions, from DWARF.

use std::fs::File;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use addr2line::Context;
use gimli::{Reader, SectionId, UnitOffset};
use object::elf::{self, CompressionHeader64};
use object::{CompressedData, CompressionFormat, LittleEndian as LE, pod};

use super::paged::Paged;
use crate::code::elf::Elf;

/// Compressed sections have to be unpacked whole; larger ones are left out.
const LARGEST_UNPACKED: u64 = 1 << 30;

/// One of the functions at an address.
#[derive(Default)]
pub struct Inlined {
    /// As the compiler spelt it.
    pub name: Option<String>,
    /// Whether it is known to be written in C or C++.
    pub is_c: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
}

pub struct Dwarf(Context<Paged>);

impl Dwarf {
    /// `supplement` holds what `dwz` has moved out of `elf`.
    pub fn read(elf: &Elf, supplement: Option<&Elf>) -> Option<Self> {
        elf.section(".debug_info")?;
        let mut sections = sections(elf)?;
        if let Some(supplement) = supplement.and_then(self::sections) {
            sections.set_sup(supplement);
        }
        Context::from_dwarf(sections).ok().map(Self)
    }

    /// Innermost first.
    pub fn frames(&self, address: u64) -> Vec<Inlined> {
        let Ok(mut frames) = self.0.find_frames(address).skip_all_loads() else { return Vec::new() };
        let describe = |frame: addr2line::Frame<'_, Paged>| {
            let language = frame.function.as_ref().and_then(|function| function.language?.static_string());
            let name = frame.function.and_then(|function| Some(function.raw_name().ok()?.into_owned()));
            let program = name.as_ref().filter(|name| name.starts_with("MAIN__"));
            Inlined {
                name: program.and_then(|_| self.program_name(address, frame.dw_die_offset?)).or(name),
                is_c: language.is_some_and(|language| language.starts_with("DW_LANG_C")),
                file: frame.location.as_ref().and_then(|location| location.file).map(tidy),
                line: frame.location.and_then(|location| location.line).filter(|&line| line != 0),
            }
        };
        std::iter::from_fn(|| frames.next().ok()?).map(describe).collect()
    }

    /// The name in a Fortran `program` statement.
    fn program_name(&self, address: u64, entry: UnitOffset) -> Option<String> {
        let unit = self.0.find_dwarf_and_unit(address).skip_all_loads()?;
        let mut entry = unit.entry(entry).ok()?;
        if let Some(gimli::AttributeValue::UnitRef(origin)) = entry.attr_value(gimli::DW_AT_abstract_origin) {
            entry = unit.entry(origin).ok()?;
        }
        let name = unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?;
        Some(name.to_string_lossy().ok()?.into_owned())
    }
}

fn sections(elf: &Elf) -> Option<gimli::Dwarf<Paged>> {
    let file = Arc::new(elf.file().try_clone().ok()?);
    let load = |id| Ok::<_, ()>(section(elf, &file, id).unwrap_or_else(|| Paged::in_memory(&[])));
    gimli::Dwarf::load(load).ok()
}

fn section(elf: &Elf, file: &Arc<File>, id: SectionId) -> Option<Paged> {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro};
    let section = elf
        .section(id.name())
        .filter(|_| ![DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro].contains(&id))?;
    let (offset, length) = (section.sh_offset.get(LE), section.sh_size.get(LE));
    if !section.sh_flags.get(LE).contains(elf::SHF_COMPRESSED) {
        return elf.holds(offset, length).then(|| Paged::in_file(file.clone(), offset, length as usize));
    }
    let packed = elf.contents(section)?;
    let (header, data) = pod::from_bytes::<CompressionHeader64<LE>>(&packed).ok()?;
    let format = match header.ch_type.get(LE) {
        elf::ELFCOMPRESS_ZLIB => CompressionFormat::Zlib,
        elf::ELFCOMPRESS_ZSTD => CompressionFormat::Zstandard,
        _ => return None,
    };
    let uncompressed_size = Some(header.ch_size.get(LE)).filter(|&size| size <= LARGEST_UNPACKED)?;
    Some(Paged::in_memory(&CompressedData { format, data, uncompressed_size }.decompress().ok()?))
}

/// The path without `.` and `..`.
fn tidy(path: &str) -> String {
    let mut tidy = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy.to_string_lossy().into_owned()
}
