//! The predicted gain, against what the balanced variant really gains.

use rankscope_tests::Case;

fn predicts_the_gain(source: &str, ranks: u32) {
    let case = Case::new(source, ranks);
    let measured = case.check();
    let predicted =
        measured.report.findings[0].causes[0].gain.unwrap_or_else(|| panic!("no gain:\n{measured}"));

    let period = |case: Case| case.launch().iterations(50).complete().figure("seconds per iteration");
    let real = 1.0 - period(case.clone().fixed()) / period(case);
    print!("gain predicted {:.1}%, real {:.1}% ", 100.0 * predicted, 100.0 * real);
    assert!((predicted - real).abs() <= 0.05, "predicted {predicted:.3}, but gained {real:.3}:\n{measured}");
}

cases! {
    quick {}
    full {
        extra_work_first_4: predicts_the_gain("waits/extra_work_first.c", 4);
        wait_at_nxn_2: predicts_the_gain("waits/wait_at_nxn.c", 2);
        late_sender_8: predicts_the_gain("waits/late_sender.c", 8);
        chain_8: predicts_the_gain("waits/chain.c", 8);
        moving_culprit_2: predicts_the_gain("waits/moving_culprit.c", 2);
    }
}
