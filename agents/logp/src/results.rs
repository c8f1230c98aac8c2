//! Times by size, from whichever tool measured them.

use std::collections::BTreeMap;

use rankscope_report::network::{Controls, Link, Network, Point};

use crate::Estimate;

#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    pub tool: Tool,
    pub curves: Vec<Curve>,
    /// Empty unless the tool is rankscope.
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Rankscope,
    NetPipe,
    Osu,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub quantity: Quantity,
    /// `None` if the tool does not say.
    pub same_host: Option<bool>,
    /// Positive seconds, by bytes.
    pub times: BTreeMap<u64, Estimate>,
    pub controls: Controls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    OneWay,
    /// The time of each message in a stream, which is what a bandwidth test measures.
    Gap,
}

impl From<&Network> for Results {
    fn from(network: &Network) -> Self {
        let curve = |link: &Link, quantity| {
            let time = |point: &Point| match quantity {
                Quantity::OneWay => Estimate { value: point.one_way_s, error: point.one_way_error_s },
                Quantity::Gap => Estimate { value: point.gap_s, error: point.gap_error_s },
            };
            let times = link.points.iter().map(|point| (point.bytes, time(point)));
            let times = times.filter(|(_, time)| time.value > 0.0).collect();
            Curve { quantity, same_host: Some(link.same_host), times, controls: link.controls }
        };
        let curves =
            network.links().flat_map(|link| [Quantity::OneWay, Quantity::Gap].map(|of| curve(link, of)));
        let curves = curves.filter(|curve| !curve.times.is_empty()).collect();
        Self { tool: Tool::Rankscope, curves, environment: network.environment.clone() }
    }
}

impl Curve {
    /// The time at this size, or at one within 0.1%: NetPIPE perturbs sizes, and rounds them on screen.
    pub(crate) fn near(&self, bytes: u64) -> Option<Estimate> {
        let slack = bytes / 1000;
        let close = self.times.range(bytes - slack..=bytes.saturating_add(slack));
        close.min_by_key(|(size, _)| size.abs_diff(bytes)).map(|(_, time)| *time)
    }
}
