//! OpenMP's constructs, as samples and the probe show them.

use serde::{Deserialize, Serialize};

use crate::{CodeAddress, Nanos, Site, Span};

/// What a call into an OpenMP runtime is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Construct {
    Parallel,
    /// Written out, or implied at the end of a loop, `sections` or `single`.
    Barrier,
    /// A barrier or not, as the runtime sees fit.
    Reduction,
    Taskwait,
    Critical,
    Lock,
    Ordered,
    /// Also `master` and `masked`.
    Single,
    SingleEnd,
    /// The end of a critical or ordered section, or of holding a lock.
    Release,
    /// Handing out iterations or sections.
    Loop,
    Task,
    Other,
}

/// How the names of libgomp's and libomp's functions begin. The first match counts.
const CALLS: [(Construct, &str); 12] = [
    (Construct::Parallel, "GOMP_parallel GOMP_teams __kmpc_fork_"),
    (
        Construct::Release,
        "GOMP_critical_end GOMP_critical_name_end GOMP_atomic_end GOMP_ordered_end omp_unset_ \
         __kmpc_end_critical __kmpc_end_ordered",
    ),
    (Construct::Other, "GOMP_loop_end_nowait GOMP_sections_end_nowait __kmpc_end_reduce_nowait"),
    (
        Construct::Barrier,
        "GOMP_barrier GOMP_loop_end GOMP_sections_end __kmpc_barrier __kmpc_cancel_barrier \
         __kmpc_copyprivate __kmpc_end_reduce",
    ),
    (Construct::Reduction, "__kmpc_reduce"),
    (Construct::Taskwait, "GOMP_taskwait GOMP_taskgroup_end __kmpc_omp_taskwait __kmpc_end_taskgroup"),
    (Construct::Critical, "GOMP_critical GOMP_atomic __kmpc_critical"),
    (Construct::Lock, "omp_set_lock omp_set_nest_lock omp_test_"),
    (
        Construct::Ordered,
        "GOMP_ordered GOMP_loop_ordered GOMP_loop_ull_ordered GOMP_doacross_wait GOMP_doacross_ull_wait \
         __kmpc_ordered __kmpc_doacross_wait __kmpc_dispatch_fini",
    ),
    (Construct::SingleEnd, "GOMP_single_copy_end __kmpc_end_single __kmpc_end_master __kmpc_end_masked"),
    (Construct::Single, "GOMP_single __kmpc_single __kmpc_master __kmpc_masked"),
    (Construct::Loop, "GOMP_loop GOMP_sections __kmpc_dispatch __kmpc_for_static omp_get_num_threads"),
];

impl Construct {
    /// Nothing, for a function that is not an OpenMP runtime's.
    pub fn of(function: &str) -> Option<Self> {
        let begins =
            |prefixes: &str| prefixes.split_ascii_whitespace().any(|start| function.starts_with(start));
        begins("GOMP_ __kmpc_ omp_").then(|| match CALLS.iter().find(|(_, prefixes)| begins(prefixes)) {
            Some(&(construct, _)) => construct,
            None if function.contains("task") => Self::Task,
            None => Self::Other,
        })
    }

    /// As the programmer wrote it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Parallel => "omp parallel",
            Self::Barrier => "omp barrier",
            Self::Reduction => "omp reduction",
            Self::Taskwait => "omp taskwait",
            Self::Critical => "omp critical",
            Self::Lock => "omp_set_lock",
            Self::Ordered => "omp ordered",
            Self::Single | Self::SingleEnd => "omp single",
            Self::Loop => "omp for",
            Self::Task => "omp task",
            Self::Release | Self::Other => "the OpenMP runtime",
        }
    }

    /// Whether threads pass through what follows one at a time.
    pub fn excludes(self) -> bool {
        matches!(self, Self::Critical | Self::Lock | Self::Ordered)
    }
}

/// What a stack shows of the parallel region that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InRegion {
    /// How many of the stack's frames are inside the region. The next one opened it; a worker has
    /// no next one. A worker between regions looks like one that has finished its part.
    pub depth: u32,
    /// The start of the outermost function inside the region.
    pub body: Option<CodeAddress>,
    /// The function that gcc has made of the region. The call that opens it has no line of its own.
    pub outlined: Option<CodeAddress>,
    /// The runtime call that comes last before this place in the machine code.
    pub after: Option<Construct>,
    pub in_task: bool,
    /// Whether the runtime is at work here, and not in one of its waiting loops.
    pub managing: bool,
}

/// What a process's threads did with the OpenMP runtime while the probe recorded.
#[derive(Clone, Debug, Default)]
pub struct OpenMpTrace {
    pub span: Span,
    pub sites: Vec<Site>,
    /// In order of time.
    pub events: Vec<OpenMpEvent>,
}

#[derive(Clone, Copy, Debug)]
pub struct OpenMpEvent {
    pub at: Nanos,
    pub tid: u32,
    pub step: OpenMpStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMpStep {
    /// Into the runtime, at this index of the sites.
    Call(u16),
    /// Out of the runtime, with whether the result was true.
    Return(bool),
    /// From the runtime into the user's code, and back.
    BeginRegion,
    BeginTask,
    End,
}

#[cfg(test)]
mod tests {
    use super::Construct::{self, *};

    #[test]
    fn names_that_begin_alike_are_told_apart() {
        let calls = [
            ("GOMP_loop_end", Barrier),
            ("GOMP_loop_end_nowait", Other),
            ("GOMP_loop_nonmonotonic_dynamic_next", Loop),
            ("GOMP_parallel_loop_guided", Parallel),
            ("GOMP_critical_name_start", Critical),
            ("GOMP_critical_name_end", Release),
            ("GOMP_taskwait", Taskwait),
            ("GOMP_taskloop", Task),
            ("__kmpc_end_reduce", Barrier),
            ("__kmpc_end_reduce_nowait", Other),
            ("omp_set_lock_", Lock),
        ];
        for (name, construct) in calls {
            assert_eq!(Construct::of(name), Some(construct), "{name}");
        }
        assert_eq!(Construct::of("run_task"), None);
    }
}
