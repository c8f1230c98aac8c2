//! A result as text for the terminal.

use itertools::Itertools;
use rankscope_report::network::{Collective, Link, Method, Network, Operation, Scan};

use crate::Estimate;
use crate::units::{rate, size, time};

/// A way of delivery must be this much faster than `MPI_Bcast` to be worth writing by hand.
const WORTHWHILE: f64 = 1.2;
const MOST_SLOW_LISTED: usize = 20;

/// Safe for a terminal, whatever the file holds.
pub fn tables(network: &Network) -> String {
    let mut sections: Vec<_> = network.links().map(|link| link_lines(link, network.method)).collect();
    if !network.collectives.is_empty() {
        sections.push(collective_lines(&network.collectives));
        sections.push(headed("To deliver one block to all ranks", advice(network)));
    }
    sections.extend(network.scan.as_ref().map(scan_lines));
    let settings = network.environment.iter().map(|(name, value)| format!("{name}: {value}"));
    sections.push(headed("Environment", settings));
    sections.push(headed("Notes", network.notes.iter().cloned()));
    render(sections)
}

/// Which way of delivery to use at which sizes: one sentence for each rank count.
pub fn advice(network: &Network) -> Vec<String> {
    let sentence = |timings: &[Collective]| {
        let winners: Vec<_> =
            timings.chunk_by(|one, other| one.bytes == other.bytes).filter_map(winner).collect();
        let runs = winners.chunk_by(|one, other| one.0.operation == other.0.operation).map(|run| {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            let sizes = match run.len() {
                all if all == winners.len() => "at every size".to_owned(),
                1 => format!("at {}", size(first.bytes)),
                _ => format!("from {} to {}", size(first.bytes), size(last.bytes)),
            };
            let gain = run.iter().map(|(_, gain)| *gain).fold(1.0, f64::max);
            let beaten = if first.operation == Operation::Broadcast {
                Operation::SendLoop
            } else {
                Operation::Broadcast
            };
            let gain = if gain < WORTHWHILE {
                String::new()
            } else {
                format!(" (up to {gain:.1}x faster than {})", beaten.title())
            };
            format!("{} {sizes}{gain}", first.operation.title())
        });
        (!winners.is_empty()).then(|| format!("On {} ranks use {}.", timings[0].ranks, runs.format(", ")))
    };
    network.collectives.chunk_by(|one, other| one.ranks == other.ranks).filter_map(sentence).collect()
}

/// `MPI_Bcast` with its gain over the blocking loop, unless a loop clearly beats it.
fn winner(timings: &[Collective]) -> Option<(&Collective, f64)> {
    let find =
        |operation| timings.iter().find(|timed| timed.operation == operation && timed.measured_s > 0.0);
    let (broadcast, blocking) = (find(Operation::Broadcast)?, find(Operation::SendLoop)?);
    let loops = [blocking, find(Operation::NonblockingSends)?].into_iter();
    let best = loops.min_by(|one, other| one.measured_s.total_cmp(&other.measured_s))?;
    let is_clear = broadcast.measured_s > WORTHWHILE * best.measured_s
        && broadcast.measured_s - broadcast.measured_error_s > best.measured_s + best.measured_error_s;
    let (chosen, beaten) = if is_clear { (best, broadcast) } else { (broadcast, blocking) };
    Some((chosen, beaten.measured_s / chosen.measured_s))
}

fn link_lines(link: &Link, method: Method) -> Vec<String> {
    let ends = link.ends.iter().map(|end| format!("rank {} on {}", end.rank, end.host)).join(" and ");
    let method = if method == Method::Saturation { ", gaps by saturation" } else { "" };
    let rows = link.points.iter().map(|point| {
        let is_switch = link.switches.iter().any(|switch| switch.bytes == point.bytes);
        vec![
            size(point.bytes),
            timed(point.one_way_s, point.one_way_error_s),
            rate(point.bytes as f64 / point.one_way_s),
            timed(point.send_overhead_s, point.send_overhead_error_s),
            timed(point.receive_overhead_s, point.receive_overhead_error_s),
            timed(point.gap_s, point.gap_error_s),
            if is_switch { "switch" } else { "" }.to_owned(),
        ]
    });
    let mut lines = columns(&["size", "one way", "bandwidth", "send o_s", "receive o_r", "gap g", ""], rows);
    lines.push(format!("Latency L = {} ± {}", time(link.latency_s), time(link.latency_error_s)));
    let values = link.loggp;
    let per_byte = match values.gap_per_byte_s {
        0.0 => "LogGP's G did not show at these sizes".to_owned(),
        gap => format!("LogGP adds G = {:.4} ns a byte ({})", gap * 1e9, rate(gap.recip())),
    };
    lines.push(format!(
        "LogP: L = {}, o = {}, g = {}. {per_byte}",
        time(values.latency_s),
        time(values.overhead_s),
        time(values.gap_s),
    ));
    let switches =
        link.switches.iter().map(|switch| format!("above {}", size(switch.before_bytes))).join(", ");
    lines.push(format!("Protocol switches: {}", if switches.is_empty() { "none found" } else { &switches }));
    if link.controls.copy_per_byte_s > 0.0 {
        lines.push(format!("Control: memory copies at {}", rate(link.controls.copy_per_byte_s.recip())));
    }
    if link.controls.handover_s > 0.0 {
        lines.push(format!(
            "Control: a cache line passes between the cores in {}",
            time(link.controls.handover_s)
        ));
    }
    headed(&format!("{}: {ends}{method}", link.title()), lines)
}

fn collective_lines(collectives: &[Collective]) -> Vec<String> {
    let rows =
        collectives.chunk_by(|one, other| (one.ranks, one.bytes) == (other.ranks, other.bytes)).map(|row| {
            let cells = Operation::ALL.map(|operation| {
                let timed = row.iter().find(|timed| timed.operation == operation);
                timed.map_or("-".into(), |timed| {
                    format!("{} ({:>7})", time(timed.measured_s), time(timed.predicted_s))
                })
            });
            [row[0].ranks.to_string(), size(row[0].bytes)].into_iter().chain(cells).collect()
        });
    let titles = [&["ranks", "size"][..], &Operation::ALL.map(Operation::title)].concat();
    headed("Collectives: measured (predicted)", columns(&titles, rows))
}

fn scan_lines(scan: &Scan) -> Vec<String> {
    let large = size(scan.large_bytes);
    let (small_s, large_s) = (time(scan.typical_small_s), time(scan.typical_large_s));
    let mut lines =
        vec![format!("A typical pair takes {small_s} for an empty message and {large_s} for {large}.")];
    lines.extend(scan.slow.iter().take(MOST_SLOW_LISTED).map(|slow| {
        format!(
            "Slow {} {}: {:.1}x that for an empty message, {:.1}x for {large}.",
            if slow.hosts.len() == 1 { "host" } else { "link between" },
            slow.hosts.join(" and "),
            slow.small_ratio,
            slow.large_ratio,
        )
    }));
    match scan.slow.len() {
        0 => lines.push("No host or link stands out.".into()),
        1..=MOST_SLOW_LISTED => {}
        count => lines.push(format!("The report file lists {} more.", count - MOST_SLOW_LISTED)),
    }
    headed(&format!("Pair scan: {} pairs of {} hosts", scan.pairs.len(), scan.hosts.len()), lines)
}

fn timed(value: f64, error: f64) -> String {
    let percent = (100.0 * Estimate { value, error }.relative_error()).min(999.0);
    format!("{} {:>5}", time(value), format!("±{percent:.0}%"))
}

/// Right-aligned, under their titles.
fn columns(titles: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        std::iter::once(titles.iter().map(|&title| title.into()).collect()).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}")).join("  ");
    rows.iter().map(line).collect()
}

/// Nothing at all if there are no lines.
pub(crate) fn headed(title: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines: Vec<_> = lines.into_iter().map(|line| format!("  {line}")).collect();
    if lines.is_empty() { lines } else { [vec![title.to_owned()], lines].concat() }
}

/// Joins sections by blank lines, and spells out whatever a terminal would obey.
pub(crate) fn render(sections: Vec<Vec<String>>) -> String {
    let inert = |line: &String| {
        let spell = |c: char| if "\\'\"".contains(c) { c.to_string() } else { c.escape_debug().to_string() };
        line.trim_end().chars().map(spell).collect::<String>() + "\n"
    };
    let sections = sections.iter().filter(|lines| !lines.is_empty());
    sections.map(|lines| lines.iter().map(inert).collect::<String>()).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tests::network;

    #[test]
    fn names_from_the_file_stay_text() {
        let mut network = network();
        network.environment.insert("kernel".into(), "\u{1b}[2J\n\u{202e}é".into());
        let text = tables(&network);
        assert!(text.contains("kernel: \\u{1b}[2J\\n\\u{202e}é\n"), "{text}");
    }

    #[test]
    fn a_loop_is_advised_only_where_it_clearly_wins() {
        let mut network = network();
        for (bytes, times) in [(8, [3.0, 2.0, 1.0]), (512, [1.1, 1.0, 1.0]), (1 << 20, [1.0, 3.0, 2.0])] {
            let timings =
                Operation::DELIVERIES.into_iter().zip(times).map(|(operation, measured_s)| Collective {
                    operation,
                    ranks: 8,
                    hosts: 8,
                    bytes,
                    measured_s,
                    measured_error_s: 0.01,
                    predicted_s: 1.0,
                });
            network.collectives.extend(timings);
        }
        assert_eq!(
            advice(&network),
            ["On 8 ranks use MPI_Isend loop at 8 B (up to 3.0x faster than MPI_Bcast), \
              MPI_Bcast from 512 B to 1 MiB (up to 3.0x faster than MPI_Send loop)."]
        );
    }
}
