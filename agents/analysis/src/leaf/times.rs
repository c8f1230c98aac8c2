//! Adds one rank's calls, waits and messages in a window to the tally.

use std::collections::BTreeMap;

use rankscope_data::{Activity, Direction, Nanos, Rank, RankSet};

use super::frame::{Frame, Sum};
use super::sampled;
use super::traced::{Losses, Traced};
use crate::bursts::is_hiccup;
use crate::evidence::{Loss, SiteTime, Tally};
use crate::focus::Blocks;
use crate::merge::{Merge, Most, Table};
use crate::observation::{Observation, busy_share, samples_in};
use crate::property::Property;
use crate::protocol::Scope;
use crate::waits::loops::{self, Loop};
use crate::waits::messages;

impl Traced {
    pub(super) fn tally_sites(
        &self,
        seen: &Observation,
        frame: &Frame,
        loops: &[Loop],
        tally: &mut Tally,
    ) -> Losses {
        let trace = &self.trace;
        let weight = seen.threads_per_call();
        let mut sites = vec![(Sum::default(), Sum::default(), SiteTime::default()); trace.sites.len()];
        for call in &trace.calls {
            let (time, looped, site) = &mut sites[call.site as usize];
            frame.add(time, call.span, weight * busy_share(call));
            for (found, _) in loops::overlapping(loops, call.span) {
                frame.add(looped, call.span.within(found.span), weight * busy_share(call));
                site.loop_size.merge(Most(found.members));
            }
        }
        let messages = trace.messages.iter().filter(|message| messages::is_own(message));
        let messages = messages.map(|message| (message.lifetime, message.bytes, message.peer));
        let collectives =
            trace.collectives.iter().map(|collective| (collective.lifetime, collective.bytes, None));
        for (lifetime, bytes, peer) in messages.chain(collectives) {
            let completed = lifetime.completed.filter(|&call| call != lifetime.posted);
            let calls =
                [lifetime.posted].into_iter().chain(completed).map(|call| &trace.calls[call as usize]);
            for call in calls.filter(|call| frame.holds(call.span.start)) {
                let site = &mut sites[call.site as usize].2;
                site.transfers += 1;
                site.bytes.merge(bytes);
                site.collective += u64::from(peer.is_none());
                site.between_hosts += u64::from(peer.is_some_and(|peer| !self.near.contains(peer)));
            }
        }

        let scaled = |count: u64| (count as f64 * frame.scale() * weight).round() as u64;
        let traced = sites.into_iter().zip(&trace.sites).map(|((time, looped, counts), site)| {
            let looped = frame.amount(&looped);
            let times = SiteTime {
                time: frame.amount(&time),
                transfers: scaled(counts.transfers),
                bytes: scaled(counts.bytes),
                collective: scaled(counts.collective),
                between_hosts: scaled(counts.between_hosts),
                looping_ranks: if looped.total > 0 { RankSet::one(seen.rank) } else { RankSet::default() },
                looped,
                loop_size: counts.loop_size,
            };
            (site.clone(), times)
        });
        // Samples stand in for a call that began before the window, or that no wrapper sees.
        let first_call = trace.calls.first().map_or(Nanos::MAX, |call| call.span.start);
        let unseen = sampled::mpi_sites(seen, frame, |sample| {
            let unwrapped = |name| trace.sites.iter().all(|site| site.call != name);
            sample.span.end <= first_call
                || sample.stack.callee.clone().is_some_and(unwrapped) && !self.is_in_call(sample.at)
        });
        let unseen = unseen
            .into_iter()
            .map(|(site, sum)| (site, SiteTime { time: frame.amount(&sum), ..SiteTime::default() }));

        let mut losses = Losses::new();
        for (site, times) in traced.chain(unseen).filter(|(_, times)| times.time.total > 0) {
            losses.push(((site.clone(), None), times.time.total));
            tally.traced.sites.add(site, times);
        }
        losses
    }

    fn is_in_call(&self, instant: Nanos) -> bool {
        let before = self.trace.calls.partition_point(|call| call.span.start <= instant);
        self.trace.calls[..before].last().is_some_and(|call| instant <= call.span.end)
    }

    pub(super) fn tally_waits(
        &self,
        seen: &Observation,
        scope: &Scope,
        frame: &Frame,
        tally: &mut Tally,
    ) -> Losses {
        let (threads, profiled) = (seen.threads_per_call(), scope.focus.represents(seen.rank));
        let mut sums: BTreeMap<(u32, Property), (Sum, Loss)> = BTreeMap::new();
        let mut calls = vec![0; self.trace.sites.len()];
        self.trace.calls.iter().for_each(|call| calls[call.site as usize] += 1);
        for wait in &self.waits.waits {
            let call = &self.trace.calls[wait.call as usize];
            if scope.is_burst && is_hiccup(wait.span.length(), calls[call.site as usize], frame.span.length())
            {
                continue;
            }
            let thread = seen.threads.iter().find(|thread| profiled && thread.tid == call.tid);
            for (property, span) in wait.parts() {
                let (sum, loss) = sums.entry((call.site, property)).or_default();
                frame.add(sum, span, threads * busy_share(call));
                loss.doubt += wait.doubt.min(span.within(frame.span).length());
                let sampled = samples_in(thread.map_or(&[], |thread| &thread.samples), span);
                for (sample, nanos) in sampled.filter(|(sample, _)| sample.stack.activity == Activity::Mpi) {
                    loss.stacks.add(tally.intern(&sample.stack), nanos);
                }
            }
        }
        let mut losses = Losses::new();
        for ((site, property), (sum, loss)) in sums {
            let (site, time) = (&self.trace.sites[site as usize], frame.amount(&sum));
            let stands_for = if property.needs_matching() { scope.focus.weight(seen.rank) } else { 1.0 };
            let doubt = (loss.doubt as f64 * frame.scale() * threads * stands_for) as Nanos;
            losses.push(((site.clone(), Some(property)), time.total));
            tally.waits.add((site.clone(), property), Loss { time: time.scaled(stands_for), doubt, ..loss });
        }
        losses
    }

    pub(super) fn tally_traffic(&self, rank: Rank, scope: &Scope, frame: &Frame, tally: &mut Tally) {
        let blocks = Blocks::of_traffic(scope.focus.size);
        let sent = self
            .trace
            .messages
            .iter()
            .filter(|message| message.direction == Direction::Send && messages::is_own(message));
        let mut sums: BTreeMap<u32, (u64, u64)> = BTreeMap::new();
        for message in
            sent.filter(|message| frame.holds(self.trace.calls[message.lifetime.posted as usize].span.start))
        {
            if let Some(peer) = message.peer {
                sums.add(blocks.of(peer), (1, message.bytes));
            }
        }
        let scaled = |count: u64| (count as f64 * frame.scale()).round() as u64;
        for (to, (messages, bytes)) in sums {
            tally.traffic.add((blocks.of(rank), to), (scaled(messages), scaled(bytes)));
        }
    }
}
