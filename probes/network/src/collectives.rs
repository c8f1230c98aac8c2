//! Timing collectives, and the loops that people write in their place.

use mpi::collective::SystemOperation;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use rankscope_logp::{Estimate, Model, units};
use rankscope_report::network::{Collective, Operation};

use crate::clock::SharedClock;
use crate::job::{self, Job, greatest};
use crate::{announce, memory};

const SIZES: [usize; 9] = [8, 128, 2 << 10, 8 << 10, 32 << 10, 128 << 10, 512 << 10, 2 << 20, 8 << 20];
const MOST_BUFFER_BYTES: usize = 64 << 20;
/// The first round connects the ranks and warms the caches, and is not counted.
const LEAST_ROUNDS: usize = 4;
const MOST_ROUNDS: usize = 25;
const WARMED_BELOW_S: f64 = 5e-3;
/// Shares of the plan's time: for all rounds of one size, and for one operation.
const SIZE_SHARE: f64 = 0.015;
const LONGEST_OPERATION: f64 = 0.1;

/// On the first 2, 4, 8... ranks and on all. Only rank 0's result is whole.
pub fn measure(job: &Job, model: &Model, seconds: f64) -> Vec<Collective> {
    let world = &job.world;
    let wanted = (2 * SIZES[SIZES.len() - 1] * world.size() as usize).min(MOST_BUFFER_BYTES);
    let mut buffer = memory::buffer(wanted.min(memory::allowance(job.most_ranks_on_a_host())));
    let half = (-greatest(world, -(buffer.len() as f64))) as usize / 16 * 8;
    let (out, back) = buffer[..2 * half].split_at_mut(half);
    let mut timings = Vec::new();
    let counts =
        (1..31).map(|power| 1 << power).take_while(|&ranks| ranks < world.size()).chain([world.size()]);
    for ranks in counts {
        let colour = if world.rank() < ranks { Color::with_value(0) } else { Color::undefined() };
        if let Some(members) = world.split_by_color(colour) {
            let hosts = job.first_ranks().partition_point(|&first| first < ranks) as u32;
            timings.extend(Group { members, hosts, out, back }.measure(model, seconds));
        }
        job::rest(world);
    }
    timings
}

/// Every choice rests on values that all members agreed on, so all make the same calls.
struct Group<'a> {
    members: SimpleCommunicator,
    hosts: u32,
    out: &'a mut [u8],
    back: &'a mut [u8],
}

impl Group<'_> {
    fn measure(&mut self, model: &Model, seconds: f64) -> Vec<Collective> {
        let (ranks, hosts) = (self.members.size() as u32, self.hosts);
        let mut operations = Operation::ALL.to_vec();
        let mut timings = Vec::new();
        for bytes in SIZES {
            operations.retain(|&operation| self.span(operation, bytes) <= self.out.len());
            if operations.is_empty() {
                break;
            }
            let times = self.time(&operations, bytes, SIZE_SHARE * seconds);
            let bytes = bytes as u64;
            for (operation, Estimate { value, error }) in
                std::mem::take(&mut operations).into_iter().zip(times)
            {
                let predicted_s = model.predict(operation, bytes, ranks, hosts);
                let (measured_s, measured_error_s) = (value, error);
                timings.push(Collective {
                    operation,
                    ranks,
                    hosts,
                    bytes,
                    measured_s,
                    measured_error_s,
                    predicted_s,
                });
                let growth = model.predict(operation, 4 * bytes, ranks, hosts) / predicted_s;
                if measured_s * growth < LONGEST_OPERATION * seconds {
                    operations.push(operation);
                }
            }
        }
        timings
    }

    /// From an agreed instant until the last member has finished. Timing a loop of operations would
    /// let them overlap, and a barrier lets its ranks out at different times.
    fn time(&mut self, operations: &[Operation], bytes: usize, seconds: f64) -> Vec<Estimate> {
        let clock = SharedClock::agree(&self.members);
        let lag = |_| {
            let last_entry = greatest(&self.members, clock.now());
            greatest(&self.members, clock.now() - last_entry)
        };
        let notice_s = 2.0 * Estimate::of(&[0, 1, 2].map(lag)).value + 2e-6;
        let first_start = greatest(&self.members, clock.now());
        let mut end = first_start;
        let mut samples = vec![Vec::new(); operations.len()];
        for round in 0..MOST_ROUNDS {
            if round >= LEAST_ROUNDS && end - first_start > seconds {
                break;
            }
            for (&operation, samples) in operations.iter().zip(&mut samples) {
                if self.members.rank() == 0 {
                    let (title, ranks) = (operation.title(), self.members.size());
                    announce::progress(|| {
                        format!("{title} of {} on {ranks} ranks", units::size(bytes as u64))
                    });
                }
                // Otherwise each would find the caches as a different operation left them.
                if samples.last().is_some_and(|&last_s| last_s < WARMED_BELOW_S) {
                    self.perform(operation, bytes);
                }
                let start = greatest(&self.members, clock.now()) + notice_s;
                clock.wait_until(start);
                self.perform(operation, bytes);
                end = greatest(&self.members, clock.now());
                samples.push(end - start);
            }
        }
        samples.iter().map(|samples| Estimate::of(&samples[1..])).collect()
    }

    /// The bytes of each buffer that the operation touches.
    fn span(&self, operation: Operation, bytes: usize) -> usize {
        if operation == Operation::Alltoall { bytes * self.members.size() as usize } else { bytes }
    }

    fn perform(&mut self, operation: Operation, bytes: usize) {
        let span = self.span(operation, bytes);
        let (members, out, back) = (&self.members, &mut self.out[..span], &mut self.back[..span]);
        let root = members.process_at_rank(0);
        let others = (1..members.size()).map(|rank| members.process_at_rank(rank));
        match (operation, members.rank()) {
            (Operation::Broadcast, 0) => root.broadcast_into(out),
            (Operation::Broadcast, _) => root.broadcast_into(back),
            (Operation::SendLoop, 0) => others.for_each(|other| other.send(out)),
            (Operation::NonblockingSends, 0) => mpi::request::scope(|scope| {
                let requests: Vec<_> = others.map(|other| other.immediate_send(scope, &*out)).collect();
                requests.into_iter().for_each(|request| request.wait_without_status());
            }),
            (Operation::SendLoop | Operation::NonblockingSends, _) => _ = root.receive_into(back),
            (Operation::Allreduce, _) => {
                let (terms, sums): (&[f64], &mut [f64]) =
                    (bytemuck::cast_slice(out), bytemuck::cast_slice_mut(back));
                members.all_reduce_into(terms, sums, SystemOperation::sum());
            }
            (Operation::Alltoall, _) => members.all_to_all_into(out, back),
        }
    }
}
