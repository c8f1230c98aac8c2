//! Scaling models of 10,000 functions, beside Extra-P on the same study.

#[path = "../../agents/growth/tests/growth/made_up.rs"]
mod made_up;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rankscope_growth::{Wanted, models};
use rankscope_report::Report;
use rankscope_report::scaling::Scaling;
use rankscope_tests::{Output, Process, Row, Table, paths};

const FUNCTIONS: usize = 10_000;
/// With a count of 1, Extra-P would try no logarithms beside its negative exponents.
const COUNTS: [u32; 5] = [2, 4, 8, 16, 32];
/// How Extra-P prints each law's term.
const PRINTED: [&str; 6] = [" * p^(-1)", "", " * log2(p)^(1)", " * p^(1/2)", " * p^(1)", " * p^(2)"];

fn main() -> ExitCode {
    let laws: Vec<_> = made_up::LAWS.into_iter().cycle().take(FUNCTIONS).collect();
    let study = made_up::study(&COUNTS, &laws, 0.03, &mut fastrand::Rng::with_seed(1));
    let start = Instant::now();
    let ours = models(&study, &Wanted::default());
    let seconds = start.elapsed().as_secs_f64();
    let right = ours[0].functions.iter().filter(|each| {
        let mut varying = each.model.terms.iter().filter(|term| term.power != 0.0 || term.log_power != 0);
        let found = varying.next().map_or((0.0, 0), |term| (term.power, term.log_power));
        found == made_up::SHAPES[made_up::law_of(&each.function)] && varying.next().is_none()
    });

    let (their_seconds, printed) = extrap(study);
    let their_right =
        printed.lines().filter_map(|line| line.trim().split_once(": ")).filter(|(path, model)| {
            let term = model.find(" * ").map_or("", |start| &model[start..]);
            path.rsplit_once('f').is_some_and(|(_, number)| PRINTED[made_up::law_of(number)] == term)
        });
    let percent = |count: usize| 100.0 * count as f64 / FUNCTIONS as f64;
    let mut table = Table::default();
    table.add(
        Row::new("Models of 10,000 functions", seconds, "s").beside("Extra-P", their_seconds).at_most(2.0),
    );
    let row = Row::new("Of those, models with the planted growth", percent(right.count()), "%");
    table.add(row.beside("Extra-P", percent(their_right.count())));
    table.finish()
}

/// The seconds that its command takes, and the models that it prints.
fn extrap(study: Scaling) -> (f64, String) {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(folder.path());
        command
    };
    Report { scaling: Some(study), ..Report::new() }.write(&folder.path().join("study.json")).unwrap();
    Output::of(in_folder(&paths::rankscope()).args(["report", "study.json", "-o", "study.jsonl"]))
        .succeeded();
    let mut extrap = in_folder(&paths::tool("python/bin/extrap"));
    extrap.args(["--json", "--disable-progress", "--options", "allow_negative_exponents=true"]);
    extrap.args(["--print", "{callpath}: {model}", "study.jsonl"]);
    let start = Instant::now();
    let output = Process::spawn(&mut extrap).patience(Duration::from_secs(3600)).wait().succeeded();
    (start.elapsed().as_secs_f64(), output.stdout)
}
