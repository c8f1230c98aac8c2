//! Programs that state, call by call, what their trace must hold.

use std::collections::BTreeMap;
use std::fmt::Write;

use rankscope_data::Trace;
use rankscope_link::Mode;
use rankscope_tests::{Mpi, Program};

use crate::preloaded::{Preloaded, anywhere, totals};

const PROGRAMS: [&str; 3] = ["probe/messages.c", "probe/collectives.c", "probe/windows_and_files.c"];

/// A line for each call: its name, what it posted, and what it completed for others.
pub fn lines(trace: &Trace) -> Vec<String> {
    let name =
        |call: u32| trace.sites[trace.calls[call as usize].site as usize].call.trim_start_matches("MPI_");
    let mut lines: Vec<String> = (0..trace.calls.len() as u32).map(|call| name(call).to_owned()).collect();
    let mut add = |call: u32, text: String| write!(lines[call as usize], " {text}").unwrap();
    for message in &trace.messages {
        let (peer, tag) = (message.peer.map_or(-1, i64::from), message.tag.unwrap_or(-1));
        let direction = format!("{:?}", message.direction).to_lowercase();
        add(message.lifetime.posted, format!("{direction} {peer} tag {tag} {}B", message.bytes));
    }
    for collective in &trace.collectives {
        let members = &trace.communicators[collective.communicator as usize].members;
        add(collective.lifetime.posted, format!("{:?} {members} {}B", collective.pattern, collective.bytes));
        if let Some(around) = &collective.neighbours {
            add(
                collective.lifetime.posted,
                format!("from {:?} to {:?}", around.sources, around.destinations),
            );
        }
    }
    for call in &trace.window_calls {
        add(call.call, format!("{:?} {}", call.action, call.peer));
    }
    let of_messages = trace.messages.iter().map(|message| message.lifetime);
    let mut completions = BTreeMap::new();
    for lifetime in of_messages.chain(trace.collectives.iter().map(|collective| collective.lifetime)) {
        if let Some(call) = lifetime.completed.filter(|&call| call != lifetime.posted) {
            *completions.entry((call, name(lifetime.posted))).or_insert(0) += 1;
        }
    }
    for ((call, poster), count) in completions {
        add(
            call,
            if count == 1 { format!("completes {poster}") } else { format!("completes {count} {poster}") },
        );
    }
    lines
}

fn check(program: Program, version: &str) {
    let mut traced = Preloaded::start(program.launch(2), Mode::Events).wait();
    let counted = Preloaded::start(program.launch(2), Mode::Count).wait();
    for (rank, link) in traced.links.iter_mut().enumerate() {
        assert!(link.mpi_version().unwrap().starts_with(version), "{:?}", link.mpi_version());
        let trace = link.trace(&mut anywhere);
        let (seen, expected) = (lines(&trace), traced.folder.read(&format!("expected.{rank}")));
        for (index, (seen, expected)) in seen.iter().zip(expected.lines()).enumerate() {
            assert_eq!(seen, expected, "call {index} of rank {rank} in {program:?}");
        }
        assert_eq!((seen.len(), trace.dropped), (expected.lines().count(), 0), "{program:?}");
        assert!(trace.calls.iter().all(|call| !call.open && call.inside <= call.span.length()));
        assert!(trace.calls.is_sorted_by(|earlier, later| earlier.span.end <= later.span.start));

        let (with_events, without) = (totals(link), totals(&counted.links[rank]));
        assert!(with_events.keys().eq(without.keys()));
        for (name, totals) in without {
            let calls = seen.iter().filter(|line| line.split(' ').next() == Some(&name)).count() as u64;
            let polls = ["Test", "Iprobe", "Improbe", "Request_get", "Win_test"]
                .iter()
                .any(|poll| name.starts_with(poll));
            assert!(
                totals.count == calls || polls && totals.count > calls,
                "{name}: {totals:?} for {calls} calls"
            );
            assert_eq!(totals.bytes, with_events[&name].bytes, "{name}");
        }
    }
}

fn check_all(mpi: Mpi, flags: &[&str], version: &str) {
    PROGRAMS.into_iter().for_each(|source| check(Program::new(source).mpi(mpi).flags(flags), version));
}

#[test]
fn open_mpi() {
    check_all(Mpi::OpenMpi, &[], "Open MPI 4.");
}

#[test]
fn mpich() {
    check_all(Mpi::Mpich, &[], "MPICH 4.");
}

#[test]
fn conda_open_mpi_5() {
    check_all(Mpi::OpenMpi5, &[], "Open MPI 5.");
}

#[test]
fn conda_mpich_5() {
    check_all(Mpi::Mpich5, &[], "MPICH 5.");
}

#[test]
fn conda_standard_abi() {
    check_all(Mpi::Mpich5, &["-mpi-abi"], "MPICH 5.");
}

#[test]
fn any_way_of_linking() {
    let ways: [&[&str]; 3] = [&["-Wl,-z,now,-z,relro"], &["-fno-plt"], &["-no-pie", "-fno-pic", "-O0"]];
    ways.into_iter().for_each(|flags| check(Program::new(PROGRAMS[0]).flags(flags), "Open MPI"));
}
