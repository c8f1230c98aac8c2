// Even ranks have extra work before they send to their odd neighbours.
//
// property: late-sender
// severity: 0.2
// waiting:  r % 2 == 1
// culprits: r % 2 == 0
// cause:    refine

#![forbid(unsafe_code)]

use std::process::ExitCode;

use mpi::traits::{Communicator, Destination, Source};
use rankscope_planted::{run, work};

#[inline(never)]
fn solve() {
    work!(1.5);
}

#[inline(never)]
fn refine() {
    work!(1.0);
}

fn main() -> ExitCode {
    run(|world, iteration| {
        let neighbour = world.process_at_rank(world.rank() ^ 1);
        solve();
        if world.rank() % 2 == 0 {
            refine();
            neighbour.send(&iteration);
            return true;
        }
        let (value, _) = neighbour.receive::<i32>(); // waits here
        value == iteration
    })
}
