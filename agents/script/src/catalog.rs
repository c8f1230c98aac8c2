//! Finds a strategy's script: among the built-in ones, or in a file.

use std::io::{ErrorKind, Read};

use crate::{Script, ScriptError, shared};

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../strategies/", $name, ".rhai")))),*]
    };
}

/// The first is the default.
const BUILT_IN: &[(&str, &str)] =
    built_in!["auto", "look", "mpi", "openmp", "node", "count", "trace", "study"];

/// In bytes. Every agent is sent the script and compiles it.
const LONGEST_SCRIPT: usize = 64 << 10;

/// Each built-in strategy's name, and the first line of its script.
pub fn summaries() -> impl Iterator<Item = (&'static str, &'static str)> {
    let summary = |text: &'static str| text.lines().next().unwrap_or_default().trim_start_matches("//! ");
    BUILT_IN.iter().map(move |&(name, text)| (name, summary(text)))
}

pub fn default() -> Script {
    whole(BUILT_IN[0])
}

/// A built-in strategy, with the shared functions that it uses.
pub fn built_in(name: &str) -> Option<Script> {
    BUILT_IN.iter().find(|known| known.0.eq_ignore_ascii_case(name.trim())).copied().map(whole)
}

fn whole((name, text): (&str, &str)) -> Script {
    Script { name: name.to_owned(), text: shared::complete(text), ..Script::default() }
}

/// The built-in strategy of this name, or else the file.
pub fn find(name_or_file: &str) -> Result<Script, ScriptError> {
    if let Some(script) = built_in(name_or_file) {
        return Ok(script);
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(name_or_file);
    match file.and_then(|file| file.take(LONGEST_SCRIPT as u64 + 1).read_to_end(&mut bytes)) {
        Ok(_) => from_bytes(name_or_file, &bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(ScriptError::about(name_or_file, format!("no such file or strategy; {}", choices())))
        }
        Err(error) => Err(ScriptError::about(name_or_file, format!("cannot read it: {error}"))),
    }
}

pub fn choices() -> String {
    format!("the built-in strategies are {}", itertools::join(BUILT_IN.iter().map(|known| known.0), ", "))
}

/// A script as an editor saved it: with or without a byte order mark, and with any line ends.
pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Script, ScriptError> {
    if bytes.len() > LONGEST_SCRIPT {
        let message = format!("a script can be at most {} KiB long", LONGEST_SCRIPT >> 10);
        return Err(ScriptError::about(name, message));
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| ScriptError::about(name, "this is not UTF-8 text; save it as that"))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Ok(Script { name: name.to_owned(), text, ..Script::default() })
}
