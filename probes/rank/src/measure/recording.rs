//! Events: a call's entry and exit, with what its shape says about it.

use rankscope_contract::{Lane, Record, Site, ticks};

use super::ring::Writer;
use super::{Observer, Place};
use crate::machine::Arguments;
use crate::slots::Hook;

/// Less than this many ticks between two polls is the loop itself, not work.
const IDLE_GAP: u64 = 1000;

pub struct Recording {
    place: Place,
    writer: Writer,
    start: u64,
    end: u64,
    polls: bool,
    /// Set while a poll only makes its run longer.
    silent: bool,
}

impl Recording {
    #[inline(always)]
    pub fn begin(place: Place, polls: bool) -> Self {
        let lane = place.lane;
        let in_run = lane.run_site.get() != 0;
        if in_run && !polls {
            std::hint::cold_path();
            end_run(lane);
        }
        let start = ticks();
        lane.clock.set(start);
        let silent = polls && in_run;
        let mut recording = Self { place, writer: Writer::new(lane), start, end: start, polls, silent };
        if !silent {
            recording.record(Record::Enter {
                site: place.site_index,
                tid: lane.tid.get() as u32,
                poll: polls,
                at: start,
            });
            if polls {
                lane.run_end.set(start);
                lane.run_inside.set(0);
            }
        }
        recording
    }

    #[inline(always)]
    pub fn end(self) {
        if !self.silent {
            self.writer.publish(self.place.lane);
        }
    }
}

impl Observer for Recording {
    #[inline(always)]
    fn records(&self) -> bool {
        !self.silent
    }

    #[inline(always)]
    fn records_outcome(&self) -> bool {
        true
    }

    #[inline(always)]
    fn record(&mut self, record: Record) {
        if !self.silent {
            self.writer.push(self.place.lane, record);
        }
    }

    #[inline(always)]
    fn found(&mut self) {
        if self.polls && self.silent {
            self.silent = false;
            self.writer = finish_run(self.place.lane, self.writer);
        }
    }

    #[inline(always)]
    fn site(&self) -> &Site {
        self.place.site
    }

    #[inline(always)]
    unsafe fn invoke(&mut self, hook: &Hook, arguments: impl Arguments) -> usize {
        if !self.silent {
            self.writer.publish(self.place.lane);
        }
        // SAFETY: the caller's promise is passed on.
        let (result, long) = unsafe { self.place.invoke(hook, arguments) };
        self.end = ticks();
        let Place { lane, site, site_index, .. } = self.place;
        if long {
            self.writer = Writer::new(lane);
        }
        site.ticks.add(self.end.saturating_sub(self.start));
        if self.polls {
            let previous = lane.run_end.get();
            let since = if self.start.wrapping_sub(previous) < IDLE_GAP { previous } else { self.start };
            lane.run_inside.add(self.end.saturating_sub(since));
            lane.run_end.set(self.end);
            lane.run_site.set(site_index.into());
            self.silent = true;
        } else {
            self.record(Record::Exit { at: self.end });
        }
        result
    }
}

/// Ends a run of polls that found nothing, if there is one.
#[inline(never)]
pub fn end_run(lane: &Lane) {
    if lane.run_site.get() != 0 {
        finish_run(lane, Writer::new(lane)).publish(lane);
    }
}

#[inline(always)]
fn finish_run(lane: &Lane, mut writer: Writer) -> Writer {
    writer.push(lane, Record::Exit { at: lane.run_end.get() });
    writer.push(lane, Record::Run { site: lane.run_site.get() as u16, inside: lane.run_inside.get() });
    lane.run_site.set(0);
    writer
}
