//! The parts of a report that say where time went, whether or not it was lost.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, Nanos, Rank, RankSet, Site, Totals, seconds};
use rankscope_report::{
    self as report, CallTotals, Efficiency, HostBalance, HotFunction, Location, RankTime, StackTime,
    TimeSplit, Traffic,
};

use super::Context;
use super::names::{Function, as_shown, function, heaviest};
use crate::amount::{Amount, Share, ratio};
use crate::evidence::{Split, StackId, WHOLE};
use crate::focus::{Blocks, Focus};
use crate::merge::{Table, merged};
use crate::observation::site_of;

const MOST_FUNCTIONS: usize = 200;
const MOST_LINES: usize = 8;

/// Time by rank, and by place.
type GroupTime<'a> = (BTreeMap<Rank, Nanos>, BTreeMap<&'a Location, Nanos>);

/// Of a function or a loop. The fields are as in [`HotFunction`].
pub struct OwnTime<'a> {
    pub hottest: &'a Location,
    pub share: f64,
    pub spread: [f64; 2],
    pub busiest_rank: Rank,
    lines: Vec<(u32, f64)>,
}

pub fn time_split(split: &Split) -> TimeSplit {
    TimeSplit {
        user: split.share(Activity::User),
        mpi: split.share(Activity::Mpi),
        openmp: split.share(Activity::OpenMp),
        io: split.share(Activity::Io),
        off_cpu: ratio(split.off_cpu, split.total()),
    }
}

pub fn efficiency(context: &Context) -> Option<Efficiency> {
    let balance = &context.evidence.balance;
    let (mean, max) = (balance.mean(), balance.max());
    let busiest_host =
        balance.hosts.values().map(|&(sum, ranks)| ratio(sum, ranks * WHOLE)).fold(0.0, f64::max);
    (max > 0.0).then(|| Efficiency {
        parallel: mean,
        load_balance: mean / max,
        communication: max,
        hosts: (balance.hosts.len() > 1)
            .then(|| HostBalance { within: busiest_host / max, between: mean / busiest_host }),
        openmp: None,
    })
}

pub fn calls(context: &Context) -> Vec<CallTotals> {
    let line = |site: &Site| {
        let mut location = context.names.place(&[site.address]);
        if !context.names.is_users(site.address) {
            // Through a binding, counts belong to the user's line only if samples show just one.
            let sampled =
                context.mpi_stacks.iter().filter(|&&(id, _)| site_of(context.stack(id)).call == site.call);
            location =
                sampled.map(|&(id, _)| context.place(id)).all_equal_value().cloned().unwrap_or(location);
        }
        report::Site { call: site.call.to_string(), location }
    };
    let mut lines: BTreeMap<report::Site, (Totals, RankSet)> = BTreeMap::new();
    context.evidence.calls.iter().for_each(|(site, totals)| lines.add(line(site), totals.clone()));
    let shares = call_shares(context, line);
    let calls = lines.into_iter().sorted_by_key(|(_, (totals, _))| std::cmp::Reverse(totals.nanos));
    let calls = calls.map(|(site, (Totals { count, bytes, nanos }, ranks))| {
        let Share { value: share, margin } = shares.get(&site).copied().unwrap_or_default();
        CallTotals { site, count, bytes, seconds: seconds(nanos), ranks, share, margin }
    });
    calls.collect()
}

/// An MPI call's time is that of its findings. Another call's is that of the stacks through its site.
fn call_shares(context: &Context, line: impl Fn(&Site) -> report::Site) -> BTreeMap<report::Site, Share> {
    let (basis, stack_times) = (context.basis(), &context.evidence.tally.stack_times);
    let (mut mpi, mut others) = (BTreeMap::new(), BTreeMap::new());
    basis.sites.iter().for_each(|(site, times)| mpi.add(line(site), times.time));
    for site in context.evidence.calls.keys().filter(|site| !site.call.starts_with("MPI_")) {
        let through = stack_times.iter().filter(|(id, _)| context.stack(**id).frames.contains(&site.address));
        others.add(line(site), merged(through.map(|(_, time)| *time)));
    }
    let sampled = merged(stack_times.values().copied());
    let mpi = mpi.into_iter().map(|(line, time)| (line, time.share_of(&basis.whole, context.iterations)));
    mpi.chain(others.into_iter().map(|(line, time)| (line, time.share_of(&sampled, None)))).collect()
}

pub fn traffic(context: &Context) -> Vec<Traffic> {
    let blocks = Blocks::of_traffic(context.size);
    let cells = context.evidence.tally.traffic.iter();
    cells
        .map(|(&(from, to), &(messages, bytes))| Traffic {
            from: blocks.ranks(from),
            to: blocks.ranks(to),
            messages,
            bytes,
        })
        .collect()
}

pub fn profile(context: &Context) -> report::Profile {
    let blocks = Blocks::listed(context.size);
    let ranks = context.evidence.blocks.iter().map(|(&block, split)| RankTime {
        ranks: blocks.ranks(block),
        time: time_split(split),
        margins: margins(context, block),
    });
    report::Profile { ranks: ranks.collect(), functions: functions(context), ..report::Profile::default() }
}

impl Context<'_> {
    /// Stacks and loops are most of a report and of the time to make it, so quick steps go without.
    pub fn add_stacks(&self, profile: &mut report::Profile) {
        (profile.frames, profile.stacks) = stacks(self);
        profile.loops = super::node::hot_loops(self);
    }
}

fn margins(context: &Context, block: u32) -> TimeSplit {
    let Some(times) = context.evidence.tally.block_times.get(&block) else { return TimeSplit::default() };
    let whole = merged(times.iter().filter(|(activity, _)| activity.is_some()).map(|(_, time)| *time));
    let margin = |activity| times.get(&activity).map_or(0.0, |time| time.share_of(&whole, None).margin);
    TimeSplit {
        user: margin(Some(Activity::User)),
        mpi: margin(Some(Activity::Mpi)),
        openmp: margin(Some(Activity::OpenMp)),
        io: margin(Some(Activity::Io)),
        off_cpu: margin(None),
    }
}

fn function_margins(context: &Context) -> BTreeMap<Function, f64> {
    let stack_times = &context.evidence.tally.stack_times;
    let mut times: BTreeMap<Function, Amount> = BTreeMap::new();
    for (&id, &time) in stack_times.iter().filter(|(id, _)| is_own(context, **id)) {
        times.add(function(context.place(id)), time);
    }
    let whole = merged(stack_times.values().copied());
    times.into_iter().map(|(function, time)| (function, time.share_of(&whole, None).margin)).collect()
}

fn is_own(context: &Context, id: StackId) -> bool {
    matches!(context.stack(id).activity, Activity::User | Activity::Io)
}

/// The time of the user's own code, in the groups that `group_of` puts its stacks in.
pub fn own_times<'a, Group: Ord>(
    context: &'a Context,
    group_of: impl Fn(StackId) -> Option<Group>,
) -> impl Iterator<Item = (Group, OwnTime<'a>)> {
    let focus = Focus { size: context.size, ..Focus::default() };
    let profiles = &context.evidence.tally.profiles;
    let wholes: BTreeMap<Rank, Nanos> =
        profiles.iter().map(|(&rank, times)| (rank, times.values().sum())).collect();
    let whole: Nanos =
        wholes.iter().filter(|(rank, _)| focus.represents(**rank)).map(|(_, nanos)| nanos).sum();
    let mut groups: BTreeMap<Group, GroupTime> = BTreeMap::new();
    for (&rank, times) in profiles {
        for (&(id, _), &nanos) in times.iter().filter(|(doing, _)| is_own(context, doing.0)) {
            let Some(group) = group_of(id) else { continue };
            let (ranks, places) = groups.entry(group).or_default();
            ranks.add(rank, nanos);
            places.add(context.place(id), if focus.represents(rank) { nanos } else { 0 });
        }
    }
    groups.into_iter().filter_map(move |(group, (ranks, places))| {
        let of_rank =
            |(rank, whole): (&Rank, &Nanos)| (ratio(ranks.get(rank).copied().unwrap_or(0), *whole), *rank);
        let (least, most) = wholes.iter().map(of_rank).minmax_by(|a, b| a.0.total_cmp(&b.0)).into_option()?;
        let lines =
            merged(places.iter().filter_map(|(place, &nanos)| Some(BTreeMap::from([(place.line?, nanos)]))));
        let lines = lines.into_iter().sorted_by_key(|&(_, nanos)| std::cmp::Reverse(nanos)).take(MOST_LINES);
        let time = OwnTime {
            hottest: heaviest(places.iter().map(|(&place, &nanos)| (place, nanos as f64)))?,
            share: ratio(places.values().sum(), whole),
            spread: [least.0, most.0],
            busiest_rank: most.1,
            lines: lines.map(|(line, nanos)| (line, ratio(nanos, whole))).collect(),
        };
        Some((group, time))
    })
}

fn functions(context: &Context) -> Vec<HotFunction> {
    let margins = function_margins(context);
    let hot =
        own_times(context, |id| Some(function(context.place(id)))).map(|(function, time)| HotFunction {
            location: time.hottest.clone(),
            share: time.share,
            margin: margins.get(&function).copied().unwrap_or(0.0),
            spread: time.spread,
            busiest_rank: time.busiest_rank,
            lines: time.lines,
        });
    hot.sorted_by(|a, b| b.share.total_cmp(&a.share)).take(MOST_FUNCTIONS).collect()
}

fn stacks(context: &Context) -> (Vec<Location>, Vec<StackTime>) {
    let mut frames: BTreeMap<Location, u32> = BTreeMap::new();
    let mut paths: BTreeMap<StackId, Vec<u32>> = BTreeMap::new();
    let mut times: BTreeMap<(Rank, Vec<u32>), Nanos> = BTreeMap::new();
    for (&rank, profile) in &context.evidence.tally.profiles {
        for (&(id, _), &nanos) in profile {
            let path = paths.entry(id).or_insert_with(|| {
                let stack = context.stack(id);
                let callee = stack
                    .callee
                    .as_deref()
                    .map(|name| Location { function: name.to_owned(), ..Location::default() });
                let own = context.names.path(&stack.frames).map(|location| as_shown(&location)).collect_vec();
                let own = if own.is_empty() { vec![as_shown(context.place(id))] } else { own };
                let index = |location| {
                    let next = frames.len() as u32;
                    *frames.entry(location).or_insert(next)
                };
                own.into_iter().rev().chain(callee).map(index).collect()
            });
            times.add((rank, path.clone()), nanos);
        }
    }
    let frames = frames.into_iter().sorted_by_key(|&(_, index)| index).map(|(location, _)| location);
    let stacks =
        times.into_iter().map(|((rank, frames), nanos)| StackTime { rank, frames, seconds: seconds(nanos) });
    (frames.collect(), stacks.collect())
}
