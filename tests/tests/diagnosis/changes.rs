//! `rankscope diff` on jobs.

use rankscope_report::Report;
use rankscope_tests::{Folder, Launch, Output, Program, User};

const PAIRS: usize = 20;

type Measure = fn(&Launch) -> Report;

fn attach(launch: &Launch) -> Report {
    let job = launch.start();
    let report = job.attach(&[]).report;
    job.finish();
    report
}

fn run(launch: &Launch) -> Report {
    launch.clone().iterations(200).run(&[]).report
}

fn steps(flags: &[&str]) -> Launch {
    Program::new("changes/steps.c").flags(flags).launch(2)
}

fn diff(old: &Report, new: &Report) -> Output {
    let folder = Folder::new(User::Current);
    old.write(&folder.path().join("old.json")).unwrap();
    new.write(&folder.path().join("new.json")).unwrap();
    Output::of(folder.rankscope().args(["diff", "old.json", "new.json"]))
}

fn names_relax(diff: &Output) -> bool {
    let first = diff.stdout.split_once(" in ").map_or("", |(_, names)| names);
    diff.status.code() == Some(1) && first.starts_with("relax")
}

/// The slowdown is large here, so that no load on the machine can hide it.
fn a_slowdown_is_named(measure: Measure) {
    let [old, new] = [&[][..], &["-DSLOWER=0.6"]].map(|flags| measure(&steps(flags).sleeping()));
    let (slower, faster) = (diff(&old, &new), diff(&new, &old));
    assert!(names_relax(&slower) && slower.stdout.contains("Time per iteration: "), "{slower}");
    assert!(faster.status.success() && faster.stdout.contains("less time"), "{faster}");
    diff(&new, &new).succeeded();

    let mut other = new.clone();
    other.job.program = "other".into();
    let refused = diff(&old, &other);
    assert!(refused.status.code() == Some(2) && refused.stderr.contains("different programs"), "{refused}");
}

/// Each unchanged run is compared with the one before it, and so is a slower run after every fourth.
fn pairs(measure: Measure, work: &[&str], slower: &[&str]) {
    let (plain, slower) = (steps(work), steps(&[work, slower].concat()));
    let (mut unchanged, mut planted) = (Vec::new(), Vec::new());
    let mut old = measure(&plain);
    for pair in 0..PAIRS {
        if pair % 4 == 0 {
            planted.push(diff(&old, &measure(&slower)));
        }
        let new = measure(&plain);
        unchanged.push(diff(&std::mem::replace(&mut old, new), &old));
    }
    let with = |status| unchanged.iter().filter(|diff| diff.status.code() == Some(status)).count();
    let caught = planted.iter().filter(|diff| names_relax(diff)).count();
    println!(
        "unchanged: {} passed, {} unclear, {} alarms; slower: {caught} of 5 named",
        with(0),
        with(125),
        with(1)
    );
    unchanged.iter().for_each(|diff| assert!(matches!(diff.status.code(), Some(0 | 125)), "{diff}"));
    planted.iter().for_each(|diff| assert!(names_relax(diff), "{diff}"));
}

cases! {
    quick {
        attached: a_slowdown_is_named(attach);
        started: a_slowdown_is_named(|launch| launch.clone().iterations(40).run(&[]).report);
    }
    full {
        pairs_attached: pairs(attach, &[], &["-DSLOWER=0.1"]);
        pairs_attached_arithmetic: pairs(attach, &["-DARITHMETIC"], &["-DSLOWER=0.1"]);
        pairs_started_arithmetic: pairs(run, &["-DARITHMETIC"], &["-DSLOWER=0.1"]);
        pairs_attached_one_rank: pairs(attach, &[], &["-DSLOWER=0.1", "-DONLY_LAST"]);
    }
}
