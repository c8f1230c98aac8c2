//! 2,000 attach and detach cycles and 500 kills, shared between the two Debian MPIs.
//!
//! Arguments, all optional: the seed, the cycles and the kills for each MPI, and the one MPI to use.

#[path = "../tests/attaching/slots.rs"]
mod slots;
#[path = "../tests/attaching/soak.rs"]
mod soak;

use rankscope_tests::{Mpi, Row, Table};

fn main() {
    let argument = |index| std::env::args().nth(index);
    let number =
        |index, default: u32| argument(index).map_or(default, |text| text.parse().expect("a number"));
    let (seed, cycles, kills) = (number(1, 1).into(), number(2, 1000), number(3, 250));
    let chosen = Mpi::DEBIAN.into_iter().filter(|mpi| argument(4).is_none_or(|name| name == mpi.name()));
    let run = |mpi: Mpi| {
        let plan = soak::Plan { mpi, seed, cycles, kills: kills - kills / 10, first_kills: kills / 10 };
        let mut shown = 0;
        let tally = plan.run(|tally| {
            if tally.cycles >= shown + 100 {
                shown = tally.cycles;
                eprintln!("{} so far: {tally:?}", mpi.name());
            }
        });
        eprintln!("{}: {tally:#?}", mpi.name());
        tally.assert_harmless();
        let what = format!("{}: attaches without harm, with {kills} kills among them", mpi.name());
        Table::default().add(Row::new(what, tally.cycles as f64, "cycles"));
    };
    assert!(chosen.map(run).count() > 0, "the MPI is openmpi or mpich");
}
