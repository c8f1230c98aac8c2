//! The fuzzer's targets. Each takes any bytes, and must neither panic, hang nor fill the memory.

#![forbid(unsafe_code)]

pub mod json;
mod shared_memory;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use clap::ValueEnum;
use rankscope_logp::compare::{Criteria, compare};
use rankscope_logp::{Model, Results, foreign};
use rankscope_report::Report;
use rankscope_script::{Strategy, catalog};
use rankscope_tree::Launcher;
use rankscope_tree::cluster::slurm::JobName;
use rankscope_tree::cluster::{Hosts, Mpirun};
use rankscope_views::{Format, Style};
use tempfile::NamedTempFile;

/// The target that is named like this folder of `inputs`.
pub fn target(name: &str) -> fn(&[u8]) {
    match name {
        "benchmark" => benchmark,
        "elf" => elf,
        "hosts" => hosts,
        "launcher" => launcher,
        "perf" => rankscope_stacks::fuzz::perf_record,
        "report" => report,
        "shared-memory" => shared_memory::read_all,
        _ => panic!("there is no target {name:?}"),
    }
}

fn report(bytes: &[u8]) {
    let Ok(report) = Report::parse(bytes) else { return };
    rankscope_views::headline(&report);
    rankscope_views::text(&report, Style { verbose: true, colour: true, width: 20 });
    let folder = tempfile::tempdir().unwrap();
    for &format in Format::value_variants() {
        let path = folder.path().join(format.extension());
        let written = rankscope_views::export(&report, format, Some(&path), false);
        assert_eq!(written.is_ok(), path.exists(), "{format:?}: {written:?}");
    }
    if let Some(network) = &report.network {
        compare_with_itself(&Results::from(network));
        Model::new(network).map(|model| model.broadcast(1 << 20, 64, 4) + model.one_way(0, false));
    }
    static OTHER: LazyLock<Report> =
        LazyLock::new(|| Report::parse(include_bytes!("../inputs/report/traced.json")).unwrap());
    let criteria = rankscope_views::compare::Criteria { renamed: true, ..Default::default() };
    for (old, new) in [(&report, &report), (&*OTHER, &report), (&report, &*OTHER)] {
        if let Ok(comparison) = rankscope_views::compare::compare(old, new, criteria) {
            rankscope_views::diff(&comparison, new, Style { verbose: true, ..Style::default() });
        }
    }
    static AUTO: LazyLock<Strategy> =
        LazyLock::new(|| Strategy::compile(Arc::new(catalog::default())).unwrap());
    let _ = AUTO.replay(report);
}

fn benchmark(bytes: &[u8]) {
    foreign::read(&String::from_utf8_lossy(bytes)).iter().for_each(compare_with_itself);
}

fn compare_with_itself(results: &Results) {
    let criteria = Criteria { tolerance: 0.1, sizes: 0..=u64::MAX, control: Some([results, results]) };
    let _ = compare(results, results, &criteria).to_string();
}

fn hosts(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = (text.parse::<JobName>(), text.parse::<Launcher>());
    [text.parse().ok(), Hosts::read(file_of(bytes).path()).ok()].iter().flatten().for_each(assert_harmless);
}

/// A line for each word. Without slashes, the words can only name files of an empty folder.
fn launcher(bytes: &[u8]) {
    let words: Vec<_> = String::from_utf8_lossy(bytes).replace('/', "_").lines().map(String::from).collect();
    rankscope_process::LaunchCommand::parse(&words);
    let folder = tempfile::tempdir().unwrap();
    let mpirun = Mpirun::made_up(words, folder.path());
    mpirun.hosts().iter().for_each(assert_harmless);
    mpirun.remote_shell();
}

/// Names become arguments of ssh and srun.
fn assert_harmless(hosts: &Hosts) {
    for name in hosts.names() {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:@%".contains(letter));
        assert!(is_plain && !name.starts_with('-') && !name.is_empty(), "{name:?}");
    }
}

fn elf(bytes: &[u8]) {
    let file = file_of(bytes);
    let open = |path: &Path| File::open(path).unwrap();
    rankscope_stacks::fuzz::module(open(file.path()));
    rankscope_inject::fuzz::image(open(file.path()));
}

fn file_of(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}
