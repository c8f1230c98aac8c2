use insta::assert_snapshot;
use rankscope_compare::{Criteria, compare};
use rankscope_report::Report;
use rankscope_views::{Error, Format, Style, diff, export, text};
use serde_json::{Value, json};

use crate::readers::exported;
use crate::reports::{hostile, solver, study};

#[test]
fn a_study_shows_its_points_losses_models_and_failures() {
    assert_snapshot!(text(&study(), Style::default()));
}

#[test]
fn a_comparison_leads_with_the_slower_function() {
    let (old, mut new) = (solver(), solver());
    new.iteration_seconds = old.iteration_seconds.map(|seconds| seconds * 1.25);
    for hot in &mut new.profile.functions {
        hot.share = (hot.share + if hot.location.function == "refine" { 0.25 } else { 0.0 }) / 1.25;
    }
    new.findings[0].severity += 0.1;
    assert_snapshot!(diff(&compare(&old, &new, Criteria::default()).unwrap(), &new, Style::default()));
}

#[test]
fn names_in_studies_and_comparisons_stay_text() {
    let (study, job) = (hostile(&study()), hostile(&solver()));
    let style = Style { verbose: true, ..Style::default() };
    let compared =
        |report: &Report| diff(&compare(report, report, Criteria::default()).unwrap(), report, style);
    for shown in [text(&study, style), compared(&study), compared(&job)] {
        assert!(shown.contains(r"\u{1b}") && !shown.contains(['\u{1b}', '\u{202e}', '\0']), "{shown}");
    }
}

#[test]
fn extra_p_gets_each_run_of_the_points_with_enough_cores() {
    let lines = std::fs::read_to_string(&exported(&study(), Format::Extrap).path).unwrap();
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 4 * 3);
    assert_eq!(lines[10]["callpath"], "run->Mesh::operator- >");
    assert_eq!(
        lines[11],
        json!({"params": {"p": 8}, "callpath": "run->solve", "metric": "time", "value": 2.0})
    );
}

#[test]
fn a_format_says_which_kind_of_report_it_needs() {
    let folder = tempfile::tempdir().unwrap();
    let refusal =
        |report, format| export(&report, format, Some(&folder.path().join("out")), false).unwrap_err();
    assert!(matches!(refusal(solver(), Format::Extrap), Error::NoStudy));
    for format in [Format::Sarif, Format::Psc, Format::Cube, Format::Otf2, Format::Perfetto, Format::Pprof] {
        assert!(matches!(refusal(study(), format), Error::NeedsJob));
    }
}
