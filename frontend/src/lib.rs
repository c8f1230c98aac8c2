//! The command line: the frontend, and under a hidden subcommand every agent.

#![forbid(unsafe_code)]

mod child;
mod commands;
mod options;
mod output;
mod progress;
mod stack_tree;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

const FIRST_STEPS: &str = "\
To begin, list your jobs with `rankscope ps`, and analyse one with `rankscope attach PID`. \
Or start one with `rankscope run -- mpirun -n 4 ./solver`.

The exit status is 0 whatever was found, and 2 if the command could not be done. \
`run` passes on the job's own, and `diff` gives 1 for a regression and 125 if it cannot tell.";

/// Says where a running MPI or OpenMP job loses time, and which rank and line cause it.
#[derive(Parser)]
#[command(name = "rankscope", version, after_help = FIRST_STEPS)]
pub struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    #[arg(
        long,
        global = true,
        env = "RANKSCOPE_LOG",
        value_name = "LEVEL",
        default_value = "off",
        long_help = "How much to log on standard error: off, error, warn, info, debug or trace",
        hide_short_help = true
    )]
    log: LevelFilter,
}

impl Cli {
    pub fn run(self) -> ExitCode {
        let logs =
            tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_span_events(FmtSpan::CLOSE);
        tracing_subscriber::registry()
            .with(logs)
            .with(Targets::new().with_target("rankscope", self.log))
            .init();
        self.command.run().unwrap_or_else(|error| {
            output::complain(&error);
            ExitCode::from(2)
        })
    }
}
