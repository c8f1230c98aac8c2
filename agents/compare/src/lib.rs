//! What changed between two reports of a job, or between two scaling studies.
//!
//! A machine's speed varies from run to run, so the time alone shows only large changes. But a
//! slower machine slows all functions alike, and a slower function does not.

#![forbid(unsafe_code)]

mod findings;
mod identity;
mod judge;
mod shares;
mod study;
mod timing;

use rankscope_report::{Finding, Location, Report, Verdict};

use self::shares::Shares;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Criteria {
    /// The slowdown to overlook.
    pub tolerance: f64,
    /// The standard deviation of the change in the machine's speed from one run to another, at least.
    pub noise: f64,
    /// Whether the program has another name in the new report.
    pub renamed: bool,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { tolerance: 0.05, noise: 0.025, renamed: false }
    }
}

/// Why two reports are not compared.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("one report is of a scaling study and the other of a single job; compare two of one kind")]
    Kinds,
    #[error("the reports are of different programs, {0:?} and {1:?}; if it was only renamed, add --renamed")]
    Programs(String, String),
    #[error(
        "the reports are of different programs: both are named {0:?}, but they have no function in common; \
         if all were renamed, add --renamed"
    )]
    Code(String),
    #[error(
        "the jobs have {0} and {1} ranks; measure both at one size, or study sizes with `rankscope scale`"
    )]
    Ranks(u32, u32),
    #[error("the studies have no point in common; run both with the same --ranks, --threads and --sizes")]
    Points,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// One for two jobs, and one for each point that two studies share.
    pub parts: Vec<Part>,
    /// Largest change first.
    pub findings: Vec<FindingChange>,
    /// What else differs between the runs: whole sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The point of a study.
    pub name: String,
    pub outcome: Outcome,
    pub timing: Option<Timing>,
    /// Most growth first.
    pub functions: Vec<FunctionChange>,
}

/// In rising order of weight.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Outcome {
    Faster,
    Unchanged,
    CannotTell(Doubt),
    Regression(Culprit),
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Doubt {
    /// A report has no measurement, or the old job hung.
    Unmeasured,
    /// Neither the whole run nor any period is in both reports.
    NoPace,
    /// The threads waited for cores much more in one run.
    BusyMachine,
    /// All functions are slower alike, by no more than a machine may be.
    Alike,
    /// A slowdown of twice the tolerance could hide in the noise.
    Noisy,
}

#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Culprit {
    /// If it is certain, those that grew; or else those that may have, most likely first.
    Functions {
        names: Vec<String>,
        certain: bool,
    },
    /// Time in MPI or the OpenMP runtime, or else nothing in particular.
    Waiting,
    Everything,
    Hang,
}

/// The time of one unit of work in both runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    pub basis: Basis,
    pub seconds: [f64; 2],
    /// The standard error of their ratio's logarithm, and the spread between batches within the runs.
    pub error: f64,
    pub spread: f64,
    /// The time of an iteration, if the unit is the whole run and that is known too.
    pub iteration: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    WholeRun,
    /// An iteration, by the rates of calls.
    Calls,
    /// An iteration, by how the samples repeat.
    Rhythm,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionChange {
    /// Where it is now, or else where it was.
    pub location: Location,
    /// Of the old run's time and of the new one's.
    pub shares: [f64; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub struct FindingChange {
    /// As it is now, or else as it was.
    pub finding: Finding,
    /// Absent in a report that does not list it.
    pub severities: [Option<f64>; 2],
}

impl Comparison {
    /// The part that decides.
    pub fn worst(&self) -> &Part {
        let heavier = |worst: &'_ &Part, part: &&Part| part.outcome > worst.outcome;
        self.parts
            .iter()
            .fold(&self.parts[0], |worst, part| if heavier(&worst, &part) { part } else { worst })
    }
}

impl Timing {
    /// The new time over the old, less 1.
    pub fn change(&self) -> f64 {
        self.seconds[1] / self.seconds[0] - 1.0
    }
}

pub fn compare(old: &Report, new: &Report, criteria: Criteria) -> Result<Comparison, Refusal> {
    let reports = [old, new];
    if old.scaling.is_some() != new.scaling.is_some() {
        return Err(Refusal::Kinds);
    }
    let known = reports.iter().all(|report| !report.job.program.is_empty());
    if known && old.job.program != new.job.program && !criteria.renamed {
        return Err(Refusal::Programs(old.job.program.clone(), new.job.program.clone()));
    }
    match (&old.scaling, &new.scaling) {
        (Some(before), Some(after)) => study::compare([before, after], &new.job.program, criteria),
        _ => jobs(reports, criteria),
    }
}

fn jobs(reports: [&Report; 2], criteria: Criteria) -> Result<Comparison, Refusal> {
    let [old, new] = reports;
    let shares = reports.map(Shares::of_job);
    let ran_to_its_end =
        |report: &Report| report.ledger.as_ref().is_some_and(|ledger| ledger.run_seconds.is_some());
    let is_hung = |report: &Report| report.verdict == Verdict::NoProgress && !ran_to_its_end(report);
    // A job may hang in code that took no time before.
    if !is_hung(old) && !is_hung(new) {
        identity::check_code(&shares, &new.job.program, criteria)?;
    }
    if old.job.ranks != new.job.ranks {
        return Err(Refusal::Ranks(old.job.ranks, new.job.ranks));
    }
    let mut notes = identity::differences(reports);
    let timing = timing::of(reports, &mut notes);
    let preempted = reports.map(|report| report.pace.as_ref().map_or(0.0, |pace| pace.preempted));
    let may_be_a_phase = new.findings.first().is_some_and(|hang| hang.confidence < 0.5);
    let is_empty = |report: &Report| matches!(report.verdict, Verdict::TooShort | Verdict::NotMeasurable);
    let outcome = match () {
        _ if is_hung(old) || is_empty(old) || is_empty(new) => Outcome::CannotTell(Doubt::Unmeasured),
        _ if is_hung(new) && may_be_a_phase => Outcome::CannotTell(Doubt::Unmeasured),
        _ if is_hung(new) => Outcome::Regression(Culprit::Hang),
        _ => judge::outcome(timing, &shares, preempted[1] - preempted[0], criteria),
    };
    let functions = shares::changes(&shares, timing);
    let part = Part { name: String::new(), outcome, timing, functions };
    Ok(Comparison { parts: vec![part], findings: findings::changes(reports), notes })
}
