//! What a report says about a job, read without entering a rank.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::identity::{self, Environment, MPI_LIBRARIES};
use crate::{Job, JobKey, RankProcess, proc};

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

/// `pid` is the lowest rank here, or else the launcher.
pub fn job(key: JobKey, size: u32, ranks: Vec<RankProcess>, launcher: Option<u32>, pid: u32) -> Job {
    let words = proc::strings(pid, "cmdline");
    let mut environment: Environment = identity::environment(pid);
    let (slurm, mpi) = (identity::slurm_id(&environment), mpi(pid, &environment));
    environment.retain(|name, _| TUNING_VARIABLES.contains(&name.as_str()));
    let directory = fs::read_link(proc::path(pid, "cwd")).unwrap_or_default().to_string_lossy().into_owned();
    Job {
        key,
        size,
        ranks,
        launcher,
        command: words.join(" "),
        program: program(&words),
        mpi,
        directory,
        environment,
        slurm,
    }
}

fn program(words: &[String]) -> String {
    let name = |word: &String| Path::new(word).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let program = words.first().map(name).unwrap_or_default();
    let script =
        words.iter().skip(1).find(|word| word.ends_with(".py")).filter(|_| program.starts_with("python"));
    script.map_or(program, name)
}

/// The library's own name for itself, found in its file.
fn mpi(pid: u32, environment: &Environment) -> String {
    let mappings = proc::mappings(pid).unwrap_or_default();
    let Some(library) = mappings.iter().rfind(|mapping| mapping.is_named(MPI_LIBRARIES)) else {
        return String::new();
    };
    if let Some(version) = environment.get("OMPI_VERSION") {
        return format!("Open MPI {version}");
    }
    let path = proc::path(pid, "root").join(library.path.strip_prefix("/").unwrap_or(&library.path));
    let bytes = fs::read(path).unwrap_or_default();
    let makers = [
        ("Intel(R) MPI Library", "Intel MPI"),
        ("MVAPICH", "MVAPICH"),
        ("ompi_mpi_comm_world", "Open MPI"),
        ("MPICH", "MPICH"),
    ];
    let Some((_, name)) =
        makers.into_iter().find(|(marker, _)| memchr::memmem::find(&bytes, marker.as_bytes()).is_some())
    else {
        return "MPI".to_owned();
    };
    // Open MPI and MPICH keep their version as a string of its own.
    let is_version = |text: &&str| {
        text.split('.').filter(|part| part.parse::<u8>().is_ok()).count() == 3 && text.split('.').count() == 3
    };
    let short = bytes.split(|&byte| byte == 0).filter(|text| (5..9).contains(&text.len()));
    match short.filter_map(|text| str::from_utf8(text).ok()).filter(is_version).collect::<BTreeSet<_>>() {
        versions if versions.len() == 1 => format!("{name} {}", versions.into_iter().collect::<String>()),
        _ => name.to_owned(),
    }
}
