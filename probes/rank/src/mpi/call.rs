//! A wrapped MPI function, and typed access to the arguments of one call to it.

use rankscope_contract::{Record, Site};

use super::library::Library;
use super::operation::{Form, Listing};
use crate::machine::Arguments;
use crate::measure::Observer;
use crate::slots::Hook;

pub struct Function {
    pub library: &'static Library,
    /// Whether counts are `MPI_Count`, as in the functions that end in `_c`.
    pub large: bool,
    pub form: Form,
    pub listing: Listing,
    pub name: String,
    pub family: u32,
    pub arity: usize,
    /// The number of string arguments, whose lengths Fortran passes at the end.
    pub strings: usize,
    pub entry: usize,
}

impl Function {
    pub fn fortran_arity(&self) -> usize {
        self.arity + 1 + self.strings
    }
}

/// Room for a status of any ABI.
pub type StatusSpace = [u64; 4];

/// A real call's arguments. Whatever reads through a pointer, or asks MPI about a datatype, must
/// wait until the call has succeeded, and keep to the arguments that MPI does not ignore in it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    words: &'a [usize],
    pub function: &'static Function,
    pub library: &'static Library,
}

impl<'a> Call<'a> {
    /// # Safety
    /// The hook was made by this catalogue, and the arguments are those of a call to its target.
    #[inline(always)]
    pub unsafe fn new(arguments: &'a impl Arguments, hook: &Hook) -> Self {
        // SAFETY: the catalogue gives each hook a function that lives for ever.
        let function = unsafe { &*(hook.detail() as *const Function) };
        Self { words: arguments.as_ref(), function, library: function.library }
    }

    #[inline(always)]
    pub fn word(self, index: usize) -> usize {
        self.words.get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn last(self) -> usize {
        self.words.len() - 1
    }

    #[inline(always)]
    pub fn int(self, index: usize) -> i32 {
        self.word(index) as i32
    }

    #[inline(always)]
    pub fn count(self, index: usize) -> i64 {
        if self.function.large { self.word(index) as i64 } else { self.int(index).into() }
    }

    #[inline(always)]
    pub fn handle(self, index: usize) -> usize {
        self.word(index) & self.library.handle_mask
    }

    #[inline(always)]
    pub fn is_in_place(self, index: usize) -> bool {
        self.word(index) == self.library.abi.in_place
    }

    #[inline(always)]
    pub fn is_proc_null(self, index: usize) -> bool {
        self.int(index) == self.library.abi.proc_null
    }

    /// Element `place` of the array that argument `index` points to, unless that is null.
    #[inline(always)]
    fn element<T: Copy>(self, index: usize, place: usize) -> Option<T> {
        let array = self.word(index) as *const T;
        // SAFETY: callers read only what MPI itself reads or writes in this call.
        (!array.is_null()).then(|| unsafe { array.add(place).read_unaligned() })
    }

    #[inline(always)]
    pub fn int_at(self, index: usize, place: usize) -> i32 {
        self.element(index, place).unwrap_or(0)
    }

    pub fn count_at(self, index: usize, place: usize) -> i64 {
        if self.function.large {
            self.element(index, place).unwrap_or(0)
        } else {
            self.int_at(index, place).into()
        }
    }

    #[inline(always)]
    pub fn handle_at(self, index: usize, place: usize) -> usize {
        match self.library.abi.handle_bytes {
            4 => self.int_at(index, place) as u32 as usize,
            _ => self.element(index, place).unwrap_or(0),
        }
    }

    pub fn pointer_at(self, index: usize) -> usize {
        self.element(index, 0).unwrap_or(0)
    }

    /// The size of `count` items of `datatype`.
    #[inline(always)]
    pub fn size(self, count: i64, datatype: usize, site: &Site) -> u64 {
        // SAFETY: callers pass only a datatype that the call has used.
        unsafe { self.library.bytes(count, datatype, site) }
    }

    /// The size given by the count at `index` and the datatype after it.
    #[inline(always)]
    pub fn bytes(self, index: usize, site: &Site) -> u64 {
        self.size(self.count(index), self.word(index + 1), site)
    }

    /// Status `place` of those that the call has filled in at `index`: its bytes and its record.
    #[inline(always)]
    pub fn status(self, index: usize, place: usize) -> (u64, Record) {
        let statuses = self.word(index) as *const u32;
        // SAFETY: callers pass only statuses that were not ignored, and that MPI has filled in.
        unsafe { self.library.read_status(statuses.add(place * self.library.abi.status_ints)) }
    }
}

/// Lets MPI fill in `space` where the program passed `MPI_STATUS_IGNORE` at `index`.
#[inline(always)]
pub fn with_status<A: Arguments>(
    mut arguments: A,
    library: &Library,
    index: usize,
    space: *mut StatusSpace,
) -> A {
    if arguments[index] == library.abi.status_ignore {
        arguments[index] = space as usize;
    }
    arguments
}

/// Makes the call. Gives what it returned, as an error unless that is `MPI_SUCCESS`.
///
/// # Safety
/// The arguments suit the hook's target.
#[inline(always)]
pub unsafe fn invoke(
    observer: &mut impl Observer,
    hook: &Hook,
    arguments: impl Arguments,
) -> Result<(), usize> {
    // SAFETY: the caller's promise is passed on.
    let code = unsafe { observer.invoke(hook, arguments) };
    if code as i32 == 0 {
        return Ok(());
    }
    observer.found();
    observer.record(Record::Failed);
    Err(code)
}

/// A [`Shape`](crate::measure::Shape) in MPI's terms.
pub trait MpiShape {
    const POLLS: bool = false;

    /// # Safety
    /// As for [`Call::new`].
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> Result<(), usize>;
}

pub struct Mpi<S>(std::marker::PhantomData<S>);

impl<S: MpiShape> crate::measure::Shape for Mpi<S> {
    const POLLS: bool = S::POLLS;

    #[inline(always)]
    unsafe fn run(arguments: impl Arguments, hook: &Hook, observer: &mut impl Observer) -> usize {
        // SAFETY: only the table makes hooks with this shape.
        unsafe { S::run(arguments, hook, observer) }.err().unwrap_or(0)
    }
}
