//! The time that ranks lose to their host: to a shortage of cores, to files and to memory.

mod cores;
mod file_calls;
mod files;
mod memory;

use std::collections::BTreeMap;
use std::sync::Arc;

use rankscope_data::{
    Activity, CodeAddress, Counter, CounterGroup, Nanos, RankSet, Sample, Site, ThreadState,
};

pub use self::cores::{Diagnosis, Shortage};
pub use self::file_calls::{FileGroup, PathShape};
pub use self::files::{FileTime, is_mpi_io};
pub use self::memory::{Growth, Paging};
use crate::amount::{Amount, ratio};
use crate::evidence::{StackId, Tally, parts};
use crate::leaf::{Frame, Sum};
use crate::merge::{Least, Merge, Most, Table, mergeable};
use crate::observation::Observation;
use crate::property::HOLDS;

/// Every host takes a core away now and then, so a thread must be in the run queue for this long.
pub const STARVED: f64 = 2.0 * HOLDS;

mergeable! {
    /// What adds up over ranks and over windows alike.
    pub struct NodeTally {
        pub files: BTreeMap<StackId, FileTime>,
        pub paging: Paging,
        /// Of the ranks that send their stacks.
        pub counts: BTreeMap<(CounterGroup, Counter, CodeAddress), u64>,
    }
}

mergeable! {
    /// How things stand now.
    pub struct NodeState {
        pub starved: BTreeMap<Shortage, Starved>,
        pub hosts: BTreeMap<u64, HostState>,
        pub suspects: Suspects,
        pub file_calls: BTreeMap<(Site, PathShape), FileGroup>,
    }
}

mergeable! {
    /// The ranks that lack cores for one reason.
    pub struct Starved {
        /// Their threads' time in the run queue while they have work.
        pub time: Amount,
        pub ranks: RankSet,
        /// The rank whose thread is longest without a core, with work or not, and that share.
        pub worst: Most<(u64, Diagnosis)>,
    }
}

mergeable! {
    pub struct HostState {
        pub name: Arc<str>,
        pub ranks: RankSet,
        /// The least share of any rank's time that is outside MPI.
        pub least_useful: Option<Least<u64>>,
        pub growth: Option<Growth>,
    }
}

mergeable! {
    /// The ranks that call for a closer look: for their time in the run queue, in file calls with
    /// MPI's, and in page faults.
    pub struct Suspects {
        pub queued: RankSet,
        pub in_files: RankSet,
        pub paging: RankSet,
    }
}

/// One rank's running totals.
#[derive(Clone, Debug, Default)]
pub struct NodeAccount {
    elapsed: Nanos,
    queued: Nanos,
    files: Nanos,
    paging: Nanos,
    queued_with_work: Option<Box<Amount>>,
    diagnosis: Option<Box<Diagnosis>>,
}

impl NodeAccount {
    pub fn add(&mut self, seen: &Observation, window: u32, profiled: bool, tally: &mut Tally) {
        let frame = Frame::plain(window, seen.span, seen.span.length());
        let is_queued = |sample: &&Sample| sample.state == ThreadState::Preempted;
        let queued = seen.threads.iter().map(|thread| time(&frame, thread.samples.iter().filter(is_queued)));
        let has_work = |sample: &&Sample| matches!(sample.stack.activity, Activity::User | Activity::Io);
        let with_work = time(&frame, seen.samples().filter(is_queued).filter(has_work));

        self.elapsed += seen.span.length();
        self.queued += queued.map(|time| time.total).max().unwrap_or(0);
        self.queued_with_work.merge((with_work.total > 0).then(|| Box::new(with_work)));
        self.files += files::tally(seen, &frame, profiled, tally);
        self.paging += memory::tally(seen, &frame, tally) / seen.threads.len().max(1) as u64;
        if let Some(diagnosis) = seen.node.cores.as_ref().and_then(|cores| cores::diagnose(seen.rank, cores))
        {
            self.diagnosis = Some(Box::new(diagnosis));
        }
        if profiled {
            Merge::merge(&mut tally.node.counts, seen.node.counts.clone());
        }
    }

    /// `useful` is the share of the rank's time that is outside MPI.
    pub fn enter(&self, seen: &Observation, useful: f64, state: &mut NodeState) {
        let (queued, ranks) = (ratio(self.queued, self.elapsed), RankSet::one(seen.rank));
        let suspect = |is_one: bool| if is_one { ranks.clone() } else { RankSet::default() };
        state.suspects.merge(Suspects {
            queued: suspect(queued >= STARVED),
            in_files: suspect(ratio(self.files, self.elapsed) >= HOLDS),
            paging: suspect(ratio(self.paging, self.elapsed) >= HOLDS),
        });
        if let Some(diagnosis) = self.diagnosis.as_deref() {
            let explained = diagnosis.explained();
            let time = self.queued_with_work.as_deref().copied().unwrap_or_default().scaled(explained);
            let worst = Most((parts(queued * explained), diagnosis.clone()));
            state.starved.add(diagnosis.shortage, Starved { time, ranks: ranks.clone(), worst });
        }
        let host = HostState {
            name: seen.node.host_name.clone(),
            ranks,
            least_useful: Some(Least(parts(useful))),
            growth: memory::growth(seen.rank, &seen.node.memory),
        };
        state.hosts.add(seen.host, host);
        Merge::merge(&mut state.file_calls, file_calls::grouped(seen.rank, &seen.node.file_calls));
    }
}

fn time<'a>(frame: &Frame, samples: impl Iterator<Item = &'a Sample>) -> Amount {
    let mut sum = Sum::default();
    samples.for_each(|sample| frame.add(&mut sum, sample.span, 1.0));
    frame.amount(&sum)
}
