//! Slurm, with munge, on a test cluster.

use super::Cluster;
use crate::wait_until;

const SETTINGS: &str = "
ClusterName=bed
SlurmctldHost=login
SlurmUser=root
AuthType=auth/munge
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-spool
TmpFS=/run
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
MailProg=/bin/true
";

impl Cluster {
    /// Starts Slurm's controller on `login`, and waits until all nodes are idle. A job takes its nodes whole.
    pub fn with_slurm(self) -> Self {
        let count = self.nodes.len();
        let nodes = format!(
            "NodeName=node[1-{count}] CPUs=2 RealMemory=1000\nPartitionName=all Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE\n"
        );
        let settings = self.files.write("slurm.conf", format!("{SETTINGS}{nodes}"));
        let key = self.files.path().join("munge.key");
        self.login.sh(&format!("/usr/sbin/mungekey --keyfile='{}'", key.display()));
        for host in self.hosts() {
            let daemon = if host.name == "login" { "slurmctld" } else { "slurmd" };
            // No cgroup is used, but left to itself slurmd would look for systemd to make one.
            host.sh(&format!(
                "mount -t tmpfs tmpfs /etc/slurm
                 cp '{}' /etc/slurm
                 echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
                 mkdir /run/munge /run/slurm-state /run/slurm-spool
                 /usr/sbin/munged --force --key-file='{}' --log-file=/run/munge/log --seed-file=/run/munge/seed
                 /usr/sbin/{daemon} || {{ cat /run/{daemon}.log; false; }}",
                settings.display(),
                key.display()
            ));
        }
        let idle = || {
            self.login
                .sh("sinfo --noheader --Node --format=%t")
                .lines()
                .filter(|state| *state == "idle")
                .count()
        };
        wait_until("Slurm's nodes are idle", || idle() == count);
        self
    }
}
