//! A study of runs that were measured one by one, as separate batch jobs are.

use std::path::Path;

use anyhow::ensure;
use itertools::Itertools;
use rankscope_report::Report;
use rankscope_scaling::Run;

use crate::Study;

pub fn add(study: &mut Study, output: &Path) -> anyhow::Result<()> {
    let (paths, sizes) = (&study.options.reports, &study.options.sizes);
    ensure!(
        sizes.is_empty() || sizes.len() == paths.len(),
        "there are {} reports and {} sizes; give each report's size, in their order",
        paths.len(),
        sizes.len()
    );
    for (place, path) in paths.iter().enumerate() {
        let report = Report::read(path).map_err(|error| match path.exists() {
            true => anyhow::Error::from(error),
            false => anyhow::anyhow!("{error}; if it is a command to run, put -- before it"),
        })?;
        ensure!(
            path.canonicalize().ok() != output.canonicalize().ok(),
            "the study would replace {path:?}, which is one of its runs; choose another --output"
        );
        study.runs.push(Run {
            name: format!("{path:?}"),
            report,
            threads: None,
            size: sizes.get(place).copied(),
        });
    }
    rankscope_scaling::check_one_program(&study.runs)?;
    let jobs = || study.runs.iter().map(|run| &run.report.job);
    ensure!(
        !jobs().map(|job| (job.ranks, job.threads)).all_equal(),
        "all reports are of one number of ranks and threads; add one of another, or compare two with `rankscope diff`"
    );
    if sizes.is_empty() && !study.options.weak && !jobs().map(|job| &job.command).all_equal() {
        let note = "The runs' arguments differ. If their problems do too, give --sizes, or --weak.";
        study.notes.push(note.to_owned());
    }
    Ok(())
}
