//! `rankscope net`: measures the network through the user's launcher.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use rankscope_logp::wire::{Message, Plan};
use rankscope_report::Report;
use rankscope_report::network::Method;

use crate::launcher::{Heard, Launcher};
use crate::program::{self, HOW_TO_BUILD, NAME};

const LARGEST_MESSAGE: u64 = 1 << 30;
const LONGEST_SECONDS: f64 = 1e6;

#[derive(clap::Args)]
pub struct Args {
    /// The report file [default: a new name each time]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The largest message, up to 1GiB [default: 256MiB, or less on a slow link]
    #[arg(long, value_name = "SIZE", value_parser = parse_max_size)]
    max_size: Option<u64>,
    /// The time to spend on each kind of link; more gives narrower intervals
    #[arg(long, visible_alias = "duration", default_value = "2.5s", value_parser = parse_duration)]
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
    #[arg(long, value_name = "SECONDS", default_value = "30s", value_parser = parse_duration)]
    timeout: Duration,
    /// The rankscope-net to start [default: the one on PATH, or beside rankscope]
    #[arg(long, value_name = "FILE", env = "RANKSCOPE_NET")]
    program: Option<PathBuf>,
    /// The command that starts ranks, without a program: mpirun -n 2
    #[arg(required = true, trailing_var_arg = true)]
    launcher: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let measured_at = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let default_output = || format!("rankscope-net-{measured_at}-{}.json", std::process::id()).into();
    let output = args.output.clone().unwrap_or_else(default_output);
    check_writable(&output)?;

    let start = Instant::now();
    let mut report = measure(&args)?;
    let words: Vec<_> = args.launcher.iter().map(|word| word.to_string_lossy()).collect();
    report.seconds = start.elapsed().as_secs_f64();
    report.job.command = words.join(" ");
    report.job.measured_at = measured_at;
    let network =
        report.network.as_mut().with_context(|| format!("{NAME} sent a report without a network"))?;
    network.environment.insert("launcher".into(), report.job.command.clone());

    // Either may fail, and the other must still keep the result.
    let printed = crate::print(&rankscope_logp::tables(network));
    report.write(&output)?;
    eprintln!("Measured in {:.1} s. The report is in {output:?}.", report.seconds);
    printed.context("the tables cannot be printed")?;
    Ok(ExitCode::SUCCESS)
}

/// Refuses before an allocation is spent on a result that could not be kept.
fn check_writable(output: &Path) -> anyhow::Result<()> {
    ensure!(!output.is_dir(), "{output:?} is a folder; give --output the name of a file");
    if !output.exists() {
        let output = std::path::absolute(output)?;
        let trial = tempfile::tempfile_in(output.parent().unwrap_or(&output));
        trial.with_context(|| format!("{output:?} cannot be written; choose another place with --output"))?;
    }
    Ok(())
}

fn measure(args: &Args) -> anyhow::Result<Report> {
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

/// What the ranks have said.
#[derive(Default)]
struct Transcript {
    /// How many processes found themselves alone, their MPI, and how many the launcher started.
    alone: Option<(u32, String, u32)>,
    doing: Option<String>,
    json: String,
    is_done: bool,
    is_garbled: bool,
}

impl Transcript {
    fn add(&mut self, message: Option<Message>, spinner: &ProgressBar) {
        match message {
            Some(Message::Alone { mpi, launched }) => {
                self.alone.get_or_insert((0, mpi, launched.unwrap_or(1))).0 += 1;
            }
            Some(Message::Progress(doing)) => {
                spinner.set_message(doing.escape_debug().to_string());
                self.doing = Some(doing);
            }
            Some(Message::Piece(piece)) => self.json += &piece,
            Some(Message::Done) => self.is_done = true,
            None => self.is_garbled = true,
        }
    }

    fn into_report(self, ending: &str, hung: bool) -> anyhow::Result<Report> {
        if self.is_done || (self.is_garbled && !self.json.is_empty()) {
            return Report::parse(self.json.as_bytes()).ok().context(
                "the launcher changed the ranks' output on its way; leave out options that tag or merge it",
            );
        }
        match (self.alone, self.doing) {
            (Some((count, mpi, launched)), _) if count.max(launched) > 1 => bail!(
                "the launcher started {} processes, but each was alone in its MPI world: {NAME} was built for \
                 {mpi:?}, and the launcher is another MPI's (or srun lacks the right --mpi option). {HOW_TO_BUILD}",
                count.max(launched)
            ),
            (Some(_), _) => bail!(
                "the launcher started one rank, and measuring a network takes at least two: \
                 rankscope net -- mpirun -n 2"
            ),
            (None, Some(doing)) if hung => bail!(
                "{ending} at {doing:?}. Check that the hosts reach each other on the interface that MPI chose; \
                 on a very slow link, raise --timeout"
            ),
            (None, Some(doing)) => bail!("{ending} at {doing:?}; its own messages above may say why"),
            (None, None) if hung => bail!(
                "{ending} before any rank had started. Check that it can run `hostname`; \
                 if it waits in a queue, raise --timeout"
            ),
            (None, None) => bail!(
                "{ending} before any rank had started; its own messages above may say why. If it runs other MPI \
                 programs, {NAME} is missing on a host or was built for another MPI. {HOW_TO_BUILD}"
            ),
        }
    }
}

fn parse_max_size(text: &str) -> Result<u64, String> {
    let bytes = Some(crate::parse_size(text)?).filter(|bytes| (1..=LARGEST_MESSAGE).contains(bytes));
    bytes.ok_or_else(|| "give a size from 1 byte to 1GiB".into())
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = rankscope_logp::units::parse_seconds(text)
        .filter(|seconds| (1e-3..=LONGEST_SECONDS).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a time such as 10s or 5m, from 1ms to 1000000s".into())
}
