//! From what the user names to the leaves that measure it.

use anyhow::{Context, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use rankscope_data::{Rank, RankSet};
use rankscope_leaf::{Analysis, Setup};
use rankscope_link::Arrival;
use rankscope_tree::cluster::Hosts;
use rankscope_tree::cluster::slurm::JobName;
use rankscope_tree::{Launcher, LeafSpec, Options, Tree};

use crate::Session;
use crate::whereabouts::Whereabouts;

/// A running job, as the command line names it.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(required = true, multiple = false)]
pub struct Target {
    /// The job's launcher, or any of its ranks; `rankscope ps` lists them
    pub pid: Option<u32>,

    /// A Slurm job or one of its steps, such as 4711 or 4711.0
    #[arg(long, value_name = "ID")]
    pub job: Option<JobName>,
}

/// Where the agents run.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Placement {
    /// The job's hosts, such as node[01-64] [default: those that Slurm or the launcher names]
    #[arg(long, value_name = "LIST")]
    pub hosts: Option<Hosts>,

    /// A file of the job's hosts, as for Open MPI or MPICH
    #[arg(long, value_name = "FILE", conflicts_with = "hosts")]
    #[arg(value_parser = PathBufValueParser::new().try_map(|path| Hosts::read(&path)))]
    pub hostfile: Option<Hosts>,

    /// What starts agents on other hosts, such as 'ssh -p 2222' [default: srun in a Slurm job, else ssh]
    #[arg(long, value_name = "COMMAND", env = "RANKSCOPE_REMOTE_SHELL")]
    pub remote_shell: Option<Launcher>,

    /// How many ranks one leaf agent looks after [default: all on its host]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub ranks_per_agent: Option<u32>,

    /// The most children of one agent [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub fanout: Option<u32>,

    /// For tests: HOST:SECONDS:PPM,... offsets those hosts' clocks and lets them drift
    #[arg(long, hide = true, env = "RANKSCOPE_TEST_CLOCKS")]
    pub test_clocks: Option<String>,
}

impl Placement {
    /// Starts the agents for a job that is running already.
    pub fn attach(&self, target: &Target) -> anyhow::Result<Session> {
        let found = match (&target.job, target.pid) {
            (Some(name), _) => Whereabouts::of_slurm_job(name)?,
            (None, Some(pid)) => Whereabouts::of_process(pid, rankscope_process::job_of(pid))?,
            (None, None) => bail!("name a process, or a Slurm job"),
        };
        let found = self.amend(found);
        self.start(&found, &[])?.context(match found.hosts.names() {
            [] => "no rank of the job runs on this host; if it has started on others, name them with --hosts",
            _ => "no rank of the job runs on its hosts; if it has yet to start them, attach again then",
        })
    }

    /// What the user says goes before what was found out.
    pub(crate) fn amend(&self, found: Whereabouts) -> Whereabouts {
        let hosts = self.hosts.clone().or(self.hostfile.clone()).unwrap_or(found.hosts);
        Whereabouts { hosts, launcher: self.remote_shell.clone().unwrap_or(found.launcher), ..found }
    }

    /// Starts the agents for ranks that were found, or announced themselves, unless there are none.
    pub(crate) fn start(&self, found: &Whereabouts, arrivals: &[Arrival]) -> anyhow::Result<Option<Session>> {
        let defaults = Options::default();
        let options = Options {
            fanout: self.fanout.map_or(defaults.fanout, |count| count as usize),
            launcher: found.launcher.clone(),
            test_clocks: self.test_clocks.clone().unwrap_or_default(),
            ..defaults
        };
        let local_ranks = found.here.as_ref().map(|job| job.ranks.clone()).unwrap_or_default();
        let here =
            local_ranks.iter().map(|process| process.rank).chain(arrivals.iter().map(|arrival| arrival.rank));
        let mut leaves = self.split(found, None, &here.collect(), arrivals);
        leaves.extend(self.remote_leaves(found, &options)?);

        let mut tree = Tree::start(leaves, options)?;
        if tree.ranks().is_empty() {
            return Ok(None);
        }
        let size = arrivals.first().map(|arrival| arrival.size);
        let known_size = size.or(found.here.as_ref().map(|job| job.size)).unwrap_or(0);
        if found.hosts.names().is_empty() && tree.ranks().len() < known_size.into() {
            tree.add_note(
                "Some ranks are not on this host. If they run on others, name those with --hosts.".into(),
            );
        }
        let mut session = Session::over(tree)?;
        session.job.ranks = size.unwrap_or(session.job.ranks);
        session.local_ranks = local_ranks;
        Ok(Some(session))
    }

    fn remote_leaves(&self, found: &Whereabouts, options: &Options) -> anyhow::Result<Vec<LeafSpec<Setup>>> {
        let hosts = found.hosts.places().into_iter().filter(|host| host.is_some() && found.key.is_some());
        let setup = Setup { key: found.key.clone(), ..Setup::default() };
        let whole: Vec<_> = hosts.map(|host| LeafSpec { host, setup: setup.clone() }).collect();
        if self.ranks_per_agent.is_none() || whole.is_empty() {
            return Ok(whole);
        }
        // Only an agent on a host can tell which ranks are there.
        let scouts = Tree::<Analysis>::start(whole, options.clone())?.leaves();
        Ok(scouts.into_iter().flat_map(|(host, ranks)| self.split(found, host, &ranks, &[])).collect())
    }

    /// The leaves for the ranks of one host.
    fn split(
        &self,
        found: &Whereabouts,
        host: Option<String>,
        ranks: &RankSet,
        arrivals: &[Arrival],
    ) -> Vec<LeafSpec<Setup>> {
        let leaf = |ranks: &[Rank]| {
            let arrivals = arrivals.iter().filter(|arrival| ranks.contains(&arrival.rank)).cloned().collect();
            let setup =
                Setup { key: found.key.clone(), ranks: Some(ranks.iter().copied().collect()), arrivals };
            LeafSpec { host: host.clone(), setup }
        };
        let each = self.ranks_per_agent.unwrap_or(u32::MAX) as usize;
        ranks.iter().collect::<Vec<_>>().chunks(each).map(leaf).collect()
    }
}
