//! The analysis of a job that rankscope itself starts, with the probe preloaded.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::bail;
use rankscope_link::{Arrival, Lobby, Mode};
use rankscope_process::Job;
use rankscope_report::Report;

use crate::target::Placement;
use crate::{Observer, Search, Settings};

/// How long ranks that do not announce themselves are waited for: they are on other hosts, or
/// do not use the probe's MPI calls.
const STRAGGLERS: Duration = Duration::from_secs(1);

/// Keep it until the job has ended: processes that start later still load the probe through it.
pub struct Launch<'a> {
    settings: &'a Settings,
    command: &'a [OsString],
    lobby: Lobby,
}

impl<'a> Launch<'a> {
    pub fn prepare(settings: &'a Settings, command: &'a [OsString]) -> anyhow::Result<Self> {
        let stays_outside = settings.check()?.manner().stays_outside;
        let lobby = Lobby::open(if stays_outside { Mode::Off } else { Mode::Count })?;
        Ok(Self { settings, command, lobby })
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
        let (job, arrivals) = self.await_job(pid, observer)?;
        let mut session = placement.start(job, arrivals)?;
        if session.job.command.is_empty() {
            let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
            let program = words.iter().rev().map(|word| Path::new(&**word)).find(|path| path.is_file());
            session.job.program = program
                .and_then(Path::file_name)
                .map_or(words[0].clone(), |name| name.to_string_lossy())
                .into();
            session.job.command = words.join(" ");
        }
        Search::new(&mut session, self.settings)?.for_whole_run().run(observer)
    }

    fn await_job(
        &mut self,
        pid: u32,
        observer: &mut dyn Observer,
    ) -> anyhow::Result<(Option<Job>, Vec<Arrival>)> {
        let mut arrivals: Vec<Arrival> = Vec::new();
        let mut last_news = Instant::now();
        loop {
            let ended = observer.job_ended();
            let new = self.lobby.arrivals(Duration::from_millis(if ended { 0 } else { 50 }));
            if !new.is_empty() {
                last_news = Instant::now();
            }
            arrivals.extend(new);
            let overdue = last_news.elapsed() > STRAGGLERS;
            match arrivals.first() {
                Some(first) if arrivals.len() >= first.size as usize || ended || overdue => {
                    let mut jobs = rankscope_process::jobs().into_iter();
                    return Ok((
                        jobs.find(|job| job.ranks.iter().any(|rank| rank.pid == first.pid)),
                        arrivals,
                    ));
                }
                None if ended => bail!(
                    "the command ended before any MPI or OpenMP job was seen in it, so there is no report"
                ),
                None if overdue => match rankscope_process::job_of(pid) {
                    Ok(job) => return Ok((Some(job), self.lobby.arrivals(Duration::ZERO))),
                    Err(_) => last_news = Instant::now(),
                },
                _ => {}
            }
        }
    }
}
