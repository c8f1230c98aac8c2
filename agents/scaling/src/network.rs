//! What a run's messages would take on another network.

use rankscope_logp::Model;
use rankscope_report::CallTotals;
use rankscope_report::network::{Link, LogGp, Network, Operation, Point};

use crate::Run;

#[derive(Clone, Debug)]
pub struct Networks {
    /// The one that the runs used, if it was measured.
    pub real: Option<Model>,
    pub other: Model,
    pub label: String,
}

/// The network that has these values at every size of message. `None` if all are zero.
pub fn network_of(values: LogGp) -> Option<Model> {
    let point = |bytes: u64| {
        let transfer = bytes as f64 * values.gap_per_byte_s;
        Point {
            bytes,
            one_way_s: values.latency_s + 2.0 * values.overhead_s + transfer,
            send_overhead_s: values.overhead_s,
            receive_overhead_s: values.overhead_s,
            gap_s: values.gap_s.max(values.overhead_s).max(f64::MIN_POSITIVE) + transfer,
            ..Point::default()
        }
    };
    Model::new(&Network {
        link: Link { points: vec![point(0), point(1 << 30)], ..Link::default() },
        ..Network::default()
    })
}

impl Networks {
    /// The run's communication on the other network, as a share of its present time. Real traffic
    /// is slower than a model says, so two models' ratio is better than one model's figure.
    pub(crate) fn share(&self, run: &Run, present: f64) -> f64 {
        let calls = &run.report.calls;
        let modelled = |network| calls.iter().map(|calls| seconds(calls, network, run)).sum::<f64>();
        let other = modelled(&self.other);
        let counted: f64 = calls.iter().map(|calls| calls.seconds).sum();
        match self.real.as_ref().map(modelled) {
            _ if other <= 0.0 => present,
            Some(real) => present * other / real,
            // The probe may have been on for only part of the run, but shares are of all of it.
            None => {
                other / counted.max(f64::MIN_POSITIVE) * calls.iter().map(|calls| calls.share).sum::<f64>()
            }
        }
    }
}

/// A message is counted where it is sent, and a collective is taken to span all ranks.
fn seconds(calls: &CallTotals, network: &Model, run: &Run) -> f64 {
    let (name, hosts) = (calls.site.call.to_lowercase(), run.report.job.hosts.max(1));
    let is = |words: &[&str]| !name.ends_with("_init") && words.iter().any(|word| name.contains(word));
    let bytes = calls.bytes / calls.count.max(1);
    let collective = |operation, bytes| network.predict(operation, bytes, run.ranks(), hosts);
    let each = if is(&["file_"]) {
        0.0
    } else if is(&["send", "put", "_get", "_rget", "accumulate", "neighbor"]) {
        network.one_way(bytes, hosts == 1)
    } else if is(&["mpi_start"]) {
        // Half of these start receives.
        network.one_way(bytes, hosts == 1) / 2.0
    } else if is(&["alltoall"]) {
        collective(Operation::Alltoall, bytes / u64::from(run.ranks()))
    } else if is(&["allgather"]) {
        collective(Operation::Alltoall, bytes)
    } else if is(&["allreduce", "reduce_scatter", "scan"]) {
        collective(Operation::Allreduce, bytes)
    } else if is(&["gather", "scatter"]) {
        collective(Operation::NonblockingSends, bytes)
    } else if is(&["bcast", "reduce"]) {
        collective(Operation::Broadcast, bytes)
    } else {
        0.0
    };
    each * calls.count as f64
}
