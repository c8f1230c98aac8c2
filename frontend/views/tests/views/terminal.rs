use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankscope_report::{Cause, Finding, Location, Report, Verdict};
use rankscope_views::{Style, headline, phrase, text};
use serde_json::json;

use crate::reports::{hostile, network, of, solver};

const BRIEF: Style = Style { colour: false, width: 100, verbose: false };
const VERBOSE: Style = Style { verbose: true, ..BRIEF };

#[test]
fn causes_come_first_with_their_source() {
    assert_snapshot!(text(&solver(), BRIEF));
    assert_eq!(
        headline(&solver()),
        "30% of the job's time is lost waiting for rank 2; the cause is in refine"
    );
}

#[test]
fn verbose_adds_small_losses_paths_and_the_search() {
    assert_snapshot!(text(&solver(), VERBOSE));
}

#[test]
fn causes_with_one_culprit_and_one_wait_share_a_heading() {
    let cause = |function, kind, share: f64, gain: Option<f64>| json!({"ranks": "0", "function": function, "kind": kind, "share": share, "ratio": 6, "gain": gain});
    let report = of(json!({"job": {"ranks": 2}, "verdict": "loses-time", "complete": true, "findings": [{
        "property": "late-receiver", "severity": 0.4, "confidence": 1, "ranks": "1", "advice": "spread forces",
        "site": {"call": "MPI_Send", "function": "swap"},
        "causes": [cause("forces", "compute", 0.7, Some(0.28)), cause("lists", "compute", 0.15, Some(0.06)),
                   cause("forces", "preempted", 0.05, None), cause("lists", "preempted", 0.04, None),
                   cause("move", "compute", 0.02, Some(0.01))]}]}));
    assert_snapshot!(text(&report, BRIEF));
}

#[test]
fn all_but_source_lines_wrap_to_a_narrow_terminal() {
    let shown = text(&solver(), Style { width: 60, ..BRIEF });
    assert_eq!(shown.lines().find(|line| line.len() > 60 && !line.contains(" | ")), None);
}

#[test]
fn reports_without_findings_say_why() {
    let job = json!({"ranks": 2, "program": "wave", "hosts": 1});
    let reports = [
        json!({"job": job, "verdict": "healthy", "complete": true, "seconds": 0.5,
               "efficiency": {"parallel": 0.98, "load_balance": 0.99, "communication": 0.99}}),
        json!({"job": job, "verdict": "healthy", "coverage": {"missing_ranks": "1", "dropped_events": 1200}}),
        json!({"job": job, "verdict": "too-short", "seconds": 0.02}),
        json!({"job": job, "verdict": "not-measurable", "coverage": {"notes": ["Sampling was refused."]}}),
    ];
    assert_snapshot!(reports.map(|report| text(&of(report), BRIEF)).join("-----\n"));
}

#[test]
fn totals_lead_when_nothing_was_searched() {
    assert_snapshot!(text(&Report { verdict: Verdict::NotSearched, findings: vec![], ..solver() }, BRIEF));
}

#[test]
fn a_hang_names_its_culprit_or_its_cycle() {
    let hung = |ranks: &str, confidence: f64, causes| {
        of(json!({"job": {"ranks": 4}, "verdict": "no-progress", "complete": true, "findings": [{
            "property": "no-progress", "severity": 0.75, "confidence": confidence, "ranks": ranks,
            "site": {"call": "MPI_Barrier", "function": "main"}, "causes": causes}]}))
    };
    let member = |ranks, call| json!({"ranks": ranks, "kind": "deadlock", "call": call, "function": "swap", "share": 0.5});
    let culprit =
        json!([{"ranks": "3", "kind": "sleep", "function": "retry", "file": "io.c", "line": 9, "share": 1}]);
    let cycle = json!([member("0", "MPI_Recv"), member("1", "MPI_Ssend")]);
    assert_snapshot!(
        [hung("0-2", 0.4, culprit), hung("2-3", 1.0, cycle)].map(|r| text(&r, BRIEF)).join("-----\n")
    );
}

#[test]
fn a_large_hybrid_job_stays_short() {
    let scattered: rankscope_report::RankSet = (0..131_072).step_by(16).collect();
    let report = of(json!({
        "job": {"ranks": 131_072, "threads": 8, "hosts": 8192}, "verdict": "loses-time", "complete": true,
        "efficiency": {"parallel": 0.5, "load_balance": 0.8, "communication": 0.9,
                       "hosts": {"within": 0.81, "between": 0.99},
                       "openmp": {"parallel": 0.7, "serial": 0.75, "balance": 0.94, "scheduling": 0.99}},
        "findings": [
            {"property": "omp-serial", "severity": 0.2, "confidence": 1, "ranks": "0-131071",
             "site": {"function": "step"}, "causes": [{"ranks": "0-131071", "function": "pack", "share": 1}]},
            {"property": "omp-imbalance", "severity": 0.04, "confidence": 1, "ranks": "7",
             "site": {"call": "omp parallel", "function": "sweep"},
             "causes": [{"ranks": "7", "function": "cell", "ratio": 2, "share": 1}]},
            {"property": "wait-at-barrier", "severity": 0.15, "confidence": 1, "ranks": "0-131071",
             "site": {"call": "MPI_Barrier", "function": "step"},
             "causes": [{"ranks": scattered, "function": "log", "kind": "io", "share": 0.5},
                        {"ranks": "0-131071", "function": "solve", "ratio": 1.3, "share": 0.3}]}]
    }));
    assert_snapshot!(text(&report, BRIEF));
}

#[test]
fn a_network_report_shows_its_tables() {
    let report = network();
    assert!(text(&report, BRIEF).ends_with(&rankscope_logp::tables(report.network.as_ref().unwrap())));
    assert_eq!(
        headline(&report),
        "Within a host, a small message takes 500 ns, and large ones reach 9.94 GB/s"
    );
}

#[test]
fn names_cannot_drive_the_terminal() {
    let report = hostile(&solver());
    for shown in [text(&report, VERBOSE), headline(&report)] {
        assert!(shown.contains(r"\u{1b}[2J"));
        assert_eq!(shown.chars().find(|&c| c != '\n' && (c.is_control() || c == '\u{202e}')), None);
    }
    assert!(!text(&report, Style { colour: true, ..VERBOSE }).contains("\u{1b}[2J"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn grouping_by_cause_keeps_the_total(
        findings in prop::collection::vec((0.1..0.2, 0..4usize, 0..3u8), 1..5)
    ) {
        let findings: Vec<_> = findings.into_iter().map(|(severity, causes, first)| {
            let cause = |index| Cause {
                location: Location { function: format!("f{}", (first + index) % 2), ..Location::default() },
                share: 0.25,
                ..Cause::default()
            };
            Finding { severity, causes: (0..causes as u8).map(cause).collect(), ..Finding::default() }
        }).collect();
        let total: f64 = findings.iter().map(|finding| finding.severity).sum();
        let report = Report { findings, ..Report::new() };
        let losses = phrase::losses(&report);
        prop_assert!(losses.len() <= 3);
        prop_assert!((losses.iter().map(|loss| loss.share).sum::<f64>() - total).abs() < 1e-9);
    }

    #[test]
    fn any_line_can_be_quoted(line in "\\PC{0,200}|[ \t\r界é\u{301}x]{0,200}", width in 0..130usize) {
        let mut report = solver();
        report.sources.get_mut("/home/ada/run/mesh.c").unwrap().insert(41, line);
        let shown = text(&report, Style { width, ..BRIEF });
        prop_assert!(shown.contains("mesh.c:41"));
    }
}
