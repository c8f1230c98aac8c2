//! `rankscope report` as a user runs it. The formats themselves are checked in `frontend/views`.

use rankscope_tests::{Folder, Output, Program, User, paths};

const SOLVER: &str = include_str!("../../frontend/views/tests/views/solver.json");

fn report(folder: &Folder, arguments: &[&str]) -> Output {
    Output::of(folder.rankscope().arg("report").args(arguments))
}

#[test]
fn a_traced_job_reaches_the_page_and_every_export() {
    let job = Program::new("waits/late_sender.c").launch(2).start();
    let measured = job.attach(&["--trace"]);
    job.finish();
    let folder = Folder::new(User::Current);
    measured.report.write(&folder.path().join("job.json")).unwrap();
    for ending in ["html", "sarif", "psc", "cubex", "otf2", "perfetto.json", "pb.gz"] {
        report(&folder, &["job.json", "--output", &format!("job.{ending}")]).succeeded();
    }

    let page = folder.read("job.html");
    for part in ["id=\"timeline\"", "class=\"marked\"", "Culprit: rank", "id=\"messages\""] {
        assert!(page.contains(part), "the page lacks {part}: {measured}");
    }
    let printed = Output::of(folder.command("otf2-print").arg("job.otf2/traces.otf2")).succeeded().stdout;
    let calls: usize =
        measured.report.trace.iter().flat_map(|trace| &trace.ranks).map(|rank| rank.calls.len()).sum();
    assert_eq!(printed.lines().filter(|line| line.starts_with("ENTER")).count(), calls);
    assert!(printed.contains("MPI_RECV"));
}

#[test]
fn what_a_terminal_cannot_show_goes_beside_the_report_once() {
    let folder = Folder::new(User::Current);
    folder.write("job.json", SOLVER);
    let in_terminal = || {
        let mut script = folder.command("script");
        script.env("RANKSCOPE", paths::rankscope()).env("SHELL", "/bin/sh");
        Output::of(script.args(["-qec", "\"$RANKSCOPE\" report job.json --format HTML", "/dev/null"]))
    };
    assert_eq!(in_terminal().succeeded().stdout.trim(), "Wrote job.html");
    assert_eq!(
        folder.read("job.html"),
        report(&folder, &["job.json", "--format", "html"]).succeeded().stdout.trim_end()
    );
    let again = in_terminal();
    assert_eq!((again.status.code(), again.stdout.contains("exists already")), (Some(2), true));
}

#[test]
fn refusals_have_status_2_and_lose_nothing() {
    let folder = Folder::new(User::Current);
    folder.write("job.json", SOLVER);
    folder.write("cut.json", &SOLVER[..900]);
    let cases: [(&[&str], &str); 4] = [
        (&["job.json", "--output", "./job.json"], "would be lost"),
        (&["job.json", "--format", "perfetto"], "--trace"),
        (&["job.json", "--output", "nowhere/job.html"], "cannot be written"),
        (&["cut.json"], "ends too early"),
    ];
    for (arguments, reason) in cases {
        let refused = report(&folder, arguments);
        assert_eq!((refused.status.code(), refused.stdout.as_str()), (Some(2), ""), "{arguments:?}");
        assert!(refused.stderr.contains(reason), "{}", refused.stderr);
    }
    assert_eq!(folder.read("job.json"), SOLVER);
}
