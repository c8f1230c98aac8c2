//! Jobs on four hosts, reached through ssh and through Slurm, give the answer that they give on one.

use std::time::Duration;

use rankscope_tests::beds::{Cluster, ClusterJob, Host, Starter};
use rankscope_tests::{Measured, Mpi, Output, Process, Statement, paths};

const CHAIN: &str = "waits/chain.c";
const SKEWED: &str = "node1:3:100,node2:-2:-100,node3:7.5:100,node4:-4:-100";
const DELAY: Duration = Duration::from_millis(5);

/// The judge and the statement are those of the tests on one host.
#[track_caller]
fn assert_finds_the_chain(measured: &Measured, ranks: u32) {
    let statement = Statement::read(&paths::planted(CHAIN), ranks);
    let report = &measured.report;
    println!(
        "planted {:.3}, measured {:.3}, clock error {:.6} s, {:.1?}",
        statement.severity.unwrap(),
        statement.measured(report),
        report.coverage.clock_error_seconds,
        measured.output.elapsed
    );
    assert_eq!(statement.faults(report), [""; 0], "{measured}");
    assert_eq!((report.job.ranks, report.job.hosts), (ranks, 4), "{measured}");
}

#[track_caller]
fn assert_sees_all_ranks(measured: &Measured, ranks: u32, hosts: u32) {
    let report = &measured.report;
    assert_eq!((report.job.ranks, report.job.hosts), (ranks, hosts), "{measured}");
    assert!(report.coverage.missing_ranks.is_empty(), "{measured}");
}

fn attach_with_skewed_clocks(cluster: &Cluster, job: &ClusterJob, target: &[&str]) {
    let measured = job.attach_with(&cluster.login, target, |command| {
        Process::spawn(command.args(["--fanout", "2"]).env("RANKSCOPE_TEST_CLOCKS", SKEWED)).wait()
    });
    assert_finds_the_chain(&measured, 4);
    assert_eq!((measured.report.agents.count, measured.report.agents.depth), (6, 2));
    assert!(measured.report.coverage.clock_error_seconds >= DELAY.as_secs_f64(), "{measured}");
}

fn glance(job: &ClusterJob, host: &Host, target: &[&str]) -> Measured {
    job.attach(host, &[target, &["--strategy", "look", "--duration", "300ms"]].concat())
}

fn assert_no_agent_is_left(cluster: &Cluster) {
    assert_eq!(cluster.hosts().flat_map(|host| host.agents()).count(), 0);
}

#[test]
fn through_ssh_without_a_shared_binary() {
    let cluster = Cluster::new(4).with_ssh();
    let mut job = cluster.launch(CHAIN, Mpi::OpenMpi, Starter::Mpirun, 1).start(&cluster.login);
    // Each host has a /run of its own.
    job.rankscope = "/run/it's $(here) only".into();
    Output::of(cluster.login.command(job.folder(), "cp").arg(paths::rankscope()).arg(&job.rankscope))
        .succeeded();
    assert_finds_the_chain(&job.attach(&cluster.login, &[&job.pid.to_string(), "--fanout", "2"]), 4);
    assert_no_agent_is_left(&cluster);
    job.finish();
}

#[test]
#[ignore = "run by `make accuracy`"]
fn through_ssh_with_slow_links_and_skewed_clocks() {
    let cluster = Cluster::with_delay(4, DELAY).with_ssh();
    let job = cluster.launch(CHAIN, Mpi::OpenMpi, Starter::Mpirun, 1).start(&cluster.login);
    attach_with_skewed_clocks(&cluster, &job, &[&job.pid.to_string()]);
    job.finish();
}

#[test]
fn through_slurm_beside_a_full_allocation() {
    let cluster = Cluster::new(4).with_slurm();
    let job = cluster.launch(CHAIN, Mpi::OpenMpi, Starter::Srun, 1).start(&cluster.login);
    assert_finds_the_chain(&job.attach(&cluster.login, &["--job", "1"]), 4);
    assert_no_agent_is_left(&cluster);
    job.finish();
}

#[test]
fn through_slurm_with_slow_links_and_skewed_clocks() {
    let cluster = Cluster::with_delay(4, DELAY).with_slurm();
    let job = cluster.launch(CHAIN, Mpi::OpenMpi, Starter::Srun, 1).start(&cluster.login);
    attach_with_skewed_clocks(&cluster, &job, &["--job", "1.0"]);
    job.finish();
}

#[test]
fn finds_the_hosts_from_a_rank_or_takes_them_from_the_user() {
    let cluster = Cluster::new(3).with_ssh();
    let job = cluster.launch(CHAIN, Mpi::OpenMpi, Starter::Mpirun, 2).start(&cluster.nodes[0]);
    let look = |host, target: &[&str]| glance(&job, host, target);
    let (first, second) = (&cluster.nodes[0], &cluster.nodes[1]);
    let launcher = job.pid.to_string();
    std::fs::write(job.folder().join("hosts"), "# all\r\nnode1-ib slots=1\r\n\r\nnode2:1\r\n node3 \r\n")
        .unwrap();

    assert_sees_all_ranks(&look(second, &[&second.pids("chain")[0].to_string()]), 6, 3);
    let split = look(first, &[&launcher, "--hostfile", "hosts", "--ranks-per-agent", "1"]);
    assert_sees_all_ranks(&split, 6, 3);
    assert_eq!(split.report.agents.count, 6);
    let partial = look(first, &[&launcher, "--hosts", "node[1-2]", "--remote-shell", "env ssh"]);
    assert_eq!(partial.report.coverage.missing_ranks.to_string(), "4-5", "{partial}");
    job.finish();
}

/// The job is killed, because MPICH over TCP at times hangs in `MPI_Finalize` even when left alone.
fn assert_finds_the_hosts(cluster: Cluster, mpi: Mpi, starter: Starter) {
    let job = cluster.launch(CHAIN, mpi, starter, 1).start(&cluster.login);
    assert_sees_all_ranks(&glance(&job, &cluster.login, &[&job.pid.to_string()]), 2, 2);
}

#[test]
#[ignore = "run by `make accuracy`"]
fn finds_the_hosts_of_mpich() {
    assert_finds_the_hosts(Cluster::new(2).with_ssh(), Mpi::Mpich, Starter::Mpirun);
    assert_finds_the_hosts(Cluster::new(2).with_slurm(), Mpi::Mpich, Starter::Srun);
}

#[test]
fn finds_the_hosts_of_conda_open_mpi_5() {
    assert_finds_the_hosts(Cluster::new(2).with_ssh(), Mpi::OpenMpi5, Starter::Mpirun);
}

#[test]
fn runs_jobs_across_hosts() {
    assert_runs([Starter::Mpirun, Starter::Srun], &[]);
}

#[test]
#[ignore = "run by `make accuracy`"]
fn runs_batch_jobs() {
    let batch = ["sbatch", "--wait", "--nodes=2", "--ntasks-per-node=1", "--output=batch.log", "batch.sh"];
    assert_runs([Starter::Srun, Starter::MpirunInSlurm], &batch);
}

fn assert_runs(starters: [Starter; 2], before: &[&str]) {
    let cluster = Cluster::new(2).with_ssh().with_slurm();
    for starter in starters {
        let launch = cluster.launch(CHAIN, Mpi::OpenMpi, starter, 1).iterations(50);
        launch.folder.write("batch.sh", "#!/bin/sh\n\"$@\"\n");
        let log = launch.folder.write("batch.log", "");
        let measured = launch.run(&cluster.login, before);
        let printed =
            std::fs::read_to_string(log).unwrap() + &measured.output.stdout + &measured.output.stderr;
        assert!(printed.contains("result ok") && !printed.contains("preload"), "{printed}");
        assert_sees_all_ranks(&measured, 2, 2);
        let finding = measured.report.findings.first();
        assert_eq!(
            finding.map(|finding| finding.property.as_str()),
            Some("late-sender"),
            "{starter:?} {printed}"
        );
    }
}
