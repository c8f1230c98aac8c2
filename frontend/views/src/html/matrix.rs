//! Who sends how much to whom.

use itertools::Itertools;
use maud::{Html, html};
use rankscope_report::{RankSet, Report};

use super::heat::{Cell, Heat};
use super::widgets::switcher;
use crate::phrase::{self, bytes, count, counted};

const MOST_ROWS: u64 = 64;
const MOST_LABELLED: usize = 8;
const MOST_NAMED: usize = 16;

#[derive(Clone, Copy, Default)]
struct Sent {
    bytes: u64,
    messages: u64,
}

pub fn section(report: &Report) -> Option<Html> {
    let pairs = report.traffic.iter().filter_map(|pair| Some((pair.from.first()?, pair.to.first()?, pair)));
    let highest = pairs.clone().map(|(from, to, _)| from.max(to)).max()?;
    let ranks = u64::from(report.job.ranks).max(u64::from(highest) + 1);
    // Rows must not cut through the blocks that the report has summed already.
    let summed = pairs.clone().map(|(.., pair)| pair.from.len().max(pair.to.len())).max()?;
    let block = ranks.div_ceil(MOST_ROWS).next_multiple_of(summed);
    let rows = (0..ranks).step_by(block as usize);
    let rows =
        rows.map(|first| RankSet::from(first as u32..=((first + block).min(ranks) - 1) as u32)).collect_vec();

    let mut sums = vec![Sent::default(); rows.len() * rows.len()];
    for (from, to, pair) in pairs {
        let sum =
            &mut sums[(u64::from(from) / block) as usize * rows.len() + (u64::from(to) / block) as usize];
        sum.bytes = sum.bytes.saturating_add(pair.bytes);
        sum.messages = sum.messages.saturating_add(pair.messages);
    }
    let views = vec![
        ("Bytes".into(), matrix(&rows, &sums, |sent| sent.bytes, bytes).render()),
        ("Messages".into(), matrix(&rows, &sums, |sent| sent.messages, count).render()),
    ];
    Some(html! {
        p.intro {
            "Point-to-point traffic while events were recorded. Rows send and columns receive"
            @if block > 1 { ", in blocks of " (count(block)) " ranks" } "."
        }
        .card { (switcher(views)) }
    })
}

fn matrix(rows: &[RankSet], sums: &[Sent], measure: fn(&Sent) -> u64, show: fn(u64) -> String) -> Heat {
    let most = sums.iter().map(measure).max().unwrap_or_default();
    let cells = rows.iter().cartesian_product(rows).zip(sums).map(|((from, to), sent)| {
        let (from, to, any) = (phrase::ranks(from), phrase::ranks(to), sent.messages > 0);
        Cell {
            shade: any.then(|| measure(sent) as f64 / most.max(1) as f64),
            label: (any && rows.len() <= MOST_LABELLED).then(|| show(measure(sent))).into_iter().collect(),
            description: format!(
                "{from} to {to}: {}, {}",
                counted(sent.messages, "message"),
                bytes(sent.bytes)
            ),
            marked: false,
        }
    });
    let stride = if rows.len() <= MOST_NAMED { 1 } else { 8 };
    let names = rows.iter().enumerate().map(|(index, row)| match row.first() {
        Some(first) if index % stride == 0 => first.to_string(),
        _ => String::new(),
    });
    Heat {
        name: "Traffic from each rank to each other".into(),
        columns: rows.len(),
        cells: cells.collect(),
        scale: [show(0), show(most)],
        axis: names.collect(),
    }
}
