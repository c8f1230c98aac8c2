//! The journal, fed with the readings of imagined jobs.

use rankscope_report::{Finding, Location, Reading, Report, Site, TimeSplit, Verdict};
use rankscope_watch::{Event, Journal, metrics};

const SEARCH_SECONDS: f64 = 3.0;
/// About what the budget pays for in one reading of two ranks.
const SAMPLES: u32 = 80;
const DAY: f64 = 86_400.0;

#[derive(Clone, Copy)]
struct Behaviour {
    mpi: f64,
    call_rate: f64,
}

const EVEN: Behaviour = Behaviour { mpi: 0.01, call_rate: 40.0 };
const UNEVEN: Behaviour = Behaviour { mpi: 0.25, call_rate: 20.0 };

fn split(mpi: f64) -> TimeSplit {
    TimeSplit { mpi, user: 1.0 - mpi, ..TimeSplit::default() }
}

fn search(job: Behaviour) -> Report {
    let location = Location { function: "say \"hi\\\"\n".into(), ..Location::default() };
    let site = Site { call: "MPI_Barrier".into(), location };
    let finding =
        Finding { property: "wait-at-barrier".into(), severity: job.mpi, site, ..Finding::default() };
    let findings = Vec::from_iter((job.mpi > 0.03).then_some(finding));
    let verdict = if findings.is_empty() { Verdict::Healthy } else { Verdict::LosesTime };
    Report { complete: true, verdict, findings, time: split(job.mpi), ..Report::new() }
}

struct Simulation {
    journal: Journal,
    now: f64,
    random: fastrand::Rng,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        Self { journal: Journal::default(), now: 0.0, random: fastrand::Rng::with_seed(seed) }
    }

    /// The changes and the episodes' edges, each with the time at which it was announced.
    fn run(&mut self, until: f64, job: impl Fn(f64) -> Behaviour) -> Vec<(f64, Event)> {
        let mut alarms = Vec::new();
        while self.now < until {
            let events = if self.journal.wants_search() {
                self.now += SEARCH_SECONDS;
                self.journal.add_search(search(job(self.now - SEARCH_SECONDS / 2.0)), self.now)
            } else {
                let reading = self.read(&job);
                self.journal.add_reading(reading, 0.003)
            };
            let is_alarm = |event: &Event| !matches!(event, Event::Reading(_) | Event::Searched { .. });
            alarms.extend(events.into_iter().filter(is_alarm).map(|event| (self.now, event)));
        }
        alarms
    }

    fn read(&mut self, job: impl Fn(f64) -> Behaviour) -> Reading {
        let from = self.now;
        self.now += 2.0;
        let (mut mpi, mut rate) = (0.0, 0.0);
        for sample in 0..SAMPLES {
            let behaviour = job(from + 2.0 * f64::from(sample) / f64::from(SAMPLES));
            mpi += f64::from(self.random.f64() < behaviour.mpi) / f64::from(SAMPLES);
            rate += behaviour.call_rate / f64::from(SAMPLES);
        }
        let call_rate = Some(rate * (0.95 + 0.1 * self.random.f64()));
        Reading { from, until: self.now, time: split(mpi), call_rate }
    }
}

#[test]
fn both_moments_are_reported_within_ten_seconds() {
    for seed in 0..200 {
        let (turns, recovers) = (60.0 + seed as f64 / 100.0, 120.0);
        let job = |time| if (turns..recovers).contains(&time) { UNEVEN } else { EVEN };
        let alarms = Simulation::new(seed).run(200.0, job);
        let [
            (_, Event::Changed(_)),
            (began, Event::Began(_)),
            (_, Event::Changed(_)),
            (ended, Event::Ended(episode)),
        ] = &alarms[..]
        else {
            panic!("seed {seed}: {alarms:?}")
        };
        assert!(began - turns <= 10.0 && ended - recovers <= 10.0, "seed {seed}: {alarms:?}");
        assert!((episode.began - turns).abs() <= 10.0, "seed {seed}: {alarms:?}");
        assert!((episode.ended.unwrap() - recovers).abs() <= 10.0, "seed {seed}: {alarms:?}");
    }
}

#[test]
fn a_recovery_just_after_the_search_is_noticed() {
    for seed in 0..50 {
        let alarms =
            Simulation::new(seed).run(30.0, |time| if (5.0..12.0).contains(&time) { UNEVEN } else { EVEN });
        assert!(matches!(alarms[..], [.., (..22.0, Event::Ended(_))]), "seed {seed}: {alarms:?}");
    }
}

#[test]
fn ten_steady_minutes_raise_no_alarm() {
    for seed in 0..50 {
        for mpi in [0.0, 0.04, 0.25, 0.5] {
            let alarms = Simulation::new(seed).run(600.0, |_| Behaviour { mpi, ..EVEN });
            assert!(alarms.iter().all(|alarm| alarm.0 <= SEARCH_SECONDS), "seed {seed}, {mpi}: {alarms:?}");
        }
    }
}

#[test]
fn a_drift_of_the_rate_alone_is_noticed() {
    let alarms = Simulation::new(1).run(3600.0, |time| Behaviour { call_rate: 40.0 - time / 360.0, ..EVEN });
    assert!(
        matches!(alarms[..], [(_, Event::Changed(change)), ..] if change.after < change.before),
        "{alarms:?}"
    );
}

#[test]
fn one_odd_reading_is_no_change() {
    let job = |time| if (101.0..103.0).contains(&time) { UNEVEN } else { EVEN };
    assert_eq!(Simulation::new(1).run(200.0, job), []);
}

#[test]
fn a_restless_job_is_searched_once_a_minute() {
    let mut simulation = Simulation::new(1);
    simulation.run(3600.0, |time| if time % 30.0 < 15.0 { UNEVEN } else { EVEN });
    assert!((30..=64).contains(&simulation.journal.history().searches));
}

#[test]
fn a_search_that_was_cut_short_ends_no_episode() {
    let mut journal = Journal::default();
    journal.add_search(search(UNEVEN), 3.0);
    journal.add_search(Report { complete: false, ..search(EVEN) }, 9.0);
    let report = journal.report().unwrap();
    assert_eq!((report.verdict, report.history.unwrap().episodes[0].ended), (Verdict::LosesTime, None));
}

#[test]
fn the_report_stays_flat_over_a_week() {
    let job = |time| if time % 600.0 < 200.0 { UNEVEN } else { EVEN };
    let mut simulation = Simulation::new(1);
    let sizes = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0].map(|days| {
        simulation.run(days * DAY, job);
        serde_json::to_vec(&simulation.journal.report()).unwrap().len()
    });
    assert!(sizes.iter().all(|&size| size < 100_000), "{sizes:?}");

    let history = simulation.journal.history();
    assert_eq!((history.episodes.len(), history.dropped_episodes), (100, 7 * 144 - 100));
    assert!((128..=256).contains(&history.readings.len()));
    assert!(history.readings[0].from < 10.0 && history.readings.last().unwrap().until >= 7.0 * DAY);
    assert!(history.readings.iter().all(|reading| reading.seconds() < 4200.0));
    let mean = history.readings.iter().map(|reading| reading.time.mpi * reading.seconds()).sum::<f64>()
        / (7.0 * DAY);
    assert!((mean - 0.09).abs() < 0.005, "{mean}");
}

#[test]
fn names_stay_text_in_the_metrics() {
    let mut journal = Journal::default();
    journal.add_search(search(UNEVEN), 3.0);
    let expected =
        r#"{property="wait-at-barrier",call="MPI_Barrier",function="say \"hi\\\"\n",line=""} 0.25"#;
    assert!(metrics::page(&journal).contains(expected), "{}", metrics::page(&journal));
}
