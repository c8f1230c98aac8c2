//! Sends, receives and probes.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use rankscope_contract::{ANY, Direction, Record, Site};

use super::call::{Call, MpiShape, invoke, with_status};
use super::groups::{self, Kind};
use super::operation::{Describe, Form, announce, record_posting};
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::slots::Hook;

/// Where a message's buffer, peer and communicator are among the arguments. The tag follows the peer.
#[derive(Clone, Copy)]
struct Envelope {
    buffer: Option<usize>,
    peer: usize,
    comm: usize,
}

const USUAL: Envelope = Envelope { buffer: Some(0), peer: 3, comm: 5 };
const PROBED: Envelope = Envelope { buffer: None, peer: 0, comm: 2 };

#[inline(always)]
fn message(call: Call, site: &Site, direction: Direction, at: Envelope) -> Option<Record> {
    if call.is_proc_null(at.peer) {
        return None;
    }
    let abi = &call.library.abi;
    let or_any = |value: i32, any: i32| if value == any { ANY } else { value };
    let address = at.buffer.map_or(0, |index| call.word(index));
    Some(Record::Message {
        direction,
        members: groups::list(call.library, Kind::Comm, call.handle(at.comm), site)?,
        peer: or_any(call.int(at.peer), abi.any_source),
        tag: or_any(call.int(at.peer + 1), abi.any_tag),
        buffer: (address ^ address >> 32) as u32,
    })
}

/// `(buffer, count, datatype, peer, tag, comm, ..)`
pub struct Transfer<const SENDS: bool>;
pub type Sending = Transfer<true>;
pub type Receiving = Transfer<false>;

impl<const SENDS: bool> Describe for Transfer<SENDS> {
    #[inline(always)]
    fn operation(call: Call, site: &Site) -> Option<Record> {
        message(call, site, if SENDS { Direction::Send } else { Direction::Receive }, USUAL)
    }

    #[inline(always)]
    fn bytes(call: Call, site: &Site) -> u64 {
        if call.is_proc_null(USUAL.peer) { 0 } else { call.bytes(1, site) }
    }
}

/// `(buffer, count, datatype, message, ..)`
pub struct Matched;

impl Describe for Matched {
    #[inline(always)]
    fn operation(call: Call, _: &Site) -> Option<Record> {
        Some(Record::Claims { message: call.handle_at(3, 0) as u64 })
    }

    #[inline(always)]
    fn bytes(call: Call, site: &Site) -> u64 {
        call.bytes(1, site)
    }
}

/// A blocking receive, whose last argument is the status. It counts the bytes that arrived.
pub struct Receive<D>(PhantomData<D>);

impl<D: Describe> MpiShape for Receive<D> {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        let mut space = MaybeUninit::uninit();
        // SAFETY: the caller's promise is passed on, and the space outlives the call.
        let (bytes, status) = unsafe {
            let call = Call::new(&arguments, hook);
            announce(observer, |site| D::operation(call, site));
            let arguments = with_status(arguments, call.library, call.last(), space.as_mut_ptr());
            invoke(observer, hook, arguments)?;
            Call::new(&arguments, hook).status(call.last(), 0)
        };
        observer.site().bytes.add(bytes);
        observer.record(status);
        Ok(())
    }
}

/// `MPI_Sendrecv` and its relatives. They count the bytes that they send.
pub struct Exchange<const REPLACES: bool>;

impl<const REPLACES: bool> MpiShape for Exchange<REPLACES> {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        let incoming = if REPLACES {
            Envelope { buffer: Some(0), peer: 5, comm: 7 }
        } else {
            Envelope { buffer: Some(5), peer: 8, comm: 10 }
        };
        // SAFETY: the caller's promise is passed on.
        let call = unsafe { Call::new(&arguments, hook) };
        announce(observer, |site| {
            message(call, site, Direction::Send, Envelope { comm: incoming.comm, ..USUAL })
        });
        announce(observer, |site| message(call, site, Direction::Receive, incoming));
        let has_status = observer.records() && call.function.form == Form::Blocking;
        let mut space = MaybeUninit::uninit();
        let passed = if has_status {
            with_status(arguments, call.library, call.last(), space.as_mut_ptr())
        } else {
            arguments
        };
        // SAFETY: as above, and the space outlives the call.
        unsafe { invoke(observer, hook, passed) }?;
        observer.moved(|site| Sending::bytes(call, site));
        if has_status {
            // SAFETY: as above.
            observer.record(unsafe { Call::new(&passed, hook) }.status(call.last(), 0).1);
        } else {
            record_posting(observer, call);
        }
        Ok(())
    }
}

/// `(source, tag, comm, [flag], [message], status)`
pub struct Probe<const POLLS: bool, const MATCHES: bool>;

impl<const POLLS: bool, const MATCHES: bool> MpiShape for Probe<POLLS, MATCHES> {
    const POLLS: bool = POLLS;

    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        if !observer.records_outcome() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { invoke(observer, hook, arguments) };
        }
        let mut space = MaybeUninit::uninit();
        // SAFETY: as above.
        let call = unsafe { Call::new(&arguments, hook) };
        announce(observer, |site| message(call, site, Direction::Peek, PROBED));
        let passed = with_status(arguments, call.library, call.last(), space.as_mut_ptr());
        // SAFETY: as above, and the space outlives the call.
        unsafe { invoke(observer, hook, passed) }?;
        if POLLS {
            if call.int_at(3, 0) == 0 {
                return Ok(());
            }
            observer.found();
            announce(observer, |site| message(call, site, Direction::Peek, PROBED));
        }
        // SAFETY: as above.
        observer.record(unsafe { Call::new(&passed, hook) }.status(call.last(), 0).1);
        if MATCHES {
            observer.record(Record::Matched { message: call.handle_at(call.last() - 1, 0) as u64 });
        }
        Ok(())
    }
}
