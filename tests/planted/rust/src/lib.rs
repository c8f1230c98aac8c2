//! The main loop of the planted Rust programs. Their work is always computation.
//!
//! Safe Rust cannot share the board's atomics as `planted.c` does, so the ranks agree to stop through
//! MPI. That adds no wait, provided that they all leave an iteration at the same moment.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

const UNIT: Duration = Duration::from_millis(10);
const ITERATIONS_BY_HAND: i32 = 1000;

thread_local! {
    static WORKED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Runs the main loop. `iterate` gets the iteration's number and says whether its result is right.
pub fn run(iterate: impl Fn(&SimpleCommunicator, i32) -> bool) -> ExitCode {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    let say = |text: &str| (world.rank() == 0).then(|| println!("{text}"));
    let mean = |own: f64| {
        let mut sum = 0.0;
        world.all_reduce_into(&own, &mut sum, SystemOperation::sum());
        sum / f64::from(world.size())
    };
    let any = |own: bool| mean(own.into()) > 0.0;

    world.barrier();
    say("ready");
    let (began, mut iteration, mut wrong) = (Instant::now(), 0, false);
    while !any(should_stop(iteration)) {
        wrong |= !iterate(&world, iteration);
        iteration += 1;
    }
    let outside_work = mean(1.0 - WORKED.get().div_duration_f64(began.elapsed()));
    if any(wrong) {
        return ExitCode::FAILURE;
    }
    say(&format!("result ok\nshare outside work {outside_work:.4}"));
    ExitCode::SUCCESS
}

fn should_stop(iteration: i32) -> bool {
    let board = env::var_os("PLANTED_BOARD").map(|path| fs::read(path).expect("read PLANTED_BOARD"));
    let most =
        env::var("PLANTED_ITERATIONS").ok().map(|count| count.parse().expect("a number of iterations"));
    most.or(board.is_none().then_some(ITERATIONS_BY_HAND)) == Some(iteration)
        || board.is_some_and(|bytes| bytes[0] != 0)
}

/// A function that says whether so many units of work, from now, are still under way.
pub fn work_remains(units: f64) -> impl Fn() -> bool {
    let began = Instant::now();
    move || {
        let elapsed = began.elapsed();
        let remains = elapsed < UNIT.mul_f64(units);
        if !remains {
            WORKED.set(WORKED.get() + elapsed);
        }
        remains
    }
}

/// Computes for so many units. A macro, so that the time falls to the function that uses it.
#[macro_export]
macro_rules! work {
    ($units:expr) => {
        let remains = $crate::work_remains($units);
        while remains() {
            for turn in 0..10_000 {
                std::hint::black_box(turn);
            }
        }
    };
}
