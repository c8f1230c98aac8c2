//! Why a rank cannot be measured from the inside.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the probe is not loaded in the process")]
    NotLoaded,
    #[error("the process is busy: another rankscope is measuring it; wait for that one to finish, or end it")]
    Busy,
    #[error("the process has ended")]
    Gone,
    #[error("the process belongs to another user or is not dumpable; run rankscope as its owner")]
    Denied,
    #[error("the probe does not answer; if the process is stopped, continue it and try again")]
    Unresponsive,
    #[error("the process has not initialised MPI yet; try again once it has")]
    NotInitialised,
    #[error(
        "the process has no shared MPI library; a static MPI is seen by sampling only, so link it dynamically"
    )]
    NoSharedMpi,
    #[error(
        "the MPI library has neither Open MPI's, MPICH's nor the standard ABI, so it is seen by sampling only"
    )]
    UnknownAbi,
    #[error("cannot {action}: {source}")]
    System { action: &'static str, source: io::Error },
}

/// For `map_err`.
pub(crate) fn failed<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> LinkError {
    move |source| LinkError::System { action, source: source.into() }
}
