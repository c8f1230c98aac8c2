//! Real editors on a planted job.

mod neovim;
mod vscode;

use rankscope_tests::{Folder, User, paths};

const PROGRAM: &str = "waits/late_sender.c";

/// A copy of the program's source, away from where it is compiled.
fn checkout() -> Folder {
    let folder = Folder::new(User::Current);
    std::fs::create_dir(folder.path().join("waits")).unwrap();
    std::fs::copy(paths::planted(PROGRAM), folder.path().join(PROGRAM)).unwrap();
    folder
}

/// The number of the program's first line that holds `text`.
fn line_with(text: &str) -> usize {
    let source = std::fs::read_to_string(paths::planted(PROGRAM)).unwrap();
    1 + source.lines().position(|line| line.contains(text)).expect("the program has such a line")
}
