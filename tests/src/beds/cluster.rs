//! The hosts of a cluster, and the networks between them.

use std::process::Command;
use std::time::Duration;

use super::Host;
use crate::{Folder, Output, Process, Turn, User};

const DELAY_LINE: &str = include_str!("delay_line.py");

/// Dropping it ends every process on its hosts.
pub struct Cluster {
    pub login: Host,
    pub nodes: Vec<Host>,
    /// Configuration, keys and logs.
    pub(super) files: Folder,
    delay_lines: Vec<Process>,
    _turn: Turn,
}

impl Cluster {
    /// A cluster on which neither sshd nor Slurm runs yet.
    pub fn new(nodes: usize) -> Self {
        Self::with_delay(nodes, Duration::ZERO)
    }

    /// Each packet takes this much longer into, and out of, a node's `eth0`.
    pub fn with_delay(nodes: usize, delay: Duration) -> Self {
        assert!(nix::unistd::geteuid().is_root(), "the test clusters need root, for sshd and Slurm");
        let mut cluster = Self {
            _turn: Turn::take(),
            login: Host::boot("login"),
            nodes: (1..=nodes).map(|number| Host::boot(&format!("node{number}"))).collect(),
            files: Folder::new(User::Current),
            delay_lines: Vec::new(),
        };
        cluster.login.sh("
            ip link add name eth0 up type bridge
            ip link add name fabric up type bridge
            ip address add 10.1.0.100/24 dev eth0");
        let mut names = "127.0.0.1 localhost\n10.1.0.100 login\n".to_owned();
        for number in 1..=nodes {
            cluster.wire(number, delay);
            names += &format!("10.1.0.{number} node{number}\n10.2.0.{number} node{number}-ib\n");
        }
        cluster.install("/etc/hosts", &names);
        cluster
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        std::iter::once(&self.login).chain(&self.nodes)
    }

    /// Pulls the cable of a node's `eth0`. Its ranks go on talking over `ib0`.
    pub fn cut(&self, node: &Host) {
        self.login.sh(&format!("ip link set {} nomaster", node.name));
    }

    pub fn mend(&self, node: &Host) {
        self.login.sh(&format!("ip link set {} master eth0", node.name));
    }

    /// Puts a file in place of one of the system's, on every host.
    pub(super) fn install(&self, path: &str, contents: &str) {
        let file = self.files.write(&path.replace('/', "_"), contents);
        for host in self.hosts() {
            host.sh(&format!("mount --bind '{}' {path}", file.display()));
        }
    }

    /// Both switches are bridges on `login`, whose ports are named after the nodes.
    fn wire(&mut self, number: usize, delay: Duration) {
        let node = &self.nodes[number - 1];
        let name = &node.name;
        // These keep the test's own view of process ids, by which the node is named below.
        let on_switch = |program: &str| {
            let mut command = Command::new("nsenter");
            command.arg(format!("--target={}", self.login.init)).args(["--net", program]);
            command
        };
        let mut cables = format!("ip link add name {name}-ib type veth peer name ib0\n");
        if delay.is_zero() {
            cables += &format!("ip link add name {name} type veth peer name plug\n");
        } else {
            let seconds = delay.as_secs_f64().to_string();
            let mut line = Process::spawn(
                on_switch("/usr/bin/python3").args(["-c", DELAY_LINE, name, "plug", &seconds]),
            );
            line.wait_for_line("up");
            self.delay_lines.push(line);
        }
        cables += &format!(
            "ip link set {name} master eth0 up
             ip link set {name}-ib master fabric up
             ip link set plug netns {0}
             ip link set ib0 netns {0}",
            node.init
        );
        Output::of(on_switch("sh").args(["-ec", &cables])).succeeded();
        node.sh(&format!(
            "ip link set plug name eth0 up
             ip link set ib0 up
             ip address add 10.1.0.{number}/24 dev eth0
             ip address add 10.2.0.{number}/24 dev ib0"
        ));
    }
}
