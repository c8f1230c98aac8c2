//! Flame graphs that set the culprits' stacks against their peers'.

use itertools::Itertools;
use maud::{Html, html};
use rankscope_report::{Location, RankSet, Report};
use serde_json::json;

use super::widgets::{key, readout, switcher};
use crate::call_tree::{CallTree, ROOT, frames};
use crate::phrase;

const MOST_COMPARISONS: usize = 3;
const MOST_FRAMES: usize = 2000;
const MOST_DEPTH: usize = 64;

pub fn section(report: &Report) -> Option<Html> {
    let sampled: RankSet = report.profile.stacks.iter().map(|stack| stack.rank).collect();
    if sampled.is_empty() {
        return None;
    }
    let losses = phrase::losses(report);
    let causes = losses.iter().filter(|loss| loss.notable).filter_map(|loss| loss.cause());
    let culprits = causes.map(|cause| cause.ranks.intersection(&sampled));
    let comparisons =
        culprits.filter(|set| !set.is_empty() && *set != sampled).unique().take(MOST_COMPARISONS);
    let mut views = comparisons
        .map(|culprits| {
            let name = format!("Culprit {} and peers", phrase::ranks(&culprits));
            let peers = sampled.without(&culprits);
            (name, graphs(report, &[("Culprit: ", culprits), ("Peers: ", peers)]))
        })
        .collect_vec();
    views.push(("All together".into(), graphs(report, &[("", sampled.clone())])));
    Some(html! {
        p.intro {
            "Sampled call stacks, with callers above callees. A frame is as wide as its share of the time."
            @if sampled.len() < report.job.ranks.into() { " The report keeps the stacks of some ranks only." }
        }
        .card { (switcher(views)) }
    })
}

/// A graph for each of one or two groups of ranks.
fn graphs(report: &Report, groups: &[(&str, RankSet)]) -> Html {
    let root = Location { function: "all".into(), ..Location::default() };
    let mut tree = CallTree::<[f64; 2]>::new(&root);
    for stack in &report.profile.stacks {
        if let Some(group) = groups.iter().position(|(_, ranks)| ranks.contains(stack.rank)) {
            tree.at(frames(report, stack).take(MOST_DEPTH))[group] += stack.seconds.max(0.0);
        }
    }
    for index in (1..tree.nodes.len()).rev() {
        let (parent, [first, second]) = (tree.nodes[index].parent, tree.nodes[index].value);
        let sum = &mut tree.nodes[parent].value;
        *sum = [sum[0] + first, sum[1] + second];
    }
    let totals = tree.nodes[ROOT].value.map(|total| total.max(f64::MIN_POSITIVE));
    let shares = |value: [f64; 2]| [0, 1].map(|group| (value[group] / totals[group] * 1e5).round() / 1e5);
    let width = |value| shares(value).into_iter().fold(0.0, f64::max);
    let widths = tree.nodes.iter().map(|node| width(node.value));
    let too_thin = widths.sorted_by(|a, b| b.total_cmp(a)).nth(MOST_FRAMES).unwrap_or_default();
    let shown = tree.preorder().into_iter().filter(|node| width(node.value) > too_thin).map(|node| {
        json!({
            "depth": node.depth,
            "name": phrase::function(node.location),
            "shares": shares(node.value)[..groups.len()],
        })
    });
    html! {
        figure.flame data-frames=(json!(shown.collect_vec()).to_string()) {
            @for (role, ranks) in groups {
                h4 { (role) (phrase::ranks(ranks)) }
                .graph tabindex="0" role="application"
                    aria-label={ "Flame graph of " (phrase::ranks(ranks)) } {}
            }
            @if groups.len() > 1 {
                p.keys {
                    (key("more", "the culprit spends more time here")) (key("less", "the peers do"))
                    (key("same", "about the same"))
                }
            }
            (readout("Click a frame to zoom. Arrow keys move, Enter zooms, Escape returns."))
        }
    }
}
