//! What a thread writes into the ring.
//!
//! A call is an `Enter` with what is known beforehand, then an `Exit` with what is known
//! afterwards. Peers are numbered as in their communicator.

use crate::ListId;

/// Stands for any source or any tag.
pub const ANY: i32 = -1;

/// Stands for the calling rank as the root on an inter-communicator.
pub const OWN_RANK: i32 = -2;

/// Stands for all ranks of the list in a [`Record::Window`].
pub const WHOLE_LIST: i32 = -3;

/// Stands for the peers of the current epoch in a [`Record::Window`].
pub const EPOCH: i32 = -4;

/// Times, sizes and handles keep this many bits.
pub const VALUE_BITS: u32 = 56;

macro_rules! codes {
    ($(#[$doc:meta])* $name:ident: $($variant:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),+ }

        impl $name {
            #[inline(always)]
            fn from_code(code: u8) -> Option<Self> {
                [$(Self::$variant),+].get(code as usize).copied()
            }
        }
    };
}

codes!(Direction: Send, Receive, Peek);
codes!(Pattern: Barrier, AllToAll, FromRoot, ToRoot, Scan, Neighbours, Fence, File);
codes!(WindowAction: Post, Start, Complete, Wait, Lock, Unlock, Flush, Access);
codes!(Tag: Enter, Exit, Failed, Run, Message, Collective, Window, Size, Status, Posted, Awaits,
    Completed, Cancelled, Released, Matched, Claims);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// What a poll says beforehand holds only while its run is open.
    Enter {
        site: u16,
        tid: u32,
        poll: bool,
        at: u64,
    },
    Exit {
        at: u64,
    },
    /// The call returned an error.
    Failed,
    /// The call was a run of polls, whose last came from `site`.
    Run {
        site: u16,
        inside: u64,
    },
    Message {
        direction: Direction,
        members: ListId,
        peer: i32,
        tag: i32,
        buffer: u32,
    },
    /// For a neighbourhood collective, `root` is the list of its [`Topology`](crate::Topology).
    Collective {
        pattern: Pattern,
        members: ListId,
        root: i32,
    },
    Window {
        action: WindowAction,
        members: ListId,
        peer: i32,
        window: u64,
    },
    /// The size of the call's first operation that is not yet posted.
    Size {
        bytes: u64,
    },
    /// What the call's receive, or the request that was just completed, turned out to be.
    Status {
        source: i32,
        tag: i32,
        bytes: u64,
        cancelled: bool,
    },
    /// The call's operations so far go on under this request.
    Posted {
        request: u64,
    },
    Awaits {
        request: u64,
    },
    Completed {
        request: u64,
    },
    /// The program asked to cancel the request.
    Cancelled {
        request: u64,
    },
    /// The request ended without a call that completes it.
    Released {
        request: u64,
    },
    /// The message that the call's probe found now has this handle.
    Matched {
        message: u64,
    },
    /// The call receives a matched message.
    Claims {
        message: u64,
    },
}

impl Record {
    /// The record's one or two words.
    #[inline(always)]
    pub fn encode(self) -> (u64, Option<u64>) {
        let value = |tag: Tag, value: u64| tag as u64 | value << 8;
        let fields = |tag: Tag, code: u8, short: u16, long: u32| {
            value(tag, code as u64 | (short as u64) << 8 | (long as u64) << 24)
        };
        let pair = |low: i32, high: i32| low as u32 as u64 | (high as u64) << 32;
        match self {
            Self::Enter { site, tid, poll, at } => (fields(Tag::Enter, poll as u8, site, tid), Some(at)),
            Self::Exit { at } => (value(Tag::Exit, at), None),
            Self::Failed => (value(Tag::Failed, 0), None),
            Self::Run { site, inside } => (fields(Tag::Run, 0, site, 0), Some(inside)),
            Self::Message { direction, members, peer, tag, buffer } => {
                (fields(Tag::Message, direction as u8, members, buffer), Some(pair(peer, tag)))
            }
            Self::Collective { pattern, members, root } => {
                (fields(Tag::Collective, pattern as u8, members, root as u32), None)
            }
            Self::Window { action, members, peer, window } => {
                (fields(Tag::Window, action as u8, members, peer as u32), Some(window))
            }
            Self::Size { bytes } => (value(Tag::Size, bytes), None),
            Self::Status { source, tag, bytes, cancelled } => {
                (value(Tag::Status, bytes << 1 | cancelled as u64), Some(pair(source, tag)))
            }
            Self::Posted { request } => (value(Tag::Posted, request), None),
            Self::Awaits { request } => (value(Tag::Awaits, request), None),
            Self::Completed { request } => (value(Tag::Completed, request), None),
            Self::Cancelled { request } => (value(Tag::Cancelled, request), None),
            Self::Released { request } => (value(Tag::Released, request), None),
            Self::Matched { message } => (value(Tag::Matched, message), None),
            Self::Claims { message } => (value(Tag::Claims, message), None),
        }
    }

    /// Takes the first record off `words`. Gives nothing at their end, or if they are malformed.
    #[inline(always)]
    pub fn decode(words: &mut &[u64]) -> Option<Self> {
        let mut next = || words.split_off_first().copied();
        let first = next()?;
        let (value, code, short, long) =
            (first >> 8, (first >> 8) as u8, (first >> 16) as u16, (first >> 32) as u32);
        let pair = |word: u64| (word as i32, (word >> 32) as i32);
        Some(match Tag::from_code(first as u8)? {
            Tag::Enter => Self::Enter { site: short, tid: long, poll: code != 0, at: next()? },
            Tag::Exit => Self::Exit { at: value },
            Tag::Failed => Self::Failed,
            Tag::Run => Self::Run { site: short, inside: next()? },
            Tag::Message => {
                let (peer, tag) = pair(next()?);
                Self::Message {
                    direction: Direction::from_code(code)?,
                    members: short,
                    peer,
                    tag,
                    buffer: long,
                }
            }
            Tag::Collective => {
                Self::Collective { pattern: Pattern::from_code(code)?, members: short, root: long as i32 }
            }
            Tag::Window => {
                let action = WindowAction::from_code(code)?;
                Self::Window { action, members: short, peer: long as i32, window: next()? }
            }
            Tag::Size => Self::Size { bytes: value },
            Tag::Status => {
                let (source, tag) = pair(next()?);
                Self::Status { source, tag, bytes: value >> 1, cancelled: value & 1 != 0 }
            }
            Tag::Posted => Self::Posted { request: value },
            Tag::Awaits => Self::Awaits { request: value },
            Tag::Completed => Self::Completed { request: value },
            Tag::Cancelled => Self::Cancelled { request: value },
            Tag::Released => Self::Released { request: value },
            Tag::Matched => Self::Matched { message: value },
            Tag::Claims => Self::Claims { message: value },
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]
        #[test]
        fn whatever_decodes_round_trips(tag in 0u64..18, code in 0u64..9, rest: u64, second: u64) {
            if let Some(record) = Record::decode(&mut &[tag | code << 8 | rest << 16, second][..]) {
                let (first, second) = record.encode();
                let words: Vec<u64> = [first].into_iter().chain(second).collect();
                let mut unread = &words[..];
                prop_assert_eq!(Record::decode(&mut unread), Some(record));
                prop_assert!(unread.is_empty());
            }
        }
    }
}
