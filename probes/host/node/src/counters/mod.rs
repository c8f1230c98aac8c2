//! Counts events by the instruction at which they happen. Each counter samples by itself, so a
//! function gets its own events however briefly it runs.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;

use perf_event::data::Record;
use perf_event::events::{Hardware, Software};
use perf_event::{Builder, SampleFlag, Sampler};
use rankscope_data::{Counter, CounterGroup};

/// Samples a second of each counter.
const HERTZ: u64 = 200;
const RING_BYTES: usize = 8192;

/// One group of counters on one thread, until dropped.
pub struct Counters {
    /// The group's leader comes first.
    samplers: Vec<(Counter, Sampler)>,
    counts: BTreeMap<(Counter, u64), u64>,
}

impl Counters {
    pub fn open(tid: u32, group: CounterGroup) -> io::Result<Self> {
        let mut samplers: Vec<(Counter, Sampler)> = Vec::new();
        for &counter in members(group) {
            let mut builder = builder(counter);
            builder
                .observe_pid(tid as i32)
                .sample(SampleFlag::IP | SampleFlag::PERIOD)
                .sample_frequency(HERTZ);
            let opened = match samplers.first_mut() {
                Some((_, leader)) => builder.build_with_group(leader),
                None => builder.build(),
            };
            samplers.push((counter, opened?.sampled(RING_BYTES)?));
        }
        samplers[0].1.enable_group()?;
        Ok(Self { samplers, counts: BTreeMap::new() })
    }

    pub fn poll(&mut self) {
        for (counter, sampler) in &mut self.samplers {
            while let Some(record) = sampler.next_record() {
                if let Ok(Record::Sample(sample)) = record.parse_record()
                    && let Some((address, events)) = sample.ip().zip(sample.period())
                {
                    *self.counts.entry((*counter, address)).or_default() += events;
                }
            }
        }
    }

    /// Each counter's events at each address, scaled up for the time in which the group had to
    /// leave the processor's counters to others.
    pub fn read(&mut self) -> impl Iterator<Item = (Counter, u64, u64)> {
        self.poll();
        let times = self.samplers[0].1.read_count_and_time().ok().filter(|times| times.time_running > 0);
        let scale = times.map_or(1.0, |times| times.time_enabled as f64 / times.time_running as f64);
        let counts = self.counts.iter();
        counts.map(move |(&(counter, address), &events)| (counter, address, (events as f64 * scale) as u64))
    }
}

fn members(group: CounterGroup) -> &'static [Counter] {
    match group {
        CounterGroup::Faults => &[Counter::PageFaults],
        CounterGroup::Pace => &[Counter::Cycles, Counter::Instructions],
        CounterGroup::Misses => &[Counter::Cycles, Counter::CacheMisses, Counter::BranchMisses],
    }
}

fn builder(counter: Counter) -> Builder<'static> {
    match counter {
        Counter::PageFaults => Builder::new(Software::PAGE_FAULTS),
        Counter::Cycles => Builder::new(Hardware::CPU_CYCLES),
        Counter::Instructions => Builder::new(Hardware::INSTRUCTIONS),
        Counter::CacheMisses => Builder::new(Hardware::CACHE_MISSES),
        Counter::BranchMisses => Builder::new(Hardware::BRANCH_MISSES),
    }
}
