//! The hot loops. Each sample belongs to the innermost loop in any of its frames.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::{HotLoop, Location};

use super::Context;
use crate::conclude::names::as_shown;
use crate::conclude::profile::own_times;
use crate::property::LISTED;

const MOST_LOOPS: usize = 100;

pub fn hot_loops(context: &Context) -> Vec<HotLoop> {
    let stacks = context.evidence.tally.stacks.iter();
    let loops: BTreeMap<_, Vec<Location>> =
        stacks.filter_map(|(&id, stack)| Some((id, context.names.innermost_loop(&stack.frames)?))).collect();
    let hot = own_times(context, |id| loops.get(&id)).filter(|(_, time)| time.spread[1] >= LISTED / 10.0);
    let hot = hot.filter_map(|(frames, time)| {
        let (location, inlined_into) = frames.split_first()?;
        Some(HotLoop {
            location: location.clone(),
            inlined_into: inlined_into.to_vec(),
            hottest: as_shown(time.hottest),
            share: time.share,
            spread: time.spread,
            busiest_rank: time.busiest_rank,
        })
    });
    hot.sorted_by(|a, b| b.share.total_cmp(&a.share)).take(MOST_LOOPS).collect()
}
