//! `rankscope net`, and `rankscope diff` on its results.

mod bad_input;
mod hosts;
mod rig;
mod search;

use rankscope_report::network::{Method, Operation};
use rankscope_tests::Mpi;

use crate::rig::{Rig, names_the_planted_range};

const QUICK: &str = "--max-size 256KiB --no-collectives";

#[test]
fn a_default_run_is_a_baseline_for_a_slowdown_above_64_mib() {
    let rig = Rig::new(Mpi::OpenMpi);
    let (network, output) = rig.measure("old.json", "", "");
    let link = &network.link;
    let sizes: Vec<_> = link.points.iter().map(|point| point.bytes).collect();
    assert!(sizes[0] == 0 && (0..=28).all(|power| sizes.contains(&(1 << power))), "{output}");
    for point in &link.points {
        let times = [point.one_way_s, point.send_overhead_s, point.receive_overhead_s, point.gap_s];
        assert!(times.iter().all(|&time| time > 0.0) && point.one_way_error_s > 0.0, "{point:?}");
    }
    assert!(link.same_host && link.controls.copy_per_byte_s > 0.0 && link.controls.handover_s > 0.0);
    for name in ["MPI library", "compiler", "libc", "kernel", "CPU", "binding"] {
        assert!(network.environment.contains_key(name), "{output}");
    }
    for operation in Operation::ALL {
        let timings = network.collectives.iter().filter(|timed| timed.operation == operation);
        let close = timings.filter(|timed| (0.33..3.0).contains(&(timed.measured_s / timed.predicted_s)));
        assert!(close.count() >= 4, "{operation:?}\n{output}");
    }

    // A virtual machine may move its cores between the runs, which changes these times by up to half.
    // The benchmark plants 30%, and compares all sizes.
    rig.measure("new.json", "--no-collectives", &rig.slow_sends(3.0));
    let diff = rig.diff("old.json new.json --sizes 128MiB..");
    assert!(names_the_planted_range(&diff), "{diff}");
    assert!(diff.stdout.contains("LD_PRELOAD: (not set) -> ./slow_sends.so"), "{diff}");

    rig.diff("new.json old.json --sizes 128MiB..").succeeded();
    let both_slower = rig.diff("old.json new.json --control old.json new.json");
    assert_eq!(both_slower.status.code(), Some(125), "{both_slower}");
}

#[test]
fn the_reported_switch_follows_the_eager_limit_of_tcp() {
    assert_follows_the_eager_limit(&Rig::new(Mpi::OpenMpi).over_tcp(), "btl_tcp_eager_limit");
}

#[test]
#[ignore = "run by `make accuracy`"]
fn the_reported_switch_follows_the_eager_limit_of_shared_memory() {
    assert_follows_the_eager_limit(&Rig::new(Mpi::OpenMpi), "btl_vader_eager_limit");
}

fn assert_follows_the_eager_limit(rig: &Rig, parameter: &str) {
    for limit in [4096, 12_000] {
        let (network, output) = rig.measure("net.json", QUICK, &format!("--mca {parameter} {limit}"));
        // The limit counts Open MPI's header of 56 bytes.
        let switches = network.link.switches.iter().map(|switch| switch.before_bytes + 56);
        assert_eq!(
            Vec::from_iter(switches.filter(|bytes| (3000..16_000).contains(bytes))),
            [limit],
            "{output}"
        );
        assert_eq!(network.environment[&format!("OMPI_MCA_{parameter}")], limit.to_string());
    }
}

#[test]
#[ignore = "run by `make accuracy`"]
fn saturation_sends_more_for_the_same_gaps() {
    let rig = Rig::new(Mpi::Mpich).over_tcp();
    let (fast, _) = rig.measure("fast.json", QUICK, "");
    let (saturated, output) = rig.measure("saturated.json", &format!("{QUICK} --saturate"), "");
    assert_eq!((saturated.method, &*saturated.environment["UCX_TLS"]), (Method::Saturation, "tcp,self"));
    assert!(saturated.link.bytes_sent > fast.link.bytes_sent, "{output}");
    let ratio = saturated.link.points.last().unwrap().gap_s / fast.link.points.last().unwrap().gap_s;
    assert!((0.4..2.5).contains(&ratio), "{ratio}\n{output}");
}

#[test]
fn netpipe_over_shared_memory_is_a_baseline_that_tcp_fails() {
    let shared = Rig::new(Mpi::OpenMpi);
    let screen = shared.netpipe("-p 0 -n 500 -u 1024").stderr;
    let tcp = shared.over_tcp();
    tcp.folder.write("screen.txt", screen);
    tcp.measure("tcp.json", QUICK, "");
    for baseline in ["np.out", "screen.txt"] {
        let diff = tcp.diff(&format!("{baseline} tcp.json"));
        assert_eq!(diff.status.code(), Some(1), "{diff}");
        assert!(diff.stdout.starts_with("Regression: messages of 1 B to 1 KiB"), "{diff}");
    }
}
