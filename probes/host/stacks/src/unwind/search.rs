//! Finds a frame's caller where no rule gives it: for want of the frame pointer, which /proc does
//! not show, or of unwind tables.
//!
//! The stack holds many stale return addresses, above all in arrays that were never written. A
//! word counts only if it follows a call that can lead to this frame, and if the rules lead from
//! it to the start of the thread.

use super::StackMemory;
use super::links::{Frame, Link};
use super::walk::{DEEPEST, Step};
use crate::code::{AddressSpace, Owner};
use crate::x86_64::{Registers, Rule};

const LARGEST_FRAME: u64 = 64 << 20;
const MOST_CANDIDATES: usize = 2000;

/// The reasons to distrust a candidate, the weightiest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Doubts {
    unproven_call: bool,
    wrong_calls: bool,
    /// MPI seldom calls the user's code, but often leaves frames behind.
    called_by_mpi: bool,
    unfinished: bool,
}

/// `callee` is absent for code outside all modules. `hint` is a top that this frame has had.
pub fn search<'a>(
    space: &'a AddressSpace,
    callee: Option<&Frame<'a>>,
    now: Registers,
    hint: Option<u64>,
    memory: &mut StackMemory,
) -> Option<Step<'a>> {
    let rule = callee.and_then(|frame| frame.place.rule);
    let candidate = |top, memory: &mut StackMemory| {
        Step::new(space, Rule::caller_above(rule, now, top, |address| memory.word(address))?, true)
    };
    if let Some(step) = hint.and_then(|top| candidate(top, memory))
        && judge(space, callee, &step, memory).is_some_and(|(doubts, _)| !doubts.wrong_calls)
    {
        return Some(step);
    }

    let mut best: Option<(Doubts, Step)> = None;
    let (mut slot, mut end) = (now.sp.checked_next_multiple_of(8)?, now.sp.saturating_add(LARGEST_FRAME));
    let mut candidates = 0;
    while slot < end && candidates < MOST_CANDIDATES {
        let Some(word) = memory.word(slot) else { break };
        slot += 8;
        let Some(step) = space.find(word).and_then(|_| candidate(slot, memory)) else { continue };
        candidates += 1;
        let Some((doubts, reach)) = judge(space, callee, &step, memory) else { continue };
        if doubts == Doubts::default() {
            return Some(step);
        }
        if !doubts.unfinished {
            end = end.min(reach);
        }
        if best.as_ref().is_none_or(|(fewest, _)| doubts < *fewest) {
            best = Some((doubts, step));
        }
    }
    best.map(|(_, step)| step)
}

/// What speaks against `step` as the caller, and how far up the stack its own callers reach.
fn judge<'a>(
    space: &'a AddressSpace,
    callee: Option<&Frame<'a>>,
    step: &Step<'a>,
    memory: &mut StackMemory,
) -> Option<(Doubts, u64)> {
    let link = match callee {
        Some(callee) => step.frame.link_to(callee),
        None => step.frame.place.call.as_ref().map(|_| Link::Possible)?,
    };
    if link == Link::Wrong {
        return None;
    }
    let in_user_code = callee.is_none_or(|frame| frame.place.owner == Owner::User);
    let mut doubts = Doubts { unproven_call: link != Link::Sure, ..Doubts::default() };
    let mut step = step.clone();
    for _ in 0..DEEPEST {
        doubts.called_by_mpi |= in_user_code && step.frame.place.owner == Owner::Mpi;
        if step.rule() == Some(Rule::Outermost) {
            break;
        }
        if step.is_stuck() {
            doubts.unfinished = true;
            break;
        }
        let caller = step.caller(space, memory)?;
        doubts.wrong_calls |= caller.frame.link_to(&step.frame) == Link::Wrong;
        step = caller;
    }
    Some((doubts, step.registers.sp))
}
