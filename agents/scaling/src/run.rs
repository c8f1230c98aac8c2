//! One run of a study, and whether runs can be compared.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use rankscope_report::ledger::Ledger;
use rankscope_report::{Report, Verdict};

#[derive(Clone, Debug)]
pub struct Run {
    /// What messages call it.
    pub name: String,
    pub report: Report,
    /// As planned. A program may use fewer than it is given, which is a loss too.
    pub threads: Option<u32>,
    pub size: Option<u64>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} and {1} are of different programs ({2}); give reports of one program")]
    DifferentPrograms(String, String, String),
    #[error("{0} and {1} are the same run; give each run once")]
    SameRun(String, String),
    #[error(
        "{0} does not account for a job's time; give reports that `run` or `attach` of this release wrote"
    )]
    NoLedger(String),
    #[error("{0} saw none of its job's work; measure a longer run, and see what `rankscope doctor` says")]
    NothingSeen(String),
    #[error("{0} is of a job that hung; measure it again")]
    Hung(String),
    #[error(
        "{partial} does not cover a whole run, and {aperiodic} has no time for an iteration, so the runs cannot be \
         compared; measure each from start to end with `rankscope run --strategy study`"
    )]
    NoCommonTime { partial: String, aperiodic: String },
}

impl Run {
    pub fn check(&self) -> Result<(), Refusal> {
        let name = self.name.clone();
        match &self.report.ledger {
            None => Err(Refusal::NoLedger(name)),
            Some(ledger) if ledger.work.is_empty() && ledger.waits.is_empty() => {
                Err(Refusal::NothingSeen(name))
            }
            Some(ledger) if ledger.run_seconds.is_none() && self.report.verdict == Verdict::NoProgress => {
                Err(Refusal::Hung(name))
            }
            Some(_) => Ok(()),
        }
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        static EMPTY: LazyLock<Ledger> = LazyLock::new(Ledger::default);
        self.report.ledger.as_ref().unwrap_or(&EMPTY)
    }

    pub(crate) fn ranks(&self) -> u32 {
        self.report.job.ranks.max(1)
    }

    pub(crate) fn threads(&self) -> u32 {
        self.threads.unwrap_or(self.report.job.threads).max(1)
    }

    pub(crate) fn processors(&self) -> u64 {
        u64::from(self.ranks()) * u64::from(self.threads())
    }

    pub(crate) fn seconds(&self, per_iteration: bool) -> Option<f64> {
        let seconds = if per_iteration { self.report.iteration_seconds } else { self.ledger().run_seconds };
        seconds.filter(|&seconds| seconds > 0.0)
    }

    /// The part of a whole run that was measured.
    pub(crate) fn watched(&self) -> f64 {
        self.seconds(false).map_or(1.0, |whole| self.report.seconds / whole)
    }

    pub(crate) fn point_name(&self) -> String {
        let ranks = format!("{} rank{}", self.ranks(), if self.ranks() == 1 { "" } else { "s" });
        if self.threads() == 1 { ranks } else { format!("{ranks} x {} threads", self.threads()) }
    }

    /// The functions that tell its program from others.
    fn functions(&self) -> BTreeSet<&str> {
        let ledger = self.ledger();
        let working = ledger.work.iter().flat_map(|work| &work.path);
        let all = working.chain(ledger.waits.iter().map(|wait| &wait.site.location.function));
        let tells =
            |name: &&str| !crate::helpers::is_entry(name) && !name.starts_with('(') && !name.contains("+0x");
        all.map(String::as_str).filter(|name| !name.is_empty()).filter(tells).collect()
    }
}

/// Whether times must be those of an iteration, because some run was not seen whole.
pub fn by_iterations(runs: &[Run]) -> Result<bool, Refusal> {
    runs.iter().try_for_each(Run::check)?;
    let lacking = |per_iteration| runs.iter().find(|run| run.seconds(per_iteration).is_none());
    match (lacking(false), lacking(true)) {
        (Some(partial), Some(aperiodic)) => {
            Err(Refusal::NoCommonTime { partial: partial.name.clone(), aperiodic: aperiodic.name.clone() })
        }
        (partial, _) => Ok(partial.is_some()),
    }
}

/// For reports from anywhere. Many programs are called `a.out` or `python3`, so their code counts too.
pub fn check_one_program(runs: &[Run]) -> Result<(), Refusal> {
    runs.iter().try_for_each(Run::check)?;
    let known = runs.iter().map(|run| (run, run.functions())).collect_vec();
    for [(one, its), (other, others)] in known.iter().array_combinations() {
        let different = |how: String| Refusal::DifferentPrograms(one.name.clone(), other.name.clone(), how);
        let programs = (&one.report.job.program, &other.report.job.program);
        if programs.0 != programs.1 {
            return Err(different(format!("{:?} and {:?}", programs.0, programs.1)));
        } else if !its.is_empty() && !others.is_empty() && its.is_disjoint(others) {
            return Err(different(format!("both are called {:?}, but they share no function", programs.0)));
        } else if one.report == other.report {
            return Err(Refusal::SameRun(one.name.clone(), other.name.clone()));
        }
    }
    Ok(())
}
