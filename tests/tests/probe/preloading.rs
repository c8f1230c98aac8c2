//! The preloaded probe among launchers, scripts and other tools.

use std::ffi::OsString;
use std::fs;
use std::time::Duration;

use rankscope_link::{Link, Lobby, Mode};
use rankscope_tests::{Folder, Mpi, Output, Program, User};

use crate::preloaded::{Preloaded, totals, with_environment};

fn variable(lobby: &Lobby, name: &str) -> String {
    lobby.environment().into_iter().find(|(key, _)| key == name).unwrap().1.into_string().unwrap()
}

#[test]
fn another_tool_counts_alike_in_either_order() {
    let tool = Program::new("probe/other_tool.c").flags(&["-shared", "-fPIC"]).build();
    let linked =
        Program::new("probe/ring.c").flags(&[&Program::new("probe/other_tool.c").source().to_string_lossy()]);
    let preloading = |list: String| {
        let script = format!("LD_PRELOAD={list} exec \"$0\"");
        Program::new("probe/ring.c").launch(2).before_program(&["sh", "-c", &script])
    };
    let tool = tool.display();
    for launch in [
        preloading(format!("{tool}:$LD_PRELOAD")),
        preloading(format!("$LD_PRELOAD:{tool}")),
        linked.launch(2),
    ] {
        let ended = Preloaded::start(launch, Mode::Count).wait();
        assert_eq!(ended.output.figure("sends"), 200.0);
        let totals = totals(&ended.links[0]);
        assert_eq!((totals["Send"].count, totals["Recv"].count), (100, 100), "{}", ended.output);
    }
}

#[test]
fn a_rank_whose_peer_has_no_probe_can_be_adopted_after_its_end() {
    let mut lobby = Lobby::open(Mode::Events).unwrap();
    let only_rank_1 = ["sh", "-c", "test $PMI_RANK = 1 || unset LD_PRELOAD; exec \"$0\""];
    let launch = Program::new("probe/ring.c").mpi(Mpi::Mpich).launch(2).before_program(&only_rank_1);
    assert_eq!(with_environment(launch, &lobby).complete().stderr, "");
    let arrivals = lobby.arrivals(Duration::from_secs(10));
    assert_eq!(arrivals.iter().map(|arrival| (arrival.rank, arrival.size)).collect::<Vec<_>>(), [(1, 2)]);
    let link = Link::adopt(&arrivals[0]).unwrap();
    assert!(!link.alive() && link.saved_maps().unwrap().contains("/ring\n"));
    assert_eq!(totals(&link)["Send"].count, 100);
}

#[test]
fn a_closed_lobby_leaves_nothing_and_upsets_no_loader() {
    let lobby = Lobby::open(Mode::Count).unwrap();
    let folder = fs::read_link(variable(&lobby, "LD_LIBRARY_PATH").split(':').next().unwrap()).unwrap();
    let launch = with_environment(Program::new("probe/ring.c").launch(2), &lobby);
    assert!(folder.exists());
    drop(lobby);
    assert!(!folder.exists());
    assert_eq!(launch.complete().stderr, "");
}

#[test]
fn a_shell_gets_no_thread_and_no_descriptor() {
    let lobby = Lobby::open(Mode::Count).unwrap();
    let look = |variables: Vec<(OsString, OsString)>| {
        let script = "ls /proc/$$/task | wc -l; ls /proc/$$/fd; grep -c rankscope-probe /proc/$$/maps >&2";
        Output::of(Folder::new(User::Current).command("sh").args(["-c", script]).envs(variables))
    };
    let (with, without) = (look(lobby.environment()).succeeded(), look(Vec::new()));
    assert_eq!(with.stdout, without.stdout);
}

#[test]
fn a_rank_on_another_host_keeps_its_counts_for_an_agent() {
    let (mut lobby, shared) = (Lobby::open(Mode::Count).unwrap(), Folder::new(User::Current));
    lobby.share_through(shared.path()).unwrap();
    let mut variables = lobby.environment();
    variables.push((
        "RANKSCOPE_LOBBY".into(),
        variable(&lobby, "RANKSCOPE_LOBBY").replacen(':', ":other-", 1).into(),
    ));
    drop(lobby);
    let mut puppet = crate::analyses::Puppet::start(Mpi::Mpich, variables);
    puppet.order("init -").order("barriers 3");
    assert_eq!(totals(&puppet.connect().unwrap())["Barrier"].count, 3);
}
