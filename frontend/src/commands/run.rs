//! `rankscope run`

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use rankscope_report::{Report, Verdict};
use rankscope_search::{Launch, Observer};

use crate::child::{Child, exit_like};
use crate::options::Measuring;
use crate::output;

#[derive(clap::Args)]
#[command(override_usage = "rankscope run [OPTIONS] -- <COMMAND>...")]
pub struct Args {
    /// The job's command, such as `mpirun -n 4 ./solver`
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    measuring: Measuring,
}

pub fn run(Args { command, measuring }: Args) -> anyhow::Result<ExitCode> {
    let path = measuring.file.choose()?;
    let mut launch = Launch::prepare(&measuring.settings, &command)?;
    let child = Child::spawn(&command, launch.environment())?;
    let mut follower = Follower { child: &child, path: &path, warned: false };
    let outcome = launch.analyse(child.id(), &measuring.placement, &mut follower);

    // Whatever became of the analysis, the job runs on, and its status is ours.
    let shown = outcome.and_then(|report| {
        let saved = report.write(&path);
        let text = measuring.detail.text(&report, &std::io::stderr());
        let _ = write!(std::io::stderr(), "\n{text}");
        saved?;
        output::say(&format!("The report is in {}", path.display()));
        Ok(())
    });
    if let Err(error) = shown {
        output::complain(&error);
    }
    Ok(exit_like(child.wait()?))
}

/// The terminal belongs to the job, so only a hang is announced before the end.
struct Follower<'a> {
    child: &'a Child,
    path: &'a Path,
    warned: bool,
}

impl Observer for Follower<'_> {
    fn provisional(&mut self, report: &Report) {
        let _ = report.write(self.path);
        let hung = report.verdict == Verdict::NoProgress
            && report.findings.first().is_some_and(|hang| hang.confidence >= 0.5);
        if hung && !self.warned {
            output::say(&format!(
                "rankscope: {} See {}",
                rankscope_views::headline(report),
                self.path.display()
            ));
        }
        self.warned = hung;
    }

    fn interrupted(&mut self) -> bool {
        false
    }

    fn job_ended(&mut self) -> bool {
        self.child.has_exited()
    }
}
