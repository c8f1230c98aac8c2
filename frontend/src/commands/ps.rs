//! `rankscope ps`

use std::process::ExitCode;
use std::time::Duration;

use itertools::Itertools;
use rankscope_process::{Job, user_name};
use rankscope_views::plain;

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let jobs = rankscope_process::jobs().into_iter().sorted_by_key(Job::pid).collect_vec();
    if args.json {
        output::print(&format!("{:#}\n", serde_json::Value::from_iter(jobs.iter().map(json))))?;
    } else if jobs.is_empty() {
        output::say(
            "You have no MPI or OpenMP job on this host. For a Slurm job elsewhere, use `rankscope attach --job ID`.",
        );
    } else {
        let header = ["PID", "USER", "RANKS", "AGE", "SLURM", "MPI", "COMMAND"].map(str::to_owned);
        let rows = [header].into_iter().chain(jobs.iter().map(row)).collect_vec();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let line = |row: &[String; 7]| {
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).join("  ")
        };
        output::print(&rows.iter().map(|row| format!("{}\n", line(row).trim_end())).join(""))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(job: &Job) -> [String; 7] {
    let here = if job.ranks.len() == job.size as usize {
        String::new()
    } else {
        format!(" ({} here)", job.ranks.len())
    };
    let age = humantime::format_duration(Duration::from_secs(job.age().as_secs())).to_string();
    let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { plain(&text).into_owned() };
    [
        job.pid().unwrap_or_default().to_string(),
        or_dash(user_name(job.owner)),
        if job.size == 0 { "? (0 here)".to_owned() } else { format!("{}{here}", job.size) },
        age.split(' ').take(2).join(" "),
        or_dash(job.slurm.iter().join("")),
        or_dash(job.mpi.clone()),
        or_dash(job.command.chars().take(120).collect()),
    ]
}

fn json(job: &Job) -> serde_json::Value {
    serde_json::json!({
        "pid": job.pid(),
        "user": user_name(job.owner),
        "ranks": job.size,
        "ranks_here": job.ranks.iter().map(|rank| serde_json::json!({"rank": rank.rank, "pid": rank.pid})).collect_vec(),
        "program": job.program,
        "command": job.command,
        "mpi": job.mpi,
        "directory": job.directory,
        "seconds": job.age().as_secs(),
        "slurm": job.slurm.map(|id| id.to_string()),
    })
}
