//! `rankscope report`.

use std::path::PathBuf;
use std::process::ExitCode;

use rankscope_report::Report;

use crate::Format;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[arg(long)]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    crate::export(&Report::read(&args.file)?, args.format, args.output.as_deref())?;
    Ok(ExitCode::SUCCESS)
}
