//! The step that a script asks for. It only wishes: the frontend fits it to the budget.

use std::sync::Arc;

use itertools::Itertools;
use rankscope_analysis::merge::{Merge, Most};
use rankscope_analysis::strategy::{FAMILIES, LOCAL_PROBES, MpiProbe, Probes, Wish};
use rankscope_data::{Nanos, SECOND};
use rhai::{Array, Dynamic, Engine, FnPtr};

use super::ranks::{self, Ranks};
use super::{number, one_of};
use crate::sandbox::{Outcome, RUN};

const SECONDS: std::ops::RangeInclusive<f64> = 0.01..=3600.0;
const LONGEST_NAME: usize = 40;
const MOST_CHOICES: usize = 32;
/// The probe has room for no more.
const MOST_FUNCTIONS: usize = 32;
const LONGEST_FUNCTION_NAME: usize = 60;

#[derive(Clone, Default)]
pub struct Step {
    /// The part that is the same for every rank.
    pub wish: Wish,
    pub choices: Vec<(Effect, Chosen)>,
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// Multiplies the sampling rate.
    Density(f64),
    Probe(&'static str),
    /// Keeps the MPI probe and the probes on functions to the chosen ranks.
    Only,
}

#[derive(Clone)]
pub enum Chosen {
    All,
    These(Ranks),
    /// A closure that is asked about each rank.
    Asked(Arc<FnPtr>),
}

/// The end of the search.
#[derive(Clone)]
pub struct Stop;

pub fn register(engine: &mut Engine) {
    engine.register_type_with_name::<Step>("Step").register_type_with_name::<Stop>("Stop");
    engine.register_fn("stop", || Stop);
    engine.register_fn("is_stop", |answer: Dynamic| answer.is::<Stop>());
    engine.register_fn("step", |name: &str, seconds: Dynamic| Step::default().named(name)?.lasting(seconds));
    engine.register_fn("named", |step: &mut Step, name: &str| step.clone().named(name));
    engine.register_fn("lasting", |step: &mut Step, seconds: Dynamic| step.clone().lasting(seconds));
    engine.register_fn("extend", |step: &mut Step| Step {
        wish: Wish { extend: true, ..step.wish.clone() },
        choices: step.choices.clone(),
    });
    for (name, probe) in [("count", MpiProbe::Count), ("events", MpiProbe::Events)] {
        engine.register_fn(name, move |step: &mut Step| step.with_mpi(Probes::all(probe)));
        engine.register_fn(name, move |step: &mut Step, families: Array| {
            let families = families.iter().map(|name| one_of(&FAMILIES, "call families", &name.to_string()));
            step.with_mpi(Probes { families: families.try_collect()?, ..Probes::all(probe) })
        });
    }
    engine.register_fn("functions", |step: &mut Step, names: Array| step.with_functions(&names));
    engine.register_fn("functions", |step: &mut Step, name: &str| step.with_functions(&[name.into()]));
    engine.register_fn("only", |step: &mut Step, ranks: Dynamic| step.with(Effect::Only, chosen(ranks)?));
    engine.register_fn("density", |step: &mut Step, part: Dynamic| step.with(density(&part)?, Chosen::All));
    engine.register_fn("density", |step: &mut Step, part: Dynamic, ranks: Dynamic| {
        step.with(density(&part)?, chosen(ranks)?)
    });
    engine.register_fn("probe", |step: &mut Step, name: &str| step.with(probe(name)?, Chosen::All));
    engine.register_fn("probe", |step: &mut Step, name: &str, ranks: Dynamic| {
        step.with(probe(name)?, chosen(ranks)?)
    });
}

// Rhai takes an argument that is passed by value out of its variable, so methods copy their step.
impl Step {
    fn named(mut self, name: &str) -> Outcome<Self> {
        check_name(name)?;
        self.wish.name = Most(name.to_owned());
        Ok(self)
    }

    fn lasting(mut self, seconds: Dynamic) -> Outcome<Self> {
        let seconds = number(&seconds)?;
        if !SECONDS.contains(&seconds) {
            return Err(format!(
                "a step lasts {} to {} seconds, not {seconds}",
                SECONDS.start(),
                SECONDS.end()
            )
            .into());
        }
        self.wish.nanos = Most((seconds * SECOND as f64) as Nanos);
        Ok(self)
    }

    /// Adds to what the step has, so that several properties can share it.
    pub fn with_mpi(&self, probes: Probes) -> Outcome<Self> {
        may_enter()?;
        let mut step = self.clone();
        step.wish.probes.merge(probes);
        Ok(step)
    }

    fn with_functions(&self, names: &[Dynamic]) -> Outcome<Self> {
        let functions = names.iter().map(|name| function(name.to_string().trim())).try_collect()?;
        let step = self.with_mpi(Probes { functions, ..Probes::default() })?;
        if step.wish.probes.functions.len() > MOST_FUNCTIONS {
            return Err(format!("a step probes at most {MOST_FUNCTIONS} functions").into());
        }
        Ok(step)
    }

    fn with(&self, effect: Effect, chosen: Chosen) -> Outcome<Self> {
        if self.choices.len() == MOST_CHOICES {
            return Err(format!("a step takes at most {MOST_CHOICES} probes and densities").into());
        }
        let mut step = self.clone();
        step.choices.push((effect, chosen));
        Ok(step)
    }
}

pub fn check_name(name: &str) -> Outcome<()> {
    match (1..=LONGEST_NAME).contains(&name.chars().count()) {
        true => Ok(()),
        false => Err(format!("a name has 1 to {LONGEST_NAME} characters").into()),
    }
}

fn function(name: &str) -> Outcome<String> {
    let is_symbol = name.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"_.$".contains(&letter));
    if !is_symbol || !(1..=LONGEST_FUNCTION_NAME).contains(&name.len()) {
        let rule = format!(
            "give it as `nm -D` shows it, without a version, in at most {LONGEST_FUNCTION_NAME} characters"
        );
        return Err(format!("{name:?} cannot be a function's symbol: {rule}").into());
    }
    if name.to_ascii_uppercase().trim_start_matches('P').starts_with("MPI_") {
        return Err(format!("{name} is an MPI call, which `count()` measures").into());
    }
    Ok(name.to_owned())
}

fn may_enter() -> Outcome<()> {
    match RUN.with_borrow(|run| run.declarations.manner.stays_outside) {
        true => Err("this probe enters the ranks, but the script declares `stays_outside()`".into()),
        false => Ok(()),
    }
}

fn density(part: &Dynamic) -> Outcome<Effect> {
    match number(part)? {
        part @ 0.0..=1.0 => Ok(Effect::Density(part)),
        part => Err(format!("a density is from 0 to 1 of what the budget allows, not {part}").into()),
    }
}

fn probe(name: &str) -> Outcome<Effect> {
    let probes = LOCAL_PROBES.iter().map(|probe| (probe.name, probe)).collect_vec();
    let probe = one_of(&probes, "probes", name)?;
    if probe.enters {
        may_enter()?;
    }
    Ok(Effect::Probe(probe.name))
}

fn chosen(ranks: Dynamic) -> Outcome<Chosen> {
    match ranks.try_cast_result::<FnPtr>() {
        Ok(closure) => Ok(Chosen::Asked(Arc::new(closure))),
        Err(ranks) => ranks::of(ranks).map(Chosen::These),
    }
}
