//! Asking Slurm where a job runs.

use std::ffi::OsStr;
use std::process::Stdio;
use std::str::FromStr;
use std::time::Duration;

use procfs::process::{Process, Stat};

use super::{BadHosts, Hosts};
use crate::error::one_line;

/// Slurm's commands go on trying a controller that is down for much longer.
const PATIENCE: Duration = Duration::from_secs(8);

/// Steps with these names hold no ranks themselves, or only those of some of the job's hosts.
const SIDE_STEPS: [&str; 11] = [
    "rankscope",
    "bash",
    "sh",
    "zsh",
    "csh",
    "tcsh",
    "fish",
    "orted",
    "prted",
    "hydra_pmi_proxy",
    "hydra_bstrap_proxy",
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0:?} is not a Slurm job; write it like 4711, 4711.0 for a step, or 4711_3 for a task of an array"
    )]
    Malformed(String),
    #[error("Slurm knows no job {0}; `squeue --me` lists yours")]
    Unknown(String),
    #[error("job {0} stands for several jobs; name one of {1}")]
    SeveralJobs(String, String),
    #[error("job {0} belongs to {1}; only its owner can analyse it")]
    Foreign(String, String),
    #[error("job {0} is still pending ({1}); attach once it runs")]
    Pending(String, String),
    #[error("job {0} is not running: it is {1}")]
    NotRunning(String, String),
    #[error("job {0} has no running step {1}; `squeue --steps --jobs {0}` lists its steps")]
    UnknownStep(u32, u32),
    #[error("job {0} is running several steps; name one of {1}")]
    SeveralSteps(u32, String),
    #[error("cannot ask Slurm: {0}; --job needs a host on which `squeue` works")]
    Unavailable(String),
    #[error("cannot read Slurm's list of nodes: {0}")]
    Nodes(#[from] BadHosts),
}

/// A job as users name it, maybe with one of its steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobName {
    job: String,
    step: Option<u32>,
}

impl FromStr for JobName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::Malformed(text.to_owned());
        let (job, step) = text.trim().split_once('.').unwrap_or((text.trim(), "batch"));
        let step = if step.eq_ignore_ascii_case("batch") {
            None
        } else {
            Some(step.parse().map_err(|_| malformed())?)
        };
        let is_number = |part: &str| !part.starts_with('+') && part.parse::<u32>().is_ok();
        job.splitn(2, ['_', '+'])
            .all(is_number)
            .then(|| Self { job: job.to_owned(), step })
            .ok_or_else(malformed)
    }
}

/// A running job of this user's, or one of its steps.
#[derive(Debug)]
pub struct Allocation {
    pub job: u32,
    pub step: Option<u32>,
    pub hosts: Hosts,
}

/// Where the named job's ranks run. If it runs just one program under `srun`, that step is meant.
pub fn locate(name: &JobName) -> Result<Allocation, Error> {
    let whole = running_job(&name.job)?;
    let listing =
        ask("squeue", &["--noheader", "--steps", &format!("--jobs={}", whole.job), "--format=%i|%N|%j"])?;
    let steps = rows(&listing)
        .filter_map(|[id, nodes, title]| Some((id.rsplit_once('.')?.1.parse::<u32>().ok()?, nodes, title)));
    let is_meant = |(step, _, title): &(u32, &str, &str)| {
        name.step.map_or(!SIDE_STEPS.contains(title), |named| named == *step)
    };
    match (steps.filter(is_meant).collect::<Vec<_>>().as_slice(), name.step) {
        ([], None) => Ok(whole),
        ([], Some(step)) => Err(Error::UnknownStep(whole.job, step)),
        ([(step, nodes, _)], _) => Ok(Allocation { step: Some(*step), hosts: nodes.parse()?, ..whole }),
        (several, _) => {
            let names = several
                .iter()
                .map(|(step, _, title)| format!("{}.{step} ({})", whole.job, one_line(title.as_bytes())));
            Err(Error::SeveralSteps(whole.job, names.collect::<Vec<_>>().join(", ")))
        }
    }
}

/// That step, or else all of the job, whatever its steps.
pub fn find(job: u32, step: Option<u32>) -> Result<Allocation, Error> {
    let job = job.to_string();
    if step.is_some() { locate(&JobName { job, step }) } else { running_job(&job) }
}

fn running_job(job: &str) -> Result<Allocation, Error> {
    let listing = match ask(
        "squeue",
        &["--noheader", "--states=all", &format!("--jobs={job}"), "--format=%A|%i|%U|%u|%T|%N|%r"],
    ) {
        Err(Error::Unavailable(said)) if said.contains("Invalid job id") => String::new(),
        answer => answer?,
    };
    let mut jobs: Vec<[&str; 7]> = rows(&listing).collect();
    let name = job.to_owned();
    // One task of an array has the array's own number.
    if jobs.len() > 1 && jobs.iter().any(|[number, .., state, _, _]| *number == job && *state == "RUNNING") {
        jobs.retain(|[number, ..]| *number == job);
    }
    match jobs.as_slice() {
        [] => Err(Error::Unknown(name)),
        [[_, _, uid, user, ..], ..] if *uid != nix::unistd::getuid().to_string() => {
            Err(Error::Foreign(name, one_line(user.as_bytes())))
        }
        [[number, _, _, _, "RUNNING", nodes, _]] => Ok(Allocation {
            job: number.parse().map_err(|_| Error::Unknown(name))?,
            step: None,
            hosts: nodes.parse()?,
        }),
        [[.., "PENDING", _, reason]] => Err(Error::Pending(name, one_line(reason.as_bytes()))),
        [[.., state, _, _]] => Err(Error::NotRunning(name, state.to_lowercase())),
        several => Err(Error::SeveralJobs(
            name,
            several.iter().take(8).map(|job| job[1]).collect::<Vec<_>>().join(", "),
        )),
    }
}

/// The step that this `srun`, or one below this process, has started, once it has.
pub fn step_started_by(ancestor: u32) -> Result<Option<Allocation>, Error> {
    let Some(srun) = srun_below(ancestor as i32) else { return Ok(None) };
    let pid = srun.pid;
    let environment = Process::new(pid).and_then(|srun| srun.environ()).unwrap_or_default();
    let jobs: Vec<u32> =
        match environment.get(OsStr::new("SLURM_JOB_ID")).and_then(|job| job.to_str()?.parse().ok()) {
            Some(job) => vec![job],
            None => {
                let listing =
                    ask("squeue", &["--noheader", "--me", "--states=running", "--Format=JobID:|,AllocSID:"])?;
                let ours = rows(&listing).filter(|[_, sid]| *sid == srun.session.to_string());
                ours.filter_map(|[job, _]| job.parse().ok()).collect()
            }
        };
    let is_ours = |origin: &str| {
        let (host, srun) = origin.rsplit_once(':').unwrap_or_default();
        srun == pid.to_string() && host.parse::<Hosts>().is_ok_and(|host| host.places() == [None])
    };
    for job in jobs {
        // It fails for a job that has no step yet.
        for line in
            ask("scontrol", &["--oneliner", "show", "step", &job.to_string()]).unwrap_or_default().lines()
        {
            let field = |name: &str| line.split(' ').find_map(|word| word.strip_prefix(name));
            let step = field("StepId=").and_then(|id| id.rsplit_once('.')?.1.parse().ok());
            if let Some(nodes) =
                field("NodeList=").filter(|_| step.is_some() && field("SrunHost:Pid=").is_some_and(is_ours))
            {
                return Ok(Some(Allocation { job, step, hosts: nodes.parse()? }));
            }
        }
    }
    Ok(None)
}

/// The nearest one: each has a helper of the same name below it.
fn srun_below(ancestor: i32) -> Option<Stat> {
    let all: Vec<Stat> =
        procfs::process::all_processes().ok()?.filter_map(|process| process.ok()?.stat().ok()).collect();
    let mut generation: Vec<_> = all.iter().filter(|stat| stat.pid == ancestor).collect();
    while !generation.is_empty() {
        if let Some(&srun) = generation.iter().find(|stat| stat.comm == "srun") {
            return Some(srun.clone());
        }
        generation =
            all.iter().filter(|stat| generation.iter().any(|parent| parent.pid == stat.ppid)).collect();
    }
    None
}

fn rows<const FIELDS: usize>(listing: &str) -> impl Iterator<Item = [&str; FIELDS]> {
    listing
        .lines()
        .filter_map(|line| line.splitn(FIELDS, '|').map(str::trim).collect::<Vec<_>>().try_into().ok())
}

fn ask(program: &str, arguments: &[&str]) -> Result<String, Error> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    // A user's own defaults for squeue would filter its answers.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
        command.env_remove(name);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let output = runtime.and_then(|runtime| {
        runtime.block_on(async { tokio::time::timeout(PATIENCE, command.output()).await? })
    });
    match output {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(Error::Unavailable(one_line(&output.stderr))),
        Err(error) => Err(Error::Unavailable(format!("{program}: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_names_of_jobs() {
        let read = |text: &str| text.parse::<JobName>().ok().map(|name| (name.job, name.step));
        assert_eq!(read(" 4711 "), Some(("4711".to_owned(), None)));
        assert_eq!(read("4711_3.2"), Some(("4711_3".to_owned(), Some(2))));
        assert_eq!(read("4711+1.batch"), Some(("4711+1".to_owned(), None)));
        assert_eq!(["", "job", "1,2", "-1", "1.", "1_"].map(read), [const { None }; 6]);
    }
}
