//! The cluster's own ways to run a command on another host.

use std::path::Path;
use std::process::Command;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Slurm's variables that say where its controller is. The others describe the caller's own job
/// step, and `srun` would take them as options for the agent's.
const SLURM_SETTINGS: [&str; 4] = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Launcher {
    /// A step beside the ranks, in this job's allocation.
    Slurm { job: u32 },
    /// A program and its options that, like ssh, takes a host and then a line for a shell there.
    Shell { program: String, options: Vec<String> },
}

impl Default for Launcher {
    fn default() -> Self {
        Self::Shell { program: "ssh".to_owned(), options: Vec::new() }
    }
}

/// Reads a remote shell's command, such as `ssh -p 2222`.
impl FromStr for Launcher {
    type Err = &'static str;

    fn from_str(command: &str) -> Result<Self, Self::Err> {
        let mut words = shlex::split(command).ok_or("it has a quote that is not closed")?.into_iter();
        let program = words.next().ok_or("it names no program")?;
        Ok(Self::Shell { program, options: words.collect() })
    }
}

impl Launcher {
    /// The command that runs `script` with `sh` on `host`. The script holds no single quote.
    pub(super) fn command(&self, host: &str, script: &str) -> Command {
        let mut command = Command::new(self.program());
        match self {
            Self::Shell { program, options } => {
                command.args(options);
                if Path::new(program).ends_with("ssh") {
                    command.args(["-T", "-x", "-o", "BatchMode=yes", "-o", "ConnectTimeout=6"]);
                }
                command.args([host, &format!("sh -c '{script}'")]);
            }
            Self::Slurm { job } => {
                command.args([format!("--jobid={job}"), format!("--nodelist={host}")]);
                command.args(["--overlap", "--nodes=1", "--ntasks=1", "--gres=none", "--mpi=none"]);
                command.args([
                    "--cpu-bind=none",
                    "--job-name=rankscope",
                    "--chdir=/",
                    "--export=ALL",
                    "--quiet",
                ]);
                // Slurm ends all steps with the job, but the last measurements have yet to be fetched.
                command.args(["/bin/sh", "-c", &format!("trap '' TERM; {script}")]);
                for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
                    let is_slurms = name.starts_with("SLURM_") || name.starts_with("SRUN_");
                    if is_slurms && !SLURM_SETTINGS.contains(&name.as_str()) {
                        command.env_remove(name);
                    }
                }
            }
        }
        command
    }

    pub(super) fn program(&self) -> &str {
        match self {
            Self::Slurm { .. } => "srun",
            Self::Shell { program, .. } => program,
        }
    }

    /// What to try when no agent came up on `host`.
    pub(super) fn way_out(&self, host: &str) -> String {
        match self {
            Self::Slurm { job } => {
                format!("Check that `srun --jobid={job} --overlap -N1 -n1 -w {host} true` works")
            }
            _ => format!(
                "Check that `{} {host} true` works without asking anything, or name another remote shell \
                 with --remote-shell",
                self.program()
            ),
        }
    }
}
