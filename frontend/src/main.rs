//! The rankscope binary: the frontend, and under a hidden subcommand every agent.

#![forbid(unsafe_code)]

mod child;
mod commands;
mod options;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

/// Says where a running MPI or OpenMP job loses time, and which rank and line cause it.
#[derive(Parser)]
#[command(name = "rankscope", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// How much to log on standard error: off, error, warn, info, debug or trace
    #[arg(
        long,
        global = true,
        env = "RANKSCOPE_LOG",
        value_name = "LEVEL",
        default_value = "off",
        hide_short_help = true
    )]
    log: LevelFilter,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(logs).with(Targets::new().with_target("rankscope", cli.log)).init();
    cli.command.run().unwrap_or_else(|error| {
        output::complain(&error);
        ExitCode::from(2)
    })
}
