//! Alternating slices of one run: with a default `attach`, and with nothing.

use std::fs::File;
use std::time::{Duration, SystemTime};

use rankscope_report::Report;
use rankscope_tests::Job;

use crate::pace::{Pace, Stretch, millisecond};

/// The untouched time on either side of a slice, with which it is compared.
const MARGIN_MS: u64 = 700;
/// Unwind tables are read during the first samples.
const WARM_UP_MS: u64 = 100;

pub struct Slice {
    pub whole: Stretch,
    /// The part in which rankscope measures: without its start, its end, loading the probe and reading symbols.
    pub measuring: Vec<Stretch>,
    /// The steps' lengths before and after.
    pub lengths: [Vec<u32>; 2],
}

pub struct Attach {
    pub stated_overhead: f64,
    pub first_result_s: f64,
}

impl Slice {
    fn around<T>(pace: &Pace, work: impl FnOnce() -> T) -> (Self, T) {
        let before = pace.lengths();
        let start = millisecond(SystemTime::now());
        let result = work();
        let whole = start..millisecond(SystemTime::now()) + 1;
        let lengths = [before, pace.lengths()];
        rest();
        (Self { measuring: vec![whole.clone()], whole, lengths }, result)
    }

    pub fn control(pace: &Pace) -> Self {
        Self::around(pace, rest).0
    }

    pub fn attached(job: &Job, pace: &Pace) -> (Self, Attach) {
        let folder = job.folder();
        let mut attach = folder.rankscope();
        attach.args(["attach", &job.pid().to_string(), "--output", "report.json", "--log", "debug"]);
        // A reader of its output would take a core from the job too.
        attach.stdout(File::create(folder.path().join("out")).unwrap());
        attach.stderr(File::create(folder.path().join("log")).unwrap());
        let (mut slice, status) = Self::around(pace, || attach.status().unwrap());
        let log = folder.read("log");
        assert!(status.success(), "{log}");
        slice.measuring = measuring(&log);
        let first_result = log.lines().skip_while(|line| !line.starts_with("So far")).find_map(logged_at);
        let attach = Attach {
            stated_overhead: Report::read(&folder.path().join("report.json")).unwrap().coverage.overhead,
            first_result_s: (first_result.unwrap() - slice.whole.start) as f64 / 1e3,
        };
        (slice, attach)
    }

    pub fn margins(&self) -> [Stretch; 2] {
        // The benchmark itself runs just before and after the slice.
        let Stretch { start, end } = self.whole;
        [start - MARGIN_MS + 50..start - 30, end + 30..end + MARGIN_MS - 50]
    }
}

pub fn rest() {
    std::thread::sleep(Duration::from_millis(MARGIN_MS));
}

fn logged_at(line: &str) -> Option<u64> {
    humantime::parse_rfc3339(line.split(' ').next()?).ok().map(millisecond)
}

/// Each round of the log lasts from the end of the one before.
fn measuring(log: &str) -> Vec<Stretch> {
    let ends = log.lines().filter(|line| line.contains(": close "));
    let rounds = ends.filter_map(|line| Some((line.split('"').nth(1)?, logged_at(line)?)));
    let rounds: Vec<_> = rounds.skip_while(|(order, _)| *order != "Begin").collect();
    let warm = rounds[0].1 + WARM_UP_MS;
    let is_set_up = |order: &str, stretch: &Stretch| match order {
        "Resolve" => true,
        // Only the one that loads the probe takes this long.
        "Prepare" => stretch.end - stretch.start > 10,
        _ => false,
    };
    let stretches = rounds.windows(2).map(|pair| (pair[1].0, pair[0].1.max(warm)..pair[1].1));
    stretches.filter(|(order, stretch)| !is_set_up(order, stretch)).map(|(_, stretch)| stretch).collect()
}
