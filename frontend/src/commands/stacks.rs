//! `rankscope stacks`: all ranks' stacks, merged into one tree.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use itertools::Itertools;
use rankscope_data::{RankSet, Symbol, ThreadState};
use rankscope_search::ThreadGroup;
use rankscope_search::target::{Placement, Target};
use rankscope_views::plain;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Also show the frames inside MPI, libc and the other runtimes
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten, next_help_heading = crate::options::CLUSTERS)]
    placement: Placement,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut session = args.placement.attach(&args.target)?;
    let groups = session.stacks()?;
    ensure!(
        groups.iter().any(|group| !group.frames.is_empty()),
        "no rank's stack could be read; `rankscope doctor` says why"
    );
    let mut root = Node::default();
    groups.iter().for_each(|group| root.add(group, args.verbose));

    let job = &session.job;
    let mut text =
        format!("{}, {} rank{}\n", plain(&job.program), job.ranks, if job.ranks == 1 { "" } else { "s" });
    root.draw("", &mut text);
    let missing = RankSet::world(job.ranks).without(&root.ranks);
    if !missing.is_empty() {
        writeln!(text, "No stack could be read of rank(s) {missing}.")?;
    }
    crate::output::print(&text).map(|()| ExitCode::SUCCESS)
}

#[derive(Default)]
struct Node {
    ranks: RankSet,
    threads: u64,
    callees: BTreeMap<String, Node>,
}

impl Node {
    fn add(&mut self, group: &ThreadGroup, verbose: bool) {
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
    fn draw(&self, indent: &str, text: &mut String) {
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
