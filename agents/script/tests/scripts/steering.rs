use rankscope_analysis::merge::merged;
use rankscope_data::{Family, RankSet, SECOND};

use crate::{compile, job, plan, plan_for};

const CHOOSY: &str = r#"
const limit = 0.05;
const seconds = 1;
fn next(job) {
    let ranks = ranks("0-1");
    step("mine", seconds)
        .events(["collective"])
        .probe("io", |rank| rank.io > limit || rank.id in ranks)
        .density(0.5, [2, 3])
}
"#;

#[test]
fn chooses_families_ranks_and_length() {
    let plan = plan(&compile(CHOOSY, &[]).unwrap(), &job());
    let wish = plan.wish.unwrap();
    assert_eq!((wish.nanos.0, wish.probes.families), (SECOND, [Family::Collective].into()));
    assert_eq!(wish.local["io"].to_string(), "0-1,6-7");
    assert_eq!((plan.ranks[&1].density, plan.ranks[&2].density), (1.0, 0.5));
}

#[test]
fn settings_replace_constants() {
    let wish =
        plan(&compile(CHOOSY, &[("limit", " 3.5 %"), ("Seconds", "2")]).unwrap(), &job()).wish.unwrap();
    assert_eq!((wish.nanos.0, wish.local["io"].to_string().as_str()), (2 * SECOND, "0-1,4-7"));
}

#[test]
fn a_parameter_hides_a_constant() {
    let script =
        r#"const seconds = 1; fn long(seconds) { step("a", seconds) } fn next(job) { long(seconds + 1) }"#;
    assert_eq!(
        plan(&compile(script, &[("seconds", "4")]).unwrap(), &job()).wish.unwrap().nanos.0,
        5 * SECOND
    );
}

#[test]
fn wishes_do_not_depend_on_how_ranks_are_divided_among_leaves() {
    let strategy = compile(CHOOSY, &[]).unwrap();
    let leaves =
        [0..=2, 3..=3, 4..=7].map(|ranks| plan_for(&strategy, &job(), &RankSet::from(ranks)).unwrap().wish);
    assert_eq!(merged(leaves), plan(&strategy, &job()).wish);
}

#[test]
fn a_closure_cannot_count_its_leafs_ranks() {
    let script = r#"fn next(job) { let seen = 0; step("a", 1).probe("io", |rank| { seen += 1; seen < 3 }) }"#;
    let error = plan_for(&compile(script, &[]).unwrap(), &job(), &RankSet::world(8)).unwrap_err();
    assert!(error.to_string().contains("seen"), "{error}");
}

#[test]
fn a_file_saved_on_windows_gives_the_same_wish() {
    let saved = format!("\u{feff}{}", CHOOSY.replace('\n', "\r\n"));
    let wish = |text| plan(&compile(text, &[]).unwrap(), &job()).wish;
    assert_eq!(wish(&saved), wish(CHOOSY));
}
