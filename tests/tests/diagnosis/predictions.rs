//! The scaling models of a real study.

use std::process::Command;

use rankscope_report::Report;
use rankscope_tests::{Folder, Mpi, Output, Program, Turn, User, paths};

const ITERATIONS: u64 = 5;
const UNIT_MS: &str = "25";

fn from_16_ranks_to_64() {
    let (program, folder, _turn) =
        (Program::new("changes/growing.c"), Folder::new(User::Current), Turn::take());
    let mut launcher = Mpi::OpenMpi.launcher(1, true);
    launcher[2] = "{ranks}".into();
    let mut scale = folder.rankscope();
    scale.env("PLANTED_UNIT_MS", UNIT_MS).env("PLANTED_ITERATIONS", ITERATIONS.to_string());
    scale.args(["scale", "--output", "study.json", "--ranks", "1,2,4,8,16", "--predict", "64", "--"]);
    let shown = Output::of(scale.args(launcher).arg(program.build())).succeeded();
    let study = Report::read(&folder.path().join("study.json")).unwrap().scaling.unwrap();
    let models = &study.models[0];
    let predicted = models.whole.as_ref().unwrap_or_else(|| panic!("{shown}")).predictions[0];

    let bare = program.launch(64).env("PLANTED_UNIT_MS", UNIT_MS).iterations(ITERATIONS).complete();
    let iteration = bare.stdout.lines().find_map(|line| line.strip_prefix("seconds per iteration "));
    let measured = iteration.unwrap().parse::<f64>().unwrap() * ITERATIONS as f64;
    println!(
        "{shown}\npredicted {:.3} s {:.3?}, measured {measured:.3} s",
        predicted.seconds, predicted.interval
    );
    assert!((predicted.seconds / measured - 1.0).abs() <= 0.15);

    Output::of(folder.rankscope().args(["report", "study.json", "--output", "study.jsonl"])).succeeded();
    let mut extrap = Command::new(paths::tool("python/bin/extrap"));
    extrap.args(["--json", "--disable-progress", "--options", "allow_negative_exponents=true"]);
    extrap.args(["--print", "{callpath}: {model}"]).arg(folder.path().join("study.jsonl"));
    let theirs = Output::of(&mut extrap).succeeded().stdout;
    println!("{theirs}");
    for (function, power) in [("solve", -1.0), ("list_peers", 1.0)] {
        let ours = models.functions.iter().find(|each| each.function == function).unwrap();
        let term = ours.model.terms.iter().find(|term| term.power != 0.0 || term.log_power != 0);
        assert_eq!(term.map(|term| (term.power, term.log_power)), Some((power, 0)), "{ours:?}");
        let line = theirs.lines().find(|line| line.contains(function)).unwrap();
        assert!(line.trim_end().ends_with(&format!(" * p^({power})")), "{line}");
    }
}

cases! {
    quick {}
    full {
        at_64_ranks: from_16_ranks_to_64();
    }
}
