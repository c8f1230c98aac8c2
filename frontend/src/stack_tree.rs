//! Threads' stacks, merged into one tree and drawn as text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use rankscope_data::{RankSet, Symbol, ThreadState};
use rankscope_search::ThreadGroup;
use rankscope_views::plain;

#[derive(Default)]
pub struct Node {
    pub ranks: RankSet,
    threads: u64,
    callees: BTreeMap<String, Node>,
}

impl Node {
    pub fn add(&mut self, group: &ThreadGroup, verbose: bool) {
        let own = group.frames.iter().positions(|frame| !frame.runtime).minmax().into_option();
        let shown = match own.filter(|_| !verbose) {
            Some((first, last)) => group
                .frames
                .iter()
                .enumerate()
                .filter(|&(at, frame)| at >= first && (!frame.runtime || at == last + 1))
                .map(|(_, frame)| frame)
                .collect_vec(),
            None => group.frames.iter().collect(),
        };
        let mut labels = shown.into_iter().map(label).collect_vec();
        if labels.is_empty() {
            labels.push("(unknown)".to_owned());
        }
        if let Some(last) = labels.last_mut().filter(|_| group.state == ThreadState::Blocked) {
            last.push_str(" (blocked)");
        }
        let mut node = self;
        node.ranks.add(&group.ranks);
        for label in labels {
            node = node.callees.entry(label).or_default();
            node.ranks.add(&group.ranks);
            node.threads += group.threads;
        }
    }

    /// The rarest branch comes first: in a hung job it is the likeliest culprit.
    pub fn draw(&self, indent: &str, text: &mut String) {
        let mut chain = self;
        while let Ok((label, only)) = chain.callees.iter().exactly_one() {
            let ranks = if std::ptr::eq(chain, self) && indent.is_empty() || only.threads != chain.threads {
                only.members()
            } else {
                String::new()
            };
            let _ = writeln!(text, "{indent}{label}{ranks}");
            chain = only;
        }
        let branches = chain.callees.iter().sorted_by_key(|(_, node)| (node.threads, node.ranks.first()));
        for (index, (label, node)) in branches.enumerate() {
            let (fork, stem) =
                if index + 1 == chain.callees.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let _ = writeln!(text, "{indent}{fork}{label}{}", node.members());
            node.draw(&format!("{indent}{stem}"), text);
        }
    }

    fn members(&self) -> String {
        let threads = if self.threads > self.ranks.len() {
            format!(", {} threads", self.threads)
        } else {
            String::new()
        };
        format!("  [rank{} {}{threads}]", if self.ranks.len() == 1 { "" } else { "s" }, self.ranks)
    }
}

fn label(frame: &Symbol) -> String {
    let file = frame.file.as_deref().and_then(|file| Path::new(file).file_name());
    let label = match file.zip(frame.line).filter(|_| !frame.runtime) {
        Some((file, line)) => format!("{} at {}:{line}", frame.function, file.display()),
        None => frame.function.replacen("PMPI_", "MPI_", 1),
    };
    plain(&label).into_owned()
}
