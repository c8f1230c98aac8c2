//! The Wait and Test families.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use rankscope_contract::Record;

use super::call::{Call, MpiShape, StatusSpace, invoke, with_status};
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::slots::Hook;

/// Up to this many requests are kept on the stack.
const FEW: usize = 32;

/// Which requests a call completes. Its last argument is always the statuses.
pub trait Selection {
    /// The number of requests, and the index of the argument that points to them.
    #[inline(always)]
    fn requests(call: Call) -> (usize, usize) {
        (call.int(0).max(0) as usize, 1)
    }

    #[inline(always)]
    fn request(call: Call, place: usize) -> usize {
        call.handle_at(Self::requests(call).1, place)
    }

    /// The number of statuses that were filled in. A poll's flag is the last argument before them.
    #[inline(always)]
    fn completed(call: Call, polls: bool) -> usize {
        if polls && call.int_at(call.last() - 1, 0) == 0 { 0 } else { Self::requests(call).0 }
    }

    /// The request that a status belongs to; out of range if there is none.
    #[inline(always)]
    fn owner(_: Call, status: usize) -> usize {
        status
    }
}

/// `(request, [flag], status)`
pub struct One;

impl Selection for One {
    #[inline(always)]
    fn requests(_: Call) -> (usize, usize) {
        (1, 0)
    }
}

/// Like [`One`], with the request passed by value.
pub struct Inspected;

impl Selection for Inspected {
    fn requests(_: Call) -> (usize, usize) {
        (1, 0)
    }

    fn request(call: Call, _: usize) -> usize {
        call.handle(0)
    }
}

/// `(count, requests, [flag], statuses)`
pub struct All;

impl Selection for All {}

/// `(count, requests, index, [flag], status)`
pub struct Any;

impl Selection for Any {
    #[inline(always)]
    fn completed(call: Call, polls: bool) -> usize {
        One::completed(call, polls)
    }

    #[inline(always)]
    fn owner(call: Call, _: usize) -> usize {
        call.int_at(2, 0) as usize
    }
}

/// `(count, requests, outcount, indices, statuses)`
pub struct Several;

impl Selection for Several {
    #[inline(always)]
    fn completed(call: Call, _: bool) -> usize {
        call.int_at(2, 0).max(0) as usize
    }

    #[inline(always)]
    fn owner(call: Call, status: usize) -> usize {
        call.int_at(3, status) as usize
    }
}

pub struct Completion<S, const POLLS: bool>(PhantomData<S>);
pub type Wait<S> = Completion<S, false>;
pub type Test<S> = Completion<S, true>;

impl<S: Selection, const POLLS: bool> MpiShape for Completion<S, POLLS> {
    const POLLS: bool = POLLS;

    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        if !observer.records_outcome() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { invoke(observer, hook, arguments) };
        }
        // SAFETY: as above.
        let call = unsafe { Call::new(&arguments, hook) };
        let (count, null) = (S::requests(call).0, call.library.request_null);

        // MPI overwrites the handles of the requests that it completes.
        let (mut requests, mut statuses) = (Room::<usize>::new(), Room::<StatusSpace>::new());
        let requests = requests.take(count);
        for (place, saved) in requests.iter_mut().enumerate() {
            let request = *saved.write(S::request(call, place));
            if request != null {
                observer.record(Record::Awaits { request: request as u64 });
            }
        }
        // SAFETY: the loop has written them all.
        let requests = unsafe { requests.assume_init_ref() };

        let passed =
            with_status(arguments, call.library, call.last(), statuses.take(count).as_mut_ptr().cast());
        // SAFETY: as above, and there is room for a status of each request, and for one at least.
        if let Err(code) = unsafe { invoke(observer, hook, passed) } {
            for (_, &request) in
                requests.iter().enumerate().filter(|&(place, &was)| S::request(call, place) != was)
            {
                observer.record(Record::Released { request: request as u64 });
            }
            return Err(code);
        }
        // SAFETY: as above.
        let call = unsafe { Call::new(&passed, hook) };
        for status in 0..S::completed(call, POLLS) {
            if let Some(&request) = requests.get(S::owner(call, status)).filter(|&&request| request != null) {
                observer.found();
                observer.record(Record::Completed { request: request as u64 });
                observer.record(call.status(call.last(), status).1);
            }
        }
        Ok(())
    }
}

/// Uninitialised room for some items, and for one at least.
struct Room<T> {
    few: [MaybeUninit<T>; FEW],
    many: Vec<T>,
}

impl<T> Room<T> {
    #[inline(always)]
    fn new() -> Self {
        Self { few: [const { MaybeUninit::uninit() }; FEW], many: Vec::new() }
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> &mut [MaybeUninit<T>] {
        if count <= FEW {
            return &mut self.few[..count];
        }
        self.many = crate::keeping_errno(|| Vec::with_capacity(count));
        &mut self.many.spare_capacity_mut()[..count]
    }
}
