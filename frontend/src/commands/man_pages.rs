//! `rankscope man-pages`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::CommandFactory;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write them into, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> anyhow::Result<ExitCode> {
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(crate::Cli::command(), &folder))
        .with_context(|| format!("cannot write into {folder:?}"))?;
    Ok(ExitCode::SUCCESS)
}
