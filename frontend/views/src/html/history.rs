//! How a watched job behaved over time.

use maud::{Html, html};
use rankscope_report::{Episode, Reading, Report};

use super::plot::{Axis, Line, Plot, Scale};
use crate::phrase::{self, clock, count, percent};

const TIME: Axis = Axis { name: "time watched", scale: Scale::Linear, show: clock };
const SHARE: Axis = Axis { name: "share of all time", scale: Scale::Linear, show: percent };
const RATE: Axis =
    Axis { name: "calls a second", scale: Scale::Linear, show: |rate| count(rate.round() as u64) };

pub fn section(report: &Report) -> Option<Html> {
    let history = report.history.as_ref()?;
    let line = |name: &str, value: fn(&Reading) -> Option<f64>| Line {
        name: name.into(),
        points: history
            .readings
            .iter()
            .filter_map(|reading| Some((reading.until, value(reading)?)))
            .collect(),
        expected: Vec::new(),
    };
    let plot = |title: &str, y, mut lines: Vec<Line>| {
        lines.retain(|line| line.points.iter().any(|point| point.1 > 0.0));
        Plot {
            title: title.into(),
            x: TIME,
            y,
            lines,
            marks: history.episodes.iter().flat_map(edges).collect(),
        }
    };
    let split = vec![
        line("own code", |reading| Some(reading.time.user)),
        line("MPI", |reading| Some(reading.time.mpi)),
        line("OpenMP runtime", |reading| Some(reading.time.openmp)),
        line("I/O", |reading| Some(reading.time.io)),
    ];
    let pace = vec![line("MPI calls of one rank", |reading| reading.call_rate)];
    Some(html! {
        p.intro { (phrase::watched(history)) " The other sections show the last search." }
        .plots {
            (plot("Where the time went", SHARE, split).render())
            (plot("The job's pace", RATE, pace).render())
        }
        ul { @for episode in &history.episodes { li { (phrase::episode(report, episode)) } } }
    })
}

fn edges(episode: &Episode) -> impl Iterator<Item = (f64, String)> {
    let edges = [(Some(episode.began), "begins"), (episode.ended, "ends")];
    edges.into_iter().filter_map(|(time, verb)| Some((time?, format!("{} {verb}", episode.finding.property))))
}
