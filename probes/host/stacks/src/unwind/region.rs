//! Finds the OpenMP region that a stack is in.

use std::sync::Arc;

use rankscope_data::{CodeAddress, Construct, InRegion};

use crate::code::{Owner, Place};
use crate::x86_64::Call;

pub fn region(places: &[Arc<Place>]) -> Option<InRegion> {
    let is = |owner: Owner| move |place: &&Arc<Place>| place.owner == owner;
    let outermost = places.iter().rposition(|place| place.owner == Owner::OpenMp)?;
    let (inside, outside) = places.split_at(outermost);
    let own = || inside.iter().filter(is(Owner::User));
    // Serial code may call the runtime too, to take a lock for instance.
    let opener = outside.iter().find(is(Owner::User));
    if let (Some(Call::Import(routine)), None) = (opener.and_then(|place| place.call.as_ref()), own().next())
        && Construct::of(&routine.name).is_some_and(|construct| construct != Construct::Parallel)
    {
        return None;
    }
    let layers =
        places.iter().map(|place| place.owner).filter(|owner| matches!(owner, Owner::User | Owner::OpenMp));
    let callbacks = layers.clone().zip(layers.skip(1)).filter(|&pair| pair == (Owner::User, Owner::OpenMp));
    let start = |place: &Arc<Place>| Some(CodeAddress { offset: place.function?, ..place.address });
    Some(InRegion {
        depth: own().count() as u32,
        body: own().next_back().and_then(start),
        outlined: opener.and_then(|place| Some(CodeAddress { offset: place.outlined?, ..place.address })),
        after: own().find_map(|place| place.after),
        in_task: callbacks.count() > 1,
        managing: is_managing(places),
    })
}

/// A waiting loop calls little helpers, so the innermost frame's caller counts too. A system call
/// that takes CPU time and is not a yield wakes a thread or puts one to sleep.
fn is_managing(places: &[Arc<Place>]) -> bool {
    let called = || places.iter().take_while(|place| place.owner != Owner::User);
    let yields =
        called().filter_map(|place| place.routine.as_ref()).any(|routine| routine.name.ends_with("yield"));
    let runtime = || called().filter(|place| place.owner == Owner::OpenMp).take(2);
    let waits = runtime().any(|place| place.waits) && !places[0].after_system_call;
    runtime().next().is_some() && !yields && !waits
}
