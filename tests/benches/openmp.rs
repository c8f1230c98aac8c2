//! What the OpenMP probe adds to each construct, and what sampling costs threads that wait
//! passively, from alternating slices of one run.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rankscope_data::{CodeAddress, ModuleId};
use rankscope_link::{Link, Lobby, Mode};
use rankscope_logp::Estimate;
use rankscope_stacks::{Modules, Sampler};
use rankscope_tests::{OpenMp, Program, Row, Table, Turn, median, wait_until};

const CONSTRUCTS: [&str; 7] = ["region", "barrier", "single", "chunk", "critical", "lock", "task"];
const COUNT: usize = 4_000;
const SLICES: usize = 41;
const MOST_NANOS: f64 = 60.0;
const PASSIVE_SLICES: usize = 150;
/// As under the default budget.
const HERTZ: f64 = 250.0;
const POLL: Duration = Duration::from_millis(12);

struct Subject {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
    link: Link,
    _lobby: Lobby,
}

impl Subject {
    fn start(runtime: OpenMp, threads: usize, variables: &[(&str, &str)]) -> Self {
        let program = Program::new("openmp/constructs.c").openmp(runtime).flags(&["-fPIC"]).build();
        let mut lobby = Lobby::open(Mode::Off).unwrap();
        let mut command = Command::new(program);
        command
            .envs(lobby.environment())
            .envs(variables.iter().copied())
            .env("OMP_NUM_THREADS", threads.to_string())
            .env("OMP_PROC_BIND", "true");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(answers.next().unwrap().unwrap(), "ready");
        let link = Link::adopt(&lobby.arrivals(Duration::from_secs(10))[0]).unwrap();
        Self { child, answers, link, _lobby: lobby }
    }

    fn slice(&mut self, construct: &str, on: bool) -> f64 {
        if on {
            self.link.record_openmp(usize::MAX / 4, 2)
        } else {
            self.link.stop_openmp()
        }
        wait_until("the slots are switched", || self.link.poll().is_ok() && self.link.settled());
        writeln!(self.child.stdin.as_ref().unwrap(), "{construct} {COUNT}").unwrap();
        let answer = self.answers.next().unwrap().unwrap();
        let (nanos, arrival) = answer.split_once(' ').unwrap();
        assert_eq!(arrival.contains("omp.so"), !on, "calls arrive in {arrival}");
        if on {
            let trace =
                self.link.openmp_trace(&mut |offset| CodeAddress { module: ModuleId::UNKNOWN, offset });
            assert!(trace.unwrap().events.len() >= COUNT, "{construct} was not recorded");
        }
        nanos.parse().unwrap()
    }
}

/// The percentage by which sampling slows down empty regions, each of which puts both threads to sleep.
fn passive_slowdown() -> Row {
    let mut subject = Subject::start(OpenMp::Gnu, 2, &[("OMP_WAIT_POLICY", "passive")]);
    let mut sampler = Sampler::open(subject.child.id(), &Modules::new()).unwrap();
    let mut slice = |hertz: f64| {
        sampler.set_rate(hertz);
        std::thread::scope(|scope| {
            let (finished, waiting) = mpsc::channel::<()>();
            let sampler = &mut sampler;
            scope.spawn(move || {
                while hertz > 0.0 && waiting.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    sampler.poll();
                    Sampler::end_checks([&mut *sampler]);
                }
            });
            let nanos = subject.slice("region", false);
            drop(finished);
            nanos
        })
    };
    let slowdowns: Vec<_> = (0..PASSIVE_SLICES).map(|_| 100.0 * (slice(HERTZ) / slice(0.0)).ln()).collect();
    let slowdown = Estimate::of(&slowdowns);
    subject.child.wait().unwrap();
    Row::new("Sampling: slowdown of empty regions with passive waiting", slowdown.value, "%")
        .within(slowdown.error)
        .at_most(1.0)
}

fn main() -> ExitCode {
    let _turn = Turn::take();
    let mut table = Table::default();
    for (runtime, threads) in [(OpenMp::Gnu, 1), (OpenMp::Llvm, 1), (OpenMp::Gnu, 2), (OpenMp::Llvm, 2)] {
        let mut subject = Subject::start(runtime, threads, &[]);
        // libomp gives a team of one its whole loop as a single chunk.
        let is_made = |&construct: &&str| (runtime, threads, construct) != (OpenMp::Llvm, 1, "chunk");
        for construct in CONSTRUCTS.into_iter().filter(is_made) {
            let pair = |_| {
                let off = subject.slice(construct, false);
                (off, subject.slice(construct, true) - off)
            };
            let (off, added): (Vec<_>, Vec<_>) = (0..SLICES).map(pair).unzip();
            let what = format!("OpenMP probe: added to a {construct}, {runtime:?}, team of {threads}");
            table.add(
                Row::new(what, median(added), "ns")
                    .beside("the construct itself", median(off))
                    .at_most(MOST_NANOS),
            );
        }
        subject.child.wait().unwrap();
    }
    table.add(passive_slowdown());
    table.finish()
}
