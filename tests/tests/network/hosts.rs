//! Links between test hosts.

use std::time::Duration;

use rankscope_report::network::Network;
use rankscope_tests::beds::{Cluster, Host};
use rankscope_tests::{Mpi, Output, paths};

use crate::rig::Rig;

/// With MPI on that interface, and `slots` such as `node1:2,node2:1`.
pub fn launcher(interface: &str, slots: &str) -> String {
    format!(
        "mpirun.openmpi --host {slots} --bind-to none --mca mpi_yield_when_idle 1 --mca btl self,vader,tcp \
         --mca btl_tcp_if_include {interface} --mca oob_tcp_if_include eth0"
    )
}

pub fn measure(cluster: &Cluster, rig: &Rig, options: &str, launcher: &str) -> (Network, Output) {
    let mut rankscope = cluster.nodes[0].command(rig.folder.path(), paths::rankscope());
    let output = rig.run_net(&mut rankscope, &format!("--output net.json {options}"), launcher).succeeded();
    (rig.read("net.json"), output)
}

pub fn limit_rate(node: &Host, rate: &str) {
    node.sh(&format!("tc qdisc add dev ib0 root tbf rate {rate} burst 32k limit 16m"));
}

#[test]
fn a_planted_delay_shows_in_the_latency() {
    // A packet is delayed out of one host and again into the other.
    let cluster = Cluster::with_delay(2, Duration::from_millis(4)).with_ssh();
    let rig = Rig::new(Mpi::OpenMpi);
    let (network, output) =
        measure(&cluster, &rig, "--max-size 4 --no-collectives", &launcher("eth0", "node1,node2"));
    println!("8 ms planted, L = {:.3} ms", network.link.latency_s * 1e3);
    assert!(!network.link.same_host && (network.link.latency_s / 8e-3 - 1.0).abs() < 0.1, "{output}");
}

#[test]
fn the_scan_singles_out_a_slow_host() {
    let cluster = Cluster::new(4).with_ssh();
    limit_rate(&cluster.nodes[2], "500mbit");
    let launcher = launcher("ib0", "node1:2,node2,node3,node4");
    let (network, output) =
        measure(&cluster, &Rig::new(Mpi::OpenMpi), "--max-size 1KiB --seconds 0.2", &launcher);
    let scan = network.scan.as_ref().unwrap();
    assert!(scan.pairs.len() == 6 && scan.slow[0].hosts == ["node3"], "{output}");
    assert!(scan.slow[1..].iter().all(|slow| slow.large_ratio < 3.0), "{output}");

    let within = network.within_host.as_ref().unwrap();
    assert!(within.points[0].one_way_s < network.link.points[0].one_way_s, "{output}");
    let mut groups: Vec<_> = network.collectives.iter().map(|timed| (timed.ranks, timed.hosts)).collect();
    groups.dedup();
    assert_eq!(groups, [(2, 1), (4, 3), (5, 4)]);
}
