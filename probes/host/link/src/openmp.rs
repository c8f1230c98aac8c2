//! The agent's side of the OpenMP probe's log.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rankscope_contract::{
    Mark, OPENMP_PAGE_WORDS, OPENMP_PAGES, OPENMP_SITES, Shared, SiteKey, family, ticks,
};
use rankscope_data::{CodeAddress, ModuleId, OpenMpEvent, OpenMpStep, OpenMpTrace, Site, Span};

use crate::clock::{Reading, Scale};
use crate::{Link, Locate};

/// One window of recording.
#[derive(Clone, Copy, Debug)]
pub struct OpenMpWindow {
    start: Reading,
}

impl Link {
    /// Patches the slots, so that a window can begin at once.
    pub fn prepare_openmp(&mut self) {
        self.set_local(family::OPENMP, true);
    }

    /// Begins a window in which so many threads may record so many events each.
    pub fn record_openmp(&mut self, events_each: usize, threads: usize) {
        self.prepare_openmp();
        let log = &self.memory.measurements.openmp;
        log.window.set(0);
        log.pages_taken.0.store(0, Relaxed);
        log.full_at.store(0, Relaxed);
        self.allow_openmp(events_each, threads);
        let start = Reading::now();
        std::sync::atomic::fence(Release);
        // No earlier window, of whichever analysis, had this number.
        self.memory.measurements.openmp.window.set(start.ticks);
        self.openmp = Some(OpenMpWindow { start });
    }

    /// Raises the window's limit or, if that has been reached, restores the slots.
    pub fn allow_openmp(&mut self, events_each: usize, threads: usize) {
        let log = &self.memory.measurements.openmp;
        let pages = (events_each.div_ceil(OPENMP_PAGE_WORDS - 1) + 1).saturating_mul(threads);
        match log.full_at.load(Relaxed) {
            0 => log.pages_allowed.store(pages.min(OPENMP_PAGES) as u32, Relaxed),
            _ => self.stop_openmp(),
        }
    }

    pub fn stop_openmp(&mut self) {
        self.end_openmp_window(ticks());
        self.set_local(family::OPENMP, false);
    }

    pub(crate) fn end_openmp_window(&self, at: u64) {
        let log = &self.memory.measurements.openmp;
        if self.openmp.is_some() {
            let _ = log.full_at.compare_exchange(0, at, Relaxed, Relaxed);
            log.window.set(0);
        }
    }

    /// The whole of the latest window, so far.
    pub fn openmp_trace(&self, locate: Locate) -> Option<OpenMpTrace> {
        Some(self.openmp?.read(&self.memory, ticks(), locate))
    }
}

impl OpenMpWindow {
    /// What was recorded up to `until`, in ticks.
    fn read(self, shared: &Shared, until: u64, locate: Locate) -> OpenMpTrace {
        let log = &shared.measurements.openmp;
        let end =
            Some(log.full_at.load(Acquire)).filter(|&full| full != 0).map_or(until, |full| full.min(until));
        let scale = Scale::through(self.start, Reading::now());
        let (mut sites, mut numbers, mut events) = (Vec::new(), [None; OPENMP_SITES], Vec::new());
        let mut number = |code: usize| {
            if numbers.get(code)?.is_none() {
                sites.push(site(shared, SiteKey(log.sites[code].load(Relaxed)), locate)?);
                numbers[code] = Some(sites.len() as u16 - 1);
            }
            numbers[code]
        };
        let taken = log.pages_taken.0.load(Acquire).min(log.pages_allowed.load(Relaxed));
        for [owner, marks @ ..] in log.pages.iter().take(taken as usize) {
            let event = |mark: Mark| {
                let time = Some(mark.ticks(self.start.ticks)).filter(|&time| mark.0 != 0 && time <= end)?;
                let step = match mark.code() {
                    Mark::RETURN_FALSE => OpenMpStep::Return(false),
                    Mark::RETURN_TRUE => OpenMpStep::Return(true),
                    Mark::BEGIN_REGION => OpenMpStep::BeginRegion,
                    Mark::BEGIN_TASK => OpenMpStep::BeginTask,
                    Mark::END => OpenMpStep::End,
                    code => OpenMpStep::Call(number(code.into())?),
                };
                Some(OpenMpEvent { at: scale.instant(time), tid: owner.get() as u32, step })
            };
            events.extend(marks.iter().map(|word| Mark(word.get())).map_while(event));
        }
        // Pages are runs in order already, which this sort makes use of.
        events.sort_by_key(|event| event.at);
        OpenMpTrace { span: Span::new(self.start.nanos, scale.instant(end)), sites, events }
    }
}

fn site(shared: &Shared, key: SiteKey, locate: Locate) -> Option<Site> {
    let unknown = CodeAddress { module: ModuleId::UNKNOWN, offset: 0 };
    let address = key.return_address().checked_sub(1).map_or(unknown, locate);
    Some(Site { call: shared.header.functions[key.function()].get()?.into(), address })
}
