use rankscope_report::{RankSet, Report};
use rankscope_tests::{Folder, Output, Program, Turn, User, paths};

use crate::page::{Page, invocation};

#[test]
fn the_tutorial_finds_the_imbalance_and_fixes_it() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Unprivileged));
    folder.copy(&paths::root().join("docs/tutorial/slab.in"));
    folder.copy(&paths::rankscope());
    let script = format!("PATH=$PWD:$PATH\n{}", Page::read("docs/tutorial.md").commands.join("\n"));
    let mut shell = folder.command("bash");
    // Otherwise Open MPI refuses two ranks on one core's two threads.
    shell.env("OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", "1");
    let output = Output::of(shell.args(["-ec", &script])).succeeded();

    let [before, after] =
        ["before.json", "after.json"].map(|name| Report::read(&folder.path().join(name)).unwrap());
    let cause = before.findings.first().and_then(|finding| finding.causes.first());
    let cause = cause.unwrap_or_else(|| panic!("no cause:\n{output}"));
    assert_eq!(cause.ranks, RankSet::one(0), "{output}");
    assert!(cause.location.function.contains("PairLJCut::compute"), "{output}");
    assert!(after.time.mpi < before.time.mpi, "{output}");
    assert!(folder.read("before.html").contains("PairLJCut::compute"));
}

#[test]
fn the_readmes_make_targets_exist_and_its_demo_names_the_culprit() {
    let (_turn, folder) = (Turn::take(), Folder::new(User::Current));
    for line in Page::read("README.md").commands.iter().filter(|line| line.starts_with("make ")) {
        let target = line.split_whitespace().nth(1).unwrap();
        Output::of(folder.command("make").current_dir(paths::root()).args(["--dry-run", target])).succeeded();
    }
    let mut demo = folder.command(paths::root().join("tests/demo"));
    let output = Output::of(demo.arg(folder.copy(&paths::rankscope()))).succeeded();
    assert!(output.stdout.contains("lost waiting for rank 1"), "{output}");
}

/// The other commands need a terminal, a client or a cluster, or take long, and have tests of their own.
#[test]
fn the_readmes_quick_commands_succeed() {
    let job = Program::new("waits/wait_at_nxn.c").launch(2).start();
    let (readme, pid) = (Page::read("README.md"), job.pid().to_string());
    job.attach(&["--duration", "0.5s"]).report.write(&job.folder().path().join("FILE")).unwrap();
    let mut ran = 0;
    for mut words in readme.snippets.iter().filter_map(|line| invocation(line)) {
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["attach" | "stacks", "PID"] => words[1] = pid.clone(),
            ["ps" | "strategies" | "doctor"] | ["report", "FILE"] => {}
            _ => continue,
        }
        let output = Output::of(job.folder().rankscope().args(words)).succeeded();
        assert!(!output.stdout.is_empty(), "{output}");
        ran += 1;
    }
    job.finish();
    assert!(ran >= 4, "only {ran} commands were found");
}
