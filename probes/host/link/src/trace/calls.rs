//! Follows each thread from call to call.

use std::ops::Range;

use rankscope_contract::{Lane, Record, SITES, Shared};
use rankscope_data::{Call, MILLISECOND, Nanos, Site, Span, Trace};
use rustc_hash::FxHashMap;

use super::operations::{Operations, Pending};
use crate::Locate;
use crate::clock::Scale;
use crate::link::name_site;

/// A run of polls is still open if its last poll is at most this old.
const RUN_PATIENCE: Nanos = 10 * MILLISECOND;

/// The call that a thread's records are about.
#[derive(Default)]
pub struct Thread {
    /// Absent if the call lies outside the window.
    call: Option<u32>,
    polls: bool,
    pending: Pending,
}

pub struct Decoder<'a> {
    shared: &'a Shared,
    locate: Locate<'a>,
    scale: Scale,
    /// In ticks.
    window: Range<u64>,
    calls: Vec<Call>,
    sites: Vec<Site>,
    site_indexes: FxHashMap<Site, u32>,
    /// By the probe's index of the site.
    seen_sites: Vec<Option<u32>>,
    operations: Operations<'a>,
}

impl<'a> Decoder<'a> {
    pub fn new(
        shared: &'a Shared,
        locate: Locate<'a>,
        scale: Scale,
        window: Range<u64>,
        calls: usize,
    ) -> Self {
        Self {
            shared,
            locate,
            scale,
            window,
            calls: Vec::with_capacity(calls),
            sites: Vec::new(),
            site_indexes: FxHashMap::default(),
            seen_sites: vec![None; SITES],
            operations: Operations::new(shared),
        }
    }

    #[inline(always)]
    pub fn read(&mut self, thread: &mut Thread, record: Record) {
        if let Record::Enter { site, tid, poll, at } = record {
            return self.enter(thread, site, tid, poll, at);
        }
        let Some(index) = thread.call else { return };
        match record {
            Record::Exit { at } => {
                let call = &mut self.calls[index as usize];
                call.span.end = self.scale.instant(at).max(call.span.start);
                (call.inside, call.open) = (call.span.length(), false);
                if thread.polls {
                    self.operations.void(&mut thread.pending);
                }
            }
            Record::Run { site, inside } => self.set_run(index, site, inside),
            _ => self.operations.read(&mut thread.pending, index, record),
        }
    }

    #[inline(always)]
    fn enter(&mut self, thread: &mut Thread, site: u16, tid: u32, polls: bool, at: u64) {
        // A call with no exit was left by an exception.
        if let Some(call) = thread.call.map(|index| &mut self.calls[index as usize]).filter(|call| call.open)
        {
            call.open = false;
            self.operations.void(&mut thread.pending);
        }
        thread.pending.clear();
        thread.polls = polls;
        thread.call = self.window.contains(&at).then(|| self.site(site)).flatten().map(|site| {
            let start = self.scale.instant(at).max(self.calls.last().map_or(0, |call| call.span.start));
            self.calls.push(Call { site, tid, span: Span::new(start, start), inside: 0, open: true });
            self.calls.len() as u32 - 1
        });
    }

    fn set_run(&mut self, index: u32, site: u16, inside: u64) {
        let site = self.site(site);
        let call = &mut self.calls[index as usize];
        call.site = site.unwrap_or(call.site);
        call.inside = self.scale.duration(inside).min(call.span.length());
    }

    #[inline(always)]
    fn site(&mut self, in_probe: u16) -> Option<u32> {
        (*self.seen_sites.get(in_probe as usize)?).or_else(|| self.add_site(in_probe as usize))
    }

    /// Threads have entries of their own for the same site.
    #[cold]
    fn add_site(&mut self, in_probe: usize) -> Option<u32> {
        let site = name_site(self.shared, &self.shared.measurements.sites[in_probe], self.locate)?;
        let index = *self.site_indexes.entry(site).or_insert_with_key(|site| {
            self.sites.push(site.clone());
            self.sites.len() as u32 - 1
        });
        self.seen_sites[in_probe] = Some(index);
        Some(index)
    }

    /// Deals with a call that has no exit yet. Without its lane, it is known up to the window's end.
    pub fn finish(&mut self, thread: &mut Thread, lane: Option<&Lane>, read_at: u64) {
        let Some(index) = thread.call.filter(|&index| self.calls[index as usize].open) else { return };
        // Polls are followed only while the window is open.
        let known_until =
            if thread.polls || lane.is_none() { self.window.end } else { read_at.max(self.window.end) };
        let call = &mut self.calls[index as usize];
        call.span.end = self.scale.instant(known_until).max(call.span.start);
        call.inside = call.span.length();
        if let Some(lane) = lane.filter(|lane| thread.polls && lane.run_site.get() != 0) {
            let last_poll = self.scale.instant(lane.run_end.get()).max(call.span.start);
            if last_poll.saturating_add(RUN_PATIENCE) < call.span.end
                && lane.open.get() != lane.run_site.get()
            {
                (call.span.end, call.open) = (last_poll, false);
                self.operations.void(&mut thread.pending);
            }
            self.set_run(index, lane.run_site.get() as u16, lane.run_inside.get());
        }
        self.operations.still_waiting(&thread.pending, index);
    }

    pub fn into_trace(self) -> Trace {
        Trace { calls: self.calls, sites: self.sites, ..self.operations.into_trace() }
    }
}
