//! The commands that an editor can ask for.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use rankscope_process::Job;
use rankscope_report::Report;
use rankscope_views::plain;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::attachment::Attachment;
use crate::server::Server;

const LIST_JOBS: &str = "rankscope.listJobs";
const ATTACH: &str = "rankscope.attach";
const DETACH: &str = "rankscope.detach";
const OPEN_REPORT: &str = "rankscope.openReport";
const SAVE_REPORT: &str = "rankscope.saveReport";
const CLEAR: &str = "rankscope.clear";
pub const NAMES: [&str; 6] = [LIST_JOBS, ATTACH, DETACH, OPEN_REPORT, SAVE_REPORT, CLEAR];

#[derive(Deserialize)]
struct Call {
    command: String,
    #[serde(default)]
    arguments: Vec<Value>,
}

impl Server {
    pub fn execute(&mut self, parameters: Value) -> anyhow::Result<Value> {
        let Call { command, arguments } = serde_json::from_value(parameters)?;
        // A process ID may come as a number.
        let word = |argument: &Value| argument.as_str().map_or_else(|| argument.to_string(), str::to_owned);
        let words = arguments.iter().map(word).collect_vec();
        match command.as_str() {
            LIST_JOBS => return Ok(jobs()),
            ATTACH => {
                self.ensure_detached()?;
                self.attachment = Some(Attachment::start(&words)?);
                self.publish();
            }
            DETACH => self.attachment.as_ref().context("no job is attached")?.interrupt(),
            OPEN_REPORT => {
                self.ensure_detached()?;
                self.show(Some(Report::read(&self.file(&words)?)?));
            }
            SAVE_REPORT => {
                let report = self.report.as_ref().context("there is no report yet; attach to a job first")?;
                report.write(&self.file(&words)?)?;
            }
            CLEAR => {
                self.ensure_detached()?;
                self.show(None);
            }
            _ => bail!("{command:?} is no command; there are {}", NAMES.join(", ")),
        }
        Ok(Value::Null)
    }

    fn ensure_detached(&self) -> anyhow::Result<()> {
        ensure!(self.attachment.is_none(), "a search is going on; detach first, or wait for its end");
        Ok(())
    }

    fn file(&self, words: &[String]) -> anyhow::Result<PathBuf> {
        let [path] = words else { bail!("give the path of one report file") };
        Ok(self.checkout.absolute(path))
    }
}

fn jobs() -> Value {
    let describe = |job: Job| json!({ "pid": job.pid(), "ranks": job.size, "command": plain(&job.command) });
    rankscope_process::jobs().into_iter().sorted_by_key(Job::pid).map(describe).collect()
}
