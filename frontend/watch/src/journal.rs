//! What a watch knows, and when it should search. Times are seconds since the watch began.

use rankscope_report::{History, Reading, Report, Verdict};

use crate::detector::Detector;
use crate::{Event, episodes, readings};

/// A job that changes all the time is searched only once in so many seconds...
const BETWEEN_SEARCHES: f64 = 60.0;
/// ...after this many searches in quick succession.
const SEARCHES_AT_ONCE: f64 = 4.0;
const BETWEEN_ANNOUNCED_READINGS: f64 = 60.0;

pub struct Journal {
    /// The last search that established something, without the history.
    search: Option<Report>,
    history: History,
    last_reading: Option<Reading>,
    detector: Detector,
    /// Since when the job has behaved in a way that no search has looked at.
    unexplained_since: Option<f64>,
    /// When the searches so far would be done, had they kept their distance.
    searches_paid_at: f64,
    next_announcement: f64,
    /// The time that readings covered, and what they cost the worst rank.
    read_seconds: f64,
    cost_seconds: f64,
}

impl Default for Journal {
    fn default() -> Self {
        Self {
            search: None,
            history: History::default(),
            last_reading: None,
            detector: Detector::default(),
            unexplained_since: Some(0.0),
            searches_paid_at: 0.0,
            next_announcement: 0.0,
            read_seconds: 0.0,
            cost_seconds: 0.0,
        }
    }
}

impl Journal {
    pub fn wants_search(&self) -> bool {
        let owed = self.searches_paid_at - self.history.seconds;
        self.unexplained_since.is_some() && owed <= (SEARCHES_AT_ONCE - 1.0) * BETWEEN_SEARCHES
    }

    /// `cost` is how many seconds the reading took from the worst rank.
    pub fn add_reading(&mut self, reading: Reading, cost: f64) -> Vec<Event> {
        self.read_seconds += reading.seconds();
        self.cost_seconds += cost;
        self.history.overhead = self.cost_seconds / self.read_seconds;
        self.history.seconds = reading.until;
        self.last_reading = Some(reading);
        readings::record(&mut self.history.readings, reading);

        let mut events = Vec::new();
        if reading.until >= self.next_announcement {
            self.next_announcement = reading.until + BETWEEN_ANNOUNCED_READINGS;
            events.push(Event::Reading(reading));
        }
        if let Some(change) = self.detector.add(&reading).filter(|_| self.unexplained_since.is_none()) {
            self.unexplained_since = Some(change.since);
            events.push(Event::Changed(change));
        }
        events
    }

    /// A search that established nothing leaves the findings as they are, and is made up for.
    pub fn add_search(&mut self, report: Report, now: f64) -> Vec<Event> {
        self.history.seconds = now;
        self.history.searches += 1;
        self.searches_paid_at = self.searches_paid_at.max(now) + BETWEEN_SEARCHES;
        let notes = report.coverage.notes.clone();
        let mut events = vec![Event::Searched { verdict: report.verdict, notes }];
        let established =
            report.complete && !matches!(report.verdict, Verdict::TooShort | Verdict::NotMeasurable);
        if established {
            let since = self.unexplained_since.take().unwrap_or(now);
            events.extend(episodes::update(&mut self.history, &report.findings, since));
            self.detector.expect(report.time);
        }
        if established || self.search.is_none() {
            self.search = Some(report);
        }
        events
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn last_reading(&self) -> Option<Reading> {
        self.last_reading
    }

    pub fn last_search(&self) -> Option<&Report> {
        self.search.as_ref()
    }

    /// The last search with the history, once there has been a search.
    pub fn report(&self) -> Option<Report> {
        Some(Report { history: Some(self.history.clone()), complete: false, ..self.search.clone()? })
    }
}
