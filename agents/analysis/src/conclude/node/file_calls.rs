//! The report's table of file calls, by line and by file.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_data::{Activity, Site, Totals, seconds};
use rankscope_report::{self as report, FileTotals, Location};

use super::Context;
use crate::conclude::names::as_shown;
use crate::merge::{Merge, Table};
use crate::node::{FileGroup, PathShape, is_mpi_io};

pub fn file_totals(context: &Context) -> Vec<FileTotals> {
    let mut lines = BTreeMap::<report::Site, BTreeMap<PathShape, FileGroup>>::new();
    for ((site, shape), group) in &context.evidence.node.file_calls {
        let line = report::Site { call: site.call.to_string(), location: place(context, site) };
        lines.entry(line).or_default().add(shape.clone(), group.clone());
    }
    let mut totals = Vec::new();
    for (site, mut groups) in lines {
        // In a collective call, few ranks touch the file.
        if is_mpi_io(&site.call)
            && groups.keys().filter(|shape| shape.is_named()).count() == 1
            && let Some(unnamed) = groups.remove(&PathShape::default())
        {
            groups.values_mut().for_each(|named| named.merge(unnamed.clone()));
        }
        totals.extend(groups.into_iter().map(|(shape, group)| {
            let (Totals { count, bytes, nanos }, path) = (group.totals, shape.with(&group.numbers));
            FileTotals { site: site.clone(), path, count, bytes, seconds: seconds(nanos), ranks: group.ranks }
        }));
    }
    totals.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    totals
}

/// A call that an interpreter or a runtime makes belongs to the user's line if samples show just one.
fn place(context: &Context, site: &Site) -> Location {
    let sampled = || {
        let stacks =
            context.evidence.tally.node.files.keys().map(|&id| (context.stack(id), context.place(id)));
        let alike = stacks.filter(|(stack, _)| match stack.callee.as_deref() {
            Some(callee) if stack.activity == Activity::Mpi => *callee == *site.call,
            _ => !is_mpi_io(&site.call),
        });
        let (same, others): (Vec<_>, Vec<_>) = alike
            .partition(|(stack, _)| stack.callee.as_ref().is_some_and(|name| name.contains(&*site.call)));
        let moves_data = ["read", "write"].iter().any(|verb| site.call.contains(verb));
        let stacks = if same.is_empty() && moves_data { others } else { same };
        stacks.into_iter().map(|(_, place)| as_shown(place)).all_equal_value().ok()
    };
    let sampled = (!context.names.is_users(site.address)).then(sampled).flatten();
    sampled.unwrap_or_else(|| context.names.place(&[site.address]))
}
