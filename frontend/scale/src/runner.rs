//! Makes the planned runs, one after the other.

use std::ffi::OsString;
use std::io::Write;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::ensure;
use indicatif::{ProgressBar, ProgressStyle};
use rankscope_report::scaling::FailedRun;
use rankscope_report::{CauseKind, Report};
use rankscope_scaling::Run;
use rankscope_search::{Launch, Observer};

use crate::job::{self, Job};
use crate::kept::Kept;
use crate::plan::{self, Planned};
use crate::{Setting, Study};

/// The confidence of four minutes in which no call ends. A huge transfer looks like a deadlock too.
const SURELY_STUCK: f64 = 0.9998;

enum Outcome {
    Measured(Box<Report>),
    Failed(String),
    Interrupted,
}

/// Says whether every run was made.
pub fn carry_out(study: &mut Study, setting: &Setting) -> anyhow::Result<bool> {
    ensure!(
        setting.settings.duration.is_none(),
        "a study measures whole runs; limit each with --timeout, not --duration"
    );
    let (options, plan) = (study.options, plan::of(study.options)?);
    let kept = Kept::open(options, &plan, setting.output)?;
    let bar = Bar::new(plan.len())?;
    let mut missing = Vec::new();
    for planned in &plan {
        match kept.find(planned) {
            Some(report) => study.runs.push(as_run(planned, report, &kept)),
            None => missing.push(planned),
        }
    }
    let (folder, resumed) = (kept.folder.display(), study.runs.len());
    bar.0.set_position(resumed as u64);
    bar.say(&match resumed {
        0 => format!("Keeping the runs in {folder}"),
        _ => {
            format!("Resuming: {resumed} of {} runs are in {folder}; --fresh measures them again", plan.len())
        }
    });

    for planned in missing {
        let (command, title) = (planned.command(&options.command), planned.title());
        let has_failed = |failed: &FailedRun| {
            (failed.ranks, failed.threads, failed.size) == (planned.ranks, planned.threads, planned.size)
        };
        bar.0.set_message(title.clone());
        // A point that fails once would mostly fail again, perhaps after a long time-out.
        if !study.failures.iter().any(has_failed) {
            let place = format!("[{}/{}] {title}", bar.0.position() + 1, plan.len());
            match measure(planned, &command, options.timeout, &kept, setting)? {
                Outcome::Measured(report) => {
                    report.write(&kept.report(planned))?;
                    let seconds = report.ledger.as_ref().and_then(|ledger| ledger.run_seconds).unwrap_or(0.0);
                    bar.say(&format!("{place}: {seconds:.3} s"));
                    study.runs.push(as_run(planned, *report, &kept));
                }
                Outcome::Failed(reason) => {
                    let (log, &Planned { ranks, threads, size, .. }) = (kept.log(planned), planned);
                    let output = job::tail(&log).unwrap_or_default();
                    bar.say(&format!("{place}: the run {reason}. All its output is in {}", log.display()));
                    output.lines().for_each(|line| bar.say(&format!("    {line}")));
                    study.failures.push(FailedRun {
                        ranks,
                        threads,
                        size,
                        command: plan::shown(&command),
                        reason,
                        output,
                    });
                }
                Outcome::Interrupted => break,
            }
            study.report()?.write(setting.output)?;
        }
        bar.0.inc(1);
    }
    let left = plan.len() - study.runs.len();
    match left {
        0 => kept.finish()?,
        _ => study.notes.push(format!(
            "{left} of the {} runs are missing; the same command makes only those.",
            plan.len()
        )),
    }
    Ok(left == 0)
}

fn as_run(planned: &Planned, report: Report, kept: &Kept) -> Run {
    Run {
        name: kept.report(planned).display().to_string(),
        report,
        threads: planned.threads,
        size: planned.size,
    }
}

fn measure(
    planned: &Planned,
    command: &[OsString],
    timeout: Option<Duration>,
    kept: &Kept,
    setting: &Setting,
) -> anyhow::Result<Outcome> {
    if setting.interrupted.load(Ordering::Relaxed) {
        return Ok(Outcome::Interrupted);
    }
    let mut launch = Launch::prepare_held(setting.settings, command)?;
    let mut environment = launch.environment();
    environment.extend(planned.threads.map(|threads| ("OMP_NUM_THREADS".into(), threads.to_string().into())));
    let job = Job::start(command, environment, &kept.log(planned))?;
    let mut follower = Follower { job, setting, started: Instant::now(), timeout, deadlock: None };
    let analysed = launch.analyse(follower.job.id(), setting.placement, &mut follower);
    let status = loop {
        // Ctrl-C ends the job too, which is no failure of its own.
        match (follower.job.status(), follower.reason_to_stop()) {
            (Some(status), _)
                if status.success() && analysed.as_ref().is_ok_and(|report| report.complete) =>
            {
                break status;
            }
            (_, Some(outcome)) => return Ok(outcome),
            (Some(status), None) => break status,
            (None, None) => std::thread::sleep(job::POLL),
        }
    };
    Ok(match analysed {
        _ if !status.success() => Outcome::Failed(job::describe(status)),
        Err(error) => Outcome::Failed(format!("could not be measured: {error:#}")),
        Ok(report) => follower.accept(planned, report),
    })
}

struct Follower<'a> {
    job: Job,
    setting: &'a Setting<'a>,
    started: Instant,
    timeout: Option<Duration>,
    deadlock: Option<String>,
}

impl Follower<'_> {
    fn reason_to_stop(&self) -> Option<Outcome> {
        let late = self.timeout.filter(|&timeout| self.started.elapsed() >= timeout);
        let failure = late.map(|timeout| format!("timed out after {timeout:?}")).or(self.deadlock.clone());
        self.setting
            .interrupted
            .load(Ordering::Relaxed)
            .then_some(Outcome::Interrupted)
            .or(failure.map(Outcome::Failed))
    }

    fn accept(&self, planned: &Planned, mut report: Report) -> Outcome {
        let (started, wanted) = (report.job.ranks, planned.ranks);
        if started != wanted {
            return Outcome::Failed(format!(
                "had {started} rank{} in its job, not {wanted}; give --ranks {started} if that is meant, or else check that the launcher belongs to the program's MPI",
                if started == 1 { "" } else { "s" }
            ));
        }
        let Some(ledger) = report.ledger.as_mut().filter(|ledger| !ledger.work.is_empty()) else {
            return Outcome::Failed(
                "showed none of its work; make it longer, and see what `rankscope doctor` says".into(),
            );
        };
        if ledger.run_seconds.is_none() {
            ledger.run_seconds = Some(self.started.elapsed().as_secs_f64());
            let note = "The probe did not see the program's start and end, so times include the launcher's.";
            report.coverage.notes.push(note.to_owned());
        }
        Outcome::Measured(Box::new(report))
    }
}

impl Observer for Follower<'_> {
    fn provisional(&mut self, report: &Report) {
        let certain = report.findings.first().filter(|finding| finding.confidence >= SURELY_STUCK);
        let is_stuck =
            certain.is_some_and(|hang| hang.causes.iter().any(|cause| cause.kind == CauseKind::Deadlock));
        self.deadlock =
            is_stuck.then(|| format!("hung: {}", rankscope_views::headline(report).trim_end_matches('.')));
    }

    fn interrupted(&mut self) -> bool {
        self.reason_to_stop().is_some()
    }

    /// A job that is about to be ended may not even have begun, and must not be waited for.
    fn job_ended(&mut self) -> bool {
        self.job.status().is_some() || self.interrupted()
    }
}

/// Lines go above the bar on a terminal, and are all that a log gets.
struct Bar(ProgressBar);

impl Bar {
    fn new(runs: usize) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed:>3}  {wide_msg}")?;
        let bar = ProgressBar::new(runs as u64).with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Ok(Self(bar))
    }

    fn say(&self, line: &str) {
        self.0.suspend(|| drop(writeln!(std::io::stderr(), "{}", rankscope_views::plain(line))));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
