//! The report's timeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rankscope_data::Rank;
use rankscope_report as report;

use super::Names;
use crate::property::Property;
use crate::protocol::Timeline;

/// Joins the ranks' events into the report's timeline.
pub fn timeline(ranks: &BTreeMap<Rank, Arc<Timeline>>, names: &Names) -> Option<report::Timeline> {
    let sites = ranks.values().flat_map(|timeline| &timeline.sites).sorted().dedup().collect_vec();
    let renumbered = ranks.values().map(|timeline| {
        let numbers = timeline
            .sites
            .iter()
            .map(|site| sites.partition_point(|other| *other < site) as u32)
            .collect_vec();
        let mut events = timeline.events.clone();
        events.calls.iter_mut().for_each(|call| call.2 = numbers[call.2 as usize]);
        events
    });
    let named = sites
        .iter()
        .map(|site| report::Site { call: site.call.to_string(), location: names.place(&[site.address]) });
    Some(report::Timeline {
        nanos: ranks.values().map(|timeline| timeline.nanos).max()?,
        sites: named.collect(),
        properties: Property::ALL.iter().map(|property| property.name().to_owned()).collect(),
        ranks: renumbered.collect(),
    })
}
