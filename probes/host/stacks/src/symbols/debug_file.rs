//! Finds debug information that is kept apart from its module, where gdb would.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::code::Module;
use crate::code::elf::{Elf, string_at};
use crate::code::open::seen_from_outside;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The file that the module's build id or `.gnu_debuglink` names, and its path.
pub fn separate(module: &Module) -> Option<(Elf, PathBuf)> {
    let elf = module.elf.as_ref()?;
    let (build_id, folder) = (elf.build_id(), module.path.parent()?);
    let link = elf.section(".gnu_debuglink").and_then(|link| elf.contents(link)).unwrap_or_default();
    let name = OsStr::from_bytes(string_at(&link, 0));
    let mirror = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
    let linked = [folder.join(name), folder.join(".debug").join(name), mirror.join(name)];
    let paths = build_id.as_deref().and_then(by_build_id).into_iter().chain(linked);
    first_match(module, paths.filter(|path| *path != module.path), |found| match build_id {
        Some(_) => found.build_id() == build_id,
        None => checksum(found.file()) == link.last_chunk().copied().map(u32::from_le_bytes),
    })
}

/// The file that `.gnu_debugaltlink` names in the debug file at `path`.
pub fn supplement(module: &Module, debug: &Elf, path: &Path) -> Option<Elf> {
    let link = debug.contents(debug.section(".gnu_debugaltlink")?)?;
    let name = string_at(&link, 0);
    let build_id = link.get(name.len() + 1..)?;
    let paths = [path.parent()?.join(OsStr::from_bytes(name))].into_iter().chain(by_build_id(build_id));
    first_match(module, paths, |found| found.build_id().as_deref() == Some(build_id)).map(|(elf, _)| elf)
}

fn by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug").into())
}

/// Looks in the rank's file system, then in our own.
fn first_match(
    module: &Module,
    paths: impl Iterator<Item = PathBuf>,
    belongs: impl Fn(&Elf) -> bool,
) -> Option<(Elf, PathBuf)> {
    paths
        .flat_map(|path| module.user.map(|pid| seen_from_outside(pid, &path)).into_iter().chain([path]))
        .filter(|path| path.is_file())
        .find_map(|path| Some((Elf::parse(File::open(&path).ok()?).filter(&belongs)?, path)))
}

fn checksum(file: &File) -> Option<u32> {
    let (mut reader, mut hasher) = (BufReader::new(file), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf().ok()? {
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Some(hasher.finalize())
}
