//! `rankscope watch`

use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rankscope_report::{Report, Verdict};
use rankscope_search::target::Target;
use rankscope_watch::{Audience, Event, Journal, metrics};

use crate::options::Measuring;
use crate::output;
use crate::progress::interruption;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Serve Prometheus metrics; a port alone is on the loopback interface
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = metrics::address)]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    measuring: Measuring,
}

pub fn run(Args { target, metrics, measuring }: Args) -> anyhow::Result<ExitCode> {
    let path = measuring.check()?;
    let server = metrics.map(metrics::Server::start).transpose()?;
    server
        .iter()
        .for_each(|server| output::say(&format!("Metrics are at http://{}/metrics", server.address)));
    let mut outlets =
        Outlets { path: &path, server, interrupted: interruption()?, report: None, failing: false };
    let watched =
        rankscope_watch::watch(&mut measuring.placement.attach(&target)?, &measuring.settings, &mut outlets);

    let Some(report) = outlets.report else { return watched.map(|()| ExitCode::from(2)) };
    let report = Report { complete: watched.is_ok(), ..report };
    let _ = write!(std::io::stderr(), "{}", measuring.detail.text(&report, &std::io::stderr()));
    output::save(&report, &path).and(watched)?;
    Ok(ExitCode::from(if report.verdict == Verdict::NotMeasurable { 2 } else { 0 }))
}

/// Standard output, the report file and the metrics.
struct Outlets<'a> {
    path: &'a Path,
    server: Option<metrics::Server>,
    interrupted: Arc<AtomicBool>,
    report: Option<Report>,
    failing: bool,
}

impl Outlets<'_> {
    fn write(&self, events: &[Event], seconds: f64) -> anyhow::Result<()> {
        // The file comes first, so that whoever reads a line finds its event in the report.
        let saved = self.report.iter().try_for_each(|report| report.write(self.path));
        events.iter().try_for_each(|event| output::print(&event.line(seconds)?))?;
        Ok(saved?)
    }
}

impl Audience for Outlets<'_> {
    fn update(&mut self, events: &[Event], seconds: f64, journal: &Journal) {
        self.server.iter().for_each(|server| server.publish(metrics::page(journal)));
        if events.is_empty() {
            return;
        }
        self.report = journal.report();
        // A disk that is full for a while must not end days of watching.
        let failure = self.write(events, seconds).err();
        failure.iter().filter(|_| !self.failing).for_each(output::complain);
        self.failing = failure.is_some();
    }

    fn interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}
