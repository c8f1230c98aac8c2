//! `rankscope strategies`

use std::process::ExitCode;

use anyhow::Context;
use rankscope_script::catalog;

#[derive(clap::Args)]
pub struct Args {
    /// Print this strategy's script, to read it or to start your own from it
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match args.name {
        Some(name) => {
            let unknown = || format!("there is no strategy {name:?}; {}", catalog::choices());
            catalog::built_in(&name).with_context(unknown)?.text
        }
        None => catalog::summaries().map(|(name, summary)| format!("{name:<7} {summary}\n")).collect(),
    };
    crate::output::print(&text).map(|()| ExitCode::SUCCESS)
}
