//! The one word that a wrapper reads to learn what to do.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Off = 0,
    /// Count every call, and time a sample.
    Count = 1,
    /// Count and time every call.
    Time = 2,
    /// Count, time and record every call.
    Events = 3,
}

/// The mode, and the time at which the agent last renewed its lease. Since the word keeps
/// changing, a call that sees two different values knows that it was a long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pulse(pub u64);

impl Pulse {
    const MODE: u64 = 3;

    pub fn now(mode: Mode) -> Self {
        Self(crate::ticks() & !Self::MODE | mode as u64)
    }

    #[inline(always)]
    pub fn mode(self) -> Mode {
        match self.0 & Self::MODE {
            0 => Mode::Off,
            1 => Mode::Count,
            2 => Mode::Time,
            _ => Mode::Events,
        }
    }

    pub fn ticks(self) -> u64 {
        self.0 & !Self::MODE
    }
}
