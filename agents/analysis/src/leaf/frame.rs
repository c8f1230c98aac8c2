//! The part of a window that is counted for one rank.
//!
//! A window opens and closes at arbitrary points of the job's main loop, which would bias every
//! share by up to one iteration. So the frame holds whole iterations where the calls show any.

use rankscope_data::{Nanos, Span, Trace};

use crate::amount::{Amount, BATCHES};

/// With this many calls, a site is trusted to mark iterations.
const ENOUGH_CALLS: usize = 4;

#[derive(Clone, Debug)]
pub struct Frame {
    pub span: Span,
    pub iterations: u32,
    pub period: Nanos,
    batches: [Span; BATCHES],
    window: u32,
    /// The time that the frame stands for.
    nominal: Nanos,
}

/// Time being added up within one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    total: f64,
    batches: [f64; BATCHES],
}

impl Frame {
    pub fn plain(window: u32, span: Span, nominal: Nanos) -> Self {
        let edge = |batch: usize| span.start + span.length() * batch as u64 / BATCHES as u64;
        let batches = std::array::from_fn(|batch| Span::new(edge(batch), edge(batch + 1)));
        Self { span, iterations: 0, period: 0, batches, window, nominal }
    }

    pub fn of_iterations(window: u32, span: Span, nominal: Nanos, trace: &Trace) -> Self {
        let Some((edges, iterations)) = iteration_edges(trace, span) else {
            return Self::plain(window, span, nominal);
        };
        let steps = edges.len() - 1;
        let batches = std::array::from_fn(|batch| {
            let first = batch * steps / BATCHES;
            Span::new(edges[first], edges[((batch + 1) * steps / BATCHES).max(first + 1)])
        });
        let span = Span::new(edges[0], edges[steps]);
        Self { span, iterations, period: period(&edges).unwrap_or(0), batches, window, nominal }
    }

    /// For a window that holds a whole run: cutting that would lose its start and its end.
    pub fn uncut(self, span: Span) -> Self {
        Self {
            iterations: self.iterations,
            period: self.period,
            ..Self::plain(self.window, span, self.nominal)
        }
    }

    pub fn add(&self, sum: &mut Sum, span: Span, weight: f64) {
        sum.total += span.within(self.span).length() as f64 * weight;
        for (sum, batch) in sum.batches.iter_mut().zip(self.batches) {
            *sum += span.within(batch).length() as f64 * weight;
        }
    }

    pub fn holds(&self, instant: Nanos) -> bool {
        (self.span.start..self.span.end).contains(&instant)
    }

    /// What one unit within the frame stands for.
    pub fn scale(&self) -> f64 {
        self.nominal as f64 / self.span.length().max(1) as f64
    }

    pub fn amount(&self, sum: &Sum) -> Amount {
        let per_batch = self.nominal as f64 / BATCHES as f64;
        let batch =
            |index: usize| sum.batches[index] * per_batch / self.batches[index].length().max(1) as f64;
        Amount::new(
            self.window,
            (sum.total * self.scale()) as Nanos,
            std::array::from_fn(|index| batch(index) as Nanos),
        )
    }

    pub fn whole(&self, threads: usize) -> Amount {
        let mut sum = Sum::default();
        self.add(&mut sum, self.span, threads as f64);
        self.amount(&sum)
    }
}

/// The exits of the rarest call that recurs all through the window, and how many iterations they
/// enclose for certain.
fn iteration_edges(trace: &Trace, window: Span) -> Option<(Vec<Nanos>, u32)> {
    let mut exits = vec![Vec::new(); trace.sites.len()];
    for call in
        trace.calls.iter().filter(|call| !call.open && (window.start..=window.end).contains(&call.span.end))
    {
        exits[call.site as usize].push(call.span.end);
    }
    exits.iter_mut().for_each(|exits| exits.sort_unstable());
    let recurring = exits.into_iter().filter(|exits| spans(exits, window));
    let exits = recurring.min_by_key(|exits| (ENOUGH_CALLS.saturating_sub(exits.len()), exits.len()))?;

    // A site may be called several times in a row; then only the last of each burst is an edge.
    let longest = longest_gap(&exits);
    let followed = exits.iter().zip(exits.iter().skip(1).chain([&Nanos::MAX]));
    let ends_of_bursts: Vec<Nanos> =
        followed.filter(|&(exit, next)| next - exit >= longest / 4).map(|(&exit, _)| exit).collect();
    let regular = spans(&ends_of_bursts, window) && longest_gap(&ends_of_bursts) < 2 * longest;
    let edges = if regular { ends_of_bursts } else { exits };
    let covered = edges[edges.len() - 1] - edges[0];
    let certain = (4 * covered / longest.max(1)).min(edges.len() as u64 - 1);
    Some((edges, certain as u32))
}

/// The mean time between edges, if it is regular enough to be called an iteration.
fn period(edges: &[Nanos]) -> Option<Nanos> {
    let mut gaps: Vec<Nanos> = edges.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let (mean, middle) = (gaps.iter().sum::<Nanos>() / gaps.len() as u64, gaps.len() / 2);
    let median = *gaps.select_nth_unstable(middle).1;
    (gaps.len() >= 2 && mean.abs_diff(median) * 4 <= mean).then_some(mean)
}

fn longest_gap(exits: &[Nanos]) -> Nanos {
    exits.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0)
}

/// Whether cutting the window to these instants drops no more than the iterations that were cut
/// by its ends. The first may be longer: a call that began before the window is not seen.
fn spans(exits: &[Nanos], window: Span) -> bool {
    let [first, .., last] = exits else { return false };
    let gap = longest_gap(exits);
    first - window.start <= gap * 9 / 4 && window.end - last <= gap * 5 / 4
}
