//! Calls that do, start or prepare one operation.

use std::marker::PhantomData;

use rankscope_contract::{Record, Site};

use super::call::{Call, MpiShape, invoke};
use super::persistent;
use crate::files::Outer;
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::slots::Hook;

/// The request, if there is one, is the last argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

pub trait Describe {
    /// Runs before the call, so that a call that never returns is known.
    fn operation(call: Call, site: &Site) -> Option<Record>;

    /// Runs only if the call has succeeded.
    fn bytes(call: Call, site: &Site) -> u64;
}

/// A description that is looked up when it is needed, so that most functions can share a wrapper.
#[derive(Clone, Copy)]
pub struct Listing {
    pub operation: fn(Call, &Site) -> Option<Record>,
    pub bytes: fn(Call, &Site) -> u64,
}

impl Listing {
    /// Counted and timed, and no more.
    pub const PLAIN: Self = Self { operation: |_, _| None, bytes: |_, _| 0 };

    pub fn of<D: Describe>() -> Self {
        Self { operation: D::operation, bytes: D::bytes }
    }
}

pub struct Listed;

impl Describe for Listed {
    #[inline(always)]
    fn operation(call: Call, site: &Site) -> Option<Record> {
        (call.function.listing.operation)(call, site)
    }

    #[inline(always)]
    fn bytes(call: Call, site: &Site) -> u64 {
        (call.function.listing.bytes)(call, site)
    }
}

/// A blocking or nonblocking operation.
pub struct Operation<D>(PhantomData<D>);

impl<D: Describe> MpiShape for Operation<D> {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        let call = unsafe { Call::new(&arguments, hook) };
        announce(observer, |site| D::operation(call, site));
        // SAFETY: as above.
        unsafe { invoke(observer, hook, arguments) }?;
        observer.moved(|site| D::bytes(call, site));
        if call.function.form == Form::Nonblocking {
            record_posting(observer, call);
        }
        Ok(())
    }
}

/// A listed operation on a file, whose bytes the probe on file calls wants too.
pub struct FileAccess;

impl MpiShape for FileAccess {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            Operation::<Listed>::run(arguments, hook, observer)?;
            Outer::mpi_has_moved(|| Listed::bytes(Call::new(&arguments, hook), observer.site()));
        }
        Ok(())
    }
}

/// Makes a persistent request for a listed operation.
pub struct Prepare;

impl MpiShape for Prepare {
    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            invoke(observer, hook, arguments)?;
            persistent::remember(Call::new(&arguments, hook));
        }
        Ok(())
    }
}

#[inline(always)]
pub fn announce(observer: &mut impl Observer, operation: impl FnOnce(&Site) -> Option<Record>) {
    if observer.records()
        && let Some(record) = operation(observer.site())
    {
        observer.record(record);
    }
}

#[inline(always)]
pub fn record_posting(observer: &mut impl Observer, call: Call) {
    if observer.records() {
        observer.record(Record::Posted { request: call.handle_at(call.last(), 0) as u64 });
    }
}
