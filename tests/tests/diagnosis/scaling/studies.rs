//! Planning, resuming, failing and refusing.

use std::process::Command;

use nix::sys::signal::Signal;
use rankscope_tests::{Output, Process, Program, wait_until};

use super::{Lab, MPIRUN};

impl Lab {
    /// A study of a brief job, behind a script that notes its arguments and then does `first`.
    fn scripted(&self, options: &str, first: &str) -> Command {
        let program = self.folder.reachable(&Program::new("scaling/losses.c").build());
        let launch = MPIRUN.join(" ").replace("{ranks}", "$1");
        self.folder.write(
            "job.sh",
            format!("echo \"$*\" >> started\n{first}\nexec {launch} {}\n", program.display()),
        );
        let mut scale = self.scale(options);
        scale.args(["--", "sh", "job.sh", "{ranks}"]).env("PLANTED_UNIT_MS", "3").env("PLANTED_SLEEP", "1");
        scale
    }

    fn ranks(&self) -> Vec<u32> {
        self.saved().points.iter().map(|point| point.ranks).collect()
    }
}

#[test]
fn an_interrupted_study_resumes_and_its_runs_make_a_study_again() {
    let lab = Lab::new();
    let study = Process::spawn(&mut lab.scripted("--ranks 2,1", "[ $1 = 2 ] && touch waiting && sleep 600"));
    wait_until("the second run waits", || lab.folder.path().join("waiting").exists());
    study.signal(Signal::SIGTERM);
    assert_eq!(study.wait().status.code(), Some(2));
    assert_eq!((lab.ranks(), lab.saved().failures), (vec![1], vec![]));

    let resumed = lab.study(&mut lab.scripted("--ranks 2,1", ""));
    assert_eq!((lab.ranks(), lab.folder.read("started").as_str()), (vec![1, 2], "1\n2\n2\n"));

    let reports = ["2-ranks-run-1.json", "1-rank-run-1.json"].map(|name| lab.runs().join(name));
    assert_eq!(lab.study(lab.scale("").args(&reports)).points, resumed.points);

    let other = std::fs::read_to_string(&reports[0])
        .unwrap()
        .replace(r#""program":"losses""#, r#""program":"other""#);
    let refused = Output::of(lab.scale("").arg(&reports[1]).arg(lab.folder.write("other.json", other)));
    assert!(refused.status.code() == Some(2) && refused.stderr.contains("different programs"), "{refused}");
    assert_eq!(lab.saved().points, resumed.points);
}

#[test]
fn runs_that_fail_or_time_out_are_reported_with_their_output_and_the_rest_are_kept() {
    let lab = Lab::new();
    let trouble =
        "case $1 in 2) echo out of memory >&2; exit 3;; 3) echo $$ > pid; echo stuck; sleep 600;; esac";
    let output = Output::of(&mut lab.scripted("--ranks 2,3,4 --timeout 3s", trouble));
    assert!(output.status.code() == Some(2) && output.stderr.contains("out of memory"), "{output}");
    let study = lab.saved();
    let failures =
        study.failures.iter().map(|run| (run.ranks, run.reason.as_str(), run.output.lines().next()));
    assert!(
        failures.eq([
            (2, "exited with status 3", Some("out of memory")),
            (3, "timed out after 3s", Some("stuck"))
        ]),
        "{study:#?}"
    );
    assert_eq!(lab.ranks(), [4]);
    assert!(!std::path::Path::new("/proc").join(lab.folder.read("pid").trim()).exists());
}

#[test]
fn placeholders_are_text_and_sizes_follow_the_plan() {
    let planned = |options, words: &[&str]| {
        let lab = Lab::new();
        Output::of(lab.scripted(options, "exit 1").args(words));
        lab.folder.read("started").trim().replace('\n', ", ")
    };
    assert_eq!(planned("--ranks 4,1 --sizes 80", &["{size}"]), "1 80, 4 80, 1 20, 1 10");
    assert_eq!(planned("--ranks 1,2 --sizes 30,90", &["{size}"]), "1 90, 2 90, 1 30");
    assert_eq!(
        planned("--ranks 1,8 --sizes 10 --weak --dimensions 3", &["n={size};$(id)"]),
        "1 n=10;$(id), 8 n=20;$(id)"
    );
    assert_eq!(planned("--ranks 1,2 --threads 1,2", &["{threads}"]), "1 1, 2 1, 1 2, 2 2");
}

#[test]
fn a_plan_that_cannot_work_is_refused_before_any_run() {
    let lab = Lab::new();
    for (options, reason) in [
        ("--ranks 1,2 -- touch ran", "no {ranks}"),
        ("--ranks 0,2 -- touch ran {ranks}", "above 0"),
        ("-- touch ran", "--ranks 1,2,4"),
        ("--ranks 1 -- touch ran {size}", "--sizes"),
        ("--ranks 1,2 --sizes 1,2,3 --weak -- touch ran {ranks} {size}", "give 2 sizes"),
        ("--ranks 1 --repeat 99999 -- touch ran", "limit"),
        ("--ranks 1 --logp L=2 -- touch ran", "no time with a unit"),
        ("--ranks 1 --duration 1s -- touch ran", "--timeout"),
    ] {
        let output = Output::of(&mut lab.scale(options));
        assert!(output.status.code() == Some(2) && output.stderr.contains(reason), "{output}");
    }
    assert!(!lab.folder.path().join("ran").exists());
}

#[test]
fn more_computing_ranks_than_cores_are_marked() {
    let lab = Lab::new();
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut scale = lab.scripted(&format!("--ranks 1,{}", 2 * cores), "PLANTED_UNIT_MS=$((5 * $1))");
    let study = lab.study(scale.env("PLANTED_SLEEP", "0"));
    assert!(study.points.iter().map(|point| point.oversubscribed).eq([false, true]), "{study:#?}");
}
