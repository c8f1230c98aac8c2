//! The functions and constants that strategies share. In their files, each is one paragraph.

use std::collections::BTreeSet;

use itertools::Itertools;

#[rustfmt::skip]
const FILES: &[&str] = &[
    include_str!("../strategies/shared/properties.rhai"),
    include_str!("../strategies/shared/waits.rhai"),
    include_str!("../strategies/shared/threads.rhai"),
    include_str!("../strategies/shared/node.rhai"),
    include_str!("../strategies/shared/steps.rhai"),
];

/// The script, followed by the shared definitions that it uses and does not make itself.
pub fn complete(script: &str) -> String {
    let own: BTreeSet<_> = definitions(script).collect();
    let shared = FILES.iter().flat_map(|file| paragraphs(file));
    let shared = shared.filter_map(|text| Some((definitions(text).next()?, text.trim_end())));
    let shared = shared.filter(|(name, _)| !own.contains(name)).collect_vec();

    let mut used: BTreeSet<_> = words(script).collect();
    if used.contains("property") {
        used.insert("next");
    }
    let mut known = 0;
    while used.len() > std::mem::replace(&mut known, used.len()) {
        for (name, text) in &shared {
            if used.contains(name) {
                used.extend(words(text));
            }
        }
    }
    let needed = shared.iter().filter(|(name, _)| used.contains(name)).map(|(_, text)| *text);
    [script.trim_end()].into_iter().chain(needed).join("\n\n") + "\n"
}

/// A blank line inside a function, which an indented line follows, does not end its paragraph.
fn paragraphs(file: &str) -> impl Iterator<Item = &str> {
    let starts = file.match_indices("\n\n").map(|(at, gap)| at + gap.len());
    let starts = starts.filter(|&start| !file[start..].starts_with(' '));
    [0].into_iter().chain(starts).chain([file.len()]).tuple_windows().map(|(start, end)| &file[start..end])
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words = code.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    words.filter(|word| !word.is_empty())
}

fn definitions(text: &str) -> impl Iterator<Item = &str> {
    words(text).tuple_windows().filter(|(word, _)| matches!(*word, "fn" | "const")).map(|(_, name)| name)
}
