//! Agents as processes of this very binary.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::future::BoxFuture;
use prost::Message;
use rankscope_proto::tree::Orders;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::time::timeout;

use super::{Launcher, Spawn, Spawned, remote};
use crate::AGENT_COMMAND;

/// Still the running binary after its file has been replaced or removed.
pub(super) const THIS_BINARY: &str = "/proc/self/exe";

/// Starts the lines that are meant for the parent, among whatever a login prints.
pub(super) const MARK: &str = "rankscope:";

/// Starts the line in which an agent lists its addresses.
pub const GREETING: &str = "rankscope:listening";

/// How long a binary may take to be copied, or loaded from a busy file system.
pub(super) const LOADING: Duration = Duration::from_secs(60);

pub struct Processes(pub Launcher);

impl Spawn for Processes {
    fn spawn(&self, orders: Orders, is_near: bool) -> BoxFuture<'_, Result<Spawned, String>> {
        Box::pin(async move {
            let (process, addresses) = match orders.host.as_deref().filter(|_| !is_near) {
                Some(host) => remote::start(&self.0, host, &orders).await?,
                None => start_here(&orders).await.map_err(|error| error.to_string())?,
            };
            Ok(Spawned { addresses, process: Some(process) })
        })
    }
}

async fn start_here(orders: &Orders) -> std::io::Result<(Process, Vec<String>)> {
    let mut command = Command::new(THIS_BINARY);
    command.arg0("rankscope").arg(AGENT_COMMAND);
    let mut process = Process::start(command)?;
    let addresses = process.give_orders(orders).await?;
    Ok((process, addresses))
}

/// An agent, or the launcher that runs one elsewhere. Dropping it kills it.
pub struct Process {
    pub(super) child: Child,
    pub(super) input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub(super) fn start(mut command: Command) -> std::io::Result<Self> {
        // In a process group of its own, it is out of reach of the terminal's Ctrl-C.
        command.process_group(0).env_remove("LD_PRELOAD").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    /// The next line that is meant for the parent, from its mark on.
    pub(super) async fn hear(&mut self, patience: Duration) -> std::io::Result<String> {
        let marked_line = async {
            let mut line = Vec::new();
            while self.output.read_until(b'\n', &mut line).await? > 0 {
                if let Some((_, rest)) = String::from_utf8_lossy(&line).split_once(MARK) {
                    return Ok(format!("{MARK}{}", rest.trim_end()));
                }
                line.clear();
            }
            Err(std::io::Error::other("it ended before the agent was up"))
        };
        let silent = |_| std::io::Error::other(format!("no answer within {} s", patience.as_secs()));
        timeout(patience, marked_line).await.map_err(silent)?
    }

    /// Returns the addresses at which the agent then listens.
    pub(super) async fn give_orders(&mut self, orders: &Orders) -> std::io::Result<Vec<String>> {
        let length = (orders.encoded_len() as u32).to_le_bytes();
        self.input.write_all(&[&length[..], &orders.encode_to_vec()].concat()).await?;
        loop {
            if let Some(addresses) = self.hear(LOADING).await?.strip_prefix(GREETING) {
                return Ok(addresses.split_whitespace().map(str::to_owned).collect());
            }
        }
    }

    /// Lets it end by itself for this long, then kills it, and reaps it.
    pub async fn end(self, patience: Duration) {
        let Self { mut child, input, output: _open } = self;
        drop(input);
        if timeout(patience, child.wait()).await.is_err() {
            child.kill().await.ok();
        }
    }
}
