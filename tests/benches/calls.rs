//! Nanoseconds that the probe adds to an MPI call, beside a PMPI wrapper that reads the clock
//! twice, EZTrace, and any tools whose libraries are given as arguments.
//!
//! Each tool has a process of its own, which alternates short slices with and without the tool.
//! A figure is the median difference between neighbouring slices.

#![forbid(unsafe_code)]

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rankscope_data::{CodeAddress, Family, ModuleId, Trace};
use rankscope_link::{Link, Lobby, Mode};
use rankscope_tests::{Folder, Process, Program, Row, Table, Turn, User, median, wait_until};

const LOOPS: [&str; 5] = ["Send/Recv", "Allreduce", "Isend/Irecv/Waitall", "Test", "Fortran Send/Recv"];
const FAMILIES: [Family; 2] = [Family::PointToPoint, Family::Collective];
const ROUNDS: usize = 101;
const CALLS: u32 = 18_000;

/// The most that a mode may add, as a share of what the baseline adds. Off runs the same code as
/// the bare slice, and is allowed the noise of the comparison.
const TARGETS: [(&str, f64); 3] = [("off", 0.02), ("counting", 0.15), ("recording", 0.5)];
const MOST_KIB: f64 = 4096.0;

struct Loops(Process);

impl Loops {
    fn start(command: &mut Command) -> Self {
        let mut process = Process::spawn(command.env("OMPI_MCA_ess_singleton_isolated", "1"));
        process.wait_for_line("ready");
        Self(process)
    }

    fn slice(&mut self, kind: usize, bare: bool, calls: u32) -> f64 {
        writeln!(self.0.stdin(), "{kind} {} {calls}", u8::from(bare)).expect("ask for a slice");
        self.0.wait_for_line("ns ")[3..].parse().expect("a number")
    }

    /// When a call's target has changed, the processor takes most of a slice to get used to that.
    fn settled(&mut self, kind: usize, bare: bool, between: impl FnOnce()) -> f64 {
        self.slice(kind, bare, CALLS);
        between();
        self.slice(kind, bare, CALLS)
    }

    fn added(&mut self, kind: usize) -> f64 {
        self.settled(kind, false, || ()) - self.settled(kind, true, || ())
    }

    fn resident_kib(&self) -> u64 {
        let rollup = procfs::process::Process::new(self.0.pid()).and_then(|process| process.smaps_rollup());
        rollup.expect("read the memory map").memory_map_rollup.0[0].extension.map["Rss"] >> 10
    }
}

fn switch(link: &mut Link, mode: Mode) {
    link.set(mode, &FAMILIES).expect("switch the probe");
    wait_until("the slots are patched", || link.poll().is_ok() && link.settled());
}

fn trace(link: &mut Link) -> Trace {
    link.trace(&mut |offset| CodeAddress { module: ModuleId::UNKNOWN, offset })
}

/// What the probe adds when off, counting and recording events.
fn probe_round(loops: &mut Loops, link: &mut Link, kind: usize) -> [f64; 3] {
    switch(link, Mode::Count);
    let count = loops.settled(kind, false, || ());
    switch(link, Mode::Events);
    let events = loops.settled(kind, false, || link.poll().expect("empty the ring"));
    let trace = trace(link);
    assert!(trace.dropped == 0 && !trace.calls.is_empty(), "the slice was not recorded in full");
    switch(link, Mode::Off);
    let (off, bare) = (loops.settled(kind, false, || ()), loops.settled(kind, true, || ()));
    [off - bare, count - bare, events - bare]
}

fn main() -> ExitCode {
    let _turn = Turn::take();
    let program = Program::new("calls/loops.c").flags(&["-lmpi_mpifh"]).build();
    let baseline = Program::new("calls/two_clocks.c").flags(&["-shared", "-fPIC", "-lmpi_mpifh"]).build();
    let folder = Folder::new(User::Current);
    let preloading = |library: &Path| Loops::start(folder.command(&program).env("LD_PRELOAD", library));

    let mut tools = vec![("two clock reads".to_owned(), preloading(&baseline))];
    tools.push((
        "EZTrace".into(),
        Loops::start(folder.command("eztrace").args(["-t", "openmpi"]).arg(&program)),
    ));
    for library in std::env::args().skip(1) {
        tools.push((library.clone(), preloading(&std::path::absolute(library).expect("a path"))));
    }
    let mut lobby = Lobby::open(Mode::Off).expect("open a lobby");
    let mut probed = Loops::start(folder.command(&program).envs(lobby.environment()));
    let mut link = Link::adopt(&lobby.arrivals(Duration::from_secs(10))[0]).expect("adopt the rank");

    let mut table = Table::default();
    for (kind, name) in LOOPS.into_iter().enumerate() {
        let round = |_| {
            let probe = probe_round(&mut probed, &mut link, kind);
            probe.into_iter().chain(tools.iter_mut().map(|(_, loops)| loops.added(kind))).collect::<Vec<_>>()
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let added: Vec<_> =
            (0..rounds[0].len()).map(|tool| median(rounds.iter().map(|row| row[tool]))).collect();
        let peers = || tools.iter().map(|(name, _)| name).zip(&added[3..]);
        for (nanos, (mode, share)) in added.iter().zip(TARGETS) {
            let row =
                Row::new(format!("{name}: added to a call, {mode}"), *nanos, "ns").at_most(share * added[3]);
            table.add(peers().fold(row, |row, (name, nanos)| row.beside(name, *nanos)));
        }
    }
    eprintln!("The probe's own estimate: {:.1?}.", link.cost());

    switch(&mut link, Mode::Events);
    probed.slice(0, false, 10 * CALLS);
    let memory = probed.resident_kib().saturating_sub(tools[0].1.resident_kib());
    table.add(Row::new("The probe's memory, with its ring full", memory as f64, "KiB").at_most(MOST_KIB));
    let decode = |_| {
        let start = Instant::now();
        let calls = trace(&mut link).calls.len();
        start.elapsed().as_nanos() as f64 / calls as f64
    };
    table.add(Row::new("The agent decodes a call", median((0..ROUNDS).map(decode)), "ns"));
    table.finish()
}
