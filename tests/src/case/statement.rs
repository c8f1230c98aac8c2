//! The answer that a planted program states in its opening comment. `tests/README.md` has the keys.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use evalexpr::{Value, context_map, eval_boolean_with_context, eval_number_with_context};
use rankscope_report::{CauseKind, RankSet};

const MARK: &str = " waits here";

/// What rankscope must say of a program at one number of ranks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statement {
    /// The source's file name.
    pub file: String,
    /// Any of these is right. Empty for a control.
    pub properties: Vec<String>,
    /// The lines at which the time is lost.
    pub lines: Vec<u32>,
    pub severity: Option<f64>,
    pub waiting: Option<RankSet>,
    pub culprits: Option<RankSet>,
    pub cause: Option<String>,
    pub kind: Option<CauseKind>,
    /// Other properties that are true of the program.
    pub also: Vec<String>,
    /// Properties that are true of its fixed variant.
    pub remains: Vec<String>,
}

impl Statement {
    pub fn read(source: &Path, ranks: u32) -> Self {
        let text = fs::read_to_string(source).unwrap_or_else(|error| panic!("{source:?}: {error}"));
        let file = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { file, ..Self::parse(&text, ranks).unwrap_or_else(|error| panic!("{source:?}: {error:#}")) }
    }

    /// The statement of the variant in which the problem is fixed.
    pub fn fixed(self) -> Self {
        Self { file: self.file, also: self.remains, ..Self::default() }
    }

    fn parse(text: &str, ranks: u32) -> Result<Self> {
        let marked = (1..).zip(text.lines()).filter(|(_, line)| line.trim_end().ends_with(MARK));
        let mut statement = Self { lines: marked.map(|(number, _)| number).collect(), ..Self::default() };
        let comment =
            text.lines().map_while(|line| ["//", "!", "#"].iter().find_map(|c| line.strip_prefix(c)));
        let entries = comment.filter_map(|line| line.trim().split_once(':'));
        for (key, value) in entries.filter(|(key, _)| key.chars().all(|letter| letter.is_ascii_lowercase())) {
            statement.set(key, value.trim(), ranks).with_context(|| format!("in `{key}:{value}`"))?;
        }
        if statement.properties == ["none"] {
            statement.properties.clear();
        } else {
            ensure!(!statement.properties.is_empty(), "its opening comment has no `property:`");
            ensure!(!statement.lines.is_empty(), "no line ends with the comment `{}`", MARK.trim());
        }
        Ok(statement)
    }

    fn set(&mut self, key: &str, value: &str, ranks: u32) -> Result<()> {
        let words = || value.split_whitespace().map(String::from).collect();
        match key {
            "property" => self.properties = words(),
            "also" => self.also = words(),
            "remains" => self.remains = words(),
            "severity" => self.severity = Some(share(value, ranks)?),
            "waiting" => self.waiting = Some(ranks_where(value, ranks)?),
            "culprits" => self.culprits = Some(ranks_where(value, ranks)?),
            "cause" => self.cause = Some(value.into()),
            "kind" => self.kind = Some(serde_json::from_value(value.into())?),
            _ => bail!("no such key"),
        }
        Ok(())
    }
}

fn share(formula: &str, ranks: u32) -> Result<f64> {
    Ok(eval_number_with_context(formula, &context_map! { "n" => Value::Float(ranks.into()) }?)?)
}

fn ranks_where(condition: &str, ranks: u32) -> Result<RankSet> {
    let mut set = RankSet::default();
    for rank in 0..ranks {
        let variables = context_map! { "n" => Value::Int(ranks.into()), "r" => Value::Int(rank.into()) }?;
        if eval_boolean_with_context(condition, &variables)? {
            set.insert(rank);
        }
    }
    Ok(set)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_follow_the_number_of_ranks() {
        let text = "! Some words: no key.\n! property: a b\n! severity: (n - 1) / n\n! waiting: r % 2 == 1\n\
                    call wait() ! waits here\n! cause: too far down";
        let statement = Statement::parse(text, 4).unwrap();
        assert_eq!(statement.properties, ["a", "b"]);
        assert_eq!(statement.severity, Some(0.75));
        assert_eq!(statement.waiting, "1,3".parse().ok());
        assert_eq!((statement.lines, statement.cause), (vec![5], None));
    }

    #[test]
    fn a_slip_cannot_turn_a_check_off() {
        for text in ["// property: none\n// culprit: r == 0", "// property: late-sender", "int main();"] {
            assert!(Statement::parse(text, 2).is_err(), "{text}");
        }
    }
}
