//! Explains the time in MPI that is not waiting.

use rankscope_data::seconds;
use rankscope_logp::Model;
use rankscope_logp::units::{bytes as size, seconds as duration};

use crate::amount::{Amount, ratio};
use crate::evidence::SiteTime;
use crate::property::Property;

const SMALL: f64 = 2048.0;
const LARGE: f64 = 32.0 * 1024.0;
/// A small message that takes longer than this is not bound by the message rate.
const RATE_BOUND: f64 = 30e-6;
/// Nor is a large one bound by bandwidth below this many bytes a second.
const BANDWIDTH_BOUND: f64 = 10e6;
/// Real traffic is allowed this many times the model's time, which is measured with warm caches.
const TOLERANCE: f64 = 3.0;
/// Small messages are taken to be combined into ones of this size.
const COMBINED: f64 = 16.0 * 1024.0;

/// A site's transfers, as the time that is left after its waits.
pub struct Transfers<'a> {
    pub site: &'a SiteTime,
    pub time: Amount,
    pub network: Option<&'a Model>,
    /// The part of the time in which the ranks had a core; the rest is not the network's fault.
    pub on_cpu: f64,
}

impl Transfers<'_> {
    fn bytes(&self) -> f64 {
        ratio(self.site.bytes, self.site.transfers)
    }

    fn each(&self) -> f64 {
        seconds(self.time.total) / self.site.transfers.max(1) as f64
    }

    /// The model, where it applies, and whether most messages stay on their host.
    fn model(&self) -> Option<(&Model, bool)> {
        let point_to_point = self.site.transfers > 0 && self.site.collective == 0;
        let near = self.site.between_hosts * 2 < self.site.transfers;
        self.network.filter(|model| point_to_point && model.covers(near)).map(|model| (model, near))
    }

    /// The time by property, each with what was measured.
    pub fn explain(&self) -> Vec<(Property, Amount, Option<String>)> {
        let (bytes, each) = (self.bytes(), self.each());
        let measured =
            format!("A transfer here has {} and takes {} on average", size(bytes as u64), duration(each));
        let expected = self.model().map(|(model, near)| {
            model.one_way(bytes as u64, near).max(model.send_overhead(bytes as u64, near))
        });
        if let Some(expected) = expected.filter(|expected| each * self.on_cpu > TOLERANCE * expected) {
            let needed = self.time.scaled(expected / each);
            let fact = format!("{measured}; the measured network needs {}.", duration(expected));
            return vec![
                (Property::SlowTransfer, self.time.without(&needed), Some(fact)),
                (self.bound(), needed, None),
            ];
        }
        let fact = match self.bound() {
            Property::SmallMessages => {
                Some(format!("{measured}.{}", self.gain_of_combining().unwrap_or_default()))
            }
            Property::LargeMessages => Some(format!("{measured}: {} a second.", size((bytes / each) as u64))),
            _ => None,
        };
        vec![(self.bound(), self.time, fact)]
    }

    fn bound(&self) -> Property {
        match (self.bytes(), self.each()) {
            _ if self.site.transfers == 0 || self.site.collective > 0 && self.site.bytes == 0 => {
                Property::MpiTime
            }
            (bytes, each) if bytes <= SMALL && each <= RATE_BOUND => Property::SmallMessages,
            (bytes, each) if bytes >= LARGE && bytes / each >= BANDWIDTH_BOUND => Property::LargeMessages,
            _ => Property::MpiTime,
        }
    }

    fn gain_of_combining(&self) -> Option<String> {
        let (model, near) = self.model()?;
        let apart = model.gap(self.bytes() as u64, near) * COMBINED / self.bytes().max(1.0);
        let saved = 1.0 - model.gap(COMBINED as u64, near) / apart;
        Some(format!(
            " By the network model, messages of {} would save {:.0}% of this time.",
            size(COMBINED as u64),
            100.0 * saved.max(0.0)
        ))
    }

    /// What a loop over all ranks moves, and what the model expects of a collective in its place.
    pub fn describe_loop(&self, hosts: u32) -> String {
        let (bytes, members) = (self.bytes(), self.site.loop_size.0);
        let gain = self.model().map(|(model, near)| {
            let hosts = if near { 1 } else { hosts.min(members as u32) };
            let looped = model.send_loop(bytes as u64, members as u32, hosts);
            let tree = model.broadcast(bytes as u64, members as u32, hosts);
            format!(
                " By the network model the loop takes {}, and MPI_Bcast {}.",
                duration(looped),
                duration(tree)
            )
        });
        format!(
            "The loop moves {} for each of {} other ranks.{}",
            size(bytes as u64),
            members.saturating_sub(1),
            gain.unwrap_or_default()
        )
    }
}
