//! What a process's environment and ancestors say about the job that it is part of.

use std::collections::BTreeMap;

use procfs::process::Stat;
use rankscope_data::Rank;

use crate::{JobKey, SlurmId, proc};

pub const MPI_LIBRARIES: &[&str] =
    &["libmpi.", "libmpich", "libmpi_abi", "libmpi_gnu", "libmpi_cray", "libmpi_intel"];
pub const OPENMP_LIBRARIES: &[&str] = &["libgomp", "libomp.", "libomp-", "libiomp"];
const LAUNCHERS: &[&str] = &["mpirun", "mpiexec", "orterun", "prterun", "srun"];
const DAEMONS: &[&str] = &["orted", "prted", "hydra_pmi_proxy", "pmi_proxy", "slurmstepd", "rankscope"];

pub type Environment = BTreeMap<String, String>;

pub fn environment(pid: u32) -> Environment {
    let variables = proc::strings(pid, "environ");
    variables
        .iter()
        .filter_map(|text| text.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

pub fn is_launcher(process: &Stat) -> bool {
    LAUNCHERS.iter().any(|name| process.comm.starts_with(name))
}

/// Launchers, their daemons and our own agents may carry a rank's variables, and are never ranks.
pub fn is_infrastructure(process: &Stat) -> bool {
    is_launcher(process) || DAEMONS.iter().any(|name| process.comm.starts_with(name))
}

pub fn has_mapped(pid: u32, libraries: &[&str]) -> bool {
    proc::mappings(pid).is_ok_and(|mappings| mappings.iter().any(|mapping| mapping.is_named(libraries)))
}

/// The rank that a launcher made a process, or one of its ancestors.
#[derive(Clone, Debug)]
pub struct Role {
    pub key: JobKey,
    pub rank: Rank,
    pub size: u32,
}

pub fn slurm_id(environment: &Environment) -> Option<SlurmId> {
    let number = |name: &str| environment.get(name)?.parse::<u32>().ok();
    // Slurm numbers the batch script and its other special steps from the top of the range.
    Some(SlurmId {
        job: number("SLURM_JOB_ID")?,
        step: number("SLURM_STEP_ID").filter(|&step| step < 1 << 31),
    })
}

pub fn role<'a>(environment: &Environment, mut ancestors: impl Iterator<Item = &'a Stat>) -> Option<Role> {
    let role = |key, rank: &str, size: &str| {
        let number = |name: &str| environment.get(name)?.parse::<u32>().ok();
        let (rank, size) = (number(rank)?, number(size)?);
        (rank < size).then_some(Role { key, rank, size })
    };
    if let Some(namespace) =
        environment.get("PMIX_NAMESPACE").filter(|_| environment.contains_key("OMPI_COMM_WORLD_RANK"))
    {
        let launcher_address = environment.get("OMPI_MCA_orte_hnp_uri").cloned();
        let key = JobKey::OpenMpi { namespace: namespace.clone(), launcher_address };
        return role(key, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
    }
    if environment.contains_key("PMI_RANK")
        && let Some(control_port) = ancestors.find_map(control_port)
    {
        return role(JobKey::Hydra { control_port }, "PMI_RANK", "PMI_SIZE");
    }
    let step = slurm_id(environment).filter(|id| id.step.is_some())?;
    role(JobKey::Slurm(step), "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
}

/// Where a Hydra proxy, or the remote shell that starts one, reaches its launcher.
pub fn control_port(process: &Stat) -> Option<String> {
    let words = proc::strings(process.pid as u32, "cmdline");
    let after = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1).cloned();
    after("--control-port")
        .or_else(|| Some(format!("{}:{}", after("--upstream-host")?, after("--upstream-port")?)))
}

/// The job that a remote shell starts an Open MPI daemon for. Only the launcher's address is known.
pub fn daemon_key(process: &Stat) -> Option<JobKey> {
    let command = proc::strings(process.pid as u32, "cmdline").join(" ");
    let mut words = command.split(' ').map(|word| word.trim_matches(['"', '\'', '\\']));
    let name = words.find(|word| ["orte_hnp_uri", "prte_hnp_uri"].contains(word))?;
    let address = words.next()?;
    Some(match name {
        "orte_hnp_uri" => {
            JobKey::OpenMpi { namespace: String::new(), launcher_address: Some(address.to_owned()) }
        }
        _ => {
            JobKey::OpenMpi { namespace: format!("{}@1", address.split_once('@')?.0), launcher_address: None }
        }
    })
}
