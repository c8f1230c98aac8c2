//! Agents that die, freeze or are cut off; strangers at their ports; and targets that cannot be had.

use std::path::Path;
use std::time::{Duration, Instant};

use rankscope_data::RankSet;
use rankscope_tests::beds::{Cluster, ClusterJob, Host, Starter};
use rankscope_tests::{Measured, Mpi, Output, Process, paths, wait_until};

const CHAIN: &str = "waits/chain.c";
const LIMIT: Duration = Duration::from_secs(10);

/// With a fanout of 2, node1 and node3 each have a relay and then a leaf. Rank 0 is the culprit.
fn start_chain(cluster: &Cluster, starter: Starter) -> ClusterJob {
    cluster.launch(CHAIN, Mpi::OpenMpi, starter, 1).start(&cluster.login)
}

/// Attaches, and calls `act` once the first step is in the report. Gives the time from then on.
fn in_mid_search(
    cluster: &Cluster,
    job: &ClusterJob,
    options: &[&str],
    act: impl FnOnce(),
) -> (Measured, Duration) {
    let mut acted = Instant::now();
    let measured = job.attach_with(&cluster.login, &[&job.pid.to_string(), "--fanout", "2"], |command| {
        let report =
            job.folder().join(command.get_args().skip_while(|word| *word != "--output").nth(1).unwrap());
        let mut frontend = Process::spawn(command.args(options));
        wait_until("the first step is done", || report.exists() || !frontend.is_running());
        if frontend.is_running() {
            acted = Instant::now();
            act();
        }
        frontend.wait()
    });
    (measured, acted.elapsed())
}

#[track_caller]
fn assert_survives(cluster: &Cluster, job: &ClusterJob, missing: &str, fault: impl FnOnce()) {
    let (measured, afterwards) = in_mid_search(cluster, job, &[], fault);
    let (coverage, missing) = (&measured.report.coverage, missing.parse::<RankSet>().unwrap());
    println!("missing {missing:?}: the report came {afterwards:.1?} after the fault");
    assert!(afterwards < LIMIT, "{afterwards:?}\n{measured}");
    assert_eq!(coverage.missing_ranks, missing, "{measured}");
    assert!(coverage.notes.iter().any(|note| note.contains("stopped answering")), "{measured}");
    let causes = || measured.report.findings.iter().flat_map(|finding| &finding.causes);
    assert!(causes().all(|cause| cause.ranks.is_disjoint(&missing)), "{measured}");
    if missing.is_empty() {
        assert_eq!(
            causes().next().map(|cause| cause.location.function.as_str()),
            Some("refine"),
            "{measured}"
        );
    }
}

fn signal_agent(host: &Host, index: usize, signal: &str) {
    host.sh(&format!("kill -{signal} {}", host.agents()[index]));
}

fn wait_for_all_agents_to_end(cluster: &Cluster) {
    wait_until("all agents have ended", || cluster.hosts().all(|host| host.agents().is_empty()));
}

fn assert_survives_kills(cluster: &Cluster, job: &ClusterJob) {
    assert_survives(cluster, job, "", || signal_agent(&cluster.nodes[0], 0, "KILL"));
    wait_for_all_agents_to_end(cluster);
    assert_survives(cluster, job, "0", || signal_agent(&cluster.nodes[0], 1, "KILL"));
    wait_for_all_agents_to_end(cluster);
}

#[test]
fn killed_agents_under_slurm_cost_only_their_own_ranks() {
    let cluster = Cluster::new(4).with_slurm();
    let job = start_chain(&cluster, Starter::Srun);
    assert_survives_kills(&cluster, &job);
    job.finish();
}

#[test]
#[ignore = "run by `make accuracy`"]
fn killed_frozen_and_cut_off_agents_cost_only_their_own_ranks_and_end() {
    let cluster = Cluster::new(4).with_ssh();
    let job = start_chain(&cluster, Starter::Mpirun);
    assert_survives_kills(&cluster, &job);

    let (relay, leaf) = (&cluster.nodes[0], &cluster.nodes[3]);
    assert_survives(&cluster, &job, "3", || {
        signal_agent(relay, 0, "STOP");
        signal_agent(leaf, 0, "STOP");
    });
    signal_agent(relay, 0, "CONT");
    signal_agent(leaf, 0, "CONT");
    wait_for_all_agents_to_end(&cluster);

    assert_survives(&cluster, &job, "2", || cluster.cut(&cluster.nodes[2]));
    wait_for_all_agents_to_end(&cluster);
    cluster.mend(&cluster.nodes[2]);
    job.finish();
}

#[test]
fn every_agent_refuses_strangers_and_shows_its_key_nowhere() {
    let cluster = Cluster::new(4).with_ssh();
    let job = start_chain(&cluster, Starter::Mpirun);
    cluster.login.sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj '/CN=rcgen self signed cert' \
         -addext subjectAltName=DNS:agent.rankscope.invalid -addext basicConstraints=CA:FALSE \
         -keyout /run/stranger.pem -out /run/stranger.pem",
    );
    let mut refusals = 0;
    let (measured, _) = in_mid_search(&cluster, &job, &["--strategy", "count", "--duration", "30s"], || {
        for node in &cluster.nodes {
            for socket in node.sh("ss -Hltnp | grep rankscope").lines() {
                let port = socket.split_whitespace().nth(3).unwrap().rsplit(':').next().unwrap();
                for certificate in ["", "-cert /run/stranger.pem"] {
                    let client =
                        format!("openssl s_client -quiet -alpn h2 {certificate} {}:{port}", node.name);
                    let said = cluster.login.try_sh(&client);
                    assert!(!said.status.success() && said.stderr.contains("SSL alert number"), "{said}");
                    refusals += 1;
                }
            }
            let search = format!(
                "grep -rlaD skip 'PRIVATE KE[Y]' /proc/[0-9]*/cmdline /proc/[0-9]*/environ /run '{}'",
                job.folder().display()
            );
            assert_eq!(node.try_sh(&search).stdout, "");
            for agent in node.agents() {
                let open_files = node.sh(&format!("find -L /proc/{agent}/fd -maxdepth 1 -type f -links +0 -size -16k -exec grep -la 'PRIVATE KE[Y]' {{}} + || true"));
                assert_eq!(open_files, "");
            }
        }
        cluster.login.sh(&format!("kill -INT {}", cluster.login.pids("rankscope")[0]));
    });
    assert_eq!(refusals, 12, "{measured}");
    assert!(measured.report.coverage.missing_ranks.is_empty(), "{measured}");
    job.finish();
}

#[track_caller]
fn assert_refused(host: &Host, target: &[&str], message: &str) {
    let output = Output::of(host.command(Path::new("/run"), paths::rankscope()).arg("attach").args(target));
    assert!(
        output.status.code() == Some(2) && output.stderr.contains(message) && output.elapsed < LIMIT,
        "{output}"
    );
}

#[test]
fn jobs_that_cannot_be_had_get_a_clear_message() {
    let cluster = Cluster::new(1).with_slurm();
    let submit = "sbatch --output=/dev/null --wrap='sleep 600'";
    cluster.login.sh(&format!("{submit} --hold; {submit} --hold --uid=nobody; {submit}"));
    wait_until("the third job runs", || !cluster.nodes[0].pids("sleep").is_empty());
    for (job, message) in [
        ("77", "Slurm knows no job 77"),
        ("1", "job 1 is still pending"),
        ("2", "job 2 belongs to nobody"),
        ("3.4", "job 3 has no running step 4"),
        ("3", "no rank"),
        ("3;ls", "is not a Slurm job"),
    ] {
        assert_refused(&cluster.login, &["--job", job], message);
    }
}

#[test]
fn hosts_that_cannot_be_had_get_a_clear_message() {
    let cluster = Cluster::new(2).with_ssh();
    let job = start_chain(&cluster, Starter::Mpirun);
    let launcher = job.pid.to_string();
    for (options, message) in [
        (["--hosts", "node[1-2"], "without its ]"),
        (["--hosts", "node1,$(id)"], "is not a host's name"),
        (["--hostfile", "/no/such/file"], "No such file"),
        (["--hosts", "node1,nowhere"], "Could not resolve hostname nowhere"),
        (["--hosts", "node1,10.1.0.77"], "cannot start an agent on 10.1.0.77"),
        (["--remote-shell", "ssh -o PubkeyAuthentication=no"], "Permission denied"),
        (["--remote-shell", "no-such-shell"], "cannot run no-such-shell"),
    ] {
        assert_refused(&cluster.login, &[&launcher, options[0], options[1]], message);
    }
    job.finish();
}
