//! The job's pace, from the ranks' diaries.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rankscope_data::{Activity, MILLISECOND, Nanos, Rank, SECOND, Span, ThreadState, seconds, stable_hash};
use rankscope_report::{self as report, FunctionShare, Pace, Period, Report, SitePeriod};

use super::{Context, Names};
use crate::amount::{Amount, BATCHES, SLOTS, ratio};
use crate::evidence::{Evidence, StackId};
use crate::merge::{Table, merged};
use crate::pace::rhythm::{Instant, rhythms};
use crate::pace::{CALL, Course, Moment, folding};

/// The rhythm is looked for in this many of the latest instants of this many ranks.
const MOST_INSTANTS: usize = 1000;
const MOST_LISTENED: usize = 4;
/// Time off the CPU has no samples, so it is looked at about this often.
const ASLEEP_STEP: Nanos = 8 * MILLISECOND;
/// So are turns on a CPU that are shorter than this. As samples of their own, those between sleeps
/// would make a train of pulses, whose overtones drown the loop's period.
const BRIEF_TURN: Nanos = MILLISECOND / 4;
/// Rarer functions share one label.
const MOST_LABELS: usize = 8;
/// A function with this much of the time has its lines told apart.
const DOMINANT: f64 = 0.8;
const MOST_FUNCTIONS: usize = 200;

pub fn pace(courses: &BTreeMap<Rank, Arc<Course>>, names: &Names, report: &Report) -> Pace {
    let mut evidence = Evidence::default();
    evidence.tally.stacks = merged(courses.values().map(|course| course.stacks.clone()));
    let context = Context::new(&evidence, names, None, report.job.ranks);
    let listened = courses.values().step_by(courses.len().div_ceil(MOST_LISTENED).max(1));
    let seen = listened.clone().flat_map(|course| latest_instants(course)).sorted().collect_vec();
    let rhythms = rhythms(&context.series(&seen), listened.len());
    let period = report.iteration_seconds.or(rhythms.first().map(|rhythm| rhythm.seconds));
    let period = period.filter(|_| courses.values().all(|course| !course.shortened));

    let moments = courses.values().flat_map(|course| &course.moments).collect_vec();
    let time = |chosen: fn(ThreadState) -> bool| {
        moments.iter().filter(|moment| chosen(moment.state)).map(|moment| moment.span.length()).sum()
    };
    let is_whole_run = report.ledger.as_ref().is_some_and(|ledger| ledger.run_seconds.is_some());
    let all_entered = report.coverage.entered_ranks.len() == u64::from(report.job.ranks);
    let plain = period.and_then(|period| context.whole_iterations(&moments, period));
    let is_all_seen = listened.len() == courses.len() && moments.iter().all(|moment| moment.leading);
    let is_all_seen =
        is_all_seen && courses.values().all(|course| latest_instants(course).count() < MOST_INSTANTS);
    let folded = period.filter(|_| is_all_seen).and_then(|period| context.folded(&seen, period));
    let doubt = |shares: &Vec<FunctionShare>| shares.iter().map(|each| each.margin.powi(2)).sum::<f64>();
    Pace {
        every_call: is_whole_run && all_entered && courses.values().all(|course| !course.rationed),
        sites: context.site_periods(courses),
        functions: plain
            .into_iter()
            .chain(folded)
            .min_by(|a, b| doubt(a).total_cmp(&doubt(b)))
            .unwrap_or_default(),
        rhythms,
        preempted: ratio(time(|state| state == ThreadState::Preempted), time(|_| true)),
    }
}

impl Context<'_> {
    fn site_periods(&self, courses: &BTreeMap<Rank, Arc<Course>>) -> Vec<SitePeriod> {
        let mut lines: BTreeMap<report::Site, (Amount, Amount)> = BTreeMap::new();
        for course in courses.values() {
            let mut own: BTreeMap<_, Amount> = BTreeMap::new();
            for (site, &calls) in course.rates.calls.iter().filter(|(_, calls)| calls.total > 0) {
                let location = self.names.place(&[site.address]);
                own.add(report::Site { call: site.call.to_string(), location }, calls);
            }
            own.into_iter().for_each(|(line, calls)| lines.add(line, (calls, course.rates.whole)));
        }
        let recurring =
            lines.into_iter().filter(|(_, (calls, whole))| 2 * calls.batches_seen() > whole.batches_seen());
        let periods = recurring.map(|(site, (calls, whole))| {
            let rate = calls.share_of(&whole, None);
            let margin = rate.margin / rate.value;
            let spread = margin / 2.0 * (whole.batches_seen() as f64).sqrt();
            SitePeriod { site, period: Period { seconds: seconds(CALL) / rate.value, margin, spread } }
        });
        periods.collect()
    }

    fn series(&self, seen: &[(Nanos, StackId)]) -> Vec<Instant> {
        let by_function = seen.iter().map(|&(_, id)| (self.stack(id).activity, &self.place(id).function));
        let counts = by_function.clone().counts();
        let labels = by_function.zip(seen).map(|(function, &(_, id))| {
            let place = self.place(id);
            let part = place.line.map_or(place.offset.unwrap_or(0) / 128, u64::from);
            (function, if counts[&function] as f64 > DOMINANT * seen.len() as f64 { part } else { 0 })
        });
        let common = labels.clone().counts().into_iter().sorted_by_key(|&(label, count)| (!count, label));
        let common = common.take(MOST_LABELS).collect_vec();
        let number = |label| common.iter().position(|entry| entry.0 == label).unwrap_or(MOST_LABELS);
        seen.iter().zip(labels).map(|(&(at, _), label)| (seconds(at), number(label))).collect()
    }

    /// The functions' shares in batches of whole iterations. Batches that cut iterations differ
    /// much more than the runs of a program do.
    fn whole_iterations(&self, moments: &[&Moment], period: f64) -> Option<Vec<FunctionShare>> {
        let start = moments.iter().map(|moment| moment.span.start).min()?;
        let end = moments.iter().map(|moment| moment.span.end).max()?;
        let period = period * SECOND as f64;
        let iterations =
            Some((end.saturating_sub(start) as f64 / period) as u64).filter(|&count| count >= 4)?;
        let batches = iterations.min(SLOTS as u64);
        let edge = |batch: u64| start + ((batch * iterations / batches) as f64 * period) as Nanos;
        let spans: [Span; SLOTS] =
            std::array::from_fn(|slot| Span::new(edge(slot as u64), edge(batches.min(slot as u64 + 1))));

        let mut times: BTreeMap<Option<&String>, Amount> = BTreeMap::new();
        for moment in moments {
            let parts = spans.map(|span| moment.span.within(span).length());
            times.add(self.own_function(moment.stack), Amount::of_slots(parts));
        }
        Some(shares(times))
    }

    /// The same for a loop that is faster than the samples.
    fn folded(&self, seen: &[(Nanos, StackId)], period: f64) -> Option<Vec<FunctionShare>> {
        let functions = seen.iter().map(|&(_, id)| self.own_function(id));
        let names = functions.clone().sorted().dedup().collect_vec();
        let labels = functions.map(|function| names.partition_point(|name| *name < function));
        let series = seen.iter().map(|&(at, _)| seconds(at)).zip(labels).collect_vec();
        let batches = folding::batches(&series, period, names.len(), SLOTS);
        let nanos = |label: usize, slot: usize| {
            batches.get(slot).map_or(0, |batch| (batch[label] * SECOND as f64) as Nanos)
        };
        let times = names
            .iter()
            .enumerate()
            .map(|(label, &name)| (name, Amount::of_slots(std::array::from_fn(|slot| nanos(label, slot)))));
        (batches.len() >= BATCHES).then(|| shares(times.collect()))
    }

    /// None for time in MPI or the OpenMP runtime.
    fn own_function(&self, id: StackId) -> Option<&String> {
        matches!(self.stack(id).activity, Activity::User | Activity::Io).then(|| &self.place(id).function)
    }
}

fn shares(times: BTreeMap<Option<&String>, Amount>) -> Vec<FunctionShare> {
    let whole = merged(times.values().copied());
    let shares = times.into_iter().filter_map(|(function, time)| {
        let share = time.share_of(&whole, None);
        Some(FunctionShare { function: function?.clone(), share: share.value, margin: share.margin })
    });
    shares.sorted_by(|a, b| b.share.total_cmp(&a.share)).take(MOST_FUNCTIONS).collect()
}

fn latest_instants(course: &Course) -> impl Iterator<Item = (Nanos, StackId)> {
    let leading = course.moments.iter().rev().filter(|moment| moment.leading);
    leading.flat_map(|moment| instants(moment).rev().map(|at| (at, moment.stack))).take(MOST_INSTANTS)
}

/// When a thread is known to have been in a sample's stack.
fn instants(moment: &Moment) -> impl DoubleEndedIterator<Item = Nanos> {
    let unsampled = moment.state != ThreadState::Running || moment.span.length() < BRIEF_TURN;
    let cells =
        if unsampled { moment.span.start / ASLEEP_STEP..moment.span.end / ASLEEP_STEP + 1 } else { 0..0 };
    let drawn = cells.map(|cell| cell * ASLEEP_STEP + stable_hash(&cell) % ASLEEP_STEP);
    let inside = drawn.filter(|at| (moment.span.start..moment.span.end).contains(at));
    inside.chain((!unsampled).then_some(moment.at))
}

#[cfg(test)]
mod tests {
    use rankscope_data::{MICROSECOND, Stack};

    use super::*;
    use crate::evidence::Tally;

    #[test]
    fn the_wakings_of_a_loop_that_sleeps_do_not_hide_its_period() {
        let stack = Stack { activity: Activity::User, callee: None, frames: Vec::new(), region: None };
        let stack = Tally::default().intern(&Arc::new(stack));
        let (mut now, mut series) = (0, Vec::new());
        for (label, micros) in [(0, 11_250), (1, 8_750), (2, 5_000)].into_iter().cycle().take(240) {
            for (state, label, micros) in
                [(ThreadState::Blocked, label, micros - 30), (ThreadState::Running, 3, 30)]
            {
                let span = Span::new(now, now + micros * MICROSECOND);
                let moment = Moment { span, at: now, state, stack, leading: true };
                series.extend(instants(&moment).map(|at| (seconds(at), label)));
                now = span.end;
            }
        }
        let found = rhythms(&series, 1);
        assert!(matches!(found[..], [only] if (only.seconds - 0.025).abs() < 5e-4), "{found:?}");
    }
}
