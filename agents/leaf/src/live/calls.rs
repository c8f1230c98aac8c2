//! One rank's probe on MPI calls.

use std::collections::BTreeMap;

use rankscope_analysis::strategy::{MpiProbe, Probes};
use rankscope_data::{Family, Site, Totals};
use rankscope_link::{Link, LinkError, Mode};
use rankscope_tree::now;

use super::expense::{Expense, since};

#[derive(Default)]
pub struct CallProbe {
    pub expense: Expense,
    pub now: MpiProbe,
    /// What it did in the open window.
    pub in_window: MpiProbe,
    families: Vec<Family>,
    /// Whether the probe is still in the window that it opened at `MPI_Init`. Keeping that until
    /// the first window of events shows the calls of a job that hangs at once.
    from_start: bool,
    /// The totals before this search.
    earlier: BTreeMap<Site, Totals>,
}

impl CallProbe {
    pub fn new(from_start: bool) -> Self {
        Self { from_start, ..Self::default() }
    }

    pub fn is_on_for(&self, probes: &Probes) -> bool {
        self.now != MpiProbe::Off && self.families.iter().eq(&probes.families)
    }

    pub fn switch(&mut self, link: &mut Link, probe: MpiProbe, probes: &Probes) -> Result<(), LinkError> {
        (self.now, self.families) = (probe, probes.families.iter().copied().collect());
        self.from_start &= link.is_recording() && probe == MpiProbe::Count;
        let mode = match probe {
            MpiProbe::Off => Mode::Off,
            MpiProbe::Count if self.from_start => Mode::Events,
            MpiProbe::Count => Mode::Count,
            MpiProbe::Events => Mode::Events,
        };
        link.set_exact_times(probes.exact);
        let outcome = link.set(mode, &self.families);
        self.expense.switch(probe != MpiProbe::Off, now());
        outcome
    }

    /// For a new search, which begins at these totals.
    pub fn reset(&mut self, totals: Vec<(Site, Totals)>) {
        self.earlier = totals.into_iter().collect();
        self.expense.reset();
    }

    pub fn since_reset(&self, mut all: Vec<(Site, Totals)>) -> Vec<(Site, Totals)> {
        for (site, totals) in &mut all {
            *totals = since(self.earlier.get(site).copied().unwrap_or_default(), *totals);
        }
        all
    }

    pub fn notes(link: &Link) -> impl Iterator<Item = String> {
        let lapsed =
            "The agent was held up and the probe turned itself off meanwhile, so the totals lack some calls.";
        let full = "The table of call sites was full, so the totals lack the calls from further sites.";
        [(link.lapses() > 0, lapsed), (link.overflowed() > 0, full)]
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, note)| note.to_owned())
    }
}
