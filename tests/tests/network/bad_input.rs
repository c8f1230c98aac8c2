//! Launchers and files that cannot give a result.

use std::path::Path;

use rankscope_tests::{Mpi, Output};

use crate::rig::Rig;

#[track_caller]
fn assert_says(output: &Output, status: i32, words: &str) {
    assert_eq!(output.status.code(), Some(status), "{output}");
    assert!(output.stderr.contains(words) || output.stdout.contains(words), "{output}");
}

#[test]
fn a_launcher_that_cannot_measure_is_explained() {
    let mut rig = Rig::new(Mpi::OpenMpi);
    for (options, launcher, words) in [
        ("", "mpirun.openmpi -n 1", "at least two"),
        ("", "mpirun.mpich -n 2", "built for \"Open MPI"),
        ("", "false", "failed (exit status: 1)"),
        ("", "true", "ended without a result"),
        ("", "no-such-launcher", "cannot be started"),
        ("--output missing/net.json", "mpirun.openmpi -n 2", "choose another place"),
        ("--max-size 2GiB", "mpirun.openmpi -n 2", "to 1GiB"),
    ] {
        assert_says(&rig.run_net(&mut rig.folder.rankscope(), options, launcher), 2, words);
    }
    rig.program = "missing".into();
    assert_says(&rig.run_net(&mut rig.folder.rankscope(), "", "mpirun.openmpi -n 2"), 2, "cargo install");
    assert_eq!(rig.folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_launcher_that_hangs_is_stopped_with_its_children() {
    let rig = Rig::new(Mpi::OpenMpi);
    rig.folder.write("hang", "sleep 600 & echo $! > child; wait");
    assert_says(
        &rig.run_net(&mut rig.folder.rankscope(), "--timeout 1s", "sh hang"),
        2,
        "made no progress for 1s",
    );
    let child = Path::new("/proc").join(rig.folder.read("child").trim());
    assert!(!child.join("exe").exists(), "{child:?} still runs");
}

#[test]
fn results_that_cannot_be_compared_are_explained() {
    let rig = Rig::new(Mpi::OpenMpi);
    rig.folder.write("small", "# OSU MPI Latency Test\n8 1.00\n16 1.10\n");
    rig.folder.write("large", "# OSU MPI Latency Test\n4096 3.00\n");
    rig.folder.write("job.json", r#"{"format": 1, "job": {"ranks": 2}}"#);
    rig.folder.write("bare", "8 1.00\n");
    assert_says(&rig.diff("small large"), 125, "share no sizes");
    assert_says(&rig.diff("small job.json"), 2, "holds no network measurement");
    assert_says(&rig.diff("small bare"), 2, "line 1");
    assert_says(&rig.diff("small missing"), 2, "cannot be read");
}
