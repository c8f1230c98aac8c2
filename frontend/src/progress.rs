//! Shows a search as it goes, keeps its report file current, and lets Ctrl-C end it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rankscope_report::{Report, Step};
use rankscope_search::Observer;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::output;

pub struct Progress<'a> {
    path: &'a Path,
    bar: ProgressBar,
    interrupted: Arc<AtomicBool>,
    shown: String,
}

/// A flag that the first Ctrl-C, hang-up or SIGTERM raises. A second one ends the process.
pub fn interruption() -> std::io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

impl<'a> Progress<'a> {
    pub fn new(path: &'a Path) -> anyhow::Result<Self> {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed:>3} {prefix} (Ctrl-C detaches)\n{wide_msg}")?;
        let bar = ProgressBar::new_spinner().with_style(style).with_prefix("Starting the agents");
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Ok(Self { path, bar, interrupted: interruption()?, shown: String::new() })
    }
}

impl Observer for Progress<'_> {
    fn step_begins(&mut self, step: &Step) {
        let doing = match step.name.as_str() {
            "look" => "Looking at where the time goes",
            "count" => "Counting MPI calls",
            "events" => "Finding who waits for whom",
            "cause" => "Finding the cause",
            other => other,
        };
        self.bar.set_prefix(rankscope_views::plain(doing).into_owned());
    }

    fn provisional(&mut self, report: &Report) {
        // The final write reports a failure, and by then the terminal has the results.
        let _ = report.write(self.path);
        let line = format!("So far: {}", rankscope_views::headline(report));
        if self.bar.is_hidden() && line != self.shown {
            output::say(&line);
        }
        self.bar.set_message(line.clone());
        self.shown = line;
    }

    fn interrupted(&mut self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
