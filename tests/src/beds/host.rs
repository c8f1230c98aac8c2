//! One host: its own name, network, processes and mounts.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::{Output, Process};

/// The host's first process. When it ends, which it does with the test, the kernel ends the others.
const INIT: &str = r#"
    hostname "$0"
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /dev/shm
    mount -t sysfs sysfs /sys
    ip link set lo up
    ip link add name docker0 type bridge
    ip address add 172.17.0.1/16 dev docker0
    ip link set docker0 up
    echo up
    cat
"#;

pub struct Host {
    pub name: String,
    /// The first process, as the test sees it.
    pub(super) init: i32,
    _namespaces: Process,
}

impl Host {
    pub(super) fn boot(name: &str) -> Self {
        let mut unshare = Command::new("unshare");
        unshare.args(["--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]);
        let mut namespaces = Process::spawn(unshare.args(["sh", "-ec", INIT, name]));
        namespaces.wait_for_line("up");
        Self { name: name.to_owned(), init: namespaces.descendants()[0], _namespaces: namespaces }
    }

    /// A command that runs on this host, in that folder.
    pub fn command(&self, folder: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--target={}", self.init)).args(["--net", "--uts", "--ipc", "--pid", "--mount"]);
        command.args(["env", "--chdir"]).arg(folder).arg(program);
        command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        command
    }

    /// Runs shell commands, which must succeed, and returns what they print.
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).succeeded().stdout
    }

    pub fn try_sh(&self, script: &str) -> Output {
        Output::of(self.command(Path::new("/"), "sh").args(["-ec", script]))
    }

    /// The ids, on this host, of the processes with that name, the oldest first.
    pub fn pids(&self, name: &str) -> Vec<i32> {
        let all = procfs::process::all_processes_with_root(format!("/proc/{}/root/proc", self.init));
        let stats = all.expect("list the host's processes").filter_map(|process| process.ok()?.stat().ok());
        stats.filter(|stat| stat.comm == name && stat.state != 'Z').map(|stat| stat.pid).collect()
    }

    /// Its rankscope agents. A relay comes before the agents that it started.
    pub fn agents(&self) -> Vec<i32> {
        self.pids("rankscope-agent")
    }
}
