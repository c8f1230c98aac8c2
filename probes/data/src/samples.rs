//! What threads were doing, as seen from outside the rank.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{CodeAddress, InRegion, Nanos, Span};

/// Whose work a stack is doing: decided by the outermost call that left the user's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Activity {
    /// The user's code, with what it calls in libc and the language's runtime.
    User,
    Mpi,
    /// Inside the OpenMP runtime, and not in a region's body.
    OpenMp,
    /// A POSIX or stdio file call made by the user's code.
    Io,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ThreadState {
    Running,
    /// Runnable, but another thread had the core.
    Preempted,
    /// Asleep or waiting in the kernel.
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stack {
    pub activity: Activity,
    /// The function that the user's innermost frame is calling, if that is not the user's own:
    /// `MPI_Send` (the C name, whatever the binding), `nanosleep`, `GOMP_barrier`.
    pub callee: Option<Arc<str>>,
    /// The user's own frames, innermost first. Empty if unwinding reached none.
    pub frames: Vec<CodeAddress>,
    pub region: Option<InRegion>,
}

/// A stretch of one thread's wall-clock time that one observed stack stands for.
#[derive(Clone, Debug)]
pub struct Sample {
    pub span: Span,
    /// The instant, inside the span, at which the stack was seen.
    pub at: Nanos,
    pub state: ThreadState,
    pub stack: Arc<Stack>,
}

/// One thread's samples, in order. They cover its wall-clock time, on and off the CPU, without
/// overlapping; a gap is time for which there is no evidence.
#[derive(Clone, Debug, Default)]
pub struct ThreadSamples {
    pub tid: u32,
    pub main: bool,
    /// Whether stacks come from spot checks, which all of a host's threads get at the same instants.
    pub spot_checked: bool,
    pub samples: Vec<Sample>,
}
