//! What a leaf asks of its probes.

use std::collections::BTreeMap;
use std::time::Duration;

use rankscope_analysis::evidence::Coverage;
use rankscope_analysis::observation::Observation;
use rankscope_analysis::protocol::{JobFacts, Window};
use rankscope_analysis::strategy::{Probes, RankWish};
use rankscope_data::{CodeAddress, Nanos, Rank, RankSet, Symbol, ThreadState};

/// The measurements of some ranks. All times are on their host's clock.
pub trait Source {
    fn ranks(&self) -> RankSet;

    /// `None` if there are no ranks here.
    fn describe(&self) -> Option<JobFacts>;

    /// Starts the totals and the cost of a new search.
    fn reset(&mut self);

    /// Says which ranks the others wait for, so that those are disturbed least.
    fn spare(&mut self, _culprits: &RankSet) {}

    /// Gets these probes ready to be switched on at once.
    fn prepare(&mut self, probes: &Probes, wishes: &BTreeMap<Rank, RankWish>);

    /// Opens a window, or prolongs the open one if it has the same number.
    fn begin(&mut self, window: &Window, wishes: &BTreeMap<Rank, RankWish>);

    /// Switches every probe off.
    fn rest(&mut self);

    /// Looks after the probes, and says how soon to do so again.
    fn poll(&mut self) -> Duration;

    /// Every rank's whole window, up to an instant that has passed.
    fn observe(&mut self, end: Nanos) -> Vec<Observation>;

    fn coverage(&self) -> Coverage;

    /// Each address's symbols, innermost inlined frame first.
    fn resolve(&mut self, addresses: &[CodeAddress]) -> Vec<Vec<Symbol>>;

    /// Every compute thread's stack now, innermost frame first.
    fn snapshot(&mut self) -> Vec<(Rank, ThreadState, Vec<CodeAddress>)>;
}
