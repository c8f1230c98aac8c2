//! Spreads the stacks that were seen over a thread's wall-clock time. No I/O happens here.

mod axis;
mod glimpses;
mod shares;
mod sleeps;
mod switches;
#[cfg(test)]
mod tests;
mod work;

use std::sync::Arc;

pub use axis::Axis;
pub use glimpses::Glimpses;
use rankscope_data::{Nanos, Sample, Span, Stack, ThreadState};
pub use shares::{Scheduled, Shares};
pub use switches::{Placeholders, Timeline, Totals};

/// Adds a sample that was seen `at` an instant, or else in its middle. Without a stack there is a gap.
fn append(
    samples: &mut Vec<Sample>,
    span: Span,
    state: ThreadState,
    stack: Option<&Arc<Stack>>,
    at: Option<Nanos>,
) {
    let Some(stack) = stack.filter(|_| span.length() > 0) else { return };
    let at = at.unwrap_or(span.start.midpoint(span.end));
    let continues = |last: &&mut Sample| {
        last.span.end == span.start
            && last.state == state
            && Arc::ptr_eq(&last.stack, stack)
            && (state != ThreadState::Running || last.at == at)
    };
    match samples.last_mut().filter(continues) {
        Some(last) => last.span.end = span.end,
        None => samples.push(Sample { span, at, state, stack: stack.clone() }),
    }
}
