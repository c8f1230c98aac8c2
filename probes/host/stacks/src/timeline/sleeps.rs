//! Gives every sleep a stack, though only those that were going on at a poll have been seen.
//!
//! The chance of being seen depends on a sleep's length alone. So an unseen sleep can borrow,
//! without bias, from the seen one that is most like it in length and in its surroundings.

use std::collections::VecDeque;
use std::sync::Arc;

use rankscope_data::{MICROSECOND, Nanos, Stack};

const MOST_EXAMPLES: usize = 128;
/// Sleeps whose lengths differ by more than this factor do not lend each other a stack.
const MOST_UNLIKE: f32 = 2.0;
/// Shorter sleeps share one search, until they add up to this.
const WORTH_A_SEARCH: Nanos = 200 * MICROSECOND;

#[derive(Clone)]
struct Sleep {
    /// Absent if it began before the thread was followed.
    start: Option<Nanos>,
    end: Option<Nanos>,
    stack: Option<Arc<Stack>>,
}

/// Logarithms of a sleep's length, of its neighbours' and of the time awake before and after.
struct Shape([Option<f32>; 5]);

impl Shape {
    const WEIGHTS: [f32; 5] = [6.0, 1.0, 1.0, 0.7, 0.7];

    fn of(before: Option<&Sleep>, sleep: &Sleep, after: Option<&Sleep>) -> Self {
        let scale = |from: Option<Nanos>, to: Option<Nanos>, noise: Nanos| {
            Some(((to?.saturating_sub(from?) + noise) as f32).ln())
        };
        let length = |sleep: &Sleep| scale(sleep.start, sleep.end, 200 * MICROSECOND);
        let awake = |first: &Sleep, second: &Sleep| scale(first.end, second.start, 2 * MICROSECOND);
        Self([
            length(sleep),
            before.and_then(length),
            after.and_then(length),
            before.and_then(|before| awake(before, sleep)),
            after.and_then(|after| awake(sleep, after)),
        ])
    }

    fn distance(&self, other: &Self) -> Option<f32> {
        let difference = |index: usize| Some((self.0[index]? - other.0[index]?).abs());
        let alike = difference(0).is_none_or(|lengths| lengths <= MOST_UNLIKE.ln());
        alike.then(|| (0..5).map(|index| Self::WEIGHTS[index] * difference(index).unwrap_or(0.5)).sum())
    }
}

#[derive(Default)]
pub struct Sleeps {
    settled: Option<Sleep>,
    recent: Vec<Sleep>,
    examples: VecDeque<(Shape, Arc<Stack>)>,
}

impl Sleeps {
    pub fn begin(&mut self, start: Option<Nanos>) {
        self.recent.push(Sleep { start, end: None, stack: None });
    }

    pub fn end(&mut self, end: Option<Nanos>) {
        if let Some(sleep) = self.recent.last_mut() {
            sleep.end = end;
        }
    }

    pub fn last_is_seen(&self) -> bool {
        self.recent.last().is_some_and(|sleep| sleep.stack.is_some())
    }

    pub fn see_last(&mut self, stack: Arc<Stack>) {
        if let Some(sleep) = self.recent.last_mut() {
            sleep.stack = Some(stack);
        }
    }

    /// A stack, where one is justified, for each sleep since the last call. The last sleep comes
    /// up again next time if it `goes_on`.
    pub fn settle(&mut self, goes_on: bool) -> Vec<Option<Arc<Stack>>> {
        let mut sleeps = std::mem::take(&mut self.recent);
        let shape = |index: usize| {
            Shape::of(sleeps[..index].last().or(self.settled.as_ref()), &sleeps[index], sleeps.get(index + 1))
        };
        let mut stacks = Vec::with_capacity(sleeps.len());
        let mut seen = (0..sleeps.len())
            .filter(|&index| sleeps[index].start.and(sleeps[index].end).is_some())
            .filter_map(|index| Some((index, sleeps[index].stack.clone()?)))
            .peekable();
        let (mut for_short_ones, mut short_time) = (None, WORTH_A_SEARCH);
        let mut ahead = VecDeque::new();
        for (index, sleep) in sleeps.iter().enumerate() {
            // The examples are those around this sleep, for the program may change its ways.
            while ahead.front().is_some_and(|&example| example < index) {
                ahead.pop_front();
            }
            while let Some((example, stack)) = seen.next_if(|_| ahead.len() < MOST_EXAMPLES / 2) {
                self.examples.truncate(MOST_EXAMPLES - 1);
                self.examples.push_front((shape(example), stack));
                ahead.push_back(example);
            }
            let length =
                sleep.end.zip(sleep.start).map_or(Nanos::MAX, |(end, start)| end.saturating_sub(start));
            stacks.push(if sleep.stack.is_some() {
                sleep.stack.clone()
            } else if length >= WORTH_A_SEARCH {
                most_alike(&self.examples, &shape(index))
            } else {
                short_time += length;
                if short_time >= WORTH_A_SEARCH {
                    (for_short_ones, short_time) = (most_alike(&self.examples, &shape(index)), 0);
                }
                for_short_ones.clone()
            });
        }
        self.recent.extend(sleeps.pop_if(|_| goes_on));
        self.settled = sleeps.pop().or(self.settled.take());
        stacks
    }
}

fn most_alike(examples: &VecDeque<(Shape, Arc<Stack>)>, shape: &Shape) -> Option<Arc<Stack>> {
    let distances = examples.iter().filter_map(|(example, stack)| Some((shape.distance(example)?, stack)));
    distances.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, stack)| stack.clone())
}
