//! A search on a thread of its own, so that the editor is answered meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use anyhow::anyhow;
use clap::Parser;
use crossbeam_channel::{Receiver, Sender};
use rankscope_report::Report;
use rankscope_search::target::{Placement, Target};
use rankscope_search::{Observer, Search, Settings};

#[derive(Parser)]
#[command(name = "rankscope.attach", no_binary_name = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    placement: Placement,
}

pub struct Attachment {
    /// What is known after each step. It closes once the job has been let go.
    pub reports: Receiver<Report>,
    interrupted: Arc<AtomicBool>,
    thread: JoinHandle<anyhow::Result<Report>>,
}

impl Attachment {
    /// `words` are those that follow `rankscope attach` on a command line.
    pub fn start(words: &[String]) -> anyhow::Result<Self> {
        let Options { target, settings, placement } = Options::try_parse_from(words)?;
        settings.check()?;
        let (sender, reports) = crossbeam_channel::unbounded();
        let interrupted = Arc::<AtomicBool>::default();
        let mut follower = Follower { reports: sender, interrupted: interrupted.clone() };
        let thread = thread::spawn(move || {
            let mut session = placement.attach(&target)?;
            Search::new(&mut session, &settings)?.run(&mut follower)
        });
        Ok(Self { reports, interrupted, thread })
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    /// Waits until the job has been let go.
    pub fn finish(self) -> anyhow::Result<Report> {
        self.thread.join().map_err(|_| anyhow!("the search crashed; the editor's server log says where"))?
    }
}

struct Follower {
    reports: Sender<Report>,
    interrupted: Arc<AtomicBool>,
}

impl Observer for Follower {
    fn provisional(&mut self, report: &Report) {
        if self.reports.send(report.clone()).is_err() {
            self.interrupted.store(true, Ordering::Relaxed);
        }
    }

    fn interrupted(&mut self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
