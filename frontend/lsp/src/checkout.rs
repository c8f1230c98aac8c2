//! The user's copy of the sources, which may lie elsewhere than the one that was compiled.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

const LARGEST_FILE: u64 = 32 << 20;

pub struct Checkout {
    /// The editor's folders, the main one first. Never empty.
    pub roots: Vec<PathBuf>,
    /// From folders of the build to folders here.
    pub path_map: BTreeMap<PathBuf, PathBuf>,
    /// The text of the open files, saved or not.
    pub buffers: BTreeMap<PathBuf, String>,
}

impl Checkout {
    /// A path as the user gave it, which may be relative to the main folder.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        self.roots[0].join(path).components().collect()
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.roots[0]).unwrap_or(path)
    }

    /// The local file for one that the debug information names.
    pub fn find(&self, built: &Path) -> Option<PathBuf> {
        // In reverse, a folder comes before those that contain it.
        let mapped =
            self.path_map.iter().rev().filter_map(|(from, to)| {
                built.strip_prefix(from).ok().map(|rest| self.absolute(to.join(rest)))
            });
        let names: Vec<_> = built.components().collect();
        let first_plain = names.iter().rposition(|name| !matches!(name, Component::Normal(_)));
        let endings = (first_plain.map_or(0, |index| index + 1)..names.len())
            .map(|start| names[start..].iter().collect::<PathBuf>())
            // A bare name is weak evidence: a library has its own `main.c` or `io.c`.
            .filter(|ending| ending.components().count() > 1 || !built.is_file())
            .flat_map(|ending| self.roots.iter().map(move |root| root.join(&ending)));
        let itself = self.absolute(built);
        let inside = self.roots.iter().any(|root| itself.starts_with(root)).then(|| itself.clone());
        mapped.chain(inside).chain(endings).chain([itself]).find(|path| path.is_file())
    }

    pub fn text(&self, path: &Path) -> Option<Cow<'_, str>> {
        if let Some(text) = self.buffers.get(path) {
            return Some(text.into());
        }
        path.metadata().ok().filter(|file| file.len() <= LARGEST_FILE)?;
        Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_map_goes_first_and_then_the_longest_ending() {
        let root = tempfile::tempdir().unwrap();
        for folder in ["", "src", "vendor"] {
            std::fs::create_dir_all(root.path().join(folder)).unwrap();
            std::fs::write(root.path().join(folder).join("mesh.c"), "").unwrap();
        }
        let checkout = Checkout {
            roots: vec![root.path().into()],
            path_map: [("/scratch/lib/src".into(), "vendor".into())].into(),
            buffers: BTreeMap::new(),
        };
        let find = |built: &str| checkout.find(Path::new(built));
        assert_eq!(find("/scratch/app/src/mesh.c"), Some(root.path().join("src/mesh.c")));
        assert_eq!(find("/scratch/app/build/../src/mesh.c"), Some(root.path().join("src/mesh.c")));
        assert_eq!(find("/scratch/lib/src/mesh.c"), Some(root.path().join("vendor/mesh.c")));
        assert_eq!(find("/scratch/app/src/halo.c"), None);
    }
}
