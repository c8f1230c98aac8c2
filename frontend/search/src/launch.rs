//! The analysis of a job that rankscope itself starts, with the probe preloaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rankscope_link::{Arrival, Gate, Lobby, Mode};
use rankscope_process::{job_of, job_so_far};
use rankscope_report::Report;
use rankscope_tree::cluster;

use crate::target::Placement;
use crate::whereabouts::Whereabouts;
use crate::{Observer, Search, Session, Settings};

/// How long ranks that do not announce themselves are waited for: they are on other hosts, or
/// do not use the probe's MPI calls.
const STRAGGLERS: Duration = Duration::from_secs(1);

/// The longest pause between two looks for a job elsewhere, each of which may ask Slurm.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Keep it until the job has ended: processes that start later still load the probe through it.
pub struct Launch<'a> {
    settings: &'a Settings,
    command: &'a [OsString],
    lobby: Lobby,
    gate: Option<Gate>,
}

impl<'a> Launch<'a> {
    pub fn prepare(settings: &'a Settings, command: &'a [OsString]) -> anyhow::Result<Self> {
        Self::behind(None, settings, command)
    }

    /// For a run that exists only to be measured: its ranks wait at the end of `MPI_Init` until the
    /// first window is open. Ranks on other hosts cannot, and would be seen to wait for these.
    pub fn prepare_held(settings: &'a Settings, command: &'a [OsString]) -> anyhow::Result<Self> {
        Self::behind((!cluster::may_leave_this_host(command)).then(Gate::default), settings, command)
    }

    fn behind(gate: Option<Gate>, settings: &'a Settings, command: &'a [OsString]) -> anyhow::Result<Self> {
        let mode = match settings.check()?.manner() {
            manner if manner.stays_outside => Mode::Off,
            manner if manner.totals_only => Mode::Count,
            _ => Mode::Events,
        };
        let mut lobby = Lobby::open_with(mode, gate.as_ref())?;
        if let Some(folder) = cache_folder().filter(|_| cluster::may_leave_this_host(command)) {
            // Without it, ranks on other hosts are entered as in an attach.
            lobby.share_through(&folder).unwrap_or_else(|error| tracing::debug!(%error));
        }
        Ok(Self { settings, command, lobby, gate })
    }

    /// The variables to add to the command's environment.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        self.lobby.environment()
    }

    /// Analyses the job that the started command launches, until it ends.
    pub fn analyse(
        &mut self,
        pid: u32,
        placement: &Placement,
        observer: &mut dyn Observer,
    ) -> anyhow::Result<Report> {
        let gate = self.gate.take();
        let mut session = self.await_job(pid, placement, observer)?;
        if session.job.command.is_empty() {
            let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
            let program = words.iter().rev().map(|word| Path::new(&**word)).find(|path| path.is_file());
            session.job.program = program
                .and_then(Path::file_name)
                .map_or(words[0].clone(), |name| name.to_string_lossy())
                .into();
            session.job.command = words.join(" ");
        }
        let report = Search::new(&mut session, self.settings)?.for_whole_run(gate).run(observer)?;
        session.with_pace(report)
    }

    fn await_job(
        &mut self,
        pid: u32,
        placement: &Placement,
        observer: &mut dyn Observer,
    ) -> anyhow::Result<Session> {
        let may_leave = cluster::may_leave_this_host(self.command);
        let mut arrivals: Vec<Arrival> = Vec::new();
        let (mut last_news, mut pause, mut seen_before) = (Instant::now(), STRAGGLERS, 0);
        loop {
            let ended = observer.job_ended();
            let new = self.lobby.arrivals(Duration::from_millis(if ended { 0 } else { 50 }));
            if !new.is_empty() {
                (last_news, pause) = (Instant::now(), STRAGGLERS);
            }
            arrivals.extend(new);
            let overdue = last_news.elapsed() > pause;
            match arrivals.first() {
                Some(first) if arrivals.len() >= first.size as usize || ended || overdue => {
                    return start_around(&arrivals, placement);
                }
                None if ended => bail!(
                    "the command ended before any MPI or OpenMP job was seen in it, so there is no report"
                ),
                None if overdue => {
                    let job = if may_leave { job_so_far(pid) } else { job_of(pid) };
                    let found = placement.amend(Whereabouts::of_process(pid, job).unwrap_or_default());
                    arrivals.extend(self.lobby.arrivals(Duration::ZERO));
                    let session = if arrivals.is_empty() { placement.start(&found, &[])? } else { None };
                    // Hosts start their ranks one by one, so part of a job counts once it stops growing.
                    if let Some(session) = session {
                        let seen = session.tree.ranks().len();
                        let has_begun = found.hosts.names().is_empty() || !session.job.mpi.is_empty();
                        let is_whole = has_begun && seen >= session.job.ranks.into();
                        if is_whole || seen == std::mem::replace(&mut seen_before, seen) {
                            return Ok(session);
                        }
                    }
                    if may_leave {
                        pause = LONGEST_PAUSE.min(pause.mul_f64(1.25));
                    }
                    last_news = Instant::now();
                }
                _ => {}
            }
        }
    }
}

/// Starts the agents for the job of these ranks. They are past `MPI_Init`, so all others exist too.
fn start_around(arrivals: &[Arrival], placement: &Placement) -> anyhow::Result<Session> {
    let mut jobs = rankscope_process::jobs().into_iter();
    let job = jobs.find(|job| job.ranks.iter().any(|rank| rank.pid == arrivals[0].pid));
    // A plain OpenMP program is not listed among the jobs.
    let job = job.or_else(|| job_of(arrivals[0].pid).ok());
    let found = placement.amend(job.map(Whereabouts::of_job).unwrap_or_default());
    let session = placement.start(&found, arrivals).or_else(|error| {
        // The job cannot be run again as an attach can, so what is here is worth measuring.
        let mut here = placement.start(&Whereabouts { hosts: Default::default(), ..found }, arrivals)?;
        here.iter_mut()
            .for_each(|session| session.tree.add_note(format!("Only this host was measured: {error}.")));
        anyhow::Ok(here)
    });
    session?.context("the job ended before it could be measured")
}

/// A place of the user's own that a cluster's hosts usually share.
fn cache_folder() -> Option<PathBuf> {
    let cache = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(cache.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("rankscope"))
}
