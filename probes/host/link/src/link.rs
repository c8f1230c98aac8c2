//! One analysis of one rank.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::Duration;

use rankscope_contract::{self as contract, Pulse, SiteKey, family, mpi_state, ticks};
use rankscope_data::{Family, Nanos, Site, Totals, Trace};

use crate::clock::{Reading, Scale, nanos_per_tick};
use crate::memory::{self, Memory};
use crate::openmp::OpenMpWindow;
use crate::window::Window;
use crate::{Arrival, LinkError, Locate, Mode, trace};

/// How long `connect` waits for the probe's thread.
const PATIENCE: Duration = Duration::from_secs(3);

const DEFAULT_EVENT_LIMIT: usize = 1 << 18;

/// Nanoseconds that the probe adds to one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub count: f64,
    pub events: f64,
}

/// Dropping it turns the probe off.
pub struct Link {
    pub(crate) memory: Memory,
    mode: Mode,
    families: u32,
    /// Families that stay on in every mode: a preloaded probe keeps track of handles throughout.
    standing: u32,
    /// Families of the probes that need no other rank, which come and go by themselves.
    local: u32,
    pub(crate) openmp: Option<OpenMpWindow>,
    request: u32,
    exact_times: bool,
    event_limit: usize,
    window: Option<Window>,
    /// The probe's count of lapses, and how many of them have cost this analysis calls.
    lapses_seen: u64,
    lapses: u64,
    /// When the rank was last known to be alive, in ticks.
    last_alive: u64,
}

impl Link {
    /// Begins an analysis with the probe off. The first agent of a preloaded probe instead
    /// continues what that has measured since `MPI_Init`.
    pub fn connect(pid: u32) -> Result<Link, LinkError> {
        Self::begin(Memory::find(pid)?)
    }

    /// Like [`Link::connect`], for a rank that may have ended. Its lobby must still be open.
    pub fn adopt(arrival: &Arrival) -> Result<Link, LinkError> {
        Self::begin(Memory::map(memory::open(Path::new(&arrival.memory))?)?)
    }

    fn begin(memory: Memory) -> Result<Link, LinkError> {
        memory.lock()?;
        let header = &memory.header;
        let continues = header.unclaimed.swap(0, AcqRel) != 0;
        if !continues {
            // The previous agent may have been killed a moment ago.
            header.pulse.store(0, Release);
            header.families.store(0, Release);
            memory.wait_until_served(memory.ask(), PATIENCE)?;
            memory.clear()?;
        }
        match header.mpi.load(Acquire) {
            mpi_state::READY => {}
            // Only a preloaded probe in a plain OpenMP program has a size without MPI.
            mpi_state::ABSENT if header.size.get() == 1 => {}
            mpi_state::ABSENT => return Err(LinkError::NoSharedMpi),
            mpi_state::NOT_INITIALISED => return Err(LinkError::NotInitialised),
            _ => return Err(LinkError::UnknownAbi),
        }
        let mode = match Pulse(header.pulse.load(Acquire)).mode() {
            contract::Mode::Off => Mode::Off,
            contract::Mode::Count | contract::Mode::Time => Mode::Count,
            contract::Mode::Events => Mode::Events,
        };
        let lapses = header.lapses.load(Acquire);
        let link = Link {
            mode,
            families: header.families.load(Acquire),
            standing: if continues { family::HANDLES } else { 0 },
            local: 0,
            openmp: None,
            request: header.asked.load(Acquire),
            exact_times: false,
            event_limit: DEFAULT_EVENT_LIMIT,
            window: (mode == Mode::Events)
                .then(|| Window::new(header.window.get(), Some(header.patched_at.get()))),
            lapses_seen: if continues { 0 } else { lapses },
            lapses: if continues { lapses } else { 0 },
            last_alive: memory.measurements.lanes.iter().map(|lane| lane.clock.get()).max().unwrap_or(0),
            memory,
        };
        link.renew();
        Ok(link)
    }

    /// Does not wait for the rank. With the same families as before, the change is instant.
    /// Entering `Events`, or changing the families in it, begins a new window.
    pub fn set(&mut self, mode: Mode, families: &[Family]) -> Result<(), LinkError> {
        let bit = |family: &Family| match family {
            Family::PointToPoint => family::POINT_TO_POINT,
            Family::Collective => family::COLLECTIVE,
            Family::OneSided => family::ONE_SIDED,
            Family::FileIo => family::FILE_IO,
        };
        let families = match mode {
            Mode::Off => self.standing,
            _ => families.iter().map(bit).fold(family::HANDLES, |all, bit| all | bit),
        };
        let lapsed = self.notice_lapse();
        let (was, repatches) = (std::mem::replace(&mut self.mode, mode), families != self.families);
        self.families = families;
        if mode == Mode::Events && (was != Mode::Events || repatches) {
            let settled = !repatches && self.settled();
            self.window = Some(Window::open(&self.memory, settled));
        } else if let Some(window) = self.window.as_mut().filter(|_| mode != Mode::Events) {
            window.close(ticks());
        }
        self.memory.header.families.store(families | self.local, Release);
        self.renew();
        if repatches || lapsed {
            self.request = self.memory.ask();
        }
        self.poll()
    }

    /// Patches or restores the slots of a family that is not MPI's. A window of MPI events stays open.
    pub(crate) fn set_local(&mut self, family: u32, on: bool) {
        let local = if on { self.local | family } else { self.local & !family };
        if local != std::mem::replace(&mut self.local, local) {
            self.memory.header.families.store(self.families | local, Release);
            self.request = self.memory.ask();
        }
    }

    pub(crate) fn ask_again(&mut self) {
        self.request = self.memory.ask();
    }

    /// Whether a window of events is open. A preloaded probe may have opened one by itself.
    pub fn is_recording(&self) -> bool {
        self.mode == Mode::Events && self.window.as_ref().is_some_and(|window| !window.is_closed())
    }

    /// Whether the slots are as last asked.
    pub fn settled(&self) -> bool {
        let header = &self.memory.header;
        header.served.load(Acquire) == self.request
            && header.patched.load(Acquire) == self.families | self.local
    }

    /// Times every call in `Count` mode.
    pub fn set_exact_times(&mut self, exact: bool) {
        self.exact_times = exact;
        self.renew();
    }

    /// A window ends after this many calls, and the probe goes back to counting.
    pub fn set_event_limit(&mut self, calls: usize) {
        self.event_limit = calls;
    }

    /// Renews the lease and empties the ring. Call it every 5 to 50 ms; the lease runs out after
    /// 0.6 s. It also succeeds for a rank that has ended.
    pub fn poll(&mut self) -> Result<(), LinkError> {
        let (now, alive, lapsed, settled) = (ticks(), self.alive(), self.notice_lapse(), self.settled());
        if alive {
            self.last_alive = now;
        }
        if let Some(window) = &mut self.window {
            if settled {
                window.begin(self.memory.header.patched_at.get());
            }
            window.drain(&self.memory, self.event_limit)?;
            if !alive {
                let latest =
                    self.memory.measurements.lanes.iter().map(|lane| lane.clock.get().saturating_add(1));
                window.close(latest.fold(self.last_alive, u64::max).min(now));
            }
        }
        self.renew();
        if lapsed {
            self.end_openmp_window(self.memory.header.lapsed_at.get());
            self.request = self.memory.ask();
        }
        Ok(())
    }

    /// Whether the probe has turned itself off since the last look, and has to be woken.
    fn notice_lapse(&mut self) -> bool {
        let header = &self.memory.header;
        let lapses = header.lapses.load(Acquire);
        let lapsed = std::mem::replace(&mut self.lapses_seen, lapses) != lapses;
        if lapsed && self.mode != Mode::Off {
            self.lapses = self.lapses.saturating_add(1);
            self.window.iter_mut().for_each(|window| window.close(header.lapsed_at.get()));
        }
        lapsed
    }

    fn renew(&self) {
        let is_over = self.mode == Mode::Events && self.window.as_ref().is_none_or(Window::is_closed);
        let mode = if is_over { Mode::Count } else { self.mode };
        self.memory.header.pulse.store(Pulse::now(mode.in_probe(self.exact_times)).0, Release);
    }

    pub fn alive(&self) -> bool {
        self.memory.rank_is_alive()
    }

    /// How often the lease ran out while the probe was on. Calls were missed until the next poll.
    pub fn lapses(&self) -> u64 {
        self.lapses
    }

    /// Since the analysis began. A call is counted as it begins; its bytes and time follow at its end.
    pub fn totals(&self, locate: Locate) -> Vec<(Site, Totals)> {
        let measurements = &self.memory.measurements;
        let mut merged = BTreeMap::<Site, Totals>::new();
        for entry in measurements.sites.iter().skip(1).take(measurements.last_site.load(Acquire) as usize) {
            let Some(site) = name_site(&self.memory, entry, locate) else { continue };
            let totals = merged.entry(site).or_default();
            totals.count = totals.count.saturating_add(entry.count.get());
            totals.bytes = totals.bytes.saturating_add(entry.bytes.get());
            totals.nanos = totals.nanos.saturating_add((entry.ticks.get() as f64 * nanos_per_tick()) as u64);
        }
        merged.into_iter().collect()
    }

    /// Calls that are in no total, because the table of sites or of threads was full.
    pub fn overflowed(&self) -> u64 {
        self.memory.measurements.overflowed.load(Relaxed)
    }

    /// The whole of the latest window, so far. A call that began in it and ended after it has its
    /// real end.
    pub fn trace(&mut self, locate: Locate) -> Trace {
        let now = ticks();
        // A failure to read the ring shows at the next poll; what was read before is still good.
        let _ = self.poll();
        let read_at = if self.alive() { now } else { self.last_alive };
        let Some(window) = &self.window else { return Trace::default() };
        trace::decode(window, &self.memory, Scale::through(window.opened, Reading::now()), read_at, locate)
    }

    /// As the probe measured it in a tight loop. Calls that are far apart find cold caches and
    /// cost more, but then there are few of them.
    pub fn cost(&self) -> Cost {
        let nanos = |ticks: &contract::Word| ticks.get() as f64 * nanos_per_tick() / 1000.0;
        Cost { count: nanos(&self.memory.header.count_cost), events: nanos(&self.memory.header.events_cost) }
    }

    /// When a preloaded rank left `MPI_Init` and entered `MPI_Finalize`, as far as it has.
    pub fn run(&self) -> [Option<Nanos>; 2] {
        let (header, now) = (&self.memory.header, Reading::now());
        let stamps = [header.began_at.get(), header.finished_at.get()];
        let began = stamps[0] != 0;
        stamps.map(|stamp| (began && stamp != 0).then(|| Scale::through(now, now).instant(stamp)))
    }

    /// Such as `Open MPI 4.1.4`.
    pub fn mpi_version(&self) -> Option<String> {
        self.memory.header.mpi_version.get()
    }

    /// The lines of a preloaded rank's `/proc/self/maps` that name a file.
    pub fn saved_maps(&self) -> Option<String> {
        self.memory.header.maps.get()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.memory.header.pulse.store(0, Release);
        self.memory.header.families.store(0, Release);
        self.memory.ask();
        let _ = self.memory.clear();
    }
}

pub(crate) fn name_site(shared: &contract::Shared, entry: &contract::Site, locate: Locate) -> Option<Site> {
    name_key(shared, SiteKey(entry.key.load(Acquire)), locate)
}

pub(crate) fn name_key(shared: &contract::Shared, key: SiteKey, locate: Locate) -> Option<Site> {
    let call = shared.header.functions[key.function()].get()?.into();
    Some(Site { call, address: locate(key.return_address().checked_sub(1)?) })
}
