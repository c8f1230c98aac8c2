//! Decides whose work a stack is doing.

use std::sync::Arc;

use rankscope_data::{Activity, Stack};

use super::Unwound;
use super::region::region;
use crate::code::{Owner, Place};
use crate::symbols::{Routine, Work};
use crate::x86_64::Call;

/// What a thread is for, as far as a stack shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Unknown,
    /// It belongs to MPI or to a tool.
    Service,
    /// It runs the user's code.
    Own,
    OpenMpWorker,
    Main,
}

pub fn role(unwound: &Unwound) -> Role {
    let mut owners = unwound.places.iter().rev().map(|place| place.owner);
    match owners.clone().find(|owner| !matches!(owner, Owner::System | Owner::Tool)) {
        Some(Owner::User | Owner::Interpreter) => Role::Own,
        Some(Owner::OpenMp) => Role::OpenMpWorker,
        _ if unwound.complete && owners.any(|owner| owner != Owner::System) => Role::Service,
        _ => Role::Unknown,
    }
}

/// Whether the thread's outermost work is to interpret Python.
pub fn is_scripted(unwound: &Unwound) -> bool {
    let mut owners = unwound.places.iter().rev().map(|place| place.owner);
    unwound.complete
        && owners.find(|owner| !matches!(owner, Owner::System | Owner::Tool)) == Some(Owner::Interpreter)
}

pub fn classify(places: &[Arc<Place>]) -> Stack {
    // Whatever runs under an MPI call is MPI's, be it a transport or the user's own reduction.
    let under_mpi = places.iter().rposition(|place| place.owner == Owner::Mpi).map_or(0, |last| last + 1);
    let is_user = |place: &&Arc<Place>| place.owner == Owner::User;
    let boundary = under_mpi + places[under_mpi..].iter().take_while(|place| !is_user(place)).count();
    // To what it calls, the interpreter stands for the user's Python code.
    let interpreter = places[under_mpi..boundary].iter().position(|place| place.owner == Owner::Interpreter);
    let (called, callers) = places.split_at(interpreter.map_or(boundary, |index| under_mpi + index));
    let frames = callers.iter().filter(is_user).map(|place| place.address).collect();
    if called.is_empty() {
        return Stack { activity: Activity::User, callee: None, frames, region: region(places) };
    }

    // From the outside in. The name that a caller imported survives wrappers and tail calls.
    let routines = || {
        let inner = called.iter().rev().flat_map(|place| [place.routine.as_ref(), imported(place)]);
        callers.first().and_then(|place| imported(place)).into_iter().chain(inner.flatten())
    };
    let has = |owner| called.iter().any(|place| place.owner == owner);
    let is_file_call = |routine: &Routine| routine.work == Work::File;
    let is_runtime = |place: &&Arc<Place>| place.owner == Owner::System;
    let mpi_call = routines().find(|routine| routine.name.starts_with("MPI_"));
    let first = routines().next().filter(|_| !callers.is_empty());
    let (activity, callee) = if under_mpi > 0 || mpi_call.is_some() {
        let query = mpi_call.is_some_and(|call| call.work == Work::Query);
        (if query { Activity::User } else { Activity::Mpi }, mpi_call)
    } else if first.is_some_and(|routine| routine.work == Work::Query) {
        (Activity::User, first)
    } else if has(Owner::OpenMp) {
        (Activity::OpenMp, first)
    } else if !has(Owner::Tool) && routines().any(is_file_call)
        // A tool's own files are not the program's, but a runtime's calls pass through our probe.
        || first.into_iter().chain(called.iter().filter(is_runtime).filter_map(|place| imported(place))).any(is_file_call)
    {
        (Activity::Io, first)
    } else {
        (Activity::User, first)
    };
    Stack { activity, callee: callee.map(|routine| routine.name.clone()), frames, region: region(places) }
}

fn imported(place: &Place) -> Option<&Routine> {
    if let Some(Call::Import(routine)) = &place.call { Some(routine) } else { None }
}
