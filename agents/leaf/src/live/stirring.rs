//! Whether a rank whose samples never meet an MPI call makes any.

/// One change could be the last call before a long phase.
const ENOUGH_CHANGES: u32 = 2;

#[derive(Default)]
pub struct Stirring {
    digest: Option<u64>,
    changes: u32,
}

impl Stirring {
    /// Looks at the rank again, until that has shown that its calls recur.
    pub fn shows_calls(&mut self, pid: u32) -> bool {
        if self.changes < ENOUGH_CHANGES
            && let Some(digest) = rankscope_process::mpi_data_digest(pid)
        {
            self.changes += u32::from(self.digest.replace(digest).is_some_and(|earlier| earlier != digest));
        }
        self.changes == ENOUGH_CHANGES
    }
}
