//! What a script says about itself at its top level, before it has seen a job.

use rhai::Engine;

use super::property::Property;
use crate::sandbox::{Outcome, RUN};

/// How a strategy's search differs from the usual one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Manner {
    /// Nothing enters the ranks, even those that rankscope starts.
    pub stays_outside: bool,
    /// `--duration` is how long to measure, and not just a limit.
    pub fills_duration: bool,
    /// The report says so if the budget keeps the probe off for a while.
    pub wants_every_call: bool,
    /// The built-in properties are not tested.
    pub totals_only: bool,
}

#[derive(Default)]
pub struct Declarations {
    pub manner: Manner,
    pub properties: Vec<Property>,
    /// Whether the top level has run to its end.
    pub closed: bool,
}

pub fn declare(change: impl FnOnce(&mut Declarations)) -> Outcome<()> {
    RUN.with_borrow_mut(|run| match run.declarations.closed {
        true => Err("this is a declaration, which belongs at the top level of the script".into()),
        false => {
            change(&mut run.declarations);
            Ok(())
        }
    })
}

pub fn register(engine: &mut Engine) {
    engine.register_fn("stays_outside", || declare(|all| all.manner.stays_outside = true));
    engine.register_fn("fills_duration", || declare(|all| all.manner.fills_duration = true));
    engine.register_fn("wants_every_call", || declare(|all| all.manner.wants_every_call = true));
    engine.register_fn("totals_only", || declare(|all| all.manner.totals_only = true));
}
