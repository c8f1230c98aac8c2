//! `rankscope net`: measures the network through the user's launcher.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use indicatif::ProgressBar;
use rankscope_logp::wire::{Message, Plan};
use rankscope_report::Report;
use rankscope_report::network::Method;

use crate::launcher::{Heard, Launcher};
use crate::program::{self, NAME};
use crate::transcript::Transcript;

const LARGEST_MESSAGE: u64 = 1 << 30;
const LONGEST_SECONDS: f64 = 1e6;

#[derive(clap::Args)]
#[group(id = "measurement")]
pub struct Args {
    /// The largest message, up to 1GiB [default: 256MiB, or less on a slow link]
    #[arg(long, value_name = "SIZE", value_parser = parse_max_size)]
    max_size: Option<u64>,
    /// The time to spend on each kind of link; more gives narrower intervals
    #[arg(long, visible_alias = "duration", value_name = "TIME", default_value = "2.5s", value_parser = parse_duration)]
    seconds: Duration,
    /// Measure each gap by saturating the link: slow, and meant as a cross-check
    #[arg(long)]
    saturate: bool,
    /// Leave out the comparison of collectives
    #[arg(long)]
    no_collectives: bool,
    /// Scan every pair of hosts, also when there are more than 32 hosts
    #[arg(long)]
    all_pairs: bool,
    /// Stop the launcher when the measurement makes no progress for this long
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    timeout: Duration,
    /// The rankscope-net to start [default: the one on PATH, or beside rankscope]
    #[arg(long, value_name = "FILE", env = "RANKSCOPE_NET")]
    program: Option<PathBuf>,
    /// The command that starts ranks, without a program: mpirun -n 2
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    launcher: Vec<OsString>,
}

/// The report that it gives has a network.
pub fn measure(args: &Args) -> anyhow::Result<Report> {
    let measured_at = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let start = Instant::now();
    let mut report = launch(args)?;
    let words: Vec<_> = args.launcher.iter().map(|word| word.to_string_lossy()).collect();
    report.seconds = start.elapsed().as_secs_f64();
    report.job.command = words.join(" ");
    report.job.measured_at = measured_at;
    let network =
        report.network.as_mut().with_context(|| format!("{NAME} sent a report without a network"))?;
    network.environment.insert("launcher".into(), report.job.command.clone());

    Ok(report)
}

fn launch(args: &Args) -> anyhow::Result<Report> {
    let plan = Plan {
        method: if args.saturate { Method::Saturation } else { Method::Fast },
        max_bytes: args.max_size,
        seconds: args.seconds.as_secs_f64(),
        collectives: !args.no_collectives,
        all_pairs: args.all_pairs,
    };
    let (name, options) = args.launcher.split_first().context("give a launcher, such as: mpirun -n 2")?;
    let mut command = Command::new(name);
    command.args(options);
    if options.last().is_none_or(|last| !Path::new(last).ends_with(NAME)) {
        command.arg(program::find(args.program.as_deref())?);
    }
    let launcher = Launcher::start(command.args(plan.to_arguments()));
    let mut launcher = launcher.with_context(|| {
        format!("the launcher {name:?} cannot be started; check its name, or load your MPI")
    })?;

    let spinner = ProgressBar::new_spinner().with_message("starting the ranks");
    let mut transcript = Transcript::default();
    let mut deadline = Instant::now() + args.timeout;
    let exit = loop {
        match launcher.listen(deadline)? {
            Heard::Line(line) => match Message::from_line(&line) {
                Some(message) => {
                    transcript.add(message.ok(), &spinner);
                    deadline = Instant::now() + args.timeout;
                }
                None => spinner.suspend(|| eprintln!("{}", line.replace(char::is_control, " "))),
            },
            Heard::Exit(status) => break Some(status),
            Heard::Nothing => break None,
        }
    };
    spinner.finish_and_clear();
    drop(launcher);

    let ending = match exit {
        Some(status) if status.success() => "ended without a result".to_owned(),
        Some(status) => format!("failed ({status})"),
        None => format!("made no progress for {:?}, and was stopped", args.timeout),
    };
    transcript.into_report(&format!("the launcher {name:?} {ending}"), exit.is_none())
}

fn parse_max_size(text: &str) -> Result<u64, String> {
    let bytes = Some(crate::parse_size(text)?).filter(|bytes| (1..=LARGEST_MESSAGE).contains(bytes));
    bytes.ok_or_else(|| "give a size from 1 byte to 1GiB".into())
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    let with_unit = || Some(humantime::parse_duration(&text.to_lowercase()).ok()?.as_secs_f64());
    let seconds = text
        .trim()
        .parse()
        .ok()
        .or_else(with_unit)
        .filter(|seconds| (1e-3..=LONGEST_SECONDS).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a time such as 10s or 5m, from 1ms to 1000000s".into())
}
