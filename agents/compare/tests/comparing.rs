//! Comparisons of made-up reports.

use fastrand::Rng;
use rankscope_compare::{Basis, Criteria, Culprit, Doubt, Outcome, Part, Refusal, compare};
use rankscope_report::ledger::Ledger;
use rankscope_report::scaling::{FailedRun, FunctionTime, Scaling, ScalingPoint};
use rankscope_report::*;

const NAMES: [&str; 3] = ["assemble", "relax", "measure"];
const PLAIN: [f64; 3] = [0.45, 0.35, 0.2];
const SLOWER: [f64; 3] = [0.45, 0.45, 0.2];
const ERROR: f64 = 0.006;

fn place(function: &str, line: u32) -> Location {
    Location { function: function.into(), line: Some(line), ..Location::default() }
}

fn site(call: &str, line: u32) -> Site {
    Site { call: call.into(), location: place("main", line) }
}

fn period(seconds: f64) -> Period {
    Period { seconds, margin: 0.005, spread: 0.005 }
}

/// A healthy job whose functions take these seconds in an iteration, and begin at `line`.
fn job(seconds: [f64; 3], line: u32) -> Report {
    let whole: f64 = seconds.iter().sum();
    let functions = NAMES.iter().zip(seconds).map(|(name, seconds)| HotFunction {
        location: place(name, line),
        share: seconds / whole,
        margin: 2.1 * ERROR,
        ..HotFunction::default()
    });
    Report {
        job: Job { ranks: 2, program: "solver".into(), command: "solver".into(), ..Job::default() },
        verdict: Verdict::Healthy,
        profile: Profile { functions: functions.collect(), ..Profile::default() },
        pace: Some(Pace { rhythms: vec![period(whole)], ..Pace::default() }),
        ..Report::new()
    }
}

fn pace(report: &mut Report) -> &mut Pace {
    report.pace.as_mut().unwrap()
}

fn part(old: &Report, new: &Report) -> Part {
    compare(old, new, Criteria::default()).unwrap().worst().clone()
}

fn in_relax() -> Outcome {
    Outcome::Regression(Culprit::Functions { names: vec!["relax".into()], certain: true })
}

#[test]
fn on_a_machine_that_varies_by_seven_percent_only_the_planted_slowdown_is_an_alarm() {
    let rng = &mut Rng::with_seed(1);
    let mut measured = |seconds: [f64; 3]| {
        let speed = 1.0 + 0.07 * rng.f64();
        let mut report = job(seconds.map(|each| each * speed), rng.u32(1..500));
        let mut normal = || (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0;
        let errors = [normal(), normal(), normal()];
        for (hot, error) in report.profile.functions.iter_mut().zip(errors) {
            hot.share += ERROR * (error - errors.iter().sum::<f64>() / 3.0);
        }
        report
    };
    let mut count = |new, outcome| {
        (0..1000).filter(|_| part(&measured(PLAIN), &measured(new)).outcome == outcome).count()
    };
    let (passed, caught) = (count(PLAIN, Outcome::Unchanged), count(SLOWER, in_relax()));
    assert!(passed >= 990 && caught >= 990, "{passed} {caught}");
}

#[test]
fn a_function_that_became_faster_puts_no_blame_on_the_others() {
    assert_eq!(part(&job(SLOWER, 1), &job(PLAIN, 1)).outcome, Outcome::Faster);
    assert_eq!(part(&job(PLAIN, 1), &job([0.35, 0.45, 0.2], 1)).outcome, Outcome::Unchanged);
}

#[test]
fn a_change_of_all_functions_alike_must_be_more_than_a_machine_explains() {
    let alike = |factor: f64| job(PLAIN.map(|each| each * factor), 1);
    let outcome = |factor| part(&job(PLAIN, 1), &alike(factor)).outcome;
    assert_eq!(outcome(1.06), Outcome::Unchanged);
    assert_eq!(outcome(1.11), Outcome::CannotTell(Doubt::Alike));
    assert_eq!(outcome(1.3), Outcome::Regression(Culprit::Everything));
    let mut crowded = alike(1.3);
    pace(&mut crowded).preempted = 0.25;
    assert_eq!(part(&job(PLAIN, 1), &crowded).outcome, Outcome::CannotTell(Doubt::BusyMachine));
}

#[test]
fn a_program_of_one_function_is_judged_by_its_time() {
    let outcome = |seconds| part(&job([0.0, 1.0, 0.0], 1), &job([0.0, seconds, 0.0], 1)).outcome;
    assert_eq!((outcome(1.02), outcome(1.1)), (Outcome::Unchanged, in_relax()));
    assert_eq!(outcome(1.07), Outcome::CannotTell(Doubt::Noisy));
}

#[test]
fn sites_are_matched_whichever_was_rarest_and_wherever_they_moved() {
    let traced = |sites: &[(&str, u32, f64)], iteration| {
        let mut report = job(PLAIN, 1);
        let sites = sites
            .iter()
            .map(|&(call, line, seconds)| SitePeriod { site: site(call, line), period: period(seconds) });
        *pace(&mut report) = Pace { sites: sites.collect(), ..Pace::default() };
        Report { iteration_seconds: Some(iteration), ..report }
    };
    let old = traced(&[("MPI_Send", 10, 0.1), ("MPI_Send", 20, 0.5), ("MPI_Bcast", 30, 1.0)], 1.0);
    let new = [("MPI_Send", 50, 0.1), ("MPI_Send", 60, 0.5), ("MPI_Bcast", 70, 0.25), ("MPI_Gather", 5, 9.0)];
    let part = part(&old, &traced(&new, 9.0));
    assert_eq!((part.timing.unwrap().seconds, part.outcome), ([1.0, 1.0], Outcome::Unchanged));
}

#[test]
fn runs_of_different_lengths_are_compared_by_their_iterations() {
    let run = |seconds, run_seconds, command: &str| {
        let mut report = job(seconds, 1);
        report.job.command = command.into();
        Report { ledger: Some(Ledger { run_seconds: Some(run_seconds), ..Ledger::default() }), ..report }
    };
    let judged = |new| {
        let part = part(&run(PLAIN, 100.0, "solver"), &new);
        (part.timing.unwrap().basis, part.outcome)
    };
    assert_eq!(judged(run(SLOWER, 110.0, "solver")), (Basis::WholeRun, in_relax()));
    assert_eq!(judged(run(PLAIN, 200.0, "solver 200")), (Basis::Rhythm, Outcome::Unchanged));
    assert_eq!(judged(run(SLOWER, 100.0, "solver")), (Basis::Rhythm, in_relax()));
}

#[test]
fn without_a_pace_only_the_shares_can_show_a_regression() {
    let bare = |seconds| Report { pace: None, ..job(seconds, 1) };
    assert_eq!(part(&bare(PLAIN), &bare(PLAIN)).outcome, Outcome::CannotTell(Doubt::NoPace));
    assert_eq!(part(&bare(PLAIN), &bare([0.45, 0.55, 0.2])).outcome, in_relax());
}

#[test]
fn findings_are_new_gone_or_changed_whatever_their_lines() {
    let with = |findings: &[(&str, u32, f64)]| {
        let findings = findings.iter().map(|&(call, line, severity)| Finding {
            site: site(call, line),
            severity,
            interval: [severity - 0.01, severity + 0.01],
            ..Finding::default()
        });
        Report { findings: findings.collect(), ..job(PLAIN, 1) }
    };
    let old = with(&[("same", 1, 0.2), ("gone", 2, 0.1), ("changed", 3, 0.1)]);
    let new = with(&[("same", 8, 0.105), ("same", 9, 0.1), ("new", 2, 0.05), ("changed", 7, 0.3)]);
    let changes = compare(&old, &new, Criteria::default()).unwrap().findings;
    let changes: Vec<_> =
        changes.iter().map(|change| (&*change.finding.site.call, change.severities)).collect();
    assert_eq!(
        changes,
        [("changed", [Some(0.1), Some(0.3)]), ("gone", [Some(0.1), None]), ("new", [None, Some(0.05)])]
    );
}

fn study(larger: [f64; 3]) -> Report {
    let points = [(1, PLAIN.map(|each| 2.0 * each)), (2, larger)].map(|(ranks, seconds)| {
        let functions = NAMES.iter().zip(seconds);
        let functions = functions
            .map(|(&name, each)| FunctionTime { function: name.into(), seconds: vec![10.0 * each; 3] });
        let seconds = 10.0 * seconds.iter().sum::<f64>();
        ScalingPoint {
            ranks,
            seconds,
            repeats: vec![seconds; 3],
            functions: functions.collect(),
            ..Default::default()
        }
    });
    Report { scaling: Some(Scaling { points: points.into(), ..Scaling::default() }), ..job(PLAIN, 1) }
}

#[test]
fn studies_are_compared_point_by_point() {
    assert_eq!(part(&study(PLAIN), &study(PLAIN)).outcome, Outcome::Unchanged);
    let worst = part(&study(PLAIN), &study(SLOWER));
    assert_eq!((&*worst.name, worst.outcome), ("2 ranks", in_relax()));
}

#[test]
fn a_point_that_only_the_new_study_lost_is_not_overlooked() {
    let lost_by = |reason: &str| {
        let mut new = study(PLAIN);
        let scaling = new.scaling.as_mut().unwrap();
        scaling.points.pop();
        scaling.failures.push(FailedRun { ranks: 2, reason: reason.into(), ..FailedRun::default() });
        part(&study(PLAIN), &new).outcome
    };
    assert_eq!(lost_by("timed out after 3s"), Outcome::Regression(Culprit::Hang));
    assert_eq!(lost_by("exited with status 3"), Outcome::CannotTell(Doubt::Unmeasured));
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let old = job(PLAIN, 1);
    let changed = |change: fn(&mut Report)| {
        let mut new = old.clone();
        change(&mut new);
        compare(&old, &new, Criteria::default()).map(|comparison| comparison.worst().outcome.clone())
    };
    assert_eq!(changed(|new| *new = study(PLAIN)), Err(Refusal::Kinds));
    assert_eq!(changed(|new| new.job.ranks = 4), Err(Refusal::Ranks(2, 4)));
    assert!(matches!(changed(|new| new.job.program.push('2')), Err(Refusal::Programs(..))));
    let rename =
        |new: &mut Report| new.profile.functions.iter_mut().for_each(|hot| hot.location.function.push('2'));
    assert_eq!(changed(rename), Err(Refusal::Code("solver".into())));
    assert_eq!(changed(|new| new.verdict = Verdict::TooShort), Ok(Outcome::CannotTell(Doubt::Unmeasured)));
    assert_eq!(changed(|new| new.verdict = Verdict::NoProgress), Ok(Outcome::Regression(Culprit::Hang)));
}
