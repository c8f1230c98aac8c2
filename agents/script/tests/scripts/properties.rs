use rankscope_data::RankSet;
use rankscope_report::{CallTotals, Job, RankTime, Report, Site, Step, TimeSplit, Verdict};

use crate::compile;

/// Four ranks, of which the last two do I/O. Only collectives were counted.
fn saved() -> Report {
    let call = |name: &str, count, share| CallTotals {
        site: Site { call: name.into(), ..Site::default() },
        count,
        share,
        margin: share / 10.0,
        ..CallTotals::default()
    };
    let probes = ["sampling", "mpi-events:collective"].map(|probe| (probe.to_owned(), RankSet::world(4)));
    let mut report = Report {
        job: Job { ranks: 4, ..Job::default() },
        verdict: Verdict::Healthy,
        seconds: 3.0,
        calls: vec![call("MPI_Barrier", 10, 0.2), call("MPI_Bcast", 9000, 0.1)],
        search: vec![Step { ranks: probes.into(), ..Step::default() }],
        ..Report::new()
    };
    report.calls[1].site.location.function = "main".into();
    let time = |io| TimeSplit { io, ..TimeSplit::default() };
    let ranks = [0.0, 0.0, 0.25, 0.5].into_iter().zip(0..);
    report.profile.ranks = ranks
        .map(|(io, rank)| RankTime { ranks: RankSet::one(rank), time: time(io), margins: time(io / 10.0) })
        .collect();
    report
}

fn findings(script: &str) -> Vec<String> {
    let strategy = compile(script, &[]).unwrap_or_else(|error| panic!("{error}"));
    strategy.rehearse().unwrap_or_else(|error| panic!("{error}"));
    let replay = strategy.replay(saved()).unwrap_or_else(|error| panic!("{error}"));
    assert!(replay.stopped);
    let findings = replay.report.findings.iter().map(|found| {
        let [low, high] = found.interval;
        format!("{} {} {low:.3}-{high:.3} {} {}", found.property, found.site.call, found.ranks, found.meaning)
    });
    findings.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_severity_keeps_the_interval_of_what_it_is_derived_from() {
    let script = r#"property("half", #{ over: "calls", when: |site| site.count < 100, severity: |site| site.share / 2 });"#;
    assert_eq!(findings(script), ["half MPI_Barrier 0.090-0.110"]);
}

#[test]
fn a_refinement_takes_the_place_of_its_parent_and_only_if_that_holds() {
    let script = |threshold| {
        format!(
            r#"property("any", #{{ over: "calls", threshold: {threshold} }});
            property("often", #{{ refines: "any", over: "calls", when: |site, job| site.count > 100 * job.ranks }});"#
        )
    };
    assert_eq!(findings(&script(0.25)), ["any MPI_Barrier 0.180-0.220", "often MPI_Bcast 0.090-0.110"]);
    assert!(findings(&script(0.35)).is_empty());
}

#[test]
fn ranks_are_joined_into_one_finding() {
    let script = r#"property("io", #{ over: "ranks", severity: |rank| rank.io, meaning: |worst| `most in ${worst.id}` });"#;
    assert_eq!(findings(script), ["io 0.169-0.206 2-3 most in 3"]);
}

#[test]
fn a_replay_names_the_probes_and_ranks_that_the_report_lacks() {
    let script = r#"fn next(job) {
        if job.elapsed > 1.5 { return stop(); }
        step("a", 1).count(["collective", "one-sided"]).functions("dgemm_").probe("io", |rank| rank.io > 0.3)
    }"#;
    let lacking = compile(script, &[]).unwrap().replay(saved()).unwrap().lacking;
    assert_eq!(
        format!("{lacking:?}"),
        r#"{"function:dgemm_": "0-3", "io": "3", "mpi-count:one-sided": "0-3"}"#
    );
}

#[test]
fn a_rehearsal_lets_pass_what_depends_on_the_job() {
    for body in [
        "if job.ranks < 64 { throw \"too small\"; }",
        "job.calls[5];",
        "job.calls.find(|site| site.name == \"H5Dwrite\").count;",
        "1 / (job.ranks - 4);",
    ] {
        let strategy = compile(&format!("fn next(job) {{ {body} stop() }}"), &[]).unwrap();
        assert_eq!(strategy.rehearse(), Ok(()), "{body}");
        assert!(strategy.replay(saved()).is_err(), "{body}");
    }
}
