//! Starting an agent on another host, and sending it the binary if it does not have it.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;
use std::time::Duration;

use rankscope_proto::tree::Orders;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStderr;
use tokio::time::timeout;

use super::Launcher;
use super::process::{LOADING, Process, THIS_BINARY};
use crate::error::one_line;

/// How long the launcher may take to get a shell on the host.
const LOGIN: Duration = Duration::from_secs(8);

/// How long a launcher that has failed may take to finish saying why.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// How much of the launcher's standard error is kept, in bytes.
const COMPLAINT_LIMIT: usize = 600;

pub async fn start(
    launcher: &Launcher,
    host: &str,
    orders: &Orders,
) -> Result<(Process, Vec<String>), String> {
    let failure = |cause: String| format!("{cause}. {}", launcher.way_out(host));
    let mut command = launcher.command(host, &bootstrap());
    command.stderr(Stdio::piped());
    let mut process = Process::start(command)
        .map_err(|error| failure(format!("cannot run {}: {error}", launcher.program())))?;
    let complaint = tokio::spawn(last_output(process.child.stderr.take().expect("it is piped")));
    match converse(&mut process, orders).await {
        Ok(addresses) => Ok((process, addresses)),
        Err(error) => {
            process.end(LAST_WORDS).await;
            let said = timeout(LAST_WORDS, complaint).await.ok().and_then(Result::ok);
            let said = said.filter(|said| !said.is_empty());
            Err(failure(said.unwrap_or_else(|| format!("{}: {error}", launcher.program()))))
        }
    }
}

fn bootstrap() -> String {
    let lines = include_str!("bootstrap.sh").lines().map(str::trim);
    lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ")
}

/// The parent's side of `bootstrap.sh`.
async fn converse(process: &mut Process, orders: &Orders) -> std::io::Result<Vec<String>> {
    let file = std::fs::metadata(THIS_BINARY)?;
    let path = std::fs::read_link(THIS_BINARY)?;
    let path = Some(path.as_os_str().as_bytes()).filter(|path| !path.contains(&b'\n')).unwrap_or_default();
    let stamp = format!("{} {}\n", file.len(), file.mtime());
    process.input.write_all(&[stamp.as_bytes(), path, b"\n"].concat()).await?;
    let mut patience = LOGIN;
    loop {
        match process.hear(patience).await?.as_str() {
            "rankscope:orders" => return process.give_orders(orders).await,
            "rankscope:send" => {
                let binary = tokio::fs::File::open(THIS_BINARY).await?;
                let mut binary = tokio::io::BufReader::with_capacity(1 << 18, binary);
                timeout(LOADING, tokio::io::copy_buf(&mut binary, &mut process.input)).await??;
                patience = LOADING;
            }
            _ => {}
        }
    }
}

/// Reads to the end, so that the launcher never blocks on it.
async fn last_output(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::new();
    while stderr.read_buf(&mut kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(COMPLAINT_LIMIT));
    }
    one_line(&kept)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_script_survives_any_login_shells_single_quotes() {
        assert!(!super::bootstrap().contains(['\'', '\\', '!', '\n']));
    }
}
