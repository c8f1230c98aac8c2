//! Models of made-up studies.

mod made_up;

use fastrand::Rng;
use made_up::{LAWS, Law, SHAPES, law_of, study};
use rankscope_growth::{Wanted, models};
use rankscope_report::growth::Models;
use rankscope_report::scaling::Scaling;

const COUNTS: [u32; 5] = [1, 2, 4, 8, 16];

fn exact(counts: &[u32], laws: &[Law]) -> Scaling {
    study(counts, laws, 0.0, &mut Rng::with_seed(0))
}

fn only(study: &Scaling) -> Models {
    let [models] = models(study, &Wanted::default()).try_into().unwrap();
    models
}

#[test]
fn each_function_gets_its_own_law() {
    let models = only(&study(&COUNTS, &LAWS, 0.02, &mut Rng::with_seed(1)));
    for (index, shape) in SHAPES.into_iter().enumerate() {
        let function = models.functions.iter().find(|each| each.function == format!("f{index}")).unwrap();
        let shapes: Vec<_> = function.model.terms.iter().map(|term| (term.power, term.log_power)).collect();
        assert_eq!(shapes, [shape], "{function:?}");
    }
    assert_eq!(models.functions[0].function, "f5");
}

#[test]
fn slight_functions_get_their_laws_if_their_repeats_agree() {
    let laws: Vec<_> = LAWS.into_iter().cycle().take(600).collect();
    let models = only(&study(&[2, 4, 8, 16, 32], &laws, 0.03, &mut Rng::with_seed(1)));
    let right = models.functions.iter().filter(|each| {
        let shape = SHAPES[law_of(&each.function)];
        each.model.terms.iter().map(|term| (term.power, term.log_power)).eq([shape])
    });
    let right = right.count();
    assert!(right >= 570, "{right} of 600");
}

#[test]
fn noisy_studies_predict_four_times_as_far_and_their_intervals_hold() {
    let rng = &mut Rng::with_seed(2);
    // In the second form, one function has all the terms.
    let joined: [Law; 3] = [|p| 16.0 / p + 0.5, |p| 16.0 / p + 0.1 * p, |p| 16.0 / p + 0.4 * p.log2()];
    let apart = LAWS[1..].iter().map(|&law| vec![LAWS[0], law]);
    for laws in apart.chain(joined.map(|law| vec![law])) {
        let truth: f64 = laws.iter().map(|law| law(64.0)).sum();
        let at_64 = (0..100).map(|_| only(&study(&COUNTS, &laws, 0.04, rng)).whole.unwrap().predictions[1]);
        let (near, held) = at_64.fold((0, 0), |(near, held), each| {
            let holds = (each.interval[0]..each.interval[1]).contains(&truth);
            (near + u32::from((each.seconds / truth - 1.0).abs() < 0.15), held + u32::from(holds))
        });
        println!("{truth:.2} s: {near} of 100 within 15%, {held} within their interval");
        assert!(near >= 85 && held >= 90);
    }
}

#[test]
fn the_limit_is_that_of_amdahls_law() {
    let limit = only(&exact(&COUNTS, &[|p| 0.99 / p, |_| 0.01])).limit.unwrap();
    assert!(
        (100..=101).contains(&limit.count) && limit.interval[0] < 100 && limit.interval[1] > 101,
        "{limit:?}"
    );
    let limit = only(&exact(&COUNTS, &[|p| 1.0 / p])).limit.unwrap();
    assert_eq!((limit.count, limit.horizon), (512, 512));
    assert_eq!(only(&exact(&COUNTS, &[|p| 0.78 / p, |_| 0.22])).limit.unwrap().count, 5);
}

#[test]
fn a_cost_that_vanishes_on_one_rank_is_followed() {
    for law in [(|p| 1.0 - 1.0 / p) as Law, |p| 0.1 * (p - 1.0)] {
        let whole = only(&exact(&COUNTS, &[LAWS[0], law])).whole.unwrap();
        assert!((whole.seconds_at(64.0) / (0.25 + law(64.0)) - 1.0).abs() < 0.02, "{whole:?}");
    }
}

#[test]
fn too_few_points_and_erratic_ones_predict_nothing() {
    let mut crowded = exact(&COUNTS, &LAWS);
    crowded.points[3..].iter_mut().for_each(|point| point.oversubscribed = true);
    let erratic = exact(&COUNTS, &[|p| if p == 2.0 || p == 8.0 { 5.0 } else { 1.0 }]);
    for (study, words) in
        [(&crowded, "8, 16 ranks had too few cores"), (&crowded, "Too few"), (&erratic, "No model")]
    {
        let models = only(study);
        assert!(models.notes.concat().contains(words), "{models:?}");
        assert_eq!((models.whole, models.limit, models.functions), (None, None, vec![]));
    }
}

#[test]
fn each_number_of_threads_is_a_series_and_far_counts_are_refused() {
    let mut study = exact(&COUNTS, &LAWS);
    study.points.extend(exact(&COUNTS, &LAWS).points);
    study.points[5..].iter_mut().for_each(|point| point.threads = 2);
    let all = models(&study, &Wanted { counts: vec![100, 100_000], ..Wanted::default() });
    assert_eq!(all.iter().map(|models| &models.series).collect::<Vec<_>>(), ["threads 1", "threads 2"]);
    let counts: Vec<_> =
        all[1].whole.iter().flat_map(|whole| &whole.predictions).map(|each| each.count).collect();
    assert_eq!(counts, [100]);
    assert!(all[1].notes[0].contains("beyond 512 ranks"));
}
