//! From what the user names to the leaves that measure it.

use anyhow::bail;
use rankscope_data::{Rank, RankSet};
use rankscope_leaf::Setup;
use rankscope_link::Arrival;
use rankscope_process::Job;
use rankscope_tree::{LeafSpec, Options};

use crate::Session;

/// A running job, as the command line names it.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Target {
    /// The job's launcher, or any of its ranks; `rankscope ps` lists them
    pub pid: u32,
}

/// Where the agents run.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Placement {
    /// How many ranks one leaf agent looks after [default: all on its host]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub ranks_per_agent: Option<u32>,

    /// The most children of one agent [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub fanout: Option<u32>,
}

impl Placement {
    /// Starts the agents for a job that is running already.
    pub fn attach(&self, target: &Target) -> anyhow::Result<Session> {
        self.start(Some(rankscope_process::job_of(target.pid)?), Vec::new())
    }

    /// Starts the agents for a job that was found, or whose ranks announced themselves, or both.
    pub fn start(&self, job: Option<Job>, arrivals: Vec<Arrival>) -> anyhow::Result<Session> {
        let found = job.iter().flat_map(|job| &job.ranks).map(|process| process.rank);
        let ranks: RankSet = found.chain(arrivals.iter().map(|arrival| arrival.rank)).collect();
        if ranks.is_empty() {
            bail!("none of the job's ranks runs on this host");
        }
        let ranks: Vec<Rank> = ranks.iter().collect();
        let leaves =
            ranks.chunks(self.ranks_per_agent.map_or(ranks.len(), |count| count as usize)).map(|ranks| {
                let setup = Setup {
                    key: job.as_ref().map(|job| job.key.clone()),
                    ranks: Some(ranks.iter().copied().collect()),
                    arrivals: arrivals
                        .iter()
                        .filter(|arrival| ranks.contains(&arrival.rank))
                        .cloned()
                        .collect(),
                };
                LeafSpec { host: None, setup }
            });
        let defaults = Options::default();
        let options =
            Options { fanout: self.fanout.map_or(defaults.fanout, |count| count as usize), ..defaults };
        let mut session = Session::over(rankscope_tree::Tree::start(leaves.collect(), options)?)?;
        session.job.ranks = arrivals.first().map_or(session.job.ranks, |arrival| arrival.size);
        session.local_ranks = job.map(|job| job.ranks).unwrap_or_default();
        Ok(session)
    }
}
