//! Trees of real processes on this host. This binary is the frontend and also its agents.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getpid, getppid};
use rankscope_data::{MILLISECOND, Nanos, Rank, RankSet};
use rankscope_tree::{AGENT_COMMAND, Launcher, LeafSpec, Options, Port, Protocol, Shape, Tree, now};
use serde::{Deserialize, Serialize};

const PATIENCE: Duration = Duration::from_secs(20);

/// Every leaf has one rank, and says who it is.
#[derive(Default)]
struct RollCall;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Call {
    /// This rank's leaf does not reply.
    absent: Option<Rank>,
    padding: usize,
}

#[derive(Serialize, Deserialize)]
struct Present {
    rank: Rank,
    pid: i32,
    parent: i32,
    /// All leaves really share the frontend's clock, so a conversion should change nothing.
    clock_wrong_by: Nanos,
    clock_bound: Nanos,
    padding: String,
}

impl Protocol for RollCall {
    type Setup = Rank;
    type Request = Call;
    type Reply = Vec<Present>;

    fn route(&mut self, call: Call, children: &[RankSet]) -> Vec<Call> {
        vec![call; children.len()]
    }

    fn merge(&mut self, replies: Vec<Vec<Present>>, _: &RankSet) -> Vec<Present> {
        replies.into_iter().flatten().collect()
    }
}

fn leaf(rank: Rank, mut port: Port<RollCall>) {
    port.ready(RankSet::one(rank));
    while let Ok(call) = port.receive(Duration::MAX) {
        let Some(call) = call.filter(|call| call.absent != Some(rank)) else { continue };
        let (time, clock) = (now(), port.clock());
        port.reply(vec![Present {
            rank,
            pid: getpid().as_raw(),
            parent: getppid().as_raw(),
            clock_wrong_by: clock.to_root(time).abs_diff(time),
            clock_bound: clock.error(),
            padding: " ".repeat(call.padding),
        }]);
    }
}

fn options(fanout: usize) -> Options {
    Options { fanout, silence: Duration::from_secs(1), ..Options::default() }
}

fn here(leaves: Rank) -> Vec<LeafSpec<Rank>> {
    (0..leaves).map(|setup| LeafSpec { host: None, setup }).collect()
}

fn on_nodes(leaves: Rank) -> Vec<LeafSpec<Rank>> {
    (0..leaves).map(|setup| LeafSpec { host: Some(format!("node{setup}")), setup }).collect()
}

/// Eight leaves under two levels of relays, and who they are.
fn deep_tree() -> (Tree<RollCall>, Vec<Present>) {
    let mut tree = Tree::start(here(8), options(2)).unwrap();
    let present = roll_call(&mut tree, "0-7");
    (tree, present)
}

/// Repeats a round that was reshaped, as the analysis does, and checks who answers.
fn roll_call(tree: &mut Tree<RollCall>, expected: &str) -> Vec<Present> {
    let mut rounds = std::iter::repeat_with(|| tree.round(Call::default(), PATIENCE).unwrap());
    let round = rounds.find(|round| !round.reshaped).unwrap();
    let answered: RankSet = round.reply.iter().map(|present| present.rank).collect();
    assert_eq!(answered.to_string(), expected);
    assert_eq!(round.missing, tree.ranks().without(&answered));
    round.reply
}

fn signal(pid: i32, signal: Signal) {
    kill(Pid::from_raw(pid), signal).unwrap();
}

fn parent_of(pid: i32) -> i32 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()
}

fn assert_all_end(pids: &[i32], within: Duration) {
    let deadline = Instant::now() + within;
    // A zombie has no binary.
    while pids.iter().any(|pid| std::fs::read_link(format!("/proc/{pid}/exe")).is_ok()) {
        assert!(Instant::now() < deadline, "agents are left among {pids:?}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn agents(present: &[Present]) -> Vec<i32> {
    present.iter().flat_map(|leaf| [leaf.pid, leaf.parent]).collect()
}

fn a_deep_tree_answers_and_is_reaped() {
    let (tree, present) = deep_tree();
    assert_eq!(tree.shape(), Shape { agents: 14, depth: 3 });
    assert!(tree.cpu() > 0 && tree.received_bytes() > 0 && tree.notes().is_empty());
    for leaf in &present {
        assert_eq!((leaf.clock_wrong_by, leaf.clock_bound), (0, 0));
        assert_eq!(getpgid(Some(Pid::from_raw(leaf.pid))).unwrap().as_raw(), leaf.pid);
    }
    drop(tree);
    assert_all_end(&agents(&present), Duration::ZERO);
}

fn a_host_under_two_names_gets_one_leaf() {
    let mut tree = Tree::start_in_process([on_nodes(2), here(1)].concat(), options(16), leaf).unwrap();
    assert_eq!(roll_call(&mut tree, "0-1").len(), 2);
}

fn replies_may_be_large() {
    let mut tree = Tree::<RollCall>::start(here(3), options(2)).unwrap();
    let round = tree.round(Call { padding: 5 << 20, ..Call::default() }, PATIENCE).unwrap();
    assert_eq!(round.reply.iter().map(|leaf| leaf.padding.len()).sum::<usize>(), 15 << 20);
}

fn a_late_leaf_misses_one_round() {
    let (mut tree, _) = deep_tree();
    let round = tree.round(Call { absent: Some(5), ..Call::default() }, Duration::from_millis(500)).unwrap();
    assert_eq!((round.missing.to_string(), round.reshaped, round.reply.len()), ("5".to_owned(), false, 7));
    roll_call(&mut tree, "0-7");
    assert_eq!(tree.notes(), ["Some measurements of rank 5 came too late to be used."]);
}

fn lost_leaves_are_missing() {
    let (mut tree, present) = deep_tree();
    signal(present[2].pid, Signal::SIGKILL);
    signal(present[7].pid, Signal::SIGSTOP);
    roll_call(&mut tree, "0-1,3-6");
    let notes = tree.notes().join(" ");
    assert!(
        notes.contains("rank 2 on this host stopped") && notes.contains("rank 7 on this host stopped"),
        "{notes}"
    );
    drop(tree);
    assert_all_end(&agents(&present), PATIENCE);
}

fn the_children_of_lost_relays_are_adopted() {
    let (mut tree, present) = deep_tree();
    signal(parent_of(present[0].parent), Signal::SIGKILL);
    signal(present[0].parent, Signal::SIGKILL);
    signal(present[6].parent, Signal::SIGSTOP);
    roll_call(&mut tree, "0-7");
    assert_eq!(tree.notes().len(), 3, "{:?}", tree.notes());
    drop(tree);
    assert_all_end(&agents(&present), Duration::from_secs(1));
}

/// A frontend that names its agents and then waits for its end.
fn be_a_frontend() {
    let (_tree, present) = deep_tree();
    println!("{}", agents(&present).iter().map(i32::to_string).collect::<Vec<_>>().join(" "));
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

fn agents_end_without_their_frontend() {
    for (blow, within) in [(Signal::SIGKILL, Duration::from_secs(1)), (Signal::SIGSTOP, PATIENCE)] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut frontend =
            command.arg("frontend").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(frontend.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        signal(frontend.id() as i32, blow);
        assert_all_end(&line.split(' ').map(|pid| pid.parse().unwrap()).collect::<Vec<_>>(), within);
        frontend.kill().unwrap();
        frontend.wait().unwrap();
    }
}

fn offset_and_drifting_clocks_are_brought_into_line() {
    let test_clocks = "node0:3:100, node1:-2:-100, node2:7.5:50, node3:-4:100".to_owned();
    let mut tree = Tree::start_in_process(on_nodes(4), Options { test_clocks, ..options(2) }, leaf).unwrap();
    for leaf in roll_call(&mut tree, "0-3") {
        assert!((1..50 * MILLISECOND).contains(&leaf.clock_bound), "{}", leaf.clock_bound);
        assert!(leaf.clock_wrong_by <= leaf.clock_bound, "{} > {}", leaf.clock_wrong_by, leaf.clock_bound);
    }
}

fn a_launchers_complaint_is_passed_on() {
    let script = r#"printf 'no way\033[2J to %s\n' "$0" >&2"#;
    let launcher = Launcher::Shell { program: "sh".into(), options: vec!["-c".into(), script.into()] };
    let error = Tree::<RollCall>::start(on_nodes(1), Options { launcher, ..options(2) }).err().unwrap();
    assert!(
        error.to_string().starts_with("cannot start an agent on node0: no way [2J to node0. Check"),
        "{error}"
    );
}

macro_rules! run {
    ($($test:ident),* $(,)?) => {{
        $(
            $test();
            println!("test {} ... ok", stringify!($test));
        )*
    }};
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some(AGENT_COMMAND) => rankscope_tree::agent(leaf).unwrap(),
        Some("frontend") => be_a_frontend(),
        _ => run![
            a_deep_tree_answers_and_is_reaped,
            a_host_under_two_names_gets_one_leaf,
            replies_may_be_large,
            a_late_leaf_misses_one_round,
            lost_leaves_are_missing,
            the_children_of_lost_relays_are_adopted,
            agents_end_without_their_frontend,
            offset_and_drifting_clocks_are_brought_into_line,
            a_launchers_complaint_is_passed_on,
        ],
    }
}
