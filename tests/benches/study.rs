//! What a scaling study takes beyond its bare runs.

use std::process::ExitCode;

use rankscope_tests::{Folder, Output, Program, Row, Table, Turn, User};

const MPIRUN: [&str; 3] = ["mpirun.openmpi", "--oversubscribe", "-n"];

fn main() -> ExitCode {
    let (_turn, folder, mut table) = (Turn::take(), Folder::new(User::Current), Table::default());
    let program = Program::new("scaling/losses.c").build();
    for (what, ranks, unit_ms) in [("sleeping", "4,8,16,64", "25"), ("computing", "1,2", "70")] {
        let seconds = |command: &mut std::process::Command| {
            Output::of(command.arg(&program).arg("imbalance").env("PLANTED_UNIT_MS", unit_ms))
                .succeeded()
                .elapsed
        };
        let bare = |ranks| seconds(folder.command(MPIRUN[0]).args(&MPIRUN[1..]).arg(ranks)).as_secs_f64();
        let (runs, bare): (f64, f64) = (ranks.split(',').count() as f64, ranks.split(',').map(bare).sum());
        let study =
            seconds(folder.rankscope().args(["scale", "--ranks", ranks, "--"]).args(MPIRUN).arg("{ranks}"));
        let row = Row::new(format!("A study of {ranks} {what} ranks"), study.as_secs_f64(), "s");
        table.add(row.beside("bare runs", bare).at_most(1.05 * bare + runs));
    }
    table.finish()
}
