//! The one word that a wrapper reads to learn what to do.

/// Each has a bit of its own, so that a wrapper tests for it with one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Off = 0,
    /// Count every call, and time a sample.
    Count = 1,
    /// Count and time every call.
    Time = 2,
    /// Count, time and record every call.
    Events = 4,
}

/// The mode, and the time at which the agent last renewed its lease. Since the word keeps
/// changing, a call that sees two different values knows that it was a long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pulse(pub u64);

impl Pulse {
    const MODE: u64 = 7;

    pub fn now(mode: Mode) -> Self {
        Self(crate::ticks() & !Self::MODE | mode as u64)
    }

    /// For any mode but `Off`.
    #[inline(always)]
    pub fn is(self, mode: Mode) -> bool {
        self.0 & mode as u64 != 0
    }

    pub fn mode(self) -> Mode {
        [Mode::Count, Mode::Time, Mode::Events].into_iter().find(|&mode| self.is(mode)).unwrap_or(Mode::Off)
    }

    pub fn ticks(self) -> u64 {
        self.0 & !Self::MODE
    }
}
