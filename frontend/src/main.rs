#![forbid(unsafe_code)]

use clap::Parser;

fn main() -> std::process::ExitCode {
    rankscope::Cli::parse().run()
}
