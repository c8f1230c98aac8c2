//! What a running `mpirun` or `mpiexec`, and the processes around it, give away about its hosts.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use procfs::process::Process;

use super::Hosts;
use crate::Launcher;

const LIST_OPTIONS: [&str; 4] = ["H", "host", "hosts", "hostlist"];
const FILE_OPTIONS: [&str; 7] =
    ["hostfile", "machinefile", "machine", "f", "default-hostfile", "rankfile", "rf"];
const FILE_VARIABLES: [&str; 8] = [
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_HOST_FILE",
    "PBS_NODEFILE",
    "LSB_DJOB_HOSTFILE",
    "PE_HOSTFILE",
    "OAR_NODEFILE",
];
const SHELL_OPTIONS: [&str; 5] =
    ["plm_rsh_agent", "orte_rsh_agent", "plm_ssh_agent", "launcher-exec", "bootstrap-exec"];
const SHELL_VARIABLES: [&str; 4] =
    ["OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent", "HYDRA_LAUNCHER_EXEC", "I_MPI_HYDRA_BOOTSTRAP_EXEC"];

/// What the launchers run on each host.
const HYDRA_DAEMONS: [&str; 1] = ["hydra_pmi_proxy"];
const OPEN_MPI_DAEMONS: [&str; 2] = ["orted", "prted"];

/// The options of ssh that take the next word as their value.
const SSH_OPTIONS_WITH_VALUE: &str = "BbcDEeFIiJLlmOopQRSWw";

/// A launcher, or on its other hosts its daemon.
#[derive(Default)]
pub struct Mpirun {
    arguments: Vec<String>,
    environment: HashMap<OsString, OsString>,
    directory: PathBuf,
    children: Vec<Vec<String>>,
    is_hydra: bool,
}

impl Mpirun {
    /// Nothing for another user's process, whose choice of a remote shell must never be run.
    pub fn of(pid: u32) -> Option<Self> {
        let process = Process::new(pid as i32).ok()?;
        if process.uid().ok()? != nix::unistd::geteuid().as_raw() {
            return None;
        }
        let is_child = |other: &Process| other.stat().is_ok_and(|stat| stat.ppid == process.pid);
        let children = procfs::process::all_processes().ok()?.flatten().filter(is_child);
        Some(Self {
            arguments: process.cmdline().ok()?,
            environment: process.environ().unwrap_or_default(),
            directory: process.cwd().unwrap_or_default(),
            is_hydra: process.exe().is_ok_and(|binary| binary.ends_with("mpiexec.hydra")),
            children: children.filter_map(|child| child.cmdline().ok()).collect(),
        })
    }

    /// For `tests/fuzz`: a launcher whose one child has the same words.
    #[doc(hidden)]
    pub fn made_up(arguments: Vec<String>, directory: &Path) -> Self {
        let (children, is_hydra) = (vec![arguments.clone()], arguments.len().is_multiple_of(2));
        Self { arguments, children, is_hydra, directory: directory.to_owned(), ..Self::default() }
    }

    /// Open MPI's daemon above a rank, on a host other than the launcher's.
    pub fn above(rank: u32) -> Option<Self> {
        let parent = |pid: &i32| Some(Process::new(*pid).ok()?.stat().ok()?.ppid);
        let is_daemon = |pid: &i32| {
            let stat = Process::new(*pid).and_then(|process| process.stat());
            stat.is_ok_and(|stat| OPEN_MPI_DAEMONS.contains(&stat.comm.as_str()))
        };
        Self::of(std::iter::successors(Some(rank as i32), parent).find(is_daemon)? as u32)
    }

    /// The job's hosts, with or without this one, from the surest source that names any.
    pub fn hosts(&self) -> Option<Hosts> {
        // Hydra logs in to exactly the hosts that it uses. Open MPI leaves some logins to its daemons.
        let logins = |daemons| self.children.iter().filter_map(|child| login_host(child, daemons)).collect();
        let files = || {
            let variables = FILE_VARIABLES.iter().filter_map(|name| self.variable(name));
            let mut paths = self.values(&FILE_OPTIONS).into_iter().chain(variables);
            paths.find_map(|path| Hosts::read(&self.directory.join(path)).ok())
        };
        let listed = |lists: Vec<&str>| lists.join(",").parse::<Hosts>().ok();
        listed(logins(&HYDRA_DAEMONS))
            .or_else(|| listed(self.values(&LIST_OPTIONS)))
            .or_else(files)
            .or_else(|| unpack_node_regex(self.values(&["orte_node_regex"]).first()?).parse().ok())
            .or_else(|| listed(logins(&OPEN_MPI_DAEMONS)))
    }

    /// The remote shell that the launcher was told to use.
    pub fn remote_shell(&self) -> Option<Launcher> {
        let variables = SHELL_VARIABLES.iter().filter_map(|name| self.variable(name));
        let choices = self.values(&SHELL_OPTIONS).into_iter().chain(variables).next()?;
        // Open MPI takes alternatives, as in "ssh : rsh".
        let Launcher::Shell { program, options } = choices.split(':').next()?.parse().ok()? else {
            return None;
        };
        let program =
            if program.contains('/') { self.directory.join(program).to_str()?.to_owned() } else { program };
        Some(Launcher::Shell { program, options })
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(OsStr::new(name))?.to_str()
    }

    /// The values of these options, written as `-name VALUE`, `--name VALUE`, `--name=VALUE` or
    /// `--mca name VALUE`. The program's own options, which may have the same names, are left out.
    fn values(&self, names: &[&str]) -> Vec<&str> {
        // Which options take a value differs between launchers, but a program is none.
        let is_value = |word: &&str| !word.starts_with('-') && !self.is_program(word);
        let mut values = Vec::new();
        for part in self.arguments.get(1..).unwrap_or_default().split(|word| word == ":") {
            let mut words = part.iter().map(String::as_str).peekable();
            while let Some(option) = words.next().and_then(|word| word.strip_prefix('-')) {
                let mut name = option.trim_start_matches('-');
                let is_setting = name.ends_with("mca") || ["env", "genv"].contains(&name);
                if is_setting {
                    name = words.next().unwrap_or_default();
                }
                let (name, value) = match name.split_once('=') {
                    Some((name, value)) => (name, Some(value)),
                    None if is_setting || always_has_value(name) => (name, words.next()),
                    None => (name, words.next_if(is_value)),
                };
                // Hydra cuts its list of hosts up in place, so that a:2,b:2 shows as four words.
                let is_cut_up = self.is_hydra && LIST_OPTIONS.contains(&name);
                let pieces = std::iter::from_fn(|| words.next_if(|word| is_cut_up && is_value(word)));
                let found = value.into_iter().chain(pieces.filter(|piece| piece.parse::<u32>().is_err()));
                values.extend(found.filter(|_| names.contains(&name)));
            }
        }
        values
    }

    fn is_program(&self, word: &str) -> bool {
        let search = std::env::split_paths(self.variable("PATH").unwrap_or_default());
        let runs = |path: PathBuf| {
            path.is_file() && nix::unistd::access(&path, nix::unistd::AccessFlags::X_OK).is_ok()
        };
        std::iter::once(self.directory.clone()).chain(search).any(|folder| runs(folder.join(word)))
    }
}

/// Their values may also be the names of programs, as in `--map-by node`.
fn always_has_value(option: &str) -> bool {
    [&LIST_OPTIONS[..], &FILE_OPTIONS, &SHELL_OPTIONS, &["launcher", "bootstrap", "rmk"]]
        .concat()
        .contains(&option)
        || option.ends_with("-by")
        || option.ends_with("-to")
}

/// Whether a command that is about to run shows any sign of using other hosts.
pub fn may_leave_this_host(command: &[OsString]) -> bool {
    let names_hosts = |word: &str| {
        let option =
            word.strip_prefix('-').and_then(|option| option.trim_start_matches('-').split('=').next());
        option.is_some_and(|name| LIST_OPTIONS.contains(&name) || FILE_OPTIONS.contains(&name))
    };
    let is_set = |name: &&str| std::env::var_os(name).is_some();
    command.iter().any(|word| Path::new(word).ends_with("srun") || word.to_str().is_some_and(names_hosts))
        || FILE_VARIABLES.iter().chain(&["SLURM_JOB_ID"]).any(is_set)
}

/// The host in `ssh -x node2 ... DAEMON ...`.
fn login_host<'a>(command: &'a [String], daemons: &[&str]) -> Option<&'a str> {
    let name_of = |word: &'a str| Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or_default();
    let mut words = command.iter().map(String::as_str);
    if !["ssh", "rsh"].contains(&name_of(words.next()?)) {
        return None;
    }
    let host = loop {
        let word = words.next()?;
        match word.strip_prefix('-') {
            Some(letter) if letter.len() == 1 && SSH_OPTIONS_WITH_VALUE.contains(letter) => words.next(),
            Some(_) => continue,
            None => break word,
        };
    };
    words.any(|word| daemons.iter().any(|daemon| word.contains(daemon))).then_some(host)
}

/// Open MPI 4 tells its daemons all hosts as `login,node[2:1-4,7]@0(6)`, where 2 is the numbers' width.
fn unpack_node_regex(regex: &str) -> String {
    let mut pieces = regex.rsplit_once('@').map_or(regex, |(names, _)| names).split('[');
    let mut list = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (width, rest) = piece.split_once(':').unwrap_or(("", piece));
        let width = usize::from(width.parse::<u8>().unwrap_or(0));
        let (ranges, suffix) = rest.split_once(']').unwrap_or((rest, ""));
        let pad = |range: &str| {
            range.split('-').map(|number| format!("{number:0>width$}")).collect::<Vec<_>>().join("-")
        };
        list += &format!("[{}]{suffix}", ranges.split(',').map(pad).collect::<Vec<_>>().join(","));
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    fn mpirun(line: &str, children: &[&str]) -> Mpirun {
        Mpirun {
            arguments: words(line),
            children: children.iter().map(|child| words(child)).collect(),
            ..Mpirun::default()
        }
    }

    fn hosts(line: &str, children: &[&str]) -> String {
        mpirun(line, children).hosts().unwrap_or_default().names().join(" ")
    }

    #[test]
    fn reads_the_launchers_options_and_not_the_programs() {
        assert_eq!(hosts("mpirun -n 4 --mca pml ob1 -H a:2,b:2 ./solver -host db", &[]), "a b");
        assert_eq!(hosts("mpirun --host=a ./one : -n 2 -host b ./two", &[]), "a b");
        assert_eq!(hosts("mpirun --map-by /bin/sh -mca ess /bin/sh -H a ./solver", &[]), "a");
        assert_eq!(hosts("mpirun --oversubscribe /bin/sh -host db", &[]), "");
    }

    #[test]
    fn mends_the_list_that_hydra_has_cut_up() {
        let hydra = Mpirun { is_hydra: true, ..mpirun("mpiexec -hosts a 2 b 2 /bin/sh c", &[]) };
        assert_eq!(hydra.hosts().unwrap().names(), ["a", "b"]);
    }

    #[test]
    fn follows_the_launchers_logins() {
        let hydra = [
            "/usr/bin/ssh -x -p 2222 b \"/usr/bin/hydra_pmi_proxy\" --control-port a:1",
            "hydra_pmi_proxy --control-port a:1",
        ];
        assert_eq!(hosts("mpiexec -hosts a,b,unused -n 2 ./solver", &hydra), "b");
        assert_eq!(hosts("mpirun ./solver", &["ssh -x b PATH=/opt/bin prted --tree-spawn", "./solver"]), "b");
    }

    #[test]
    fn reads_the_hosts_that_a_daemon_was_told() {
        assert_eq!(
            hosts("orted -mca ess env -mca orte_node_regex head,n[2:8-10,3]-ib@0(5)", &[]),
            "head n08-ib n09-ib n10-ib n03-ib"
        );
    }

    #[test]
    fn takes_over_the_remote_shell() {
        let shell = mpirun("mpirun --mca plm_rsh_agent /bin/sh:rsh ./solver", &[]).remote_shell();
        assert_eq!(shell, "/bin/sh".parse().ok());
    }
}
