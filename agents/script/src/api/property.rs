//! The properties that a script defines.

use itertools::Itertools;
use rankscope_analysis::property::{HOLDS, LISTED};
use rankscope_analysis::strategy::{Digest, MpiProbe, Probes};
use rhai::{Array, Dynamic, Engine, FnPtr, Map, NativeCallContext};

use super::declarations::declare;
use super::digests::Job;
use super::step::{self, Step};
use super::subjects::{KINDS, Kind};
use super::{kind_of, number, one_of};
use crate::sandbox::{Outcome, RUN};

const MOST_PROPERTIES: usize = 32;
const KEYS: [&str; 8] = ["over", "meaning", "measure", "when", "severity", "threshold", "advice", "refines"];

#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub over: Kind,
    /// Each is a string, or a closure that makes one for a subject.
    pub meaning: Dynamic,
    pub advice: Dynamic,
    pub measure: Option<FnPtr>,
    pub when: Option<FnPtr>,
    pub severity: Option<FnPtr>,
    /// The share of the job's time, over all subjects, at which it holds.
    pub threshold: f64,
    pub refines: Option<String>,
}

pub fn register(engine: &mut Engine) {
    engine.register_fn("property", |name: &str, definition: Map| {
        let property = Property::new(name, definition, &all())?;
        declare(|declared| declared.properties.push(property))
    });
    engine.register_fn("open_properties", |job: &mut Job| -> Array {
        open(job).map(|property| property.name.into()).collect()
    });
    engine.register_fn("measure", |context: NativeCallContext, step: &mut Step, job: Job| {
        open(&job).try_fold(step.clone(), |step, property| property.add_probes(step, &context))
    });
}

pub fn all() -> Vec<Property> {
    RUN.with_borrow(|run| run.declarations.properties.clone())
}

/// Those that refine nothing, or something that holds.
fn open(job: &Digest) -> impl Iterator<Item = Property> {
    all()
        .into_iter()
        .filter(|property| property.refines.as_ref().is_none_or(|parent| job.holding.contains(parent)))
}

impl Property {
    fn new(name: &str, mut definition: Map, earlier: &[Property]) -> Outcome<Self> {
        step::check_name(name)?;
        let built_in = rankscope_analysis::Property::ALL.iter().map(|property| property.name());
        let known = built_in.chain(earlier.iter().map(|property| property.name.as_str())).collect_vec();
        if known.contains(&name) {
            return Err(format!("there is a property {name:?} already").into());
        }
        if earlier.len() == MOST_PROPERTIES {
            return Err(format!("a script defines at most {MOST_PROPERTIES} properties").into());
        }
        if let Some(key) = definition.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!("a property has no `{key}`; it has {}", KEYS.join(", ")).into());
        }

        let mut take = |key: &str| definition.remove(key);
        let over = take("over").ok_or_else(|| {
            format!("a property needs `over`, which is one of {}", KINDS.map(|kind| kind.0).join(", "))
        })?;
        let over = one_of(&KINDS, "things that a property can be `over`", &over.to_string())?;
        let parents = known.iter().map(|&name| (name, name)).collect_vec();
        let refines = take("refines").map(|name| one_of(&parents, "properties so far", &name.to_string()));
        let refines = refines.transpose()?.map(str::to_owned);
        let usual = if refines.is_some() { LISTED } else { HOLDS };
        let threshold = take("threshold").map_or(Ok(usual), |threshold| number(&threshold))?;
        if !(0.0..=1.0).contains(&threshold) {
            return Err(
                format!("`threshold` is a share of the job's time, from 0 to 1, not {threshold}").into()
            );
        }
        let property = Self {
            name: name.to_owned(),
            over,
            meaning: wording("meaning", take("meaning"))?,
            advice: wording("advice", take("advice"))?,
            measure: closure("measure", take("measure"))?,
            when: closure("when", take("when"))?,
            severity: closure("severity", take("severity"))?,
            threshold,
            refines,
        };
        if over == Kind::Ranks && property.severity.is_none() {
            return Err("a property over ranks needs a `severity`, such as `|rank| rank.io`".into());
        }
        Ok(property)
    }

    pub fn add_probes(&self, step: Step, context: &NativeCallContext) -> Outcome<Step> {
        match (&self.measure, self.over) {
            (Some(measure), _) => {
                let answer: Dynamic = measure.call_within_context(context, (step,))?;
                let wrong =
                    |other| format!("`measure` of {} must give its step, not {}", self.name, kind_of(&other));
                Ok(answer.try_cast_result().map_err(wrong)?)
            }
            (None, Kind::Calls) => step.with_mpi(Probes::all(MpiProbe::Count)),
            (None, Kind::Findings) => step.with_mpi(Probes::all(MpiProbe::Events)),
            (None, Kind::Functions | Kind::Ranks) => Ok(step),
        }
    }
}

fn closure(key: &str, value: Option<Dynamic>) -> Outcome<Option<FnPtr>> {
    let wrong =
        |other| format!("`{key}` must be a closure, such as `|it| ...`, not {}", kind_of(&other)).into();
    value.map(|value| value.try_cast_result().map_err(wrong)).transpose()
}

fn wording(key: &str, value: Option<Dynamic>) -> Outcome<Dynamic> {
    match value.unwrap_or_else(|| "".into()) {
        value if value.is_string() || value.is::<FnPtr>() => Ok(value),
        other => Err(format!("`{key}` must be a string or a closure, not {}", kind_of(&other)).into()),
    }
}
