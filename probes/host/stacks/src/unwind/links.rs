//! Checks a caller's frame against the function that it seems to have called.

use std::sync::Arc;

use crate::code::{Module, Owner, Place};
use crate::x86_64::{Call, Rule};

#[derive(Clone)]
pub struct Frame<'a> {
    pub module: &'a Module,
    pub place: Arc<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Sure,
    /// The call is through a pointer, or its target may have jumped on.
    Possible,
    Wrong,
}

impl Frame<'_> {
    /// Whether `call`, made in this frame's module, enters the function of `callee`.
    fn enters(&self, call: &Call, callee: &Frame) -> bool {
        let Place { address, function, .. } = *callee.place;
        match call {
            Call::Direct(target) => address.module == self.module.id && function == Some(*target),
            Call::Import(routine) => {
                callee.module.functions().names(address.offset, function).any(|name| *name == *routine.symbol)
            }
            Call::Indirect => false,
        }
    }

    /// An imported function may jump on, but not back into the user's module.
    fn may_lead(&self, call: &Call, callee: &Frame) -> bool {
        !matches!(call, Call::Import(_))
            || self.module.id != callee.module.id
            || callee.place.owner != Owner::User
    }

    pub fn link_to(&self, callee: &Frame) -> Link {
        if self.place.rule == Some(Rule::Signal) || callee.place.rule == Some(Rule::Signal) {
            return Link::Possible;
        }
        match &self.place.call {
            None => Link::Wrong,
            Some(call) if self.enters(call, callee) => Link::Sure,
            Some(Call::Direct(target)) if callee.place.function.is_some() => {
                let jumps = self.module.tail_calls(*target);
                if jumps.iter().any(|jump| self.enters(&jump.call, callee)) {
                    Link::Sure
                } else if jumps.iter().any(|jump| self.may_lead(&jump.call, callee)) {
                    Link::Possible
                } else {
                    Link::Wrong
                }
            }
            Some(call) if self.may_lead(call, callee) => Link::Possible,
            Some(_) => Link::Wrong,
        }
    }

    /// The frames of the user's functions that were called from here and left for `callee` by a
    /// jump, outermost first. An optimiser ends `void wait() { MPI_Barrier(…); }` that way.
    pub fn elided_before(&self, callee: &Frame) -> Vec<Arc<Place>> {
        const LONGEST_CHAIN: usize = 4;
        let mut elided = Vec::new();
        let mut next = match &self.place.call {
            Some(Call::Direct(target)) if self.place.owner == Owner::User => Some(*target),
            _ => None,
        };
        while let Some(function) = next.take().filter(|_| elided.len() < LONGEST_CHAIN) {
            let same_module = callee.module.id == self.module.id;
            if same_module && callee.place.function.is_none_or(|start| start == function) {
                break;
            }
            let jumps = self.module.tail_calls(function);
            let exact = jumps.iter().find(|jump| self.enters(&jump.call, callee));
            let mut known = jumps.iter().filter(|jump| !matches!(jump.call, Call::Indirect));
            let only = known.next().filter(|_| known.next().is_none());
            let jump = exact.or(only.filter(|jump| self.may_lead(&jump.call, callee)));
            let Some(jump) = jump else {
                elided.push(self.module.place(function, false));
                break;
            };
            elided.push(self.module.place(jump.address, true));
            if let Call::Direct(onward) = jump.call {
                next = Some(onward);
            }
        }
        elided
    }
}
