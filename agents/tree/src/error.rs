//! Why a tree could not be started or used.

use std::convert::Infallible;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An agent could not be started or reached. The text names the host, the cause and the way out.
    #[error("{0}")]
    Start(String),
    #[error("a fanout of {0} cannot make a tree; give 2 or more")]
    Fanout(usize),
    #[error("{0:?} is not a test clock; write HOST:SECONDS:PPM, with commas between hosts")]
    TestClock(String),
    #[error("cannot make the keys for this analysis: {0}")]
    Keys(#[from] rcgen::Error),
    #[error("a message between agents cannot be written: {0}")]
    Encoding(#[from] postcard::SerializerError<Infallible, Infallible>),
    #[error("a message between agents is malformed: {0}")]
    Decoding(#[from] postcard::DeserializerError<postcard::UnexpectedEnd, Infallible>),
    #[error("cannot start the agents: {0}")]
    System(#[from] std::io::Error),
}

/// The innermost cause, which for a network failure is the only one that says something.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Another program's output as one line of plain text.
pub(crate) fn one_line(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let lines = text.lines().map(|line| line.trim().trim_end_matches('.')).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("; ").replace(char::is_control, " ")
}
