//! Runs a job with the probe preloaded, and holds a link to each of its ranks.

use std::collections::BTreeMap;
use std::time::Duration;

use rankscope_data::{CodeAddress, ModuleId, Totals};
use rankscope_link::{Link, Lobby, Mode};
use rankscope_tests::{Folder, Job, Launch, Output, wait_until};

pub struct Preloaded {
    pub job: Job,
    /// In rank order.
    pub links: Vec<Link>,
    _lobby: Lobby,
}

pub struct Ended {
    pub links: Vec<Link>,
    pub output: Output,
    pub folder: Folder,
}

pub fn with_environment(launch: Launch, lobby: &Lobby) -> Launch {
    let variables = lobby.environment().into_iter();
    variables.fold(launch, |launch, (name, value)| launch.env(&name.to_string_lossy(), value))
}

impl Preloaded {
    pub fn start(launch: Launch, mode: Mode) -> Self {
        let mut lobby = Lobby::open(mode).unwrap();
        let mut job = with_environment(launch, &lobby).spawn();
        let mut arrivals = Vec::new();
        while arrivals
            .first()
            .is_none_or(|first: &rankscope_link::Arrival| arrivals.len() < first.size as usize)
        {
            let was_running = job.launcher().is_running();
            let more = lobby.arrivals(Duration::from_millis(500));
            if more.is_empty() && !was_running {
                panic!("ranks are missing from {arrivals:?}:\n{}", job.wait());
            }
            arrivals.extend(more);
        }
        arrivals.sort_by_key(|arrival| arrival.rank);
        let links = arrivals.iter().map(|arrival| Link::adopt(arrival).unwrap()).collect();
        Self { job, links, _lobby: lobby }
    }

    /// Closes the job's input, and polls until it has ended well.
    pub fn wait(mut self) -> Ended {
        let (output, folder) = std::thread::scope(|scope| {
            let job = scope.spawn(|| self.job.wait_and_keep_files());
            poll_until(&mut self.links, "the job ends", |_| job.is_finished());
            job.join().unwrap()
        });
        Ended { links: self.links, output, folder }
    }
}

pub fn poll_until(links: &mut [Link], what: &str, mut holds: impl FnMut(&mut [Link]) -> bool) {
    wait_until(what, || {
        links.iter_mut().for_each(|link| link.poll().unwrap());
        holds(links)
    });
}

pub fn anywhere(address: u64) -> CodeAddress {
    CodeAddress { module: ModuleId::UNKNOWN, offset: address }
}

/// By the name of the call, without `MPI_`.
pub fn totals(link: &Link) -> BTreeMap<String, Totals> {
    let mut by_name = BTreeMap::<String, Totals>::new();
    for (site, totals) in link.totals(&mut anywhere) {
        let sum = by_name.entry(site.call.trim_start_matches("MPI_").to_owned()).or_default();
        *sum = Totals {
            count: sum.count + totals.count,
            bytes: sum.bytes + totals.bytes,
            nanos: sum.nanos + totals.nanos,
        };
    }
    by_name
}
