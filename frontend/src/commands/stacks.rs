//! `rankscope stacks`: all ranks' stacks, merged into one tree.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::ensure;
use rankscope_data::RankSet;
use rankscope_search::target::{Placement, Target};
use rankscope_views::plain;

use crate::stack_tree::Node;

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
