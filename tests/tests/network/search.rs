//! A measured network, given to the search with `--network`.

use rankscope_report::Finding;
use rankscope_tests::beds::{Cluster, Starter};
use rankscope_tests::{Measured, Mpi, Program};

use crate::hosts::{launcher, limit_rate, measure};
use crate::rig::Rig;

/// On four ranks, Open MPI's own choice of broadcast is no faster than the loop.
const PIPELINE: &str = " --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_bcast_algorithm 3 \
                        --mca coll_tuned_bcast_algorithm_segmentsize 32768";

#[track_caller]
fn finding<'a>(measured: &'a Measured, property: &str) -> &'a Finding {
    let found = measured.report.findings.iter().find(|finding| finding.property == property);
    found.unwrap_or_else(|| panic!("no {property}\n{measured}"))
}

#[test]
#[ignore = "run by `make accuracy`"]
fn a_loop_of_sends_gets_the_gain_that_a_broadcast_really_has() {
    let cluster = Cluster::new(4).with_ssh();
    cluster.nodes.iter().for_each(|node| limit_rate(node, "800mbit"));
    let rig = Rig::new(Mpi::OpenMpi);
    measure(
        &cluster,
        &rig,
        "--max-size 1MiB --seconds 1.5",
        &(launcher("ib0", "node1,node2,node3,node4") + PIPELINE),
    );
    let network = rig.folder.path().join("net.json").display().to_string();

    let mut launch = cluster.launch("network/deliver.c", Mpi::OpenMpi, Starter::Mpirun, 1);
    launch.words.splice(1..1, PIPELINE.split_whitespace().map(str::to_owned));
    let job = launch.start(&cluster.nodes[0]);
    let measured = job.attach(&cluster.nodes[0], &[&job.pid.to_string(), "--network", &network]);
    let truth = job.finish();
    finding(&measured, "manual-collective");
    let text = serde_json::to_string(&measured.report.findings).unwrap();
    for (label, words) in [("loop seconds", "the loop takes "), ("broadcast seconds", "and MPI_Bcast ")] {
        let milliseconds =
            text.split_once(words).and_then(|(_, rest)| rest.split_once(" ms")?.0.parse::<f64>().ok());
        let (predicted, real) =
            (milliseconds.unwrap_or_else(|| panic!("{measured}")) / 1e3, truth.figure(label));
        println!("{label}: predicted {predicted:.3}, real {real:.3}");
        assert!((predicted / real - 1.0).abs() < 0.2, "{label} {real}\n{measured}");
    }
}

#[test]
fn tcp_in_place_of_shared_memory_is_a_slow_transfer() {
    let over_tcp = |measured_by: Rig| {
        measured_by.measure("net.json", crate::QUICK, "");
        let network = measured_by.folder.path().join("net.json").display().to_string();
        let launch = Program::new("network/bounce.c").launch(2);
        let job = launch.env("OMPI_MCA_btl", "tcp,self").env("OMPI_MCA_btl_tcp_if_include", "lo").start();
        let measured = job.attach(&["--network", &network]);
        job.finish();
        measured
    };
    let slow = over_tcp(Rig::new(Mpi::OpenMpi));
    assert!(finding(&slow, "slow-transfer").severity > 0.1, "{slow}");
    let sound = over_tcp(Rig::new(Mpi::OpenMpi).over_tcp());
    assert!(sound.report.findings.iter().all(|finding| finding.property != "slow-transfer"), "{sound}");
}
