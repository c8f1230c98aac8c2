//! What a process's environment and ancestors say about the job that it is part of.

use rankscope_data::Rank;

use crate::table::{Process, Table};
use crate::{JobKey, SlurmId};

pub const LAUNCHERS: &[&str] = &["mpirun", "mpiexec", "orterun", "prterun", "prun", "srun"];
/// As the kernel names them, in at most 15 letters.
pub const DAEMONS: &[&str] = &["orted", "prted", "prte", "hydra_pmi_proxy", "pmi_proxy", "slurmstepd"];
const OURSELVES: &[&str] = &["rankscope", "rankscope-agent"];

/// These may carry a rank's variables, and are never ranks.
pub fn is_infrastructure(process: &Process) -> bool {
    [LAUNCHERS, DAEMONS, OURSELVES].iter().any(|names| process.is_named(names))
}

/// The rank that a launcher made a process, or one of its ancestors.
pub struct Role {
    pub key: JobKey,
    pub rank: Rank,
    pub size: u32,
    /// How many of the job's ranks belong on this host, if that is known.
    pub ranks_here: Option<u32>,
}

/// An MPI launcher inside a Slurm job hands down Slurm's variables too, so it is looked for first.
pub fn role(table: &Table, process: &Process) -> Option<Role> {
    let open_mpi = || {
        let rank = process.number("OMPI_COMM_WORLD_RANK")?;
        let namespace = process.variable("PMIX_NAMESPACE")?.into();
        let launcher_address = process.variable("OMPI_MCA_orte_hnp_uri").map(Into::into);
        Some(Role {
            key: JobKey::OpenMpi { namespace, launcher_address },
            rank,
            size: process.number("OMPI_COMM_WORLD_SIZE")?,
            ranks_here: process.number("OMPI_COMM_WORLD_LOCAL_SIZE"),
        })
    };
    let hydra = || {
        let (rank, size) = (process.number("PMI_RANK")?, process.number("PMI_SIZE")?);
        let intel = process.variable("I_MPI_HYDRA_UUID").map(|uuid| JobKey::Hydra { launcher: uuid.into() });
        let proxy = || daemon_key(table.ancestors(process).find(|above| above.is_named(DAEMONS))?.command());
        Some(Role { key: intel.or_else(proxy)?, rank, size, ranks_here: process.number("MPI_LOCALNRANKS") })
    };
    let slurm = || {
        Some(Role {
            key: JobKey::Slurm(slurm_id(process).filter(|id| id.step.is_some())?),
            rank: process.number("SLURM_PROCID")?,
            // A step of one task is often a shell, in which each program is a job of its own.
            size: process.number("SLURM_STEP_NUM_TASKS").filter(|&tasks| tasks > 1)?,
            ranks_here: process.variable("SLURM_GTIDS").map(|ranks| ranks.split(',').count() as u32),
        })
    };
    open_mpi().or_else(hydra).or_else(slurm).filter(|role| role.rank < role.size)
}

pub fn slurm_id(process: &Process) -> Option<SlurmId> {
    // Slurm numbers the batch script and its other special steps from the top of the range.
    let step = process.number("SLURM_STEP_ID").filter(|&step| step < 1 << 31);
    Some(SlurmId { job: process.number("SLURM_JOB_ID")?, step })
}

/// The job of a launcher's daemon, from its command line or that of the remote shell that starts it.
pub fn daemon_key(command: &[String]) -> Option<JobKey> {
    let after = |option: &str| {
        let words = command.iter().flat_map(|argument| argument.split_whitespace());
        words.map(|word| word.trim_matches(['"', '\'', '\\'])).skip_while(|word| *word != option).nth(1)
    };
    if let Some(port) = after("--control-port") {
        // Ranks from MPI_Comm_spawn are a later group of the same launcher.
        let group = after("--pgid").unwrap_or("0");
        return Some(JobKey::Hydra { launcher: format!("{port}/{group}") });
    }
    // Open MPI's daemons are job 0 of their launcher, and the ranks are job 1.
    let (namespace, launcher_address) = match after("orte_hnp_uri") {
        Some(address) => {
            let daemons: u64 = address.split_once('.')?.0.parse().ok()?;
            (daemons.checked_add(1)?.to_string(), Some(address.into()))
        }
        None => (format!("{}@1", after("prte_hnp_uri")?.split_once('@')?.0), None),
    };
    Some(JobKey::OpenMpi { namespace, launcher_address })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_shells_command_gives_the_key_that_the_ranks_have() {
        let key = |command: &str| daemon_key(&["ssh".into(), "node1".into(), command.into()]);
        let open_mpi = |namespace: &str, address: Option<&str>| {
            Some(JobKey::OpenMpi { namespace: namespace.into(), launcher_address: address.map(Into::into) })
        };
        assert_eq!(
            key(r#" orted -mca ess "env" -mca orte_hnp_uri "65536.0;tcp://10.0.0.1:4""#),
            open_mpi("65537", Some("65536.0;tcp://10.0.0.1:4"))
        );
        assert_eq!(
            key(r#"prted --prtemca prte_hnp_uri "prterun-login-7@0.0;tcp://10.0.0.1:4""#),
            open_mpi("prterun-login-7@1", None)
        );
        assert_eq!(
            key("hydra_pmi_proxy --control-port login:39023 --pgid 0"),
            Some(JobKey::Hydra { launcher: "login:39023/0".into() })
        );
        assert_eq!(key("uptime --control-port"), None);
    }
}
