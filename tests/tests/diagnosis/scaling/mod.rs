//! `rankscope scale`

mod losses;
mod studies;

use std::path::PathBuf;
use std::process::Command;

use rankscope_report::Report;
use rankscope_report::scaling::Scaling;
use rankscope_tests::{Folder, Output, Turn, User};

/// Ranks may outnumber the cores, and none is bound to a single one.
const MPIRUN: [&str; 6] = ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n", "{ranks}"];

/// A folder in which studies run.
struct Lab {
    folder: Folder,
    _turn: Turn,
}

impl Lab {
    fn new() -> Self {
        Self { folder: Folder::new(User::Unprivileged), _turn: Turn::take() }
    }

    /// The options have no spaces of their own.
    fn scale(&self, options: &str) -> Command {
        let mut scale = self.folder.rankscope();
        scale
            .env("PLANTED_UNIT_MS", "10")
            .args(["scale", "--output", "study.json"])
            .args(options.split_whitespace());
        scale
    }

    /// Runs a study that must succeed, and whose losses must add up.
    fn study(&self, scale: &mut Command) -> Scaling {
        let output = Output::of(scale).succeeded();
        let study = self.saved();
        for point in &study.points {
            let lost: f64 = point.losses.iter().map(|loss| loss.share).sum();
            assert!((lost + point.efficiency - 1.0).abs() < 1e-6, "{output}");
        }
        study
    }

    fn saved(&self) -> Scaling {
        Report::read(&self.folder.path().join("study.json")).unwrap().scaling.unwrap()
    }

    /// The folder of the first study's runs.
    fn runs(&self) -> PathBuf {
        let studies = self.folder.path().join("rankscope-runs").read_dir().unwrap();
        studies.map(|study| study.unwrap().path()).min().unwrap()
    }

    fn log(&self, point: &str) -> String {
        std::fs::read_to_string(self.runs().join(format!("{point}-run-1.log"))).unwrap()
    }

    /// The number after a label in what a run printed.
    fn figure(&self, point: &str, label: &str) -> f64 {
        let log = self.log(point);
        let figure =
            log.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok());
        figure.unwrap_or_else(|| panic!("no {label:?} in:\n{log}"))
    }
}
