//! A heat map of where each rank's time goes.

use maud::{Html, html};
use rankscope_report::{RankSet, RankTime, Report, TimeSplit};

use super::heat::{Cell, Heat};
use super::widgets::switcher;
use crate::phrase::{self, percent};

const MOST_CELLS: usize = 1024;
const MOST_LABELLED: usize = 64;
/// The scale spans at least this much, so that noise does not look like imbalance.
const LEAST_RANGE: f64 = 0.2;

type Share = fn(&TimeSplit) -> f64;

const MEASURES: [(&str, &str, Share); 5] = [
    ("Own code", "in the program's own code", |time| time.user),
    ("MPI", "in MPI", |time| time.mpi),
    ("OpenMP runtime", "in the OpenMP runtime", |time| time.openmp),
    ("I/O", "in I/O", |time| time.io),
    ("Off the CPU", "off the CPU", |time| time.off_cpu),
];

pub fn section(report: &Report) -> Option<Html> {
    let ranks = &report.profile.ranks;
    let culprits = phrase::losses(report).iter().find_map(|loss| Some(loss.cause()?.ranks.clone()));
    let culprits = culprits.filter(|set| set.len() < report.job.ranks.into()).unwrap_or_default();
    let measures = MEASURES.iter().filter(|(.., share)| ranks.iter().any(|rank| share(&rank.time) >= 0.001));
    let maps: Vec<_> = measures
        .map(|&(name, phrase, share)| (name.to_owned(), map(ranks, &culprits, phrase, share).render()))
        .collect();
    (!maps.is_empty()).then(|| {
        html! {
            p.intro {
                "The share of each rank's time"
                @if ranks.len() > MOST_CELLS || ranks.iter().any(|block| block.ranks.len() > 1) {
                    ", averaged over blocks of neighbours"
                }
                "."
                @if !culprits.is_empty() {
                    " A corner flag marks the main cause: " (phrase::ranks(&culprits)) "."
                }
            }
            .card { (switcher(maps)) }
        }
    })
}

fn map(ranks: &[RankTime], culprits: &RankSet, measure: &str, share: Share) -> Heat {
    let blocks = ranks.chunks(ranks.len().div_ceil(MOST_CELLS)).map(|members| {
        let mut set = RankSet::default();
        members.iter().for_each(|member| set.add(&member.ranks));
        let sum: f64 = members.iter().map(|member| share(&member.time) * member.ranks.len() as f64).sum();
        (sum / set.len().max(1) as f64, set)
    });
    let blocks: Vec<_> = blocks.collect();
    let (least, most) =
        blocks.iter().fold((1.0, 0.0), |(least, most), (value, _)| (value.min(least), value.max(most)));
    let low = f64::max(0.0, least.min((least + most - LEAST_RANGE) / 2.0)).min(1.0 - LEAST_RANGE);
    let high = most.max(low + LEAST_RANGE);
    let cells = blocks.iter().map(|(value, set)| Cell {
        shade: Some((value - low) / (high - low)),
        label: if blocks.len() <= MOST_LABELLED {
            vec![phrase::ranks(set), percent(*value)]
        } else {
            Vec::new()
        },
        description: format!("{}: {} {measure}", phrase::ranks(set), percent(*value)),
        marked: !set.is_disjoint(culprits),
    });
    Heat {
        name: format!("Time {measure}, by rank"),
        columns: match blocks.len() {
            few @ ..=8 => few,
            9..=32 => 8,
            33..=MOST_LABELLED => 16,
            65..=256 => 32,
            _ => 64,
        },
        cells: cells.collect(),
        scale: [percent(low), percent(high)],
        axis: Vec::new(),
    }
}
