//! Shares of the job's time. Arithmetic on them carries their margins along.

use rankscope_analysis::amount::Share;
use rankscope_analysis::property::HOLDS;
use rhai::{Dynamic, Engine};

use super::{fields, number};
use crate::sandbox::Outcome;

pub fn register(engine: &mut Engine) {
    fields!(engine, "Share", share: Share {
        value,
        margin,
        low = share.interval()[0],
        high = share.interval()[1],
    });
    engine.register_fn("to_string", |share: Share| format!("{:.1}%", 100.0 * share.value));
    engine.register_fn("to_debug", |share: Share| format!("{:.4} +- {:.4}", share.value, share.margin));
    engine.register_fn("holds_at", || HOLDS);
    engine.register_fn("clamp", |value: Dynamic, least: Dynamic, most: Dynamic| -> Outcome<f64> {
        Ok(number(&value)?.max(number(&least)?).min(number(&most)?))
    });

    let mut operator = |name: &str, apply: Operator| {
        engine
            .register_fn(name, move |left: Share, right: Dynamic| Ok(apply(left, of(&right)?)) as Outcome<_>);
        engine.register_fn(name, move |left: f64, right: Share| apply(exact(left), right));
        engine.register_fn(name, move |left: i64, right: Share| apply(exact(left as f64), right));
    };
    operator("<", |left, right| (left.value < right.value).into());
    operator("<=", |left, right| (left.value <= right.value).into());
    operator(">", |left, right| (left.value > right.value).into());
    operator(">=", |left, right| (left.value >= right.value).into());
    operator("==", |left, right| (left.value == right.value).into());
    operator("!=", |left, right| (left.value != right.value).into());
    // Margins add up, since the errors of two shares of one job are not independent.
    operator("+", |left, right| share(left.value + right.value, left.margin + right.margin));
    operator("-", |left, right| share(left.value - right.value, left.margin + right.margin));
    operator("*", |left, right| {
        share(left.value * right.value, left.margin * right.value.abs() + right.margin * left.value.abs())
    });
    operator("/", |left, right| {
        let quotient = left.value / right.value;
        share(quotient, (left.margin + right.margin * quotient.abs()) / right.value.abs())
    });
}

type Operator = fn(Share, Share) -> Dynamic;

fn share(value: f64, margin: f64) -> Dynamic {
    Dynamic::from(Share { value, margin })
}

fn exact(value: f64) -> Share {
    Share { value, margin: 0.0 }
}

fn of(value: &Dynamic) -> Outcome<Share> {
    value.read_lock::<Share>().map_or_else(|| number(value).map(exact), |share| Ok(*share))
}
