//! Plans and runs a scaling study, or makes one of saved reports.

#![forbid(unsafe_code)]

mod job;
mod kept;
mod options;
mod plan;
mod runner;
mod saved;

use std::path::Path;
use std::sync::atomic::AtomicBool;

pub use options::Options;
use rankscope_growth::Wanted;
use rankscope_report::scaling::{FailedRun, Scaling};
use rankscope_report::{Job, Report, Verdict};
use rankscope_scaling::{Questions, Run};
use rankscope_search::Settings;
use rankscope_search::target::Placement;

/// What a study shares with every command that measures.
pub struct Setting<'a> {
    pub settings: &'a Settings,
    pub placement: &'a Placement,
    /// The report, which is brought up to date after each run.
    pub output: &'a Path,
    pub interrupted: &'a AtomicBool,
}

/// The report is incomplete if a run failed or the study was interrupted.
pub fn study(options: &Options, setting: &Setting) -> anyhow::Result<Report> {
    let mut study = Study {
        options,
        questions: options.questions(setting.settings)?,
        runs: Vec::new(),
        failures: Vec::new(),
        notes: Vec::new(),
    };
    let complete = if options.command.is_empty() {
        saved::add(&mut study, setting.output).map(|()| true)?
    } else {
        runner::carry_out(&mut study, setting)?
    };
    Ok(Report { complete, ..study.report()? })
}

/// A study as far as it has come.
struct Study<'a> {
    options: &'a Options,
    questions: Questions,
    runs: Vec<Run>,
    failures: Vec<FailedRun>,
    notes: Vec<String>,
}

impl Study<'_> {
    fn report(&self) -> anyhow::Result<Report> {
        let mut scaling = Scaling {
            failures: self.failures.clone(),
            ..rankscope_scaling::study(&self.runs, &self.questions)?
        };
        scaling.notes.extend_from_slice(&self.notes);
        let wanted = Wanted { threshold: self.options.efficiency, counts: self.options.predict.clone() };
        scaling.models = rankscope_growth::models(&scaling, &wanted);
        let reports = || self.runs.iter().map(|run| &run.report);
        let largest = reports().max_by_key(|report| (report.job.ranks, report.job.threads));
        let job = largest.map_or_else(Job::default, |report| report.job.clone());
        let command = if self.options.command.is_empty() {
            job.command.clone()
        } else {
            plan::shown(&self.options.command)
        };
        Ok(Report {
            job: Job { command, ..job },
            verdict: Verdict::NotSearched,
            seconds: reports().map(|report| report.seconds).sum(),
            scaling: Some(scaling),
            ..Report::new()
        })
    }
}
