//! Each command and the API, on small and large inputs. An argument narrows it to the inputs whose
//! names contain it, or to `reports` or `run`.

mod files;
mod jobs;
mod timed;

use std::process::ExitCode;

use rankscope_tests::{Program, Row, Table, Turn, median};

fn main() -> ExitCode {
    let _turn = Turn::take();
    let only = std::env::args().nth(1).unwrap_or_default();
    let mut table = Table::default();
    jobs::SUBJECTS
        .iter()
        .filter(|subject| subject.name.contains(&only))
        .for_each(|subject| subject.time(&mut table));
    if "run".contains(&only) {
        whole_runs(&mut table);
    }
    if "reports".contains(&only) {
        files::time(&mut table);
    }
    table.finish()
}

fn whole_runs(table: &mut Table) {
    for (ranks, iterations) in [(2, 50), (64, 8)] {
        let launch = Program::new("waits/wait_at_nxn.c").launch(ranks).iterations(iterations);
        let pair =
            |_| (launch.complete().elapsed.as_secs_f64(), launch.run(&[]).output.elapsed.as_secs_f64());
        let (bare, measured): (Vec<_>, Vec<_>) = (0..3).map(pair).unzip();
        table.add(
            Row::new(format!("`run`, {ranks} ranks"), median(measured), "s").beside("bare", median(bare)),
        );
    }
}
