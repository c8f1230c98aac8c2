//! What could explain why two results differ.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CStr;
use std::{env, fs};

use rankscope_report::network::Network;

/// The beginnings of the variables that tune transports. Launchers set many others anew each run.
const SETTINGS: &[&str] = &[
    "OMPI_MCA_btl",
    "OMPI_MCA_coll",
    "OMPI_MCA_hwloc_base_binding",
    "OMPI_MCA_mpi_leave_pinned",
    "OMPI_MCA_mpi_yield",
    "OMPI_MCA_mpool",
    "OMPI_MCA_mtl",
    "OMPI_MCA_opal_common",
    "OMPI_MCA_pml",
    "OMPI_MCA_rcache",
    "OMPI_MCA_smsc",
    "MPIR_CVAR_",
    "MPICH_",
    "MV2_",
    "MVP_",
    "I_MPI_",
    "UCX_",
    "FI_",
    "PSM2_",
    "PSM3_",
    "GLIBC_TUNABLES",
    "LD_PRELOAD",
];
/// Variables among those that belong to one run or one host, or may hold a secret.
const NOT_SETTINGS: &[&str] =
    &["HOSTNAME", "HYDRA", "_INFO_", "JOB", "UUID", "KEY", "TOKEN", "SECRET", "PASSW"];

pub fn describe(network: &Network) -> BTreeMap<String, String> {
    let ends = || network.links().flat_map(|link| &link.ends);
    let binding: BTreeSet<_> = ends().map(|end| format!("rank {} on CPUs {}", end.rank, end.cpus)).collect();
    let hosts: BTreeSet<_> = ends().map(|end| end.host.as_str()).collect();
    let facts = [
        ("MPI library", Some(mpi_name())),
        ("MPI build", mpi_build()),
        ("MPI files", Some(mpi_files())),
        ("compiler", Some(env!("COMPILERS").into())),
        ("libc", Some(libc_version())),
        ("kernel", first_line("/proc/sys/kernel/osrelease")),
        ("huge pages", first_line("/sys/kernel/mm/transparent_hugepage/enabled")),
        ("CPU", field("/proc/cpuinfo", "model name")),
        ("CPU governor", first_line("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")),
        ("binding", Some(Vec::from_iter(binding).join(", "))),
        ("hosts", Some(Vec::from_iter(hosts).join(", "))),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    facts.chain(settings()).filter(|(_, value)| !value.is_empty()).collect()
}

/// Such as `Open MPI 4.1.4` or `MPICH 4.0.2`.
pub fn mpi_name() -> String {
    let version = library_version();
    let words = version.split([',', '\n']).next().unwrap_or_default().split_whitespace();
    let words = words.filter(|word| !word.starts_with("Version") && *word != ":");
    words.collect::<Vec<_>>().join(" ").replace("Open MPI v", "Open MPI ")
}

/// Open MPI's revision, or MPICH's device.
fn mpi_build() -> Option<String> {
    let version = library_version();
    let build =
        version.split([',', '\n']).find(|part| part.contains("repo rev:") || part.contains("Device:"))?;
    Some(build.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn library_version() -> String {
    mpi::environment::library_version().unwrap_or_default().replace('\0', "")
}

/// The library, and the transports that it has kept loaded.
fn mpi_files() -> String {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let shown = |line: &str| {
        let (path, name) = (&line[line.find('/')?..], line.rsplit('/').next()?);
        let begins = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let transports = ["mca_btl_", "mca_mtl_", "mca_pml_", "libucp.", "libfabric.", "libpsm2."];
        (begins(&["libmpi.", "libmpich."]).then_some(path))
            .or(begins(&transports).then_some(name))
            .map(str::to_owned)
    };
    Vec::from_iter(maps.lines().filter_map(shown).collect::<BTreeSet<_>>()).join(" ")
}

fn settings() -> impl Iterator<Item = (String, String)> {
    let variables =
        env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    file_settings().into_iter().chain(variables).filter(|(name, _)| {
        SETTINGS.iter().any(|start| name.starts_with(start))
            && !NOT_SETTINGS.iter().any(|part| name.contains(part))
    })
}

/// Open MPI's parameter files, as the variables that they stand for; the later overrides.
fn file_settings() -> Vec<(String, String)> {
    let system = env::var("OPAL_PREFIX").map_or("/etc/openmpi".into(), |prefix| prefix + "/etc");
    let home = env::var("HOME").unwrap_or_default();
    let files = [system + "/openmpi-mca-params.conf", home + "/.openmpi/mca-params.conf"];
    let files = files.iter().filter(|_| mpi_name().starts_with("Open MPI"));
    let text = files.filter_map(|path| fs::read_to_string(path).ok()).collect::<Vec<_>>().join("\n");
    let assignments = text.lines().filter_map(|line| line.split_once('='));
    assignments.map(|(name, value)| (format!("OMPI_MCA_{}", name.trim()), value.trim().into())).collect()
}

fn libc_version() -> String {
    // SAFETY: glibc returns a static, terminated string.
    format!("glibc {}", unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy())
}

/// How many ranks the launcher believes that it started.
pub fn launched_ranks() -> Option<u32> {
    let names = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
    names.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

pub fn cpus() -> String {
    field("/proc/self/status", "Cpus_allowed_list").unwrap_or_default()
}

pub fn online_cpus() -> usize {
    let online = nix::unistd::sysconf(nix::unistd::SysconfVar::_NPROCESSORS_ONLN);
    online.ok().flatten().map_or(usize::MAX, |count| count as usize)
}

/// The value of a `name: value` line.
pub fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let (_, value) =
        text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().into())
}

fn first_line(path: &str) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.lines().next()?.into())
}
