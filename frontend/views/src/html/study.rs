//! A scaling study: speed-up, losses, what-ifs and models.

use itertools::Itertools;
use maud::{Html, html};
use rankscope_report::Report;
use rankscope_report::growth::Models;
use rankscope_report::scaling::{LossKind, Scaling, ScalingPoint};

use super::plot::{Axis, Bars, Line, Plot, Scale};
use super::widgets::{omitted, switcher, table};
use crate::phrase::{count, percent, precise_seconds, seconds, study as words};
use crate::plain;

const MOST_ROWS: usize = 50;
const MOST_LINES: usize = 4;
const WHOLE: fn(f64) -> String =
    |number| if number < 1.0 { number.to_string() } else { count(number.round() as u64) };
const PROCESSORS: Axis = Axis { name: "processors", scale: Scale::Log(2.0), show: WHOLE };
const SPEEDUP: Axis = Axis {
    name: "speed-up",
    scale: Scale::Log(2.0),
    show: |factor| format!("{}x", (factor * 100.0).round() / 100.0),
};
const TIME: Axis = Axis { name: "time", scale: Scale::Log(10.0), show: seconds };
const LOST: Axis = Axis { name: "share of processors x time", scale: Scale::Linear, show: percent };

pub fn scaling(report: &Report) -> Option<Html> {
    let study = report.scaling.as_ref().filter(|study| !study.points.is_empty())?;
    let rows = study.points.iter().map(|point| {
        let marked = if point.oversubscribed { " (oversubscribed)" } else { "" };
        let (time, range) = (precise_seconds(point.seconds), words::range(point.interval, precise_seconds));
        [
            words::point(point) + marked,
            time,
            range,
            format!("{:.2}", point.speedup),
            percent(point.efficiency),
        ]
    });
    Some(html! {
        .plots { (speedup(study).render()) (stacked_losses(study).render()) }
        (table(["Point", "Time", "95% interval", "Speed-up", "Efficiency"], 1, rows))
    })
}

fn speedup(study: &Scaling) -> Plot {
    let at = |point: &ScalingPoint| (point.processors() as f64, point.speedup);
    let base = study.points[0].processors() as f64;
    let series = |point: &&ScalingPoint| {
        (if point.ranks > 1 { point.threads } else { 1 }, point.size.filter(|_| !study.weak))
    };
    let groups = study.points.iter().into_group_map_by(series).into_iter().sorted_by_key(|group| group.0);
    let several = groups.len() > 1;
    let measured = groups.map(|((threads, size), points)| {
        let threads = (threads > 1).then(|| format!("{threads} threads a rank"));
        let name =
            threads.into_iter().chain(size.filter(|_| several).map(|size| format!("size {size}"))).join(", ");
        Line {
            name: if name.is_empty() { "measured".into() } else { name },
            points: points.into_iter().map(at).collect(),
            expected: Vec::new(),
        }
    });
    let ideal = study.points.iter().map(|point| (at(point).0, at(point).0 / base));
    let ideal = Line { name: "ideal".into(), points: Vec::new(), expected: ideal.collect() };
    let marked = study.points.iter().filter(|point| point.oversubscribed);
    Plot {
        title: if study.weak { "Scaled speed-up" } else { "Speed-up" }.into(),
        x: PROCESSORS,
        y: SPEEDUP,
        lines: measured.chain([ideal]).collect(),
        marks: marked.map(|point| (at(point).0, "oversubscribed".into())).collect(),
    }
}

fn stacked_losses(study: &Scaling) -> Bars {
    let label = |point: &ScalingPoint| match point.threads {
        0 | 1 => point.ranks.to_string(),
        threads => format!("{}x{threads}", point.ranks),
    };
    let layer = |kind| (words::kind(kind), study.points.iter().map(|point| point.lost_to(kind)).collect());
    Bars {
        title: "Losses by kind; gains are below zero".into(),
        x: if study.points.iter().any(|point| point.threads > 1) { "ranks x threads" } else { "ranks" },
        y: LOST,
        labels: study.points.iter().map(label).collect(),
        layers: LossKind::ALL.map(layer).into(),
    }
}

pub fn losses(report: &Report) -> Option<Html> {
    let study = report.scaling.as_ref()?;
    let focus = words::focus(study)?;
    let others = study.points.iter().rev().filter(|&point| !std::ptr::eq(point, focus));
    let views = [focus].into_iter().chain(others).take(MOST_ROWS).map(|point| {
        let losses = point.losses.iter().take(MOST_ROWS).map(|loss| {
            [
                words::name(&loss.function),
                words::kind(loss.kind),
                percent(loss.share),
                words::range(loss.interval, percent),
            ]
        });
        let what_ifs = point.what_if.iter().map(|what_if| {
            let [time, range, change, label] = words::what_if(what_if, point);
            [label, time, range, change]
        });
        let view = html! {
            @if point.losses.is_empty() { p.intro { "Nothing is lost at this point." } }
            (table(["Function", "Kind", "Share", "95% interval"], 2, losses))
            (omitted(point.losses.len(), MOST_ROWS))
            (table(["What if", "Time", "95% interval", "Change"], 1, what_ifs))
        };
        (words::point(point), view)
    });
    Some(html! {
        (switcher(views.collect()))
        @if !study.growing.is_empty() {
            h3 { "Findings that grow with scale, at each point" }
            ul { @for finding in study.growing.iter().take(MOST_ROWS) {
                li { (words::growing(finding)) p.aside { (plain(&finding.advice)) } }
            } }
        }
    })
}

pub fn models(report: &Report) -> Option<Html> {
    let study = report.scaling.as_ref().filter(|study| !study.models.is_empty())?;
    Some(html! {
        @for models in &study.models {
            h3 { (words::models_title(models)) }
            @for note in &models.notes { p.intro { (plain(note)) } }
            @if let Some(whole) = &models.whole {
                p.intro {
                    @if let Some(limit) = &models.limit { (words::limit(limit, models)) " " }
                    "A run takes " code { (words::formula(whole)) } ", which predicts each measured point "
                    "from the others within about " (percent(whole.error)) "."
                }
                .plots {
                    (growth(models).render())
                    div { (table(["p", "Predicted", "95% interval", "Efficiency"], 0, whole.predictions.iter().map(words::prediction))) }
                }
                (functions(models))
            }
        }
    })
}

fn growth(models: &Models) -> Plot {
    let whole = models.whole.iter().map(|model| ("whole run".to_owned(), model));
    let functions =
        models.functions.iter().take(MOST_LINES).map(|each| (words::name(&each.function), &each.model));
    let shortest = models
        .whole
        .iter()
        .flat_map(|whole| models.counts.iter().map(|&count| whole.seconds_at(count.into())));
    let least = shortest.fold(f64::INFINITY, f64::min) / 100.0;
    let lines = whole.chain(functions).map(|(name, model)| {
        let at = |&count: &u32| {
            Some((f64::from(count), model.seconds_at(count.into()))).filter(|point| point.1 >= least)
        };
        let beyond = models.counts.last().into_iter().chain(model.predictions.iter().map(|each| &each.count));
        Line {
            name,
            points: models.counts.iter().filter_map(at).collect(),
            expected: beyond.sorted().filter_map(at).collect(),
        }
    });
    let limit = models.limit.filter(|limit| {
        models.whole.iter().flat_map(|whole| &whole.predictions).any(|each| limit.count <= each.count)
    });
    Plot {
        title: "The models; dashed beyond the measured points".into(),
        x: Axis { name: "p", ..PROCESSORS },
        y: TIME,
        lines: lines.filter(|line| line.points.len() + line.expected.len() > 0).collect(),
        marks: limit.iter().map(|limit| (limit.count.into(), words::limit(limit, models))).collect(),
    }
}

fn functions(models: &Models) -> Html {
    let last = models.whole.as_ref().and_then(|whole| whole.predictions.last());
    let at = last.map(|last| format!("At {}", count(last.count.into()))).unwrap_or_default();
    let rows = models.functions.iter().take(MOST_ROWS).map(|each| {
        let [_, time, range, _] = each.model.predictions.last().map(words::prediction).unwrap_or_default();
        [words::name(&each.function), words::formula(&each.model), time, range]
    });
    html! {
        (table(["Function", "Model", &at, "95% interval"], 2, rows))
        (omitted(models.functions.len(), MOST_ROWS))
    }
}

pub fn failures(report: &Report) -> Option<Html> {
    let study = report.scaling.as_ref().filter(|study| !study.failures.is_empty())?;
    Some(html! {
        @for run in study.failures.iter().take(MOST_ROWS) {
            h3 { (words::failure(run)) }
            pre.card tabindex="0" { "$ " (plain(&run.command)) @for line in run.output.lines() { "\n" (plain(line)) } }
        }
        (omitted(study.failures.len(), MOST_ROWS))
    })
}
