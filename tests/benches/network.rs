//! `rankscope net` against NetPIPE and against saturation, and `rankscope diff` on planted changes.
//! Arguments choose parts by the beginnings of their names.

#[path = "../tests/network/rig.rs"]
mod rig;

use std::collections::BTreeMap;
use std::process::ExitCode;

use rankscope_report::network::Network;
use rankscope_tests::{Mpi, Row, Table, median};

use crate::rig::{Rig, names_the_planted_range};

const MOST_SECONDS: f64 = 5.0;
const LEAST_SPEEDUP: f64 = 9.0;
const MOST_DEVIATION: f64 = 0.15;
const LEAST_BYTES_RATIO: f64 = 10.0;
/// Two runs had their ranks placed alike if their handover times are within this factor.
const SAME_PLACEMENT: f64 = 1.7;

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let mut table = Table::default();
    let mut part = |name: &str, run: &dyn Fn() -> Vec<Row>| {
        if wanted.is_empty() || wanted.iter().any(|start| name.starts_with(start)) {
            run().into_iter().for_each(|row| table.add(row));
        }
    };
    part("speed", &speed);
    for mpi in Mpi::DEBIAN {
        part(&format!("netpipe-{}-memory", mpi.name()), &|| {
            agreement(&format!("{} in memory", mpi.name()), &Rig::new(mpi))
        });
        part(&format!("netpipe-{}-tcp", mpi.name()), &|| {
            agreement(&format!("{} over TCP", mpi.name()), &Rig::new(mpi).over_tcp())
        });
    }
    part("saturation", &|| saturation(&Rig::new(Mpi::OpenMpi)));
    part("planted", &planted);
    part("unchanged-1", &unchanged);
    part("unchanged-2", &unchanged);
    table.finish()
}

fn speed() -> Vec<Row> {
    let rig = Rig::new(Mpi::OpenMpi);
    let own = rig.measure("net.json", "", "").1.elapsed.as_secs_f64();
    let netpipe = rig.netpipe("-u 8388608").elapsed.as_secs_f64();
    let row = Row::new("`net`, to 256 MiB", own, "s").beside("NetPIPE, to 8 MiB", netpipe);
    vec![row.at_most(MOST_SECONDS.min(netpipe / LEAST_SPEEDUP))]
}

/// The ranks' placement can change between the two tools, so a miss is settled by the middle of three.
fn agreement(name: &str, rig: &Rig) -> Vec<Row> {
    let mut slowest: f64 = 0.0;
    let mut alternate = || {
        let mut netpipe = BTreeMap::new();
        for options in ["-p 0 -n 300 -u 65536", "-p 0 -n 12 -l 131072 -u 8388608"] {
            rig.netpipe(options);
            for line in rig.folder.read("np.out").lines() {
                // Its rate, in units of 2^20 bits, has more digits than its time.
                let columns: Vec<f64> =
                    line.split_whitespace().map(|column| column.parse().unwrap()).collect();
                netpipe.insert(columns[0] as u64, columns[0] / 131_072.0 / columns[1]);
            }
        }
        let (network, output) = rig.measure("net.json", "", "");
        slowest = slowest.max(output.elapsed.as_secs_f64());
        median_deviation(network.link.points.iter().map(|point| (point.bytes, point.one_way_s)), &netpipe)
    };
    let mut deviations = vec![alternate()];
    if deviations[0] > MOST_DEVIATION {
        deviations.extend([alternate(), alternate()]);
    }
    vec![
        deviation_row(&format!("`net`, {name}: one-way times differ from NetPIPE's"), median(deviations)),
        Row::new(format!("`net`, {name}"), slowest, "s").at_most(MOST_SECONDS),
    ]
}

fn saturation(rig: &Rig) -> Vec<Row> {
    let measure = |options| rig.measure("net.json", options, "").0;
    let (before, saturated, after) =
        (measure("--no-collectives"), measure("--no-collectives --saturate"), measure("--no-collectives"));
    let Some(fast) = [before, after].into_iter().find(|fast| is_placed_alike(fast, &saturated)) else {
        panic!("the ranks were placed differently in the two modes; run it again");
    };
    let gaps = |network: &Network| {
        network.link.points.iter().map(|point| (point.bytes, point.gap_s)).collect::<Vec<_>>()
    };
    let deviation = median_deviation(gaps(&fast), &gaps(&saturated).into_iter().collect());
    let ratio = saturated.link.bytes_sent as f64 / fast.link.bytes_sent as f64;
    vec![
        deviation_row("`net`: gaps differ from those by saturation", deviation),
        Row::new("`net`: saturation sends more bytes", ratio, "times").at_least(LEAST_BYTES_RATIO),
    ]
}

fn planted() -> Vec<Row> {
    let rig = Rig::new(Mpi::OpenMpi);
    let slow_sends = rig.slow_sends(0.3);
    rig.measure("old.json", "", "");
    let is_caught = |_: &u32| {
        rig.measure("new.json", "", &slow_sends);
        let diff = rig.diff("old.json new.json");
        names_the_planted_range(&diff) || {
            eprintln!("{}", diff.stdout);
            false
        }
    };
    let caught = (0..10).filter(is_caught).count();
    vec![
        Row::new("`diff` of networks: a planted slowdown is caught, with its range", caught as f64, "of 10")
            .at_least(10.0),
    ]
}

/// Each run against the one before.
fn unchanged() -> Vec<Row> {
    let rig = Rig::new(Mpi::OpenMpi);
    rig.measure("0.json", "", "");
    let status = |run: u32| {
        rig.measure(&format!("{run}.json"), "", "");
        let diff = rig.diff(&format!("{}.json {run}.json", run - 1));
        if !diff.status.success() {
            eprintln!("{}", diff.stdout);
        }
        diff.status.code()
    };
    let statuses: Vec<_> = (1..=10).map(status).collect();
    let count = |status| statuses.iter().filter(|&&own| own == Some(status)).count();
    let row = Row::new("`diff` of unchanged networks: no alarm", (count(0) + count(125)) as f64, "of 10");
    vec![row.beside("could not tell", count(125) as f64).at_least(10.0)]
}

fn deviation_row(what: &str, deviation: f64) -> Row {
    Row::new(what, 100.0 * deviation, "%").at_most(100.0 * MOST_DEVIATION)
}

fn is_placed_alike(one: &Network, other: &Network) -> bool {
    (one.link.controls.handover_s / other.link.controls.handover_s).ln().abs() < SAME_PLACEMENT.ln()
}

fn median_deviation(own: impl IntoIterator<Item = (u64, f64)>, reference: &BTreeMap<u64, f64>) -> f64 {
    median(own.into_iter().filter_map(|(bytes, time)| Some((time / reference.get(&bytes)? - 1.0).abs())))
}
