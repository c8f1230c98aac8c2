// The last rank has extra work, ahead of the common work, before all add up a number.
//
// property: wait-at-nxn
// severity: 0.4 * (n - 1) / n
// waiting:  r < n - 1
// culprits: r == n - 1
// cause:    refine

#![forbid(unsafe_code)]

use std::process::ExitCode;

use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};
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
        if world.rank() == world.size() - 1 {
            refine();
        }
        solve();
        let mut sum = 0;
        world.all_reduce_into(&iteration, &mut sum, SystemOperation::sum()); // waits here
        sum == world.size() * iteration
    })
}
