//! What the ranks of `rankscope-net` have said, and what went wrong if that is no result.

use anyhow::{Context, bail};
use indicatif::ProgressBar;
use rankscope_logp::wire::Message;
use rankscope_report::Report;

use crate::program::{HOW_TO_BUILD, NAME};

#[derive(Default)]
pub struct Transcript {
    /// How many processes found themselves alone, their MPI, and how many the launcher started.
    alone: Option<(u32, String, u32)>,
    doing: Option<String>,
    json: String,
    is_done: bool,
    is_garbled: bool,
}

impl Transcript {
    pub fn add(&mut self, message: Option<Message>, spinner: &ProgressBar) {
        match message {
            Some(Message::Alone { mpi, launched }) => {
                self.alone.get_or_insert((0, mpi, launched.unwrap_or(1))).0 += 1;
            }
            Some(Message::Progress(doing)) => {
                spinner.set_message(doing.escape_debug().to_string());
                self.doing = Some(doing);
            }
            Some(Message::Piece(piece)) => self.json += &piece,
            Some(Message::Done) => self.is_done = true,
            None => self.is_garbled = true,
        }
    }

    pub fn into_report(self, ending: &str, hung: bool) -> anyhow::Result<Report> {
        if self.is_done || (self.is_garbled && !self.json.is_empty()) {
            return Report::parse(self.json.as_bytes()).ok().context(
                "the launcher changed the ranks' output on its way; leave out options that tag or merge it",
            );
        }
        match (self.alone, self.doing) {
            (Some((count, mpi, launched)), _) if count.max(launched) > 1 => bail!(
                "the launcher started {} processes, but each was alone in its MPI world: {NAME} was built for \
                 {mpi:?}, and the launcher is another MPI's (or srun lacks the right --mpi option). {HOW_TO_BUILD}",
                count.max(launched)
            ),
            (Some(_), _) => bail!(
                "the launcher started one rank, and measuring a network takes at least two: \
                 rankscope net -- mpirun -n 2"
            ),
            (None, Some(doing)) if hung => bail!(
                "{ending} at {doing:?}. Check that the hosts reach each other on the interface that MPI chose; \
                 on a very slow link, raise --timeout"
            ),
            (None, Some(doing)) => bail!("{ending} at {doing:?}; its own messages above may say why"),
            (None, None) if hung => bail!(
                "{ending} before any rank had started. Check that it can run `hostname`; \
                 if it waits in a queue, raise --timeout"
            ),
            (None, None) => bail!(
                "{ending} before any rank had started; its own messages above may say why. If it runs other MPI \
                 programs, {NAME} is missing on a host or was built for another MPI. {HOW_TO_BUILD}"
            ),
        }
    }
}
