//! All that a script can see and do. docs/scripting.md is its reference.

pub mod declarations;
pub mod digests;
pub mod property;
mod ranks;
mod share;
pub mod step;
pub mod subjects;

use itertools::Itertools;
use rankscope_analysis::amount::Share;
use rankscope_data::RankSet;
use rhai::{Dynamic, Engine};

use crate::sandbox::Outcome;

pub fn register(engine: &mut Engine) {
    declarations::register(engine);
    digests::register(engine);
    property::register(engine);
    ranks::register(engine);
    share::register(engine);
    step::register(engine);
}

/// Gives scripts a read-only type: `name` stands for a field, and `name = value` computes one.
macro_rules! fields {
    ($engine:ident, $label:literal, $this:ident: $kind:ty { $($name:ident $(= $value:expr)?,)* }) => {
        $engine.register_type_with_name::<$kind>($label);
        $($engine.register_get(stringify!($name), |$this: &mut $kind| {
            $crate::api::Value::value(&$crate::api::fields!(@ $this.$name $(= $value)?))
        });)*
    };
    (@ $this:ident.$name:ident) => { $this.$name };
    (@ $this:ident.$name:ident = $value:expr) => { $value };
}
use fields;

/// How a field appears in a script.
pub trait Value {
    fn value(&self) -> Dynamic;
}

macro_rules! values {
    ($($kind:ty: |$this:ident| $value:expr,)*) => {
        $(impl Value for $kind {
            fn value(&self) -> Dynamic {
                let $this = self;
                Dynamic::from($value)
            }
        })*
    };
}

values! {
    bool: |flag| *flag,
    u32: |count| i64::from(*count),
    u64: |count| i64::try_from(*count).unwrap_or(i64::MAX),
    f64: |number| *number,
    &str: |text| text.to_string(),
    String: |text| text.clone(),
    Share: |share| *share,
    RankSet: |ranks| std::sync::Arc::new(ranks.clone()),
}

/// Wherever a number is wanted, a whole number or a share will do.
fn number(value: &Dynamic) -> Outcome<f64> {
    let whole = || value.as_int().ok().map(|whole| whole as f64);
    let share = || value.read_lock::<Share>().map(|share| share.value);
    let number = value.as_float().ok().or_else(whole).or_else(share);
    number.ok_or_else(|| format!("a number is needed here, not {}", kind_of(value)).into())
}

pub fn kind_of(value: &Dynamic) -> &'static str {
    match crate::sandbox::ENGINE.map_type_name(value.type_name()) {
        "()" => "nothing",
        name => name,
    }
}

fn one_of<T: Copy>(known: &[(&str, T)], kind: &str, name: &str) -> Outcome<T> {
    let found = known.iter().find(|known| known.0.eq_ignore_ascii_case(name.trim()));
    let names = || known.iter().map(|known| known.0).join(", ");
    found.map(|known| known.1).ok_or_else(|| format!("{name:?} is none of the {kind}: {}", names()).into())
}
