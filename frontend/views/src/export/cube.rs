//! CUBE4: a tar of `anchor.xml`, and an index and a data file for each metric.
//!
//! Samples are known by rank and whole call path. Calls and findings are known only as sums over
//! ranks and by their caller, so they get a location and a branch of their own.

use std::collections::BTreeMap;

use itertools::Itertools;
use rankscope_report::{Location, Rank, Report, Site};

use super::interner::Interner;
use super::xml::Xml;
use super::{CREATOR, Error, IN_MEMORY};
use crate::call_tree::{CallTree, Node, frames};
use crate::phrase;

const MOST_MILLION_VALUES: u64 = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Metric {
    id: String,
    name: String,
    unit: &'static str,
    description: String,
}

/// By the index of the metric, then of the location.
type Values = BTreeMap<(usize, usize), f64>;

pub fn archive(report: &Report) -> Result<Vec<u8>, Error> {
    let ranks = report.profile.stacks.iter().map(|stack| stack.rank).sorted().dedup().collect_vec();
    let named = |name: &str| Location { function: name.into(), ..Location::default() };
    let (root, by_site) = (named(&report.job.program), named("[by call site]"));
    let sites = report
        .calls
        .iter()
        .map(|totals| &totals.site)
        .chain(report.findings.iter().map(|finding| &finding.site));
    let leaves: BTreeMap<&Site, Location> = sites.map(|site| (site, leaf(report, site))).collect();

    let mut tree = CallTree::<Values>::new(&root);
    let mut metrics = Interner::new();
    let mut metric = |id: &str, name: &str, unit, description: &str| {
        metrics.index(Metric { id: id.into(), name: name.into(), unit, description: description.into() })
    };
    for stack in &report.profile.stacks {
        let key =
            (metric("time", "Time", "sec", "Sampled time"), ranks.partition_point(|&rank| rank < stack.rank));
        *tree.at(frames(report, stack)).entry(key).or_default() += stack.seconds;
    }
    let mut add = |path: Vec<_>, metric, value| {
        *tree.at([&by_site].into_iter().chain(path)).entry((metric, ranks.len())).or_default() += value;
    };
    let path = |site| leaves.get_key_value(site).map_or(vec![], |(site, leaf)| vec![&site.location, leaf]);
    for totals in &report.calls {
        add(
            path(&totals.site),
            metric("call_time", "Time in calls", "sec", "While the probe was on"),
            totals.seconds,
        );
        add(
            path(&totals.site),
            metric("visits", "Visits", "occ", "While the probe was on"),
            totals.count as f64,
        );
        add(
            path(&totals.site),
            metric("bytes", "Bytes", "bytes", "While the probe was on"),
            totals.bytes as f64,
        );
    }
    for finding in &report.findings {
        let id = format!("lost_{}", finding.property.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let name = format!("Lost: {}", phrase::property(&finding.property));
        add(
            path(&finding.site),
            metric(&id, &name, "%", "Of the job's time, where it is lost"),
            finding.severity * 100.0,
        );
        for cause in &finding.causes {
            let caused =
                metric("caused", "Caused", "%", "Of the job's time, at the code that causes the loss");
            add(vec![&cause.location], caused, finding.severity * cause.share * 100.0);
        }
    }
    if metrics.values.is_empty() {
        return Err(Error::NoProfile);
    }
    pack(report, &metrics.values, &tree.preorder(), &ranks)
}

/// The call with its place, which keeps two sites in one function apart.
fn leaf(report: &Report, site: &Site) -> Location {
    let call = if site.call.is_empty() { "[own code]" } else { &site.call };
    Location { function: call.into(), module: phrase::place(report, &site.location), ..site.location.clone() }
}

fn pack(
    report: &Report,
    metrics: &[Metric],
    nodes: &[&Node<Values>],
    ranks: &[Rank],
) -> Result<Vec<u8>, Error> {
    let locations = ranks.len() + 1;
    if (nodes.len() * locations) as u64 > MOST_MILLION_VALUES * 1_000_000 {
        return Err(Error::TooLarge(MOST_MILLION_VALUES));
    }
    let mut tar = tar::Builder::new(Vec::new());
    let mut file = |name: &str, bytes: &[u8]| {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(report.job.measured_at);
        tar.append_data(&mut header, name, bytes).expect(IN_MEMORY);
    };
    for metric in 0..metrics.len() {
        let has_values =
            |node: &&Node<Values>| node.value.range((metric, 0)..(metric + 1, 0)).next().is_some();
        let rows = nodes.iter().positions(has_values).collect_vec();
        // A 1 that shows the byte order, version 0, and the kind of index that lists its rows.
        let mut index = b"CUBEX.INDEX\x01\0\0\0\0\0\x01".to_vec();
        index.extend([rows.len()].iter().chain(&rows).flat_map(|&number| (number as u32).to_le_bytes()));
        let mut data = b"CUBEX.DATA".to_vec();
        for (&row, location) in rows.iter().cartesian_product(0..locations) {
            data.extend(nodes[row].value.get(&(metric, location)).unwrap_or(&0.0).to_le_bytes());
        }
        file(&format!("{metric}.index"), &index);
        file(&format!("{metric}.data"), &data);
    }
    file("anchor.xml", &anchor(report, metrics, nodes, ranks));
    Ok(tar.into_inner().expect(IN_MEMORY))
}

fn anchor(report: &Report, metrics: &[Metric], nodes: &[&Node<Values>], ranks: &[Rank]) -> Vec<u8> {
    let mut xml = Xml::new();
    xml.open("cube", &[("version", &"4.4")]).empty("attr", &[("key", &"Creator"), ("value", &CREATOR)]);
    xml.open("doc", &[]).open("mirrors", &[]).close().close().open("metrics", &[]);
    for (id, metric) in metrics.iter().enumerate() {
        xml.open("metric", &[("id", &id), ("type", &"EXCLUSIVE")]);
        xml.text("disp_name", &metric.name).text("uniq_name", &metric.id).text("dtype", "DOUBLE");
        xml.text("uom", metric.unit).text("url", "").text("descr", &metric.description).close();
    }

    xml.close().open("program", &[]);
    let mut regions = Interner::new();
    let callees = nodes.iter().map(|node| {
        let place = node.location;
        regions.index((phrase::function(place), place.file.as_ref().unwrap_or(&place.module)))
    });
    let callees = callees.collect_vec();
    for (id, (name, file)) in regions.values.iter().enumerate() {
        xml.open("region", &[("id", &id), ("mod", file), ("begin", &-1), ("end", &-1)]);
        xml.text("name", name).text("mangled_name", name);
        xml.text("paradigm", if name.starts_with("MPI_") { "mpi" } else { "sampling" })
            .text("role", "function");
        xml.text("url", "").text("descr", "").close();
    }
    for (id, (node, callee)) in nodes.iter().zip(callees).enumerate() {
        let line = node.location.line.map_or(-1, i64::from);
        xml.open("cnode", &[("id", &id), ("line", &line), ("calleeId", &callee)]);
        for _ in nodes.get(id + 1).map_or(0, |next| next.depth)..=node.depth {
            xml.close();
        }
    }

    xml.close()
        .open("system", &[])
        .open("systemtreenode", &[("Id", &0)])
        .text("name", "job")
        .text("class", "machine");
    let processes = ranks.iter().map(|&rank| (format!("rank {rank}"), rank));
    for (id, (name, rank)) in processes.chain([("sum over ranks".into(), report.job.ranks)]).enumerate() {
        xml.open("locationgroup", &[("Id", &id)])
            .text("name", name)
            .text("rank", rank)
            .text("type", "process");
        xml.open("location", &[("Id", &id)])
            .text("name", "all threads")
            .text("rank", 0)
            .text("type", "thread");
        xml.close().close();
    }
    xml.close().open("topologies", &[]);
    xml.finish()
}
