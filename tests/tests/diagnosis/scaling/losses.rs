//! Planted reasons not to scale, against what the programs' own timers saw in the same runs.

use rankscope_report::scaling::LossKind::{self, *};
use rankscope_report::scaling::{Change, ScalingPoint};
use rankscope_tests::{OpenMp, Output, Program, paths};

use super::{Lab, MPIRUN};

#[track_caller]
fn assert_lost(point: &ScalingPoint, kind: LossKind, function: &str, timed: f64) {
    let named = point.losses.iter().filter(|loss| loss.kind == kind && loss.function == function);
    let measured: f64 = named.map(|loss| loss.share).sum();
    print!("{function} timed {:.1}%, measured {:.1}% ", 100.0 * timed, 100.0 * measured);
    assert!(timed.abs() > 0.1 && (measured - timed).abs() <= 0.05, "{:#?}", point.losses);
}

#[track_caller]
fn assert_same_time(measured: f64, timed: f64) {
    assert!(
        (measured - timed).abs() <= 0.015 + 0.01 * timed,
        "{measured} s, but the program timed {timed} s"
    );
}

/// Sleeping work leaves the cores free, so that nothing else on the machine changes what is lost.
fn planted(reason: &str, ranks: u32, sleeps: bool, kind: LossKind, function: &str) {
    let lab = Lab::new();
    let program = lab.folder.reachable(&Program::new("scaling/losses.c").build());
    let mut scale = lab.scale(&format!("--ranks 1,{ranks} --"));
    scale.env("PLANTED_UNIT_MS", if ranks > 4 { "40" } else { "20" });
    let study = lab.study(
        scale.args(MPIRUN).arg(program).arg(reason).env("PLANTED_SLEEP", u8::from(sleeps).to_string()),
    );
    let (point, name) = (&study.points[1], format!("{ranks}-ranks"));
    assert_same_time(study.points[0].seconds, lab.figure("1-rank", "seconds"));
    assert_same_time(point.seconds, lab.figure(&name, "seconds"));
    assert_lost(point, kind, function, lab.figure(&name, "lost"));
    assert!(!point.oversubscribed);
}

fn without_imbalance(ranks: u32) {
    let lab = Lab::new();
    let program = lab.folder.reachable(&Program::new("scaling/losses.c").build());
    let mut scale = lab.scale(&format!("--ranks {ranks} --"));
    let study = lab.study(scale.args(MPIRUN).arg(&program).arg("imbalance").env("PLANTED_UNIT_MS", "50"));
    let answer = study.points[0].what_if.iter().find(|answer| answer.change == Change::NoImbalance).unwrap();

    let mut balanced = lab.folder.command(MPIRUN[0]);
    balanced.args(&MPIRUN[1..5]).arg(ranks.to_string()).arg(program).arg("imbalance");
    let timed = Output::of(balanced.env("PLANTED_UNIT_MS", "50").env("PLANTED_FIXED", "1")).figure("seconds");
    print!("predicted {:.3} s, balanced variant {timed:.3} s ", answer.seconds);
    assert!((answer.seconds / timed - 1.0).abs() <= 0.1, "{:#?}", study.points[0]);
}

fn threads(runtime: OpenMp, launcher: &[&str]) {
    let lab = Lab::new();
    let flags: &[&str] = if launcher.is_empty() { &[] } else { &["-DHYBRID"] };
    let program =
        lab.folder.reachable(&Program::new("scaling/threads.c").openmp(runtime).flags(flags).build());
    let study =
        lab.study(lab.scale("--threads 1,2 --").args(launcher).arg(program).env("PLANTED_SLEEP", "1"));
    let (point, timed) = (&study.points[1], |label| lab.figure("1-rank-2-threads", label));
    assert_same_time(point.seconds, timed("seconds"));
    assert_lost(point, LoadImbalance, "read_mesh", timed("serial"));
    assert_lost(point, Synchronization, "tally", timed("queued"));
}

fn cache_space() {
    let lab = Lab::new();
    let program = lab.folder.reachable(&Program::new("scaling/cache.c").build());
    let study = lab.study(lab.scale("--ranks 1,2 --sizes 160 --").args(MPIRUN).arg(program).arg("{size}"));
    let point = &study.points[1];
    let gain = &point.losses[0];
    print!("speed-up {:.2}, cache space {:.0}% ", point.speedup, 100.0 * gain.share);
    assert_eq!((gain.kind, gain.function.as_str()), (CacheSpace, "walk"), "{study:#?}");
    assert!(point.speedup > 2.2 && gain.share < 0.8 * (1.0 - point.efficiency), "{study:#?}");

    let doubled = study.points[0].what_if.iter().find(|answer| answer.change == Change::OtherCache).unwrap();
    assert!(doubled.seconds < 0.9 * study.points[0].seconds, "{study:#?}");
}

/// A row of the table has a section's least, mean and most seconds over the ranks.
fn lammps() {
    let lab = Lab::new();
    lab.folder.copy(&paths::planted("applications/lammps.in"));
    let mut scale = lab.scale("--ranks 1,2 --");
    let study = lab.study(
        scale.args(MPIRUN).args(["lmp", "-in", "lammps.in", "-log", "none"]).env("OMP_NUM_THREADS", "1"),
    );
    let loops = ["1-rank", "2-ranks"].map(|name| lab.figure(name, "Loop time of"));
    let mean = |name, section: &str| -> f64 {
        let log = lab.log(name);
        let row = log.lines().find(|line| line.starts_with(section) && line.contains('|')).unwrap();
        row.split('|').nth(2).unwrap().trim().parse().unwrap()
    };
    let agrees = |what, measured: f64, table: f64| {
        print!("{what} {:.1}% (table {:.1}%), ", 100.0 * measured, 100.0 * table);
        assert!((measured - table).abs() <= 0.05, "{study:#?}");
    };
    for ((point, name), seconds) in study.points.iter().zip(["1-rank", "2-ranks"]).zip(loops) {
        let pair = point.functions.iter().find(|time| time.function.contains("PairLJCut::compute")).unwrap();
        agrees("pair forces", pair.seconds[0] / point.seconds, mean(name, "Pair") / seconds);
    }
    let point = &study.points[1];
    agrees("efficiency", point.efficiency, loops[0] / loops[1] / 2.0);
    let waiting =
        point.lost_to(LoadImbalance) + point.lost_to(Synchronization) + point.lost_to(Communication);
    agrees("waiting", waiting, (mean("2-ranks", "Comm") - mean("1-rank", "Comm") / 2.0) / loops[1]);
    assert!(point.losses[0].kind == LoadImbalance && point.losses[0].function.contains("PairLJCut::compute"));
}

cases! {
    quick {
        imbalance_4: planted("imbalance", 4, true, LoadImbalance, "refine");
        turns_4: planted("turns", 4, true, Synchronization, "append_to_log");
        replicated_setup_4: planted("setup", 4, true, ExtraWork, "rebuild_table");
        no_imbalance_4: without_imbalance(4);
        threads_gnu: threads(OpenMp::Gnu, &[]);
    }
    full {
        epilogue_2: planted("epilogue", 2, true, LoadImbalance, "refine");
        imbalance_2: planted("imbalance", 2, false, LoadImbalance, "refine");
        imbalance_16: planted("imbalance", 16, true, LoadImbalance, "refine");
        moving_imbalance_4: planted("moving", 4, true, LoadImbalance, "refine");
        turns_2: planted("turns", 2, false, Synchronization, "append_to_log");
        turns_8: planted("turns", 8, true, Synchronization, "append_to_log");
        communication_2: planted("communication", 2, false, Communication, "exchange");
        replicated_2: planted("replicated", 2, false, ExtraWork, "rebuild_table");
        replicated_8: planted("replicated", 8, true, ExtraWork, "rebuild_table");
        no_imbalance_2: without_imbalance(2);
        no_imbalance_8: without_imbalance(8);
        threads_llvm: threads(OpenMp::Llvm, &[]);
        threads_hybrid: threads(OpenMp::Gnu, &MPIRUN);
        fits_the_cache_when_split: cache_space();
        agrees_with_lammps: lammps();
    }
}
