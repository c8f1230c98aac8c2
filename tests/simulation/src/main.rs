//! The scale benchmark: real agents, TLS and gRPC over simulated ranks. The frontend has this
//! process to itself; each of its children holds all the agents below it as threads.

#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::Context;
use clap::{Parser, ValueEnum};
use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use rankscope_data::RankSet;
use rankscope_leaf::{Analysis, Setup};
use rankscope_report::Report;
use rankscope_search::{Observer, Search, Session, Settings, Traffic};
use rankscope_simulation::{Job, Problem, Simulated};
use rankscope_tests::{Row, Table};
use rankscope_tree::{LeafSpec, Options, Port, Tree};

const RANKS_PER_LEAF: u32 = 128;

/// Agents inherit the environment, which is how they learn what to simulate.
#[derive(Parser)]
struct Simulation {
    #[arg(long, env = "SIMULATED_PROBLEM")]
    problem: Problem,
    #[arg(long, env = "SIMULATED_RANKS")]
    ranks: u32,
    /// Where to keep the report
    #[arg(long, env = "SIMULATED_REPORT")]
    output: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    if std::env::args().nth(1).as_deref() == Some(rankscope_tree::AGENT_COMMAND) {
        return rankscope_tree::crowded_agent(leaf);
    }
    match Simulation::try_parse_from([""]) {
        Ok(simulation) => search(&simulation),
        Err(_) => table(),
    }
}

fn leaf(setup: Setup, port: Port<Analysis>) {
    let Simulation { problem, ranks: size, .. } = Simulation::parse_from([""]);
    rankscope_leaf::serve(
        Simulated::new(Job { problem, size }, setup.ranks.unwrap_or_default(), RANKS_PER_LEAF),
        port,
    );
}

/// Each row has a process of its own, so that its peak memory is its own.
fn table() -> anyhow::Result<()> {
    for problem in Problem::value_variants() {
        for ranks in ["8192", "131072"] {
            let problem = problem.to_possible_value().context("every problem has a name")?;
            let variables = [("SIMULATED_PROBLEM", problem.get_name()), ("SIMULATED_RANKS", ranks)];
            anyhow::ensure!(
                Command::new(std::env::current_exe()?).envs(variables).status()?.success(),
                "a search failed"
            );
        }
    }
    Ok(())
}

/// Keeps the most that any step took.
#[derive(Default)]
struct Peak(Traffic);

impl Observer for Peak {
    fn step_took(&mut self, traffic: Traffic) {
        self.0 = Traffic {
            bytes: traffic.bytes.max(self.0.bytes),
            busiest_cpu: traffic.busiest_cpu.max(self.0.busiest_cpu),
        };
    }

    fn interrupted(&mut self) -> bool {
        false
    }
}

fn search(&Simulation { problem, ranks, ref output }: &Simulation) -> anyhow::Result<()> {
    let started = Instant::now();
    let leaves = (0..ranks).step_by(RANKS_PER_LEAF as usize).map(|first| {
        let own = RankSet::from(first..=(first + RANKS_PER_LEAF).min(ranks) - 1);
        LeafSpec { host: None, setup: Setup { ranks: Some(own), ..Setup::default() } }
    });
    let mut session = Session::over(Tree::start(leaves.collect(), Options::default())?)?;
    let (start, mut peak) = (started.elapsed(), Peak::default());
    let report = Search::new(&mut session, &Settings::default())?.run(&mut peak)?;
    let job = Job { problem, size: ranks };
    let searched = (started.elapsed() - start).as_secs_f64();
    let row = |what: &str, value, unit| {
        Row::new(format!("{ranks} simulated ranks, {problem:?}: {what}"), value, unit)
    };
    let mut table = Table::default();
    table.add(
        row("search", searched, "s")
            .beside(&format!("starting {} agents", report.agents.count), start.as_secs_f64()),
    );
    table.add(row("into the frontend, a step", (peak.0.bytes / 1024) as f64, "KiB"));
    table.add(row("the busiest agent's CPU, a step", peak.0.busiest_cpu as f64 / 1e6, "ms"));
    table.add(row(
        "the frontend's memory",
        (getrusage(UsageWho::RUSAGE_SELF)?.max_rss() / 1024) as f64,
        "MiB",
    ));
    eprintln!("Planted {:.1}%; found {}", 100.0 * job.planted(), found(&report, job));
    output.iter().try_for_each(|path| report.write(path))?;
    Ok(())
}

fn found(report: &Report, job: Job) -> String {
    let findings = report.findings.iter().map(|finding| {
        let cause = finding.causes.first().map_or("no cause".to_owned(), |cause| {
            let verdict = if cause.ranks == RankSet::one(job.culprit()) { "the culprit" } else { "WRONG" };
            format!("{} on rank {} ({verdict})", cause.location.function, cause.ranks)
        });
        format!("{} {:.1}%, {cause}", finding.property, 100.0 * finding.severity)
    });
    findings.collect::<Vec<_>>().join("; ")
}
