//! Agents that come and go, while a rank lives on.

use std::ffi::OsString;
use std::io::Write;
use std::time::{Duration, Instant};

use rankscope_data::Family;
use rankscope_link::{LIBRARY, Link, LinkError, Mode, VERSION};
use rankscope_tests::{Folder, Mpi, Process, Program, Turn, User, wait_until};

use crate::preloaded::{anywhere, poll_until, totals};
use crate::traces::lines;

const FAMILIES: [Family; 2] = [Family::PointToPoint, Family::Collective];

pub struct Puppet {
    process: Process,
    folder: Folder,
    _turn: Turn,
}

impl Puppet {
    pub fn start(mpi: Mpi, variables: Vec<(OsString, OsString)>) -> Self {
        let program = Program::new("probe/puppet.c").mpi(mpi).flags(&["-fno-plt"]).build();
        let (turn, folder) = (Turn::take(), Folder::new(User::Current));
        Self { process: Process::spawn(folder.command(program).envs(variables)), folder, _turn: turn }
    }

    fn probed() -> Self {
        Self::probed_on(Mpi::Mpich)
    }

    fn probed_on(mpi: Mpi) -> Self {
        let mut puppet = Self::start(mpi, Vec::new());
        puppet.order("init -").load("probe.so", LIBRARY);
        puppet
    }

    fn load(&mut self, name: &str, library: &[u8]) {
        self.order(&format!("load {}", self.folder.write(name, library).display()));
    }

    pub fn order(&mut self, order: &str) -> &mut Self {
        writeln!(self.process.stdin(), "{order}").unwrap();
        self.process.wait_for_line("done");
        self
    }

    fn is_patched(&mut self) -> bool {
        writeln!(self.process.stdin(), "slot -").unwrap();
        let answer = self.process.wait_for_line("slot");
        self.process.wait_for_line("done");
        answer == "slot patched"
    }

    pub fn connect(&self) -> Result<Link, LinkError> {
        Link::connect(self.process.pid() as u32)
    }

    fn link(&self, mode: Mode) -> Link {
        let mut link = self.connect().unwrap();
        switch(&mut link, mode, &FAMILIES);
        link
    }

    /// Threads, descriptors, and resident KiB.
    fn usage(&self) -> (u64, usize, u64) {
        let process = procfs::process::Process::new(self.process.pid()).unwrap();
        let status = process.status().unwrap();
        (status.threads, process.fd_count().unwrap(), status.rssanon.unwrap() + status.rssshmem.unwrap())
    }
}

fn switch(link: &mut Link, mode: Mode, families: &[Family]) {
    link.set(mode, families).unwrap();
    poll_until(std::slice::from_mut(link), "the slots are as asked", |links| links[0].settled());
}

#[test]
fn says_why_it_cannot_connect() {
    let mut puppet = Puppet::start(Mpi::Mpich, Vec::new());
    assert!(matches!(puppet.order("barriers 0").connect(), Err(LinkError::NotLoaded)));
    puppet.load("probe.so", LIBRARY);
    assert!(matches!(puppet.connect(), Err(LinkError::NotInitialised)));
    let link = puppet.order("init -").connect().unwrap();
    assert!(matches!(puppet.connect(), Err(LinkError::Busy)));
    let pid = puppet.process.pid() as u32;
    puppet.process.wait().succeeded();
    assert!(!link.alive() && matches!(Link::connect(pid), Err(LinkError::Gone)));
}

#[test]
fn mpi_may_be_loaded_after_the_probe() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    let mut command = folder.command("/usr/bin/python3");
    let mut python =
        Process::spawn(command.args(["-u", "-c", "while line := input(): exec(line); print('done')"]));
    let pid = python.pid() as u32;
    let mut execute = |line: &str| {
        writeln!(python.stdin(), "{line}").unwrap();
        python.wait_for_line("done");
    };
    execute(&format!("import ctypes; ctypes.CDLL({:?})", folder.write("probe.so", LIBRARY)));
    assert!(matches!(Link::connect(pid), Err(LinkError::NoSharedMpi)));
    execute("from mpi4py import MPI");
    let mut link = Link::connect(pid).unwrap();
    switch(&mut link, Mode::Count, &FAMILIES);
    execute("MPI.COMM_WORLD.Barrier()");
    assert_eq!(totals(&link)["Barrier"].count, 1);
    writeln!(python.stdin()).unwrap();
    python.wait().succeeded();
}

#[test]
fn only_the_families_that_are_on_have_their_slots_patched() {
    let mut puppet = Puppet::probed();
    let mut link = puppet.connect().unwrap();
    for (mode, family, patched) in [
        (Mode::Count, Family::PointToPoint, false),
        (Mode::Count, Family::Collective, true),
        (Mode::Off, Family::Collective, false),
    ] {
        switch(&mut link, mode, &[family]);
        assert_eq!(puppet.order("barriers 5").is_patched(), patched);
    }
    assert_eq!(totals(&link)["Barrier"].count, 5);
}

#[test]
fn the_probe_turns_itself_off_within_a_second_and_resumes() {
    let mut puppet = Puppet::probed();
    let mut link = puppet.link(Mode::Count);
    let silent_since = Instant::now();
    wait_until("the slots are restored", || !puppet.is_patched());
    assert!(silent_since.elapsed() < Duration::from_secs(1), "{:?}", silent_since.elapsed());
    puppet.order("barriers 5");
    switch(&mut link, Mode::Count, &FAMILIES);
    puppet.order("barriers 2");
    assert_eq!((totals(&link)["Barrier"].count, link.lapses()), (2, 1));
}

#[test]
fn windows_hold_their_own_calls_and_end_at_the_limit_or_a_full_ring() {
    let mut puppet = Puppet::probed();
    let mut link = puppet.link(Mode::Count);
    for (limit, calls, recorded) in
        [(10, 3, 3..4), (10, 50, 10..11), (1 << 20, 100_000, 40_000..60_000), (10, 2, 2..3)]
    {
        link.set_event_limit(limit);
        link.set(Mode::Events, &FAMILIES).unwrap();
        puppet.order(&format!("barriers {calls}"));
        link.set(Mode::Count, &FAMILIES).unwrap();
        puppet.order("barriers 1");
        let trace = link.trace(&mut anywhere);
        assert!(recorded.contains(&trace.calls.len()), "{} of {calls}", trace.calls.len());
        assert_eq!(trace.dropped > 0, calls == 100_000);
        assert!(
            trace.calls.iter().all(|call| (trace.span.start..=trace.span.end).contains(&call.span.start))
        );
    }
    assert_eq!(totals(&link)["Barrier"].count, 100_059);
}

#[test]
fn a_blocked_call_is_visible_and_may_outlast_its_analysis() {
    // MPICH 4.0 never wakes a thread that waits for a message from its own process.
    let mut puppet = Puppet::probed_on(Mpi::OpenMpi);
    let mut links = [puppet.link(Mode::Events)];
    puppet.order("block -");
    poll_until(&mut links, "the receive is open", |links| links[0].trace(&mut anywhere).calls.len() == 2);
    let trace = links[0].trace(&mut anywhere);
    assert_eq!(lines(&trace), ["Irecv receive 0 tag 7 4B", "Wait completes Irecv"]);
    assert!(trace.calls[1].open);
    drop(links);

    let mut link = puppet.link(Mode::Events);
    puppet.order("unblock -");
    assert_eq!(lines(&link.trace(&mut anywhere)), ["Send send 0 tag 7 4B"]);
    assert_eq!(totals(&link).len(), 1);
}

#[test]
fn persistent_requests_from_before_the_analysis_are_counted() {
    let mut puppet = Puppet::probed();
    let mut link = puppet.order("prepare -").link(Mode::Events);
    puppet.order("start -");
    assert_eq!(lines(&link.trace(&mut anywhere)), ["Startall", "Waitall"]);
}

#[test]
fn a_library_that_is_loaded_later_is_patched_too() {
    let plugin = Program::new("probe/puppet.c").mpi(Mpi::Mpich).flags(&["-shared", "-fPIC"]).build();
    let mut puppet = Puppet::probed();
    poll_until(&mut [puppet.link(Mode::Count)], "the plugin's call is counted", |links| {
        puppet.order(&format!("plugin {}", plugin.display()));
        totals(&links[0]).contains_key("Barrier")
    });
}

#[test]
fn an_older_probe_is_ignored_while_it_is_idle() {
    let name = VERSION.as_bytes();
    let mut puppet = Puppet::start(Mpi::Mpich, Vec::new());
    let mut older = LIBRARY.to_vec();
    for start in (0..older.len()).filter(|&start| LIBRARY[start..].starts_with(name)) {
        older[start] = b'x';
    }
    puppet.order("init -").load("older.so", &older);
    assert!(matches!(puppet.connect(), Err(LinkError::NotLoaded)));
    puppet.load("probe.so", LIBRARY);
    let link = puppet.link(Mode::Count);
    puppet.order("barriers 4");
    assert_eq!(totals(&link)["Barrier"].count, 4);
}

#[test]
fn a_busy_rank_does_not_grow_with_the_analyses() {
    let mut puppet = Puppet::probed();
    puppet.order("busy -");
    let [early, late] = [20, 200].map(|cycles| {
        for _ in 0..cycles {
            let mut link = puppet.link(Mode::Events);
            assert!(link.trace(&mut anywhere).messages.iter().all(|message| message.tag == Some(0)));
        }
        wait_until("the slots are restored", || !puppet.is_patched());
        puppet.usage()
    });
    assert!(
        late.0 == early.0 && late.1 <= early.1 + 1 && late.2 <= early.2 + 128,
        "{early:?} became {late:?}"
    );
    puppet.order("rest -");
    puppet.process.wait().succeeded();
}
