//! Spreads the stacks that were seen over a thread's wall-clock time. No I/O happens here.

mod axis;
mod glimpses;
mod sleeps;
mod switches;
mod work;

use std::sync::Arc;

pub use glimpses::Glimpses;
use rankscope_data::{Sample, Span, Stack, ThreadState};
pub use switches::{Placeholders, Timeline, Totals};

/// Adds a sample, or lengthens the last if it says the same. Without a stack there is a gap.
fn append(samples: &mut Vec<Sample>, span: Span, state: ThreadState, stack: Option<&Arc<Stack>>) {
    let Some(stack) = stack.filter(|_| span.length() > 0) else { return };
    match samples.last_mut() {
        Some(last)
            if last.span.end == span.start && last.state == state && Arc::ptr_eq(&last.stack, stack) =>
        {
            last.span.end = span.end;
        }
        _ => samples.push(Sample { span, state, stack: stack.clone() }),
    }
}
