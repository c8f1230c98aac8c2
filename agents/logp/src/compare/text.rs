//! A comparison as text for the terminal.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;

use super::machine::Control;
use super::{Change, Comparison, Kind, LinkChanges, Verdict};
use crate::tables::{headed, render};
use crate::units::{rate, size, time};
use crate::{Quantity, Results, Tool};

impl fmt::Display for Comparison<'_> {
    /// Safe for a terminal, whatever the files hold.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sections = vec![vec![self.headline()]];
        sections.extend(self.links.iter().map(link_lines));
        sections.push(headed("Environment", self.environment_lines()));
        out.write_str(&render(sections))
    }
}

impl Comparison<'_> {
    fn headline(&self) -> String {
        let ranges = |kind| {
            let changes =
                self.links.iter().flat_map(|link| &link.changes).filter(|change| change.kind == kind);
            changes.map(|change| span(*change.sizes.start(), *change.sizes.end())).join(" and ")
        };
        match self.verdict {
            Verdict::NoRegression => "No regression.".into(),
            Verdict::Regression => format!("Regression: messages of {} are slower.", ranges(Kind::Slower)),
            Verdict::MachineChanged => format!(
                "Cannot tell: messages of {} are slower, but a control moved too, so the machine changed. \
                 Measure both again, back to back.",
                ranges(Kind::SlowerLikeTheMachine)
            ),
            Verdict::TooNoisy => {
                "Cannot tell: noise could hide a regression. Measure on idle hosts, or with more --seconds."
                    .into()
            }
            Verdict::NothingInCommon => format!(
                "Cannot tell: the results share no sizes to compare. The old one has {}; the new one has {}. \
                 Measure the same thing at the same sizes, and check --sizes if you gave it.",
                contents(self.old),
                contents(self.new)
            ),
            Verdict::ControlUnusable => {
                "Cannot tell: the two results given with --control share no sizes to \
                                         compare. Measure both at the same sizes."
                    .into()
            }
        }
    }

    fn environment_lines(&self) -> Vec<String> {
        if let Some(other) = [self.old.tool, self.new.tool].into_iter().find(|&tool| tool != Tool::Rankscope)
        {
            let name = if other == Tool::Osu { "OSU" } else { "NetPIPE" };
            return vec![format!(
                "Not compared: {name}'s output records neither it nor the machine's speed."
            )];
        }
        let (old, new) = (&self.old.environment, &self.new.environment);
        let names: BTreeSet<_> =
            old.keys().chain(new.keys()).filter(|&name| old.get(name) != new.get(name)).collect();
        let line = |name: &String| {
            let [old, new] = [old, new].map(|side| side.get(name).map_or("(not set)", String::as_str));
            format!("{name}: {old} -> {new}")
        };
        if names.is_empty() { vec!["No difference.".into()] } else { names.into_iter().map(line).collect() }
    }
}

fn link_lines(link: &LinkChanges) -> Vec<String> {
    let mut lines: Vec<_> = link.changes.iter().flat_map(|change| change_lines(link, change)).collect();
    if lines.is_empty() {
        lines.push("No size changed beyond noise.".into());
    }
    lines.extend(
        link.doubtful_sizes()
            .map(|sizes| format!("Too noisy to judge: {}", span(*sizes.start(), *sizes.end()))),
    );
    let control = |name: &str, control: Control, show: fn(f64) -> String| {
        let state = if control.movement() == 0.0 { "held still" } else { "moved" };
        format!("Control {state}: {name} {} -> {}", show(control.old.value), show(control.new.value))
    };
    lines.extend(link.drift.copy.map(|copy| control("memory copy", copy, |seconds| rate(seconds.recip()))));
    lines.extend(link.drift.handover.map(|handover| control("cache line between the cores", handover, time)));
    let places = link.same_host.iter().flatten().dedup();
    let place = places.map(|&same| if same { " within a host" } else { " between hosts" }).join(", then");
    let sizes = span(link.sizes[0].bytes, link.sizes[link.sizes.len() - 1].bytes);
    headed(&format!("Compared {}{place} at {} sizes, {sizes}", title(link.quantity), link.sizes.len()), lines)
}

fn change_lines(link: &LinkChanges, change: &Change) -> Vec<String> {
    let shifts: Vec<_> = link.sizes.iter().filter(|shift| change.sizes.contains(&shift.bytes)).collect();
    let last = shifts[shifts.len() - 1];
    let word = match change.kind {
        Kind::Faster => "Faster",
        Kind::Slower => "Slower",
        Kind::SlowerLikeTheMachine => "Slower, like a control",
    };
    let mut lines = vec![format!(
        "{word}: {}, time {:+.0}% (±{:.0}%), bandwidth {:+.0}%; at {}, {} -> {}",
        span(shifts[0].bytes, last.bytes),
        100.0 * (change.ratio - 1.0),
        100.0 * change.noise,
        100.0 * (change.ratio.recip() - 1.0),
        size(last.bytes),
        time(last.old_s),
        time(last.new_s),
    )];
    if link.drift.second_library.is_some() {
        let there: Vec<f64> =
            shifts.iter().filter_map(|shift| link.drift.second_library_at(shift.bytes)).collect();
        lines.push(match there.len() {
            0 => "  The second library was not measured there.".into(),
            count => {
                let percent = 100.0 * (there.iter().sum::<f64>() / count as f64).exp_m1();
                format!("  The second library there: time {percent:+.0}%")
            }
        });
    }
    lines
}

fn contents(results: &Results) -> String {
    let curves = results.curves.iter().unique_by(|curve| title(curve.quantity)).filter_map(|curve| {
        let (first, last) = curve.times.keys().minmax().into_option()?;
        Some(format!("{} for {}", title(curve.quantity), span(*first, *last)))
    });
    curves.collect::<Vec<_>>().join(" and ")
}

fn title(quantity: Quantity) -> &'static str {
    match quantity {
        Quantity::OneWay => "one-way times",
        Quantity::Gap => "streaming bandwidth",
    }
}

fn span(first: u64, last: u64) -> String {
    if first == last { size(first) } else { format!("{} to {}", size(first), size(last)) }
}
