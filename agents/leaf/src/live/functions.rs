//! One rank's probe on named functions. The probe counts their calls; a call site's time is that
//! of the samples whose stacks lead through it while the probe is on.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_analysis::amount::ratio;
use rankscope_analysis::evidence::{Cost, parts};
use rankscope_analysis::merge::{Merge, Most, Table};
use rankscope_analysis::observation::samples_in;
use rankscope_data::{CodeAddress, Nanos, Sample, Site, Span, Totals};
use rankscope_link::{Link, Uncounted};
use rankscope_tree::now;

/// What counting adds to one call.
const COUNTING: Nanos = 10;

#[derive(Debug, Default)]
pub struct FunctionProbe {
    /// Those that are counted, or were last.
    symbols: BTreeSet<String>,
    /// When the probe was on, since the last review. It is on now if the last never ends.
    spans: Vec<Span>,
    /// The time below each address, since the last review.
    sampled: BTreeMap<CodeAddress, Nanos>,
    /// As the probe last gave them.
    counts: BTreeMap<Site, u64>,
    totals: BTreeMap<Site, Totals>,
    load: Option<Most<u64>>,
    /// The calls of these symbols so far, and the time in which they were counted.
    watched: (u64, Nanos),
    overflowed: bool,
    uncounted: BTreeMap<String, Uncounted>,
}

impl FunctionProbe {
    pub fn was_used(&self) -> bool {
        !self.symbols.is_empty()
    }

    fn is_on(&self) -> bool {
        self.spans.last().is_some_and(|span| span.end == Nanos::MAX)
    }

    pub fn switch(&mut self, link: &mut Link, symbols: &BTreeSet<String>) {
        if self.is_on() && *symbols == self.symbols || !self.is_on() && symbols.is_empty() {
            return;
        }
        link.count_functions(&symbols.iter().map(String::as_str).collect::<Vec<_>>());
        self.spans.last_mut().into_iter().for_each(|span| span.end = span.end.min(now()));
        if !symbols.is_empty() {
            if *symbols != self.symbols {
                (self.symbols, self.watched) = (symbols.clone(), (0, 0));
            }
            self.spans.push(Span::new(now(), Nanos::MAX));
        }
    }

    /// Has the probe look again at slots that the loader had not filled.
    pub fn catch_up(&self, link: &mut Link) {
        if self.is_on()
            && self.symbols.iter().any(|symbol| self.uncounted.get(symbol) == Some(&Uncounted::NotCalledYet))
        {
            link.count_functions(&self.symbols.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    pub fn take_in(&mut self, samples: &[Sample]) {
        for (sample, nanos) in self.spans.iter().flat_map(|&span| samples_in(samples, span)) {
            let once_each: BTreeSet<_> = sample.stack.frames.iter().copied().collect();
            once_each.into_iter().for_each(|address| self.sampled.add(address, nanos));
        }
    }

    /// For a new search, whose totals begin at zero.
    pub fn reset(&mut self) {
        self.totals.clear();
        self.uncounted.clear();
    }

    /// Adds this search's totals and their cost to the rank's.
    pub fn review(
        &mut self,
        link: &Link,
        (counts, overflow): (BTreeMap<Site, u64>, u64),
        totals: &mut Vec<(Site, Totals)>,
        cost: &mut Cost,
    ) {
        let mut calls = 0;
        for (site, &count) in &counts {
            let count = count.saturating_sub(self.counts.get(site).copied().unwrap_or(0));
            let nanos = self.sampled.get(&site.address).filter(|_| self.symbols.contains(&*site.call));
            self.totals.add(site.clone(), Totals { count, bytes: 0, nanos: nanos.copied().unwrap_or(0) });
            calls = count.saturating_add(calls);
        }
        let (now, is_on) = (now(), self.is_on());
        let on_for: Nanos = self.spans.drain(..).map(|span| span.end.min(now) - span.start).sum();
        if on_for > 0 {
            // A short burst can fall between the phases that make the calls.
            self.watched.merge((calls, on_for));
            let load = |(calls, nanos): (u64, Nanos)| parts(ratio(calls.saturating_mul(COUNTING), nanos));
            self.load = Some(Most(load((calls, on_for)).max(load(self.watched))));
            self.uncounted.retain(|symbol, _| !self.symbols.contains(symbol));
            self.uncounted.extend(link.uncounted_functions());
        }
        self.spans.extend(is_on.then(|| Span::new(now, Nanos::MAX)));
        (self.counts, self.sampled, self.overflowed) = (counts, BTreeMap::new(), overflow > 0);

        let all_calls = self.totals.values().fold(0, |sum: u64, totals| sum.saturating_add(totals.count));
        cost.spent.0 = cost.spent.0.saturating_add(all_calls.saturating_mul(COUNTING));
        cost.functions = self.load;
        totals.extend(self.totals.clone());
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let full = "The table of named functions' call sites was full, so the totals lack some calls.";
        let uncounted = self.uncounted.iter().map(|(symbol, why)| match why {
            Uncounted::NotImported => format!(
                "Nothing calls {symbol} through an import slot: it is linked statically, or `nm -D` spells it otherwise."
            ),
            Uncounted::NotCalledYet => {
                format!("{symbol} had not been called when the last step began, so it was not counted.")
            }
            Uncounted::AddressTaken => format!(
                "Some code takes the address of {symbol}, so its slot there was left alone and those calls were not counted."
            ),
        });
        uncounted.chain(self.overflowed.then(|| full.to_owned()))
    }
}
