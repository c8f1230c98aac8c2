//! The processes of this host at one moment. What is costly to learn is read when first needed.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::{fs, iter};

use nix::unistd::geteuid;
use procfs::process::StatFlags;

use crate::proc::{self, Mapping};

pub struct Process {
    pub pid: u32,
    parent: u32,
    name: String,
    pub start_ticks: u64,
    pub has_threads: bool,
    /// A copy of its parent, which has not started a program of its own.
    pub is_fork: bool,
    command: OnceCell<Vec<String>>,
    environment: OnceCell<BTreeMap<String, String>>,
    code: OnceCell<Vec<Mapping>>,
}

impl Process {
    /// `None` for zombies and kernel threads, which have no memory.
    fn read(pid: u32) -> Option<Self> {
        let stat = proc::stat(pid).ok().filter(|stat| stat.vsize > 0)?;
        Some(Self {
            pid,
            parent: stat.ppid as u32,
            start_ticks: stat.starttime,
            has_threads: stat.num_threads > 1,
            is_fork: stat.flags & StatFlags::PF_FORKNOEXEC.bits() != 0,
            name: stat.comm,
            command: OnceCell::new(),
            environment: OnceCell::new(),
            code: OnceCell::new(),
        })
    }

    /// Whether its name is one of these, with or without a suffix as in `mpirun.openmpi`.
    pub fn is_named(&self, names: &[&str]) -> bool {
        self.name.split('.').next().is_some_and(|stem| names.contains(&stem))
    }

    pub fn command(&self) -> &[String] {
        self.command.get_or_init(|| proc::strings(self.pid, "cmdline"))
    }

    pub fn environment(&self) -> &BTreeMap<String, String> {
        let split = |text: &String| text.split_once('=').map(|(name, value)| (name.into(), value.into()));
        self.environment.get_or_init(|| proc::strings(self.pid, "environ").iter().filter_map(split).collect())
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment().get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.variable(name)?.parse().ok()
    }

    /// The loaded libraries whose names begin with one of these.
    pub fn libraries(&self, prefixes: &[&str]) -> impl Iterator<Item = &Mapping> {
        let read = || proc::mappings(self.pid).into_iter().flatten().filter(|part| part.executable).collect();
        self.code.get_or_init(read).iter().filter(|mapping| mapping.is_named(prefixes))
    }
}

/// The user's own processes; for root, all.
pub struct Table(BTreeMap<u32, Process>);

impl Table {
    pub fn read() -> Self {
        let me = geteuid();
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let is_visible = me.is_root() || entry.metadata().ok()?.uid() == me.as_raw();
            Some((pid, is_visible.then(|| Process::read(pid))??))
        });
        Self(processes.collect())
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.0.get(&pid)
    }

    pub fn all(&self) -> impl Iterator<Item = &Process> {
        self.0.values()
    }

    /// Parent first. Ids that were reused while the table was read could form a cycle.
    pub fn ancestors<'a>(&'a self, process: &Process) -> impl Iterator<Item = &'a Process> + use<'a> {
        iter::successors(self.get(process.parent), |above| self.get(above.parent)).take(self.0.len())
    }

    /// Whether the process is `root` or one of its descendants.
    pub fn is_under(&self, process: &Process, root: u32) -> bool {
        process.pid == root || self.ancestors(process).any(|above| above.pid == root)
    }

    pub fn under(&self, root: u32) -> impl Iterator<Item = &Process> {
        self.all().filter(move |process| self.is_under(process, root))
    }
}
