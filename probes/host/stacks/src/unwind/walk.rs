//! Follows the unwind rules from frame to frame.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::StackMemory;
use super::links::{Frame, Link};
use super::search::search;
use crate::code::{AddressSpace, Owner, Place};
use crate::x86_64::{Call, Registers, Rule};

/// Frames beyond this many are left out.
pub const DEEPEST: usize = 512;
const MOST_HINTS: usize = 1024;

#[derive(Default)]
pub struct Unwound {
    /// Innermost first.
    pub places: Vec<Arc<Place>>,
    /// Whether they reach the function in which the thread began.
    pub complete: bool,
    /// Whether they end at an address that led nowhere, perhaps into a library that is not yet known.
    pub strayed: bool,
    /// The bytes of stack up to the last frame found, and up to the user's innermost one.
    pub depth: u64,
    pub user_depth: u64,
}

/// A frame with the registers that it will have when its callee returns.
#[derive(Clone)]
pub struct Step<'a> {
    pub frame: Frame<'a>,
    pub registers: Registers,
}

impl<'a> Step<'a> {
    pub fn new(space: &'a AddressSpace, registers: Registers, calling: bool) -> Option<Self> {
        let (module, offset) = space.find(registers.pc.checked_sub(calling.into())?)?;
        Some(Self { frame: Frame { module, place: module.place(offset, calling) }, registers })
    }

    pub fn rule(&self) -> Option<Rule> {
        self.frame.place.rule
    }

    /// Whether the caller cannot be found by rule.
    pub fn is_stuck(&self) -> bool {
        self.rule().is_none_or(|rule| rule.needs_bp() && self.registers.bp.is_none())
    }

    pub fn caller(&self, space: &'a AddressSpace, memory: &mut StackMemory) -> Option<Self> {
        let registers = self.rule()?.caller(self.registers, |address| memory.word(address))?;
        Self::new(space, registers, self.rule() != Some(Rule::Signal))
    }
}

#[derive(Default)]
pub struct Unwinder {
    /// The tops of frames that took a search to find, by program counter and stack pointer.
    hints: FxHashMap<(u64, u64), u64>,
}

impl Unwinder {
    pub fn unwind(
        &mut self,
        space: &AddressSpace,
        registers: Registers,
        memory: &mut StackMemory,
    ) -> Unwound {
        let mut unwound = Unwound::default();
        let mut steps = Vec::with_capacity(32);
        // Generated code lies outside all modules.
        let mut next =
            Step::new(space, registers, false).or_else(|| search(space, None, registers, None, memory));
        while let Some(step) = next.take().filter(|_| steps.len() < DEEPEST) {
            next =
                if step.is_stuck() { self.search(space, &step, memory) } else { step.caller(space, memory) };
            steps.push(step);
        }
        let outermost =
            |steps: &[Step]| steps.last().is_some_and(|step| step.rule() == Some(Rule::Outermost));
        let kept = trusted(&steps, outermost(&steps), memory);
        unwound.strayed =
            !outermost(&steps) && !steps.last().is_some_and(|step| memory.is_stale(step.registers.sp));
        steps.truncate(kept);
        unwound.complete = outermost(&steps);

        let depth =
            |step: Option<&Step>| step.map_or(0, |step| step.registers.sp.saturating_sub(registers.sp));
        unwound.depth = depth(steps.last());
        unwound.user_depth = depth(steps.iter().find(|step| step.frame.place.owner == Owner::User));
        unwound.places.reserve(steps.len());
        for (index, step) in steps.iter().enumerate() {
            if let Some(callee) = steps[..index].last() {
                unwound.places.extend(step.frame.elided_before(&callee.frame).into_iter().rev());
            }
            if !step.frame.place.stub {
                unwound.places.push(step.frame.place.clone());
            }
        }
        unwound
    }

    fn search<'a>(
        &mut self,
        space: &'a AddressSpace,
        step: &Step<'a>,
        memory: &mut StackMemory,
    ) -> Option<Step<'a>> {
        let key = (step.registers.pc, step.registers.sp);
        let caller = search(space, Some(&step.frame), step.registers, self.hints.get(&key).copied(), memory)?;
        if self.hints.len() == MOST_HINTS {
            self.hints.clear();
        }
        self.hints.insert(key, caller.registers.sp);
        Some(caller)
    }
}

/// How many steps to keep. Those beyond a sample's copy of the stack were read later, and count
/// only as far as their calls show that they still belong to it.
fn trusted(steps: &[Step], complete: bool, memory: &StackMemory) -> usize {
    let belongs = |pair: &[Step]| {
        let (callee, caller) = (&pair[0].frame, &pair[1].frame);
        if !memory.is_stale(pair[1].registers.sp) {
            return true;
        }
        match caller.link_to(callee) {
            Link::Sure => true,
            Link::Possible if callee.place.owner == Owner::User => {
                complete
                    && caller.place.owner != Owner::Mpi
                    && matches!(caller.place.call, Some(Call::Indirect))
            }
            Link::Possible => complete,
            Link::Wrong => false,
        }
    };
    1 + steps.windows(2).take_while(|pair| belongs(pair)).count()
}
