//! Sets of ranks, and the ways in which a script chooses some.

use std::sync::Arc;

use rankscope_data::{Rank, RankSet};
use rhai::{Array, Dynamic, Engine};

use super::{fields, kind_of};
use crate::sandbox::Outcome;

pub type Ranks = Arc<RankSet>;

pub fn register(engine: &mut Engine) {
    fields!(engine, "Ranks", ranks: Ranks {
        len = ranks.len(),
        is_empty = ranks.is_empty(),
    });
    engine.register_fn("ranks", of);
    engine.register_fn("len", |ranks: Ranks| ranks.len() as i64);
    engine.register_fn("is_empty", |ranks: Ranks| ranks.is_empty());
    engine.register_fn("to_debug", |ranks: Ranks| format!("{ranks:?}"));
    engine.register_fn("to_string", |ranks: Ranks| ranks.to_string());
    engine.register_fn("contains", |ranks: Ranks, rank: i64| {
        rank.try_into().is_ok_and(|rank| ranks.contains(rank))
    });
    engine.register_fn("-", |ranks: Ranks, other: Ranks| Arc::new(ranks.without(&other)));
    engine.register_fn("+", |mut ranks: Ranks, other: Ranks| {
        Arc::make_mut(&mut ranks).add(&other);
        ranks
    });
}

/// From a set, a text such as `"0-2,4"`, one rank or an array of ranks.
pub fn of(value: Dynamic) -> Outcome<Ranks> {
    if let Some(ranks) = value.read_lock::<Ranks>() {
        return Ok(ranks.clone());
    }
    if let Ok(text) = value.as_immutable_string_ref() {
        return text.parse::<RankSet>().map(Arc::new).map_err(|error| error.to_string().into());
    }
    let rank = |value: &Dynamic| -> Outcome<Rank> {
        let number = value.as_int().map_err(|_| format!("ranks are needed here, not {}", kind_of(value)))?;
        number.try_into().map_err(|_| format!("{number} is not a rank").into())
    };
    let values = value.try_cast_result::<Array>().unwrap_or_else(|single| vec![single]);
    values.iter().map(rank).collect::<Outcome<RankSet>>().map(Arc::new)
}
