//! A scaling study.

use itertools::Itertools;
use rankscope_report::Report;
use rankscope_report::growth::Models;
use rankscope_report::scaling::{LossKind, Scaling, ScalingPoint};

use super::screen::{BAD, GOOD, STRONG, Screen};
use crate::phrase::{self, percent, precise_seconds, study as words};
use crate::plain;

const MOST_LOSSES: usize = 8;
const MOST_ROWS: usize = 5;
const MOST_OUTPUT_LINES: usize = 12;
/// POP regards less efficiency than this as worth looking into.
const ACCEPTABLE: f64 = 0.8;

pub fn study(screen: &mut Screen, report: &Report, study: &Scaling) {
    screen.paragraph(&words::setting(report, study));
    let focus = words::focus(study);
    let is_good = focus.is_some_and(|point| point.efficiency >= ACCEPTABLE);
    screen.heading(&words::verdict(study), if is_good { GOOD } else { BAD });
    points(screen, study);
    for point in &study.points {
        if screen.style.verbose || focus.is_some_and(|focus| std::ptr::eq(focus, point)) {
            losses(screen, point);
        }
    }
    if !study.growing.is_empty() {
        screen.heading("Findings that grow with scale, at each point", STRONG);
    }
    for finding in study.growing.iter().take(screen.at_most(MOST_ROWS)) {
        screen.entry("grows", &words::growing(finding));
        if !finding.advice.is_empty() {
            screen.entry("try", &finding.advice);
        }
    }
    study.models.iter().for_each(|each| models(screen, each));
    for run in &study.failures {
        screen.heading(&words::failure(run), BAD);
        screen.entry("ran", &run.command);
        let lines = run.output.lines().collect_vec();
        let last = &lines[lines.len().saturating_sub(screen.at_most(MOST_OUTPUT_LINES))..];
        screen.block(&last.iter().map(|line| format!("| {}", plain(&line.replace('\t', " ")))).join("\n"));
    }
    screen.notes(&study.notes);
}

fn points(screen: &mut Screen, study: &Scaling) {
    let rows = study.points.iter().map(|point| {
        let lost =
            |kind| Some(point.lost_to(kind)).filter(|share| share.abs() >= 0.005).map_or("-".into(), percent);
        let [imbalance, sync, communication, extra, cache] = LossKind::ALL.map(lost);
        let margin = (point.interval[1] - point.interval[0]) / 2.0 / point.seconds;
        [
            precise_seconds(point.seconds),
            if margin > 0.0 { percent(margin) } else { String::new() },
            format!("{:.2}", point.speedup),
            percent(point.efficiency),
            imbalance,
            sync,
            communication,
            extra,
            cache,
            words::point(point) + if point.oversubscribed { " *" } else { "" },
        ]
    });
    if study.points.is_empty() {
        return;
    }
    screen.gap();
    let titles =
        ["time", "+-", "speed-up", "efficiency", "imbalance", "sync", "comm", "extra", "cache", "point"];
    screen.table(titles, 9, &rows.collect_vec());
    if study.points.iter().any(|point| point.oversubscribed) {
        screen.paragraph("  * oversubscribed: more threads compute than there are cores");
    }
}

fn losses(screen: &mut Screen, point: &ScalingPoint) {
    let notable = point.losses.iter().filter(|loss| screen.style.verbose || loss.share.abs() >= 0.01);
    let largest =
        notable.sorted_by(|a, b| b.share.abs().total_cmp(&a.share.abs())).take(screen.at_most(MOST_LOSSES));
    let rows = largest.map(|loss| {
        [
            percent(loss.share),
            words::range(loss.interval, percent),
            words::kind(loss.kind),
            words::name(&loss.function),
        ]
    });
    let rows = rows.collect_vec();
    if !rows.is_empty() {
        let gains =
            if point.losses.iter().any(|loss| loss.share <= -0.01) { "; a gain is negative" } else { "" };
        screen.heading(&format!("Losses on {}{gains}", words::point(point)), STRONG);
        screen.table(["time", "95% interval", "kind", "function"], 2, &rows);
    }
    if !point.what_if.is_empty() {
        screen.heading(&format!("What if, on {}", words::point(point)), STRONG);
        let rows = point.what_if.iter().map(|what_if| words::what_if(what_if, point)).collect_vec();
        screen.table(["time", "95% interval", "change", "with"], 3, &rows);
    }
}

fn models(screen: &mut Screen, models: &Models) {
    screen.heading(&words::models_title(models), STRONG);
    models.limit.iter().for_each(|limit| screen.entry("limit", &words::limit(limit, models)));
    if let Some(whole) = &models.whole {
        screen.entry("time", &words::formula(whole));
        screen.aside(&format!(
            "predicts each measured point from the others within about {}",
            percent(whole.error)
        ));
        if let Some(last) = whole.predictions.last() {
            let rows = whole.predictions.iter().map(words::prediction);
            let rows =
                rows.map(|[count, time, range, efficiency]| [count, time, range, efficiency, String::new()]);
            screen.gap();
            screen.table(
                [&models.parameter, "predicted", "95% interval", "efficiency", ""],
                4,
                &rows.collect_vec(),
            );

            let all = models.functions.iter().filter_map(|each| Some((each, each.model.predictions.last()?)));
            let notable =
                all.filter(|(_, predicted)| screen.style.verbose || predicted.seconds >= 0.01 * last.seconds);
            let rows = notable.take(screen.at_most(MOST_ROWS)).map(|(each, predicted)| {
                let [_, time, range, _] = words::prediction(predicted);
                [time, range, words::formula(&each.model), words::name(&each.function)]
            });
            let (rows, at) = (rows.collect_vec(), format!("at {}", phrase::count(last.count.into())));
            screen.gap();
            screen.table([&at, "95% interval", "model", "function"], 2, &rows);
        }
    }
    models.notes.iter().for_each(|note| screen.entry("note", note));
}
