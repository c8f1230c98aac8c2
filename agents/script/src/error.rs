//! What went wrong in a script, and where.

use std::fmt;

use rhai::{EvalAltResult, ParseError, Position};

use crate::{Script, sandbox};

/// A longer line is not quoted.
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct ScriptError {
    script: String,
    /// The line's number, the column, and the line.
    place: Option<(usize, usize, String)>,
    message: String,
    /// Whether it may come from the job's numbers, and not from the script alone.
    by_chance: bool,
}

impl ScriptError {
    pub(crate) fn about(script: &str, message: impl Into<String>) -> Self {
        Self { script: script.to_owned(), place: None, message: message.into(), by_chance: false }
    }

    pub(crate) fn at(script: &Script, position: Position, message: impl Into<String>) -> Self {
        Self { place: place(script, position), ..Self::about(&script.name, message) }
    }

    pub(crate) fn of_syntax(script: &Script, error: ParseError) -> Self {
        let found = Self::at(script, error.position(), error.err_type().to_string());
        let last = script.text.trim_end().lines().enumerate().last();
        let end = last.map(|(index, line)| (index + 1, line.chars().count() + 1, line.to_owned()));
        if found.place.is_some() && found.place < end {
            return found;
        }
        Self { place: end, ..Self::about(&script.name, "the script ends too early; is a bracket left open?") }
    }

    /// Points at the innermost call in the script's own text, which leaves out shared functions.
    pub(crate) fn of_run(script: &Script, mut error: &EvalAltResult) -> Self {
        let mut innermost = place(script, error.position());
        while let EvalAltResult::ErrorInFunctionCall(.., inner, _) = error {
            error = inner;
            innermost = place(script, error.position()).or(innermost);
        }
        let thrown = innermost.as_ref().is_some_and(|(_, column, line)| {
            line.chars().skip(column - 1).take("throw".len()).eq("throw".chars())
        });
        let by_chance = thrown || is_about_values(error);
        Self { place: innermost, by_chance, ..Self::about(&script.name, message(error)) }
    }

    pub(crate) fn is_certain(&self) -> bool {
        !self.by_chance
    }
}

fn place(script: &Script, position: Position) -> Option<(usize, usize, String)> {
    let number = position.line()?;
    let line = script.text.trim_end().lines().nth(number - 1)?;
    let column = position.position().unwrap_or(1);
    let spaces = line.chars().skip(column - 1).take_while(|letter| letter.is_whitespace()).count();
    Some((number, column + spaces, line.to_owned()))
}

/// A number is out of range, or a search found nothing and gave `()`.
fn is_about_values(error: &EvalAltResult) -> bool {
    use EvalAltResult::*;
    match error {
        ErrorArithmetic(..) | ErrorArrayBounds(..) | ErrorStringBounds(..) => true,
        ErrorDotExpr(text, _) | ErrorIndexingType(text, _) => text.contains("()"),
        ErrorFunctionNotFound(signature, _) => signature.contains("(), ") || signature.ends_with("())"),
        _ => false,
    }
}

fn message(error: &EvalAltResult) -> String {
    match error {
        EvalAltResult::ErrorRuntime(reason, _) | EvalAltResult::ErrorTerminated(reason, _) => {
            reason.to_string()
        }
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("calls are nested more than {} deep", sandbox::DEEPEST_CALLS)
        }
        EvalAltResult::ErrorDataTooLarge(..) => format!(
            "this takes too much memory: a string can hold {} bytes, and an array or map {} values",
            sandbox::LONGEST_STRING,
            sandbox::MOST_VALUES
        ),
        other => other.to_string().trim_end_matches(&format!(" ({})", other.position())).to_owned(),
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { script, place, message, .. } = self;
        let Some((number, column, line)) = place else { return write!(out, "{script}: {message}") };
        write!(out, "{script}:{number}:{column}: {message}")?;
        if line.len() <= LONGEST_QUOTE {
            write!(out, "\n  {}\n  {:>column$}", line.replace('\t', " "), "^")?;
        }
        Ok(())
    }
}
