//! What a leaf's probes hand to the analysis. All times are on the frontend's clock.

use std::sync::Arc;

use rankscope_data::{
    Activity, Call, CodeAddress, ModuleId, Nanos, NodeReading, OpenMpTrace, Rank, Sample, Site, Span, Stack,
    ThreadSamples, ThreadState, Totals, Trace,
};

use crate::evidence::Cost;

/// One rank since its window began.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub rank: Rank,
    /// Equal for ranks that share a host, and so a clock.
    pub host: u64,
    /// From the window's start to now, or to the rank's end.
    pub span: Span,
    /// When the rank left `MPI_Init` and entered `MPI_Finalize`, where a preloaded probe saw that.
    pub began: Option<Nanos>,
    pub finished: Option<Nanos>,
    /// How many cores its host offers the job.
    pub cores: u32,
    pub threads: Vec<ThreadSamples>,
    /// Present if events were recorded.
    pub trace: Option<Trace>,
    /// Present if the OpenMP probe was on.
    pub openmp: Option<OpenMpTrace>,
    pub node: NodeReading,
    /// Since the analysis began.
    pub totals: Vec<(Site, Totals)>,
    /// Whether an MPI probe was on in this window.
    pub probed: bool,
    /// Whether MPI calls are known to have been made, although no sample or probe saw one.
    pub unseen_calls: bool,
    pub stopped: bool,
    pub ended: bool,
    pub cost: Cost,
}

impl Observation {
    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.threads.iter().flat_map(|thread| &thread.samples)
    }

    /// The thread that makes this rank's MPI calls or, if several do, the main one among them.
    pub fn leading_thread(&self) -> Option<&ThreadSamples> {
        self.threads.iter().max_by_key(|thread| (does(thread, Activity::Mpi), thread.main))
    }

    /// How many threads' time an MPI call takes. OpenMP workers idle while their master is in
    /// MPI, so they lose that time too.
    pub fn threads_per_call(&self) -> f64 {
        1.0 + crate::openmp::idle_workers_in_mpi(self)
    }
}

fn does(thread: &ThreadSamples, activity: Activity) -> bool {
    thread.samples.iter().any(|sample| sample.stack.activity == activity)
}

/// The samples that fall in a span, each with the time that it stands for there. A running
/// thread is known only at the sampled instant; the start and end of time off the CPU are known.
pub fn samples_in(samples: &[Sample], span: Span) -> impl Iterator<Item = (&Sample, Nanos)> {
    let first = samples.partition_point(|sample| sample.span.end <= span.start);
    samples[first..].iter().take_while(move |sample| sample.span.start < span.end).filter_map(move |sample| {
        let nanos = match sample.state {
            ThreadState::Running if (span.start..span.end).contains(&sample.at) => sample.span.length(),
            ThreadState::Running => 0,
            _ => sample.span.within(span).length(),
        };
        (nanos > 0).then_some((sample, nanos))
    })
}

/// The call that a sampled stack is in.
pub fn site_of(stack: &Stack) -> Site {
    let unknown = CodeAddress { module: ModuleId::UNKNOWN, offset: 0 };
    Site {
        call: stack.callee.clone().unwrap_or_else(|| Arc::from("MPI")),
        address: stack.frames.first().copied().unwrap_or(unknown),
    }
}

/// Whether a call returns at once, so that making it is no sign of progress.
pub fn is_poll(site: &Site) -> bool {
    ["MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Win_test", "MPI_Request_get_status"]
        .iter()
        .any(|name| site.call.starts_with(name))
}

/// The part of a call's span that is lost to MPI. A run of polls with little between them is one
/// wait; with real work between them, only the polls count.
pub fn busy_share(call: &Call) -> f64 {
    let inside = call.inside as f64 / call.span.length().max(1) as f64;
    if inside >= 0.3 { 1.0 } else { inside }
}
