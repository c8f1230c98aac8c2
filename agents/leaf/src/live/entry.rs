//! The way into one rank: the link to its probe, or why there is none.

use rankscope_analysis::evidence::Coverage;
use rankscope_analysis::merge::Table;
use rankscope_data::{Rank, RankSet};
use rankscope_inject::InjectError;
use rankscope_link::{Arrival, Link, LinkError};

use super::sentence;

#[derive(PartialEq)]
enum Lasting {
    UntilMpiIsInitialised,
    /// For good if MPI is linked statically, but not if a script has yet to import it.
    UntilMpiIsLoaded,
    /// MPI starts its service thread in `MPI_Init`, if it has one.
    WhileThreadsNumber(usize),
    ForGood,
}

pub struct Entry {
    pub link: Option<Link>,
    pid: u32,
    refusal: Option<(String, Lasting)>,
}

impl Entry {
    pub fn new(pid: u32, arrival: Option<Arrival>) -> Self {
        let mut entry = Self { link: None, pid, refusal: None };
        arrival.iter().for_each(|arrival| entry.accept(Link::adopt(arrival)));
        entry
    }

    pub fn is_worth_trying(&self) -> bool {
        self.link.is_none()
            && self.refusal.as_ref().is_none_or(|(_, how)| *how == Lasting::UntilMpiIsInitialised)
    }

    /// Says whether the probe had to be loaded.
    pub fn enter(&mut self) -> bool {
        let threads = threads(self.pid);
        match Link::connect(self.pid) {
            Err(LinkError::NotLoaded) => match rankscope_inject::load(self.pid, rankscope_link::LIBRARY) {
                Ok(()) => {
                    self.accept(Link::connect(self.pid));
                    return true;
                }
                Err(error @ InjectError::NoSafeThread) => {
                    self.refuse(&error.to_string(), Lasting::WhileThreadsNumber(threads))
                }
                Err(error) => self.refuse(&error.to_string(), Lasting::ForGood),
            },
            outcome => self.accept(outcome),
        }
        false
    }

    /// A strategy does not ask again for a rank that can only be sampled.
    pub fn notice_late_mpi(&mut self) {
        match &mut self.refusal {
            Some((_, Lasting::UntilMpiIsLoaded)) => self.accept(Link::connect(self.pid)),
            Some((_, lasting)) if matches!(*lasting, Lasting::WhileThreadsNumber(known) if threads(self.pid) > known) => {
                *lasting = Lasting::UntilMpiIsInitialised
            }
            _ => {}
        }
    }

    /// Gives an order to the probe, if there is one.
    pub fn order(&mut self, order: impl FnOnce(&mut Link) -> Result<(), LinkError>) {
        match self.link.as_mut().map_or(Ok(()), order) {
            Ok(()) | Err(LinkError::Gone) => {}
            Err(error) => self.refuse(&error.to_string(), Lasting::ForGood),
        }
    }

    fn accept(&mut self, link: Result<Link, LinkError>) {
        match link {
            Ok(link) => (self.link, self.refusal) = (Some(link), None),
            Err(error) => {
                let lasting = match error {
                    LinkError::NotInitialised => Lasting::UntilMpiIsInitialised,
                    LinkError::NoSharedMpi => Lasting::UntilMpiIsLoaded,
                    _ => Lasting::ForGood,
                };
                self.refuse(&error.to_string(), lasting);
            }
        }
    }

    fn refuse(&mut self, why: &str, lasting: Lasting) {
        tracing::debug!(pid = self.pid, why, "not entered");
        self.refusal = Some((sentence("The probe could not be used", why, self.pid), lasting));
    }

    pub fn cover(&self, rank: Rank, has_ended: bool, coverage: &mut Coverage) {
        if let Some((why, lasting)) = self.refusal.as_ref().filter(|_| !has_ended) {
            coverage.notes.add(why.clone(), RankSet::one(rank));
            if *lasting != Lasting::UntilMpiIsInitialised {
                coverage.sampled_only.insert(rank);
            }
        } else if self.link.is_some() {
            coverage.entered.insert(rank);
        }
    }
}

fn threads(pid: u32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/task")).map_or(0, Iterator::count)
}
