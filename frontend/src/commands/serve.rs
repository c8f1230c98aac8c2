//! `rankscope serve`

use std::path::PathBuf;
use std::process::ExitCode;

use rankscope_search::target::Placement;

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The Unix socket to make, which only you can open
    #[arg(long, value_name = "PATH", default_value = "rankscope.sock")]
    socket: PathBuf,
    #[command(flatten, next_help_heading = crate::options::CLUSTERS)]
    placement: Placement,
}

pub fn run(Args { socket, placement }: Args) -> anyhow::Result<ExitCode> {
    let announce = || output::say(&format!("Serving on {}", socket.display()));
    rankscope_serve::serve(&socket, placement, announce).map(|()| ExitCode::SUCCESS)
}
