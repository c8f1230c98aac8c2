//! `rankscope net` against NetPIPE and against saturation, and `rankscope diff` on planted changes.
//! Arguments choose parts by the beginnings of their names.

#[path = "../tests/network/rig.rs"]
mod rig;

use std::collections::BTreeMap;
use std::process::ExitCode;

use rankscope_report::network::Network;
use rankscope_tests::Mpi;

use crate::rig::{Rig, names_the_planted_range};

const MOST_SECONDS: f64 = 5.0;
const LEAST_SPEEDUP: f64 = 9.0;
const MOST_DEVIATION: f64 = 0.15;
const LEAST_BYTES_RATIO: f64 = 10.0;
/// Two runs had their ranks placed alike if their handover times are within this factor.
const SAME_PLACEMENT: f64 = 1.7;

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let mut met = true;
    let mut part = |name: &str, run: &dyn Fn() -> bool| {
        if wanted.is_empty() || wanted.iter().any(|start| name.starts_with(start)) {
            print!("{name}: ");
            met &= run();
        }
    };
    part("speed", &speed);
    for mpi in Mpi::DEBIAN {
        part(&format!("netpipe-{}-memory", mpi.name()), &|| agreement(&Rig::new(mpi)));
        part(&format!("netpipe-{}-tcp", mpi.name()), &|| agreement(&Rig::new(mpi).over_tcp()));
    }
    part("saturation", &|| saturation(&Rig::new(Mpi::OpenMpi)));
    part("planted", &planted);
    part("unchanged-1", &unchanged);
    part("unchanged-2", &unchanged);
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn speed() -> bool {
    let rig = Rig::new(Mpi::OpenMpi);
    let own = rig.measure("net.json", "", "").1.elapsed.as_secs_f64();
    let netpipe = rig.netpipe("-u 8388608").elapsed.as_secs_f64();
    println!("{own:.1} s to 256 MiB, NetPIPE {netpipe:.1} s to 8 MiB: {:.1} times faster", netpipe / own);
    own <= MOST_SECONDS && netpipe / own >= LEAST_SPEEDUP
}

/// The ranks' placement can change between the two tools, so a miss is settled by the middle of three.
fn agreement(rig: &Rig) -> bool {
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
    let percents: Vec<_> = deviations.iter().map(|deviation| 100.0 * deviation).collect();
    println!("one-way times differ by {percents:.1?}% in the median; the longest run took {slowest:.1} s");
    median(deviations) <= MOST_DEVIATION && slowest <= MOST_SECONDS
}

fn saturation(rig: &Rig) -> bool {
    let measure = |options| rig.measure("net.json", options, "").0;
    let (before, saturated, after) =
        (measure("--no-collectives"), measure("--no-collectives --saturate"), measure("--no-collectives"));
    let Some(fast) = [before, after].into_iter().find(|fast| is_placed_alike(fast, &saturated)) else {
        println!("the ranks were placed differently in the two modes; run it again");
        return false;
    };
    let gaps = |network: &Network| {
        network.link.points.iter().map(|point| (point.bytes, point.gap_s)).collect::<Vec<_>>()
    };
    let deviation = median_deviation(gaps(&fast), &gaps(&saturated).into_iter().collect());
    let ratio = saturated.link.bytes_sent as f64 / fast.link.bytes_sent as f64;
    println!("gaps differ by {:.1}% in the median, with 1/{ratio:.1} of the bytes", 100.0 * deviation);
    deviation <= MOST_DEVIATION && ratio >= LEAST_BYTES_RATIO
}

fn planted() -> bool {
    let rig = Rig::new(Mpi::OpenMpi);
    let slow_sends = rig.slow_sends();
    rig.measure("old.json", "", "");
    let is_caught = |_: &u32| {
        rig.measure("new.json", "", &slow_sends);
        let diff = rig.diff("old.json new.json");
        names_the_planted_range(&diff) || {
            println!("{}", diff.stdout);
            false
        }
    };
    let caught = (0..10).filter(is_caught).count();
    println!("caught with the right range in {caught} of 10 runs");
    caught == 10
}

/// Each run against the one before.
fn unchanged() -> bool {
    let rig = Rig::new(Mpi::OpenMpi);
    rig.measure("0.json", "", "");
    let status = |run: u32| {
        rig.measure(&format!("{run}.json"), "", "");
        let diff = rig.diff(&format!("{}.json {run}.json", run - 1));
        if !diff.status.success() {
            println!("{}", diff.stdout);
        }
        diff.status.code()
    };
    let statuses: Vec<_> = (1..=10).map(status).collect();
    let count = |status| statuses.iter().filter(|&&own| own == Some(status)).count();
    println!(
        "of 10 comparisons, {} passed, {} could not tell, {} raised an alarm",
        count(0),
        count(125),
        count(1)
    );
    count(0) + count(125) == 10
}

fn is_placed_alike(one: &Network, other: &Network) -> bool {
    (one.link.controls.handover_s / other.link.controls.handover_s).ln().abs() < SAME_PLACEMENT.ln()
}

fn median_deviation(own: impl IntoIterator<Item = (u64, f64)>, reference: &BTreeMap<u64, f64>) -> f64 {
    median(
        own.into_iter()
            .filter_map(|(bytes, time)| Some((time / reference.get(&bytes)? - 1.0).abs()))
            .collect(),
    )
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
