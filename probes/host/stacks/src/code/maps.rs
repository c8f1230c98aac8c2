//! The mappings of a process that can hold its code.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rankscope_process::proc::{self, FileKey};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub executable: bool,
    pub offset: u64,
    pub file: FileKey,
    pub path: PathBuf,
    pub deleted: bool,
}

/// The mappings of files and of the vdso, in order of address.
pub fn parse(text: &[u8]) -> Vec<Mapping> {
    let mut mappings: Vec<_> = proc::parse_maps(text).into_iter().filter_map(of_file).collect();
    mappings.sort_by_key(|mapping| mapping.addresses.start);
    mappings
}

fn of_file(mapping: proc::Mapping) -> Option<Mapping> {
    let proc::Mapping { addresses, executable, offset, file, path: shown } = mapping;
    let name = shown.as_os_str().as_bytes();
    let path = name.strip_suffix(b" (deleted)").unwrap_or(name);
    if addresses.is_empty() || !(path.starts_with(b"/") || path == b"[vdso]") {
        return None;
    }
    let deleted = path.len() < name.len();
    Some(Mapping { addresses, executable, offset, file, path: OsStr::from_bytes(path).into(), deleted })
}

impl Mapping {
    pub fn offsets(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.addresses.end - self.addresses.start)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn leaves_out_memory_that_is_no_file() {
        let text = b"1000-2000 rw-p 00000000 00:00 0 \n2000-3000 rw-p 00000000 00:00 0   [heap]\n\
            3000-4000 r-xp 00000000 00:00 0   [vdso]\n";
        assert_eq!(parse(text).iter().map(|mapping| &mapping.path).collect::<Vec<_>>(), ["[vdso]"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn reads_any_path(
            start in 0..u64::MAX / 2, length in 1u64..1 << 40, offset: u64, inode: u64, deleted: bool,
            name in prop::collection::vec(11u8.., 0..40),
        ) {
            let (end, path) = (start + length, [b"/", &name[..]].concat());
            let fields = format!("{start:x}-{end:x} r-xp {offset:08x} fd:01 {inode}      ");
            let line = [fields.as_bytes(), &path, if deleted { b" (deleted)\n" } else { b"\n" }].concat();
            let file = FileKey { device: "fd:01".into(), inode };
            let path = OsStr::from_bytes(&path).into();
            prop_assert_eq!(parse(&line), [Mapping { addresses: start..end, executable: true, offset, file, path, deleted }]);
        }

        #[test]
        fn gives_only_ordered_mappings_whatever_the_text(text in "([0-9a-f]{0,3}-[0-9a-f]{0,17} r-xp 0 0:0 1 /.{0,3}\n|.{0,9})*") {
            let mappings = parse(text.as_bytes());
            prop_assert!(mappings.is_sorted_by_key(|mapping| mapping.addresses.start));
            prop_assert!(mappings.iter().all(|mapping| !mapping.addresses.is_empty()));
        }
    }
}
