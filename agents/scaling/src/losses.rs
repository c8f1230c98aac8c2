//! What a point costs beyond the base's work.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::scaling::{Loss, LossKind};

use crate::account::{Key, Measure};
use crate::cache::Cache;
use crate::point::Point;

/// Slighter losses are listed together.
const LISTED: f64 = 0.005;
const OTHER: &str = "(other)";

pub struct Comparison<'a> {
    pub point: &'a Point<'a>,
    pub base: &'a Point<'a>,
    /// How many times the base's problem the point has, and how many times its processors.
    pub growth: f64,
    pub more: f64,
}

impl Comparison<'_> {
    /// What the point would cost if it scaled perfectly. One processor waits for nobody, so all
    /// its time is needed; several may already be losing some.
    fn ideal(&self) -> impl Iterator<Item = (&Key, Measure)> {
        let alone = self.base.run().processors() == 1;
        let needed = self.base.entries.iter().filter(move |(key, _)| alone || key.0 == LossKind::ExtraWork);
        needed.map(|(key, cost)| {
            (key, Measure { value: cost.value * self.growth, margin: cost.margin * self.growth })
        })
    }

    pub fn efficiency(&self) -> f64 {
        self.ideal().map(|(_, cost)| cost.value).sum::<f64>() / self.point.cost()
    }

    /// The part of the base's problem that a processor has, if the base's had all.
    pub fn working_set(&self) -> f64 {
        self.growth / self.more
    }

    pub fn losses(&self, cache: &Cache) -> Vec<Loss> {
        let mut lost = self.point.entries.clone();
        for (key, ideal) in self.ideal() {
            let entry = lost.entry(key.clone()).or_default();
            let margin =
                if std::ptr::eq(self.point, self.base) { 0.0 } else { entry.margin.hypot(ideal.margin) };
            *entry = Measure { value: entry.value - ideal.value, margin };
        }
        for (function, effect) in cache.effects(self) {
            let work = lost.entry((LossKind::ExtraWork, function.to_owned())).or_default();
            work.value -= effect;
            let margin = work.margin;
            lost.insert((LossKind::CacheSpace, function.to_owned()), Measure { value: effect, margin });
        }

        let cost = self.point.cost();
        let mut listed: BTreeMap<Key, Measure> = BTreeMap::new();
        for ((kind, function), entry) in lost {
            let function = if entry.value.abs() >= LISTED * cost { function } else { OTHER.to_owned() };
            let sum = listed.entry((kind, function)).or_default();
            *sum = Measure { value: sum.value + entry.value, margin: sum.margin.hypot(entry.margin) };
        }
        let losses = listed.into_iter().map(|((kind, function), entry)| {
            let (share, margin) = (entry.value / cost, entry.margin / cost);
            Loss { kind, function, share, interval: [share - margin, (share + margin).min(share.max(1.0))] }
        });
        let real = losses.filter(|loss| loss.share.abs() > 1e-9);
        real.sorted_by(|a, b| b.share.abs().total_cmp(&a.share.abs())).collect()
    }
}
