//! What a report says about a job, read without entering a rank.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::command::LaunchCommand;
use crate::discover::Found;
use crate::table::Process;
use crate::{Job, RankProcess, identity, library, proc};

/// Each rank may have arguments of its own.
const MOST_COMMANDS: usize = 4;

/// The environment may hold secrets, so only these are kept.
const TUNING_VARIABLES: &[&str] = &[
    "OMP_NUM_THREADS",
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "OMP_SCHEDULE",
    "OMP_WAIT_POLICY",
    "OMP_DYNAMIC",
    "GOMP_CPU_AFFINITY",
    "GOMP_SPINCOUNT",
    "KMP_AFFINITY",
    "KMP_BLOCKTIME",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OMPI_MCA_btl",
    "OMPI_MCA_pml",
    "OMPI_MCA_mtl",
    "OMPI_MCA_coll",
    "OMPI_MCA_osc",
    "OMPI_MCA_mpi_yield_when_idle",
    "OMPI_MCA_hwloc_base_binding_policy",
    "UCX_TLS",
    "UCX_NET_DEVICES",
    "UCX_RNDV_THRESH",
    "FI_PROVIDER",
    "I_MPI_FABRICS",
    "I_MPI_PIN_DOMAIN",
    "MPIR_CVAR_ASYNC_PROGRESS",
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPU_BIND_TYPE",
];

pub fn job(found: Found) -> Option<Job> {
    let first = found.ranks.values().next().copied().or(found.launcher)?;
    let launch = LaunchCommand::parse(first.command());
    let commands: Vec<&[String]> = match found.ranks.len() {
        0 => launch.programs,
        _ => found.ranks.values().map(|rank| rank.command()).unique().collect(),
    };
    let mut environment = first.environment().clone();
    environment.retain(|name, _| TUNING_VARIABLES.contains(&name.as_str()));
    let process = |(&rank, process): (_, &&Process)| RankProcess {
        rank,
        pid: process.pid,
        start_ticks: process.start_ticks,
    };
    Some(Job {
        size: if found.ranks.is_empty() { launch.ranks.unwrap_or(0) } else { found.size },
        ranks: found.ranks.iter().map(process).collect(),
        launcher: found.launcher.map(|launcher| launcher.pid),
        command: commands.iter().take(MOST_COMMANDS).map(|words| words.join(" ")).join(" : "),
        program: commands.iter().map(|words| program(words)).unique().take(MOST_COMMANDS).join(" + "),
        mpi: found.ranks.values().find_map(|rank| library::mpi_name(rank)).unwrap_or_default(),
        directory: fs::read_link(proc::path(first.pid, "cwd"))
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        environment,
        slurm: identity::slurm_id(first),
        owner: proc::status(first.pid).ok()?.ruid,
        start_ticks: found.launcher.unwrap_or(first).start_ticks,
        key: found.key,
    })
}

/// For Python, the script and not the interpreter.
fn program(words: &[String]) -> String {
    let name = |word: &String| Path::new(word).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let program = words.first().map(name).unwrap_or_default();
    let script =
        words.iter().skip(1).find(|word| word.ends_with(".py")).filter(|_| program.starts_with("python"));
    script.map_or(program, name)
}
