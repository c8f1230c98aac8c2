use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankscope_report::network::Network;

use super::*;

const MIB: u64 = 1 << 20;
const ALL: Criteria = Criteria { tolerance: 0.1, sizes: 0..=u64::MAX, control: None };

fn slowed(factor: impl Fn(u64) -> f64) -> Network {
    let mut network = crate::model::tests::network();
    network.link.controls.copy_per_byte_s = 1e-10;
    network.link.controls.handover_s = 4e-8;
    for point in &mut network.link.points {
        point.one_way_s *= factor(point.bytes);
        point.one_way_error_s = 0.02 * point.one_way_s;
    }
    network
}

fn above(limit: u64, factor: f64) -> Network {
    slowed(|bytes| if bytes > limit { factor } else { 1.0 })
}

fn against_sound(new: &Network, criteria: &Criteria) -> (Verdict, String) {
    let (old, new) = (Results::from(&slowed(|_| 1.0)), Results::from(new));
    let comparison = compare(&old, &new, criteria);
    (comparison.verdict, comparison.to_string())
}

#[test]
fn a_slowdown_is_shown_with_its_range_and_what_else_differs() {
    let mut new = above(64 * MIB, 1.3);
    new.environment.insert("UCX_TLS".into(), "tcp".into());
    let expected = "\
Regression: messages of 128 MiB to 256 MiB are slower.

Compared one-way times between hosts at 30 sizes, 0 B to 256 MiB
  Slower: 128 MiB to 256 MiB, time +30% (±5%), bandwidth -23%; at 256 MiB, 268 ms -> 349 ms
  Control held still: memory copy 10.0 GB/s -> 10.0 GB/s
  Control held still: cache line between the cores 40.0 ns -> 40.0 ns

Environment
  UCX_TLS: (not set) -> tcp
";
    assert_eq!(against_sound(&new, &ALL), (Verdict::Regression, expected.into()));
    assert_eq!(against_sound(&new, &Criteria { sizes: 0..=MIB, ..ALL }).0, Verdict::NoRegression);
    assert_eq!(against_sound(&above(64 * MIB, 0.5), &ALL).0, Verdict::NoRegression);
}

#[test]
fn a_control_explains_only_as_much_as_it_moved() {
    for (factor, verdict) in [(1.35, Verdict::MachineChanged), (2.0, Verdict::Regression)] {
        let mut new = above(MIB, factor);
        new.link.controls.copy_per_byte_s *= 1.3;
        assert_eq!(against_sound(&new, &ALL).0, verdict);
    }
}

#[test]
fn a_faster_machine_neither_hides_a_slowdown_nor_invents_one() {
    for (factor, verdict) in [(1.14, Verdict::Regression), (1.0, Verdict::NoRegression)] {
        let mut new = above(64 * MIB, factor);
        new.link.controls.copy_per_byte_s *= 0.8;
        assert_eq!(against_sound(&new, &ALL).0, verdict);
    }
}

#[test]
fn the_edge_of_a_cache_may_move() {
    let with = |edge, beyond| {
        Results::from(&slowed(|bytes| [1.0, edge, beyond][(bytes / (16 * MIB)).min(2) as usize]))
    };
    assert_eq!(compare(&with(1.2, 1.7), &with(1.6, 1.7), &ALL).verdict, Verdict::NoRegression);
    assert_eq!(compare(&with(1.2, 1.7), &with(1.6, 2.3), &ALL).verdict, Verdict::Regression);
}

#[test]
fn a_slight_drift_beside_a_slowdown_stays_out_of_its_range() {
    let new = slowed(|bytes| [1.0, 1.13, 1.13, 1.13, 1.4][(bytes / (32 * MIB)).min(4) as usize]);
    assert!(against_sound(&new, &ALL).1.starts_with("Regression: messages of 128 MiB to 256 MiB"));
}

#[test]
fn other_cores_explain_small_messages_but_not_the_largest() {
    for (limit, verdict) in [(MIB, Verdict::MachineChanged), (u64::MAX, Verdict::Regression)] {
        let mut new = slowed(|bytes| if bytes <= limit { 2.0 } else { 1.0 });
        new.link.controls.handover_s *= 4.0;
        assert_eq!(against_sound(&new, &ALL).0, verdict);
    }
}

#[test]
fn a_second_library_that_slowed_too_points_to_the_machine() {
    let (new, sound) = (above(MIB, 1.4), Results::from(&slowed(|_| 1.0)));
    let elsewhere = crate::foreign::read("# Size Latency (us)\n3 1.00").unwrap();
    for (second, verdict) in [
        (&Results::from(&new), Verdict::MachineChanged),
        (&sound, Verdict::Regression),
        (&elsewhere, Verdict::ControlUnusable),
    ] {
        assert_eq!(against_sound(&new, &Criteria { control: Some([&sound, second]), ..ALL }).0, verdict);
    }
}

#[test]
fn a_busy_host_wide_intervals_and_unshared_sizes_decide_nothing() {
    let mut busy = above(MIB, 1.3);
    busy.link.controls.without_cpu = 0.5;
    assert_eq!(against_sound(&busy, &ALL).0, Verdict::TooNoisy);

    let mut new = slowed(|_| 1.3);
    new.link.points.iter_mut().for_each(|point| point.one_way_error_s = point.one_way_s);
    assert_eq!(against_sound(&new, &ALL).0, Verdict::TooNoisy);

    new.link.points.truncate(1);
    new.link.points[0].bytes = 3;
    assert_eq!(against_sound(&new, &ALL).0, Verdict::NothingInCommon);
}

#[test]
fn osu_bandwidth_is_a_baseline_for_the_gap() {
    let old = crate::foreign::read("# OSU MPI Bandwidth Test\n2097152 1500.00\n4194304 1500.00").unwrap();
    let new = Results::from(&slowed(|_| 1.0));
    let comparison = compare(&old, &new, &ALL);
    assert_eq!((comparison.verdict, comparison.links[0].quantity), (Verdict::Regression, Quantity::Gap));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_step_in_noise_is_found_exactly(from in 0..28u32, noise in prop::collection::vec(0.95..1.05, 65)) {
        let step = |bytes: u64| if bytes >= 1 << from { 1.3 } else { 1.0 };
        let old = Results::from(&slowed(|_| 1.0));
        let new = Results::from(&slowed(|bytes| step(bytes) * noise[bytes.leading_zeros() as usize]));
        let changes = &compare(&old, &new, &ALL).links[0].changes;
        let found: Vec<_> = changes.iter().map(|change| (change.kind, change.sizes.clone())).collect();
        prop_assert_eq!(found, [(Kind::Slower, 1 << from..=256 * MIB)]);
    }
}
