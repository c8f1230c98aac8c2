//! Edits that keep a report valid JSON. Changed bytes would seldom get past its syntax.

use fastrand::Rng;
use serde_json::{Value, json};

const TEXTS: [&str; 9] =
    ["", "0", "0-4294967294", "4294967295", "1,3,70000", "é\u{301}漢\t\n\u{1b}", "::<(", "/", "no-progress"];

pub fn mutate(bytes: &[u8], seed: u64) -> Option<Vec<u8>> {
    let (mut whole, random) = (serde_json::from_slice(bytes).ok()?, &mut Rng::with_seed(seed));
    for _ in 0..random.u8(1..4) {
        let other = pick(&mut whole, random).clone();
        edit(pick(&mut whole, random), other, random);
    }
    serde_json::to_vec(&whole).ok()
}

/// Descends at random, so that a short list's items are picked as often as a long one's.
fn pick<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let length = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if length == 0 || random.u8(..8) == 0 {
        return value;
    }
    let index = random.usize(..length);
    let inner = match value {
        Value::Object(fields) => fields.values_mut().nth(index).unwrap(),
        list => &mut list[index],
    };
    pick(inner, random)
}

fn edit(value: &mut Value, other: Value, random: &mut Rng) {
    match value {
        Value::Bool(flag) => *flag ^= true,
        Value::Number(_) if other.is_number() && random.bool() => *value = other,
        Value::Number(number) if number.is_f64() => {
            *value = json!(random.choice([0.0, 1.0, -1.0, 1e-320, 1e-9, 1e12, 1e308, -1e308]));
        }
        Value::Number(_) => {
            *value = json!(random.choice([0, 1, 2, 65, 1025, 1 << 31, u32::MAX.into(), 1 << 63, u64::MAX]));
        }
        Value::String(_) if other.is_string() && random.bool() => *value = other,
        Value::String(_) => *value = json!(random.choice(TEXTS)),
        Value::Array(items) if !items.is_empty() => {
            let index = random.usize(..items.len());
            match random.u8(..4) {
                0 => items.truncate(index),
                1 => items.reverse(),
                2 => drop(items.remove(index)),
                _ => items.push(items[index].clone()),
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            let name = random.choice(fields.keys()).unwrap().clone();
            fields.remove(&name);
        }
        _ => *value = other,
    }
}
