//! `rankscope watch` on a real job.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use rankscope_report::{Report, Verdict};
use rankscope_tests::{Folder, Job, Output, Process, Program, User};
use serde_json::Value;

fn job() -> Job {
    Program::new("situations/turning.c").launch(2).sleeping().start()
}

fn watch(job: &Job, options: &[&str]) -> Process {
    let mut command = job.folder().rankscope();
    Process::spawn(
        command.args(["watch", "--output", "watched.json"]).args(options).arg(job.pid().to_string()),
    )
}

fn next(watch: &mut Process, event: &str) -> Value {
    serde_json::from_str(&watch.wait_for_line(&format!(r#"{{"event":"{event}""#))).unwrap()
}

/// The next edge of an episode of waiting at the barrier. A crowded machine adds findings of its own.
fn next_wait(watch: &mut Process, edge: &str) -> Value {
    let mut events = std::iter::repeat_with(|| next(watch, edge));
    events.find(|event| event["finding"]["site"]["call"] == "MPI_Barrier").unwrap()
}

fn last_event(output: &Output) -> Value {
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).fold(Value::Null, |_, last| last)
}

fn scrape(address: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn reports_when_an_imbalance_begins_and_ends() {
    let job = job();
    let mut watch = watch(&job, &["--metrics", "0"]);
    let announced = watch.wait_for_line("Metrics are at http://127.0.0.1:");
    next(&mut watch, "reading");

    let switch = job.folder().write("uneven", "");
    let turned = Instant::now();
    let began = next_wait(&mut watch, "began");
    assert!(turned.elapsed() < Duration::from_secs(10), "{:?}: {began}", turned.elapsed());
    assert_eq!(began["finding"]["causes"][0]["function"], "refine", "{began}");
    let metrics = scrape(announced.split('/').nth(2).unwrap());
    assert!(metrics.contains("rankscope_finding_severity_ratio{property=\"wait-at-barrier\""), "{metrics}");

    std::fs::remove_file(switch).unwrap();
    let recovered = Instant::now();
    let ended = next_wait(&mut watch, "ended");
    assert!(recovered.elapsed() < Duration::from_secs(10), "{:?}: {ended}", recovered.elapsed());

    watch.signal(Signal::SIGTERM);
    let output = watch.wait().succeeded();
    assert_eq!(last_event(&output)["reason"], "signal", "{output}");
    let text = output.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("caused by refine on rank 0"), "{output}");
    let page = ["report", "watched.json", "--format", "html", "--output", "page.html"];
    Output::of(job.folder().rankscope().args(page)).succeeded();
    assert!(job.folder().read("page.html").contains("wait-at-barrier ends"));
    job.finish();
}

#[test]
fn ends_with_the_job() {
    let (job, elsewhere) = (job(), Folder::new(User::Current));
    let mut command = elsewhere.rankscope();
    let mut watch = Process::spawn(command.args(["watch", "-o", "watched.json", &job.pid().to_string()]));
    next(&mut watch, "searched");
    job.finish();
    let output = watch.wait().succeeded();
    assert_eq!(last_event(&output)["reason"], "job-ended", "{output}");
    let report = Report::read(&elsewhere.path().join("watched.json")).unwrap();
    assert!(
        report.complete && output.stderr.contains("Watched for") && report.verdict != Verdict::TooShort,
        "{output}"
    );
}
