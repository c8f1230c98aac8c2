//! 2,000 attach and detach cycles and 500 kills, shared between the two Debian MPIs.
//!
//! Arguments, all optional: the seed, and the cycles and kills for each MPI.

mod soak;

use std::time::Duration;

use rankscope_tests::Mpi;

fn main() {
    let argument =
        |index, default| std::env::args().nth(index).map_or(default, |text| text.parse().expect("a number"));
    let (seed, cycles, kills): (u32, u32, u32) = (argument(1, 1), argument(2, 1000), argument(3, 250));
    let tallies = Mpi::DEBIAN.map(|mpi| {
        let first_kills = kills / 10;
        let pause = Duration::from_millis(5);
        let plan =
            soak::Plan { mpi, seed: seed.into(), cycles, kills: kills - first_kills, first_kills, pause };
        let mut shown = 0;
        let tally = plan.run(|tally| {
            if tally.cycles >= shown + 100 {
                shown = tally.cycles;
                eprintln!("{} so far: {tally:?}", mpi.name());
            }
        });
        println!("{}: {tally:#?}", mpi.name());
        tally
    });
    tallies.iter().for_each(soak::Tally::assert_harmless);
}
