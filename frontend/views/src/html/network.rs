//! What `rankscope net` measured, as plots.

use itertools::Itertools;
use maud::{Html, html};
use rankscope_logp::units::{rate, size};
use rankscope_report::Report;
use rankscope_report::network::{Collective, Link, Network, Operation, Point};

use super::plot::{Axis, Line, Plot, Scale};
use crate::phrase::{counted, seconds};

const SIZE: Axis =
    Axis { name: "message size", scale: Scale::Log(2.0), show: |bytes| size(bytes.round() as u64) };
const TIME: Axis = Axis { name: "time", scale: Scale::Log(10.0), show: seconds };
const RATE: Axis = Axis { name: "bandwidth", scale: Scale::Linear, show: rate };

pub fn section(report: &Report) -> Option<Html> {
    let network = report.network.as_ref()?;
    Some(html! {
        p.intro {
            "Dotted rules mark the sizes at which the protocol changes. "
            "Dashed lines are the model's predictions."
        }
        .plots { @for plot in network.links().flat_map(link).chain(collectives(network)) { (plot.render()) } }
        h3 { "The figures" }
        pre.card tabindex="0" { (rankscope_logp::tables(network)) }
    })
}

fn link(link: &Link) -> [Plot; 2] {
    let line = |name: &str, value: fn(&Point) -> f64| Line {
        name: name.into(),
        points: link.points.iter().map(|point| (point.bytes as f64, value(point))).collect(),
        expected: Vec::new(),
    };
    let plot = |subject: &str, y, lines| {
        let switches =
            link.switches.iter().map(|switch| (switch.bytes as f64, format!("at {}", size(switch.bytes))));
        Plot { title: format!("{}: {subject}", link.title()), x: SIZE, y, lines, marks: switches.collect() }
    };
    let times = vec![
        line("one way", |point| point.one_way_s),
        line("gap", |point| point.gap_s),
        line("send overhead", |point| point.send_overhead_s),
        line("receive overhead", |point| point.receive_overhead_s),
    ];
    let rates = vec![
        line("one message", |point| point.bytes as f64 / point.one_way_s),
        line("a stream, as the gap implies", |point| point.bytes as f64 / point.gap_s),
    ];
    [plot("the cost of a message", TIME, times), plot("bandwidth", RATE, rates)]
}

fn collectives(network: &Network) -> impl Iterator<Item = Plot> {
    network.collectives.chunk_by(|a, b| a.ranks == b.ranks).map(|runs| {
        let lines = Operation::ALL.into_iter().map(|operation| {
            let own = runs.iter().filter(|run| run.operation == operation);
            let course = |time: fn(&Collective) -> f64| {
                own.clone().map(|run| (run.bytes as f64, time(run))).collect_vec()
            };
            Line {
                name: operation.title().into(),
                points: course(|run| run.measured_s),
                expected: course(|run| run.predicted_s),
            }
        });
        Plot {
            title: format!("Collectives on {}", counted(runs[0].ranks.into(), "rank")),
            x: SIZE,
            y: TIME,
            lines: lines.filter(|line| !line.points.is_empty()).collect(),
            marks: Vec::new(),
        }
    })
}
