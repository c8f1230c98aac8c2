//! How long a point would take if something were different.

use rankscope_report::scaling::{Change, LossKind, WhatIf};

use crate::Questions;
use crate::account::Measure;
use crate::cache::Cache;
use crate::losses::Comparison;

/// An estimate from another machine's behaviour may be off by this part of the change.
const MODEL_ERROR: f64 = 0.25;

pub fn answers(comparison: &Comparison, cache: &Cache, questions: &Questions) -> Vec<WhatIf> {
    let point = comparison.point;
    let answer = |change, label: &str, saved: Measure| {
        let seconds = point.seconds * (1.0 - saved.value).max(0.0);
        let margin = (point.margin * (1.0 - saved.value)).hypot(point.seconds * saved.margin);
        WhatIf {
            change,
            label: label.to_owned(),
            seconds,
            interval: [(seconds - margin).max(0.0), seconds + margin],
        }
    };
    let modelled = |value: f64| Measure { value, margin: MODEL_ERROR * value.abs() };
    let (imbalance, work) = (point.share(LossKind::LoadImbalance), point.share(LossKind::ExtraWork).value);
    let mut answers = Vec::new();
    if point.run().processors() > 1 {
        answers.push(answer(Change::NoImbalance, "no imbalance", imbalance));
        answers.push(answer(
            Change::FreeSynchronization,
            "free synchronization",
            point.share(LossKind::Synchronization),
        ));
    }
    if let Some(saving) = cache.saving(comparison, questions.cache_factor).filter(|_| work > 0.0) {
        // Waiting for work shrinks with that work.
        let saved = saving / point.cost() * (1.0 + imbalance.value / work);
        answers.push(answer(
            Change::OtherCache,
            &format!("{}x the cache", questions.cache_factor),
            modelled(saved),
        ));
    }
    if let Some(networks) = questions.networks.as_ref().filter(|_| point.run().ranks() > 1) {
        let now = point.share(LossKind::Communication).value;
        answers.push(answer(
            Change::OtherNetwork,
            &networks.label,
            modelled(now - networks.share(point.run(), now)),
        ));
    }
    answers
}
