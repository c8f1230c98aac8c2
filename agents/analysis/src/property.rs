//! The MPI properties: their names, what they mean, and what to do about each.

use serde::{Deserialize, Serialize};

/// A top-level hypothesis holds at this share of the job's time.
pub const HOLDS: f64 = 0.05;
/// Its refinements are listed down to this share.
pub const LISTED: f64 = 0.01;

macro_rules! properties {
    ($($variant:ident, $name:literal, $meaning:literal, $advice:literal;)*) => {
        /// One call's waits for messages are taken in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Property { $($variant,)* }

        impl Property {
            pub const ALL: &[Property] = &[$(Property::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }

            /// The remedy that belongs to the pattern, whatever its cause.
            pub fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)* }
            }
        }
    };
}

properties! {
    LateSender, "late-sender", "waiting for a message that is sent late",
        "send earlier, or post the receive with MPI_Irecv and do other work before waiting for it";
    WrongOrder, "wrong-order", "waiting for one message while another lies unreceived",
        "take messages as they arrive, with MPI_Irecv and MPI_Waitany or with MPI_ANY_SOURCE";
    LateReceiver, "late-receiver", "waiting to send until the receive is posted",
        "post the receive earlier with MPI_Irecv, or send with MPI_Isend and wait for it later";
    WaitAtBarrier, "wait-at-barrier", "waiting in a barrier for the last rank",
        "remove the barrier if the program is correct without it";
    WaitAtNxN, "wait-at-nxn", "waiting for the last rank to reach a collective operation",
        "call it less often, or use its nonblocking form and do other work before waiting for it";
    LateBroadcast, "late-broadcast", "waiting for the root of a broadcast or scatter",
        "let the root broadcast earlier, or let every rank compute the data itself";
    EarlyReduce, "early-reduce", "the root of a reduction or gather waiting for the last rank",
        "use the nonblocking form, and let the root do other work before it needs the result";
    EarlyScan, "early-scan", "waiting in a scan for a lower rank",
        "use MPI_Iscan and do other work before waiting for it, or give the lowest ranks less work";
    RmaWait, "rma-wait", "waiting for a peer in one-sided synchronisation",
        "keep epochs and locks short, and synchronise with the ranks involved only";
    WaitForProgress, "wait-for-progress", "a posted transfer stalling until the peer enters MPI again",
        "let the peer call MPI_Test now and then while it computes, or wait for the transfer before that work";
    OverloadedMaster, "overloaded-master", "many ranks waiting for one that serves them in turn",
        "hand out larger pieces of work, move work off the master, or use several masters";
    ManualCollective, "manual-collective", "one rank exchanging with all others in a loop",
        "replace the loop with MPI_Bcast, MPI_Gather or MPI_Reduce, which use a tree";
    SmallMessages, "small-messages", "transferring many small messages, bound by the message rate",
        "combine them into fewer, larger messages";
    LargeMessages, "large-messages", "transferring large messages, bound by bandwidth",
        "send less data, or overlap the transfer with work through nonblocking calls";
    SlowTransfer, "slow-transfer", "transfers that take longer than the measured network needs",
        "compare this job's transport settings and binding with those of the network measurement";
    MpiTime, "mpi-time", "time in MPI that no finer property explains",
        "make this call less often or with less data, or overlap it with work";
    NoProgress, "no-progress", "waiting while no MPI call completes",
        "look at where the culprit is; `rankscope stacks` shows every rank's stack";
}

impl Property {
    /// Whether it is found by matching messages, which a large job does for some ranks only.
    pub fn needs_matching(self) -> bool {
        matches!(self, Self::LateSender | Self::WrongOrder | Self::LateReceiver | Self::WaitForProgress)
    }
}
