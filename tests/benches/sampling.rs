//! What sampling costs a thread and its agent, from alternating slices with sampling on and off.

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use nix::time::{ClockId, clock_gettime};
use rankscope_stacks::{Modules, Sampler};
use rankscope_tests::{Process, Program, Row, Table, Turn, median};

const SLICE: Duration = Duration::from_millis(300);
const PAIRS: usize = 9;

/// In nanoseconds a second, but for `sleeps`.
struct Slice {
    lost: f64,
    agent: f64,
    sleeps: f64,
}

fn counters(process: &mut Process) -> [f64; 3] {
    writeln!(process.stdin()).expect("ask for the counters");
    let line = process.wait_for_line("lost");
    let figures: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
    let agent = Duration::from(clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).expect("read the clock"));
    [figures[0], agent.as_nanos() as f64, figures[1]]
}

fn slice(process: &mut Process, sampler: &mut Sampler, hertz: f64) -> Slice {
    sampler.set_rate(hertz);
    let (began, before) = (Instant::now(), counters(process));
    while began.elapsed() < SLICE {
        std::thread::sleep(Duration::from_micros(fastrand::u64(5_000..50_000)));
        sampler.poll();
    }
    sampler.take();
    let after = counters(process);
    let [lost, agent, sleeps] =
        [0, 1, 2].map(|index| (after[index] - before[index]) / began.elapsed().as_secs_f64());
    Slice { lost, agent, sleeps }
}

/// The medians of what `added` finds between a slice that is off and one that is on.
fn compare(arguments: &[&str], hertz: f64, added: impl Fn(&Slice, &Slice) -> [f64; 2]) -> [f64; 2] {
    let mut command = std::process::Command::new(Program::new("stacks/stolen.c").build());
    let (_turn, mut process) = (Turn::take(), Process::spawn(command.args(arguments)));
    counters(&mut process);
    let mut sampler = Sampler::open(process.pid() as u32, &Modules::new()).expect("open the sampler");
    let mut run = |hertz| slice(&mut process, &mut sampler, hertz);
    let pairs: Vec<_> = (0..PAIRS).map(|_| added(&run(0.0), &run(hertz))).collect();
    [0, 1].map(|index| median(pairs.iter().map(|pair| pair[index])))
}

fn main() -> ExitCode {
    let mut table = Table::default();
    for hertz in [250.0, 1000.0] {
        let [thread, agent] =
            compare(&[], hertz, |off, on| [(on.lost - off.lost) / hertz, (on.agent - off.agent) / hertz]);
        let row =
            Row::new(format!("A sample at {hertz} Hz, thread and agent together"), thread + agent, "ns");
        table.add(
            row.beside("the agent alone", agent).beside("the budget's figure", Sampler::sample_cost() as f64),
        );
    }
    let [thread, agent] = compare(&["sleep"], 250.0, |off, on| {
        [on.lost / on.sleeps - off.lost / off.sleeps, (on.agent - off.agent) / on.sleeps]
    });
    table.add(
        Row::new("A sleep, thread and agent together", thread + agent, "ns").beside("the agent alone", agent),
    );
    table.finish()
}
