//! Speaking to `rankscope net`, through the launcher's standard output.

use std::cell::Cell;
use std::io::Write;
use std::time::{Duration, Instant};

use rankscope_logp::wire::Message;
use rankscope_report::Report;

/// Short enough that launchers forward a line whole.
const PIECE_CHARS: usize = 512;
const PROGRESS_EVERY: Duration = Duration::from_millis(500);

pub fn say(message: &Message) {
    std::io::stdout().write_all(message.to_line().as_bytes()).expect("rankscope net is listening");
}

/// Says nothing if it spoke a moment ago, since forwarding a line disturbs a measurement.
pub fn progress(doing: impl FnOnce() -> String) {
    thread_local!(static LAST: Cell<Option<Instant>> = const { Cell::new(None) });
    if LAST.get().is_none_or(|last| last.elapsed() > PROGRESS_EVERY) {
        say(&Message::Progress(doing()));
        LAST.set(Some(Instant::now()));
    }
}

pub fn result(report: &Report) {
    let json: Vec<char> = serde_json::to_string(report).expect("a report is plain data").chars().collect();
    for piece in json.chunks(PIECE_CHARS) {
        say(&Message::Piece(piece.iter().collect()));
    }
    say(&Message::Done);
}
