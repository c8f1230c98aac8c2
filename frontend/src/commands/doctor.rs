//! `rankscope doctor`

use std::process::ExitCode;

use itertools::Itertools;
use rankscope_process::checks::{self, Check};

#[derive(clap::Args)]
pub struct Args {
    /// Also try to log in to this host, as agents for a job on several hosts do
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let lines = |Check { name, finding, remedy }| {
        let mark = if remedy.is_none() { "yes" } else { "no" };
        let remedy = remedy.map_or(String::new(), |remedy| format!("{:23}{remedy}\n", ""));
        format!("{mark:<4}{name:<19}{}\n{remedy}", rankscope_views::plain(&finding))
    };
    crate::output::print(&checks::all(args.host.as_deref()).into_iter().map(lines).join(""))
        .map(|()| ExitCode::SUCCESS)
}
