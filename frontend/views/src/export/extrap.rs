//! A scaling study as JSON Lines for Extra-P: one line for each function in each run.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rankscope_report::scaling::{Scaling, ScalingPoint};
use serde_json::json;

use super::Error;
use crate::plain;

/// The call path of the whole run. The functions are below it.
const ROOT: &str = "run";

type Parameter = (&'static str, fn(&ScalingPoint) -> u32);

const PARAMETERS: [Parameter; 2] = [("p", |point| point.ranks), ("t", |point| point.threads)];

pub fn lines(study: &Scaling) -> Result<Vec<u8>, Error> {
    let points = study.points.iter().filter(|point| !point.oversubscribed).collect_vec();
    if points.is_empty() {
        return Err(Error::NoPoints);
    }
    let mut varied = PARAMETERS
        .iter()
        .filter(|(_, value)| !points.iter().map(|point| value(point)).all_equal())
        .collect_vec();
    if varied.is_empty() {
        varied.push(&PARAMETERS[0]);
    }
    let names: BTreeSet<_> =
        points.iter().flat_map(|point| &point.functions).map(|each| &each.function).collect();

    let mut text = String::new();
    for point in points {
        let params: BTreeMap<_, _> = varied.iter().map(|(name, value)| (name, value(point))).collect();
        let times: BTreeMap<_, _> =
            point.functions.iter().map(|each| (&each.function, &each.seconds)).collect();
        let none = vec![0.0; point.repeats.len()];
        let functions = names.iter().map(|name| {
            // Extra-P cuts a call path at each arrow.
            let path = format!("{ROOT}->{}", plain(name).replace("->", "- >"));
            (path, times.get(name).copied().unwrap_or(&none))
        });
        for (path, runs) in [(ROOT.to_owned(), &point.repeats)].into_iter().chain(functions) {
            for seconds in runs {
                text += &json!({"params": params, "callpath": path, "metric": "time", "value": seconds})
                    .to_string();
                text.push('\n');
            }
        }
    }
    Ok(text.into_bytes())
}
