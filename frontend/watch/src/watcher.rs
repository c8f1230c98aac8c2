//! Alternates between searches and light readings on one session.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rankscope_report::Report;
use rankscope_script::Script;
use rankscope_search::{Choice, Observer, Search, Session, Settings};

use crate::meter::Meter;
use crate::{Ending, Event, Journal};

/// The overhead allowed between searches. It leaves a margin below 0.2%.
const READING_BUDGET: f64 = 0.0018;
/// A reading covers this many iterations, within the limits below.
const READING_ITERATIONS: f64 = 6.0;
const SHORTEST_READING: f64 = 2.0;
const LONGEST_READING: f64 = 120.0;
/// The light search begins anew after so many readings, which keeps the agents' totals small.
const READINGS_IN_A_ROW: u32 = 30;
/// Waking more often to look for the job's end would take much of the budget.
const READING_PAUSE: Duration = Duration::from_millis(500);

/// Whoever follows a watch.
pub trait Audience {
    /// Called after each reading and search, with what happened in it, which is mostly nothing.
    fn update(&mut self, events: &[Event], seconds: f64, journal: &Journal);

    fn interrupted(&self) -> bool;
}

/// Watches until the job ends, the settings' duration is over, or the audience interrupts.
/// The audience hears of the end even if that is an error.
pub fn watch(session: &mut Session, settings: &Settings, audience: &mut dyn Audience) -> anyhow::Result<()> {
    let mut watcher =
        Watcher { audience, journal: Journal::default(), began: Instant::now(), duration: settings.duration };
    watcher.tell(&[Event::Attached { job: session.job.clone() }]);
    let ending = watcher.follow(session, &Settings { duration: None, ..settings.clone() });
    watcher.tell(&[Event::Detached { reason: *ending.as_ref().unwrap_or(&Ending::Failure) }]);
    ending.map(drop)
}

struct Watcher<'a> {
    audience: &'a mut dyn Audience,
    journal: Journal,
    began: Instant,
    duration: Option<Duration>,
}

impl Watcher<'_> {
    fn follow(&mut self, session: &mut Session, settings: &Settings) -> anyhow::Result<Ending> {
        let may_count = !settings.strategy.compile()?.manner().stays_outside;
        loop {
            if self.journal.wants_search() {
                let report = Search::new(session, settings)?.run(self)?;
                let events = self.journal.add_search(report, self.seconds());
                self.tell(&events);
            }
            if self.ending().is_none() {
                let report = self.take_readings(session, settings.budget, may_count)?;
                // Only the job's end completes the readings.
                if report.complete {
                    return Ok(Ending::JobEnded);
                }
                ensure!(
                    report.coverage.missing_ranks.len() < u64::from(report.job.ranks),
                    "every agent was lost; if the job still runs, watch it again. {}",
                    report.coverage.notes.join(" ")
                );
            }
            if let Some(ending) = self.ending() {
                return Ok(ending);
            }
        }
    }

    fn take_readings(
        &mut self,
        session: &mut Session,
        budget: f64,
        may_count: bool,
    ) -> anyhow::Result<Report> {
        let iteration = self.journal.last_search().and_then(|search| search.iteration_seconds);
        let seconds =
            (READING_ITERATIONS * iteration.unwrap_or(0.0)).clamp(SHORTEST_READING, LONGEST_READING);
        let script =
            Script { name: "watch".into(), text: include_str!("readings.rhai").into(), ..Script::default() };
        let set =
            vec![("seconds".into(), format!("{seconds:.3}")), ("may_count".into(), may_count.to_string())];
        let settings = Settings {
            strategy: Choice { script, set },
            budget: budget.min(READING_BUDGET),
            ..Settings::default()
        };
        let mut reader = Reader { watcher: self, meter: Meter::new(seconds), taken: 0 };
        Search::new(session, &settings)?.run(&mut reader).context("cannot take readings")
    }

    fn seconds(&self) -> f64 {
        self.began.elapsed().as_millis() as f64 / 1000.0
    }

    fn tell(&mut self, events: &[Event]) {
        self.audience.update(events, self.seconds(), &self.journal);
    }

    fn ending(&self) -> Option<Ending> {
        let over = self.duration.is_some_and(|duration| self.began.elapsed() >= duration);
        self.audience.interrupted().then_some(Ending::Signal).or(over.then_some(Ending::Duration))
    }
}

impl Observer for Watcher<'_> {
    fn interrupted(&mut self) -> bool {
        self.ending().is_some()
    }
}

/// Follows the light search.
struct Reader<'a, 'b> {
    watcher: &'a mut Watcher<'b>,
    meter: Meter,
    taken: u32,
}

impl Observer for Reader<'_, '_> {
    fn burst_begins(&mut self, seconds: f64) {
        self.meter.burst = Some(seconds);
    }

    fn provisional(&mut self, report: &Report) {
        if let Some((reading, cost)) = self.meter.read(report, self.watcher.seconds()) {
            self.taken += 1;
            let events = self.watcher.journal.add_reading(reading, cost);
            self.watcher.tell(&events);
        }
    }

    fn interrupted(&mut self) -> bool {
        let search_is_due = self.taken > 0 && self.watcher.journal.wants_search();
        search_is_due || self.taken >= READINGS_IN_A_ROW || self.watcher.interrupted()
    }

    fn pause(&self) -> Duration {
        READING_PAUSE
    }
}
