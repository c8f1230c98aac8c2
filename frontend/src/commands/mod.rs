//! One file for each command.

mod attach;
mod completions;
mod diff;
mod doctor;
mod man_pages;
mod net;
mod ps;
mod replay;
mod report;
mod run;
mod scale;
mod serve;
mod stacks;
mod strategies;
mod top;
mod watch;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Analyse a running job, then detach
    Attach(attach::Args),
    /// Start a job and analyse it until it ends
    Run(run::Args),
    /// Stay attached for hours or days, and search again when the job's behaviour changes
    Watch(watch::Args),
    /// List your running MPI jobs
    Ps(ps::Args),
    /// Show all ranks' stacks as one tree
    Stacks(stacks::Args),
    /// Show a job live in the terminal
    Top(top::Args),
    /// Show a report file, or convert it
    Report(report::Args),
    /// Compare two reports of one kind
    Diff(diff::Args),
    /// Explain why a program stops scaling, from a few runs
    Scale(Box<scale::Args>),
    /// Measure the network between ranks
    Net(net::Args),
    /// Show findings in an editor, as a language server on standard input and output
    Lsp,
    /// List the search strategies
    Strategies(strategies::Args),
    /// Serve the gRPC API on a Unix socket
    Serve(serve::Args),
    /// Check what this machine allows, and say how to get the rest
    Doctor(doctor::Args),
    /// Try a strategy's script on a saved report
    Replay(replay::Args),
    /// Print a script that completes these commands in your shell
    Completions(completions::Args),
    /// Write a man page for each command
    #[command(hide = true)]
    ManPages(man_pages::Args),
    #[command(name = rankscope_tree::AGENT_COMMAND, hide = true)]
    Agent,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Attach(args) => attach::run(args),
            Self::Run(args) => run::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Ps(args) => ps::run(args),
            Self::Stacks(args) => stacks::run(args),
            Self::Top(args) => top::run(args),
            Self::Report(args) => report::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Scale(args) => scale::run(*args),
            Self::Net(args) => net::run(args),
            Self::Lsp => rankscope_lsp::run().map(|()| ExitCode::SUCCESS),
            Self::Strategies(args) => strategies::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Completions(args) => completions::run(args),
            Self::ManPages(args) => man_pages::run(args),
            Self::Agent => rankscope_tree::agent(rankscope_leaf::leaf).map(|()| ExitCode::SUCCESS),
        }
    }
}
