//! The step that a script asks for. It only wishes: the frontend fits it to the budget.

use std::sync::Arc;

use itertools::Itertools;
use rankscope_analysis::merge::Most;
use rankscope_analysis::strategy::{LOCAL_PROBES, MpiProbe, Probes, Wish};
use rankscope_data::{Family, Nanos, SECOND};
use rhai::{Array, Dynamic, Engine, FnPtr};

use super::number;
use super::ranks::{self, Ranks};
use crate::sandbox::{Outcome, RUN};

const SECONDS: std::ops::RangeInclusive<f64> = 0.01..=3600.0;
const LONGEST_NAME: usize = 40;
const MOST_CHOICES: usize = 32;
const FAMILIES: [(&str, Family); 4] = [
    ("point-to-point", Family::PointToPoint),
    ("collective", Family::Collective),
    ("one-sided", Family::OneSided),
    ("file-io", Family::FileIo),
];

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
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) {
            return Err(format!("a step's name has 1 to {LONGEST_NAME} characters").into());
        }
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

    fn with_mpi(&self, probes: Probes) -> Outcome<Self> {
        may_enter()?;
        let mut step = self.clone();
        (step.wish.probes.mpi, step.wish.probes.families) = (probes.mpi, probes.families);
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

fn one_of<T: Copy>(known: &[(&str, T)], kind: &str, name: &str) -> Outcome<T> {
    let found = known.iter().find(|known| known.0.eq_ignore_ascii_case(name.trim()));
    let names = || known.iter().map(|known| known.0).join(", ");
    found.map(|known| known.1).ok_or_else(|| format!("{name:?} is none of the {kind}: {}", names()).into())
}
