//! Each gets one clear message and status 2.

use std::process::Command;

use rankscope_tests::{Folder, Output, Process, User};

#[track_caller]
fn refused(folder: &Folder, arguments: &[&str], words: &str) {
    let output = Output::of(folder.rankscope().args(arguments));
    assert_eq!(output.status.code(), Some(2), "{output}");
    assert!(output.stdout.is_empty() && output.stderr.contains(words), "{output}");
}

#[test]
fn a_process_that_is_gone_or_no_job_or_another_users() {
    let folder = Folder::new(User::Current);
    let cat = Process::spawn(&mut Command::new("cat"));
    let pid = cat.pid().to_string();
    refused(&folder, &["attach", &pid], "is not part of an MPI or OpenMP job");
    cat.wait();
    refused(&folder, &["attach", &pid], "there is no process");
    refused(&Folder::new(User::Unprivileged), &["attach", "1"], "belongs to the user root");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_report_that_is_truncated_foreign_or_newer() {
    let folder = Folder::new(User::Current);
    for (contents, words) in [
        (r#"{"format": 1, "job": {"ranks": 4, "comm"#, "ends too early"),
        (r#"{"name": "left-pad"}"#, "is not a rankscope report"),
        ("{\n  \"format\": 1,\n  \"job\": {},\n}", "trailing comma at line 4"),
        ("\u{7f}ELF", "is not a rankscope report"),
        (r#"{"format": 99, "job": {}}"#, "use a newer one"),
    ] {
        folder.write("report.json", contents);
        refused(&folder, &["report", "report.json"], words);
    }
    refused(&folder, &["report", "absent.json"], "cannot be read");
}

#[test]
fn options_that_cannot_work_are_refused_before_a_job_is_started() {
    let folder = Folder::new(User::Current);
    for (options, words) in [
        (["--output", "absent/report.json"], "cannot be written"),
        (["--budget", "0.01"], "with its sign"),
        (["--duration", "soon"], "such as 500ms"),
        (["--network", "absent.json"], "cannot be read"),
    ] {
        refused(&folder, &["run", options[0], options[1], "--", "touch", "started"], words);
    }
    assert!(!folder.path().join("started").exists());
    refused(&folder, &["run", "--", "./absent"], "cannot start");
}
