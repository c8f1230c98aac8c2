//! Searches the job again and again, so that the view shows its present state.

use std::sync::Mutex;
use std::sync::mpsc::Sender;

use rankscope_report::{Report, Step};
use rankscope_script::catalog;
use rankscope_search::{Observer, Search, Session, Settings};

/// The probes that the user holds on, beside sampling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    pub mpi: bool,
    pub openmp: bool,
    pub node: bool,
}

impl Probes {
    pub fn of(step: &Step) -> Self {
        let is_on = |name: &str| step.probes.iter().any(|probe| probe.starts_with(name));
        Self { mpi: is_on("mpi"), openmp: is_on("openmp"), node: is_on("node") }
    }

    fn settings(self, given: &Settings) -> anyhow::Result<Settings> {
        let mut settings = given.clone();
        settings.strategy.script = catalog::from_bytes("top", include_bytes!("chosen.rhai"))?;
        let values = [("mpi", self.mpi), ("openmp", self.openmp), ("node", self.node)];
        settings.strategy.set = values.map(|(name, on)| (name.to_owned(), on.to_string())).into();
        Ok(settings)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Wanted {
    /// The strategy decides if there is none.
    probes: Option<Probes>,
    quit: bool,
}

#[derive(Default)]
pub struct Controls(Mutex<Wanted>);

impl Controls {
    fn wanted(&self) -> std::sync::MutexGuard<'_, Wanted> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn choose(&self, probes: Option<Probes>) {
        self.wanted().probes = probes;
    }

    pub fn quit(&self) {
        self.wanted().quit = true;
    }
}

pub enum News {
    Step(Step),
    Report(Box<Report>),
}

struct Follower<'a> {
    controls: &'a Controls,
    began_with: Wanted,
    news: &'a Sender<News>,
}

impl Observer for Follower<'_> {
    fn step_begins(&mut self, step: &Step) {
        let _ = self.news.send(News::Step(step.clone()));
    }

    fn provisional(&mut self, report: &Report) {
        let _ = self.news.send(News::Report(Box::new(report.clone())));
    }

    fn interrupted(&mut self) -> bool {
        *self.controls.wanted() != self.began_with
    }
}

pub fn repeatedly(
    session: &mut Session,
    given: &Settings,
    controls: &Controls,
    news: &Sender<News>,
) -> anyhow::Result<()> {
    loop {
        let began_with = *controls.wanted();
        if began_with.quit || session.is_over() {
            return Ok(());
        }
        let settings =
            began_with.probes.map_or_else(|| Ok(given.clone()), |probes| probes.settings(given))?;
        Search::new(session, &settings)?.run(&mut Follower { controls, began_with, news })?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_runs_with_every_choice_of_probes() {
        for bits in 0..8 {
            let probes = Probes { mpi: bits & 1 != 0, openmp: bits & 2 != 0, node: bits & 4 != 0 };
            probes.settings(&Settings::default()).unwrap().check().unwrap();
        }
    }
}
