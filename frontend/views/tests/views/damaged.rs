//! Reports whose numbers make no sense, as after an edit by hand.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankscope_compare::{Criteria, compare};
use rankscope_report::Report;
use rankscope_views::{Format, Style, diff, export};
use serde_json::{Value, json};

use crate::reports::{network, study, traced};

fn numbers(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Number(_) => vec![value],
        Value::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        _ => Vec::new(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, ..Default::default() })]

    #[test]
    fn a_report_that_opens_never_crashes_a_view(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..5usize), 1..12),
        kind in 0..3usize,
    ) {
        let mut json = serde_json::to_value([network, study, || traced(2)][kind]()).unwrap();
        let mut numbers = numbers(&mut json);
        for (index, choice) in edits {
            let number = index.get_mut(&mut numbers);
            **number = match number.is_f64() {
                true => json!([0.0, -1.0, 1e-320, 1e308, -1e308][choice]),
                false => json!([0, 1, 3, u64::from(u32::MAX), u64::MAX][choice]),
            };
        }
        let report = Report::parse(json.to_string().as_bytes());
        prop_assume!(report.is_ok());
        let (report, folder) = (report.unwrap(), tempfile::tempdir().unwrap());
        if let Ok(comparison) = compare(&[study, || traced(2)][kind / 2](), &report, Criteria::default()) {
            diff(&comparison, &report, Style::default());
        }
        for &format in <Format as clap::ValueEnum>::value_variants() {
            let path = folder.path().join(format.extension());
            let written = export(&report, format, Some(&path), false);
            prop_assert_eq!(written.is_ok(), path.exists(), "{:?}", written);
        }
    }
}
