//! The tables of osu_latency and osu_bw.

use super::fields::{self, Number};
use super::{Fault, Row};
use crate::{Estimate, Quantity, Tool};

/// What the lines above a table have said of it.
#[derive(Default)]
pub struct Header {
    column: Option<Column>,
    /// The title, if it is of a test whose figures mean something else.
    other_test: Option<String>,
}

#[derive(Clone, Copy)]
enum Column {
    Latency { seconds_in_unit: f64 },
    Megabytes,
}

impl Header {
    /// Takes note of a title such as `# osu mpi latency test v7.5`, or of `# size  latency (us)`.
    pub fn read(&mut self, line: &str) -> Result<(), Fault> {
        let words: Vec<_> =
            line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let from = |first: &str| words.iter().position(|word| *word == first).map(|index| &words[index..]);
        if let Some(title) = from("osu").filter(|title| title.contains(&"test")) {
            let name = title[1..].iter().take_while(|word| **word != "test");
            let name: Vec<_> = name.copied().filter(|word| !["mpi", "cuda", "rocm"].contains(word)).collect();
            (self.column, self.other_test) = match name[..] {
                ["latency"] => (Some(Column::Latency { seconds_in_unit: 1e-6 }), None),
                ["bandwidth"] => (Some(Column::Megabytes), None),
                _ => (None, Some(format!("the OSU {} test", name.join(" ")))),
            };
        } else if let Some(columns) = from("size").filter(|columns| words.len() - columns.len() <= 3) {
            match *columns {
                [_, "latency", unit, ..] | [_, "avg", "latency", unit, ..] => {
                    self.column = Some(Column::Latency { seconds_in_unit: fields::seconds_in(unit)? });
                }
                [_, "bandwidth", "mb", "s", ..] => self.column = Some(Column::Megabytes),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn names_columns(&self) -> bool {
        self.column.is_some() || self.other_test.is_some()
    }

    pub fn other_test(self) -> Option<String> {
        self.other_test
    }

    /// `None` in the table of another test, and for a figure that was rounded to nothing.
    pub fn row(&self, fields: &[&str]) -> Result<Option<Row>, Fault> {
        let Some(column) = self.column.filter(|_| self.other_test.is_none()) else { return Ok(None) };
        let (bytes, figure) = (fields::size(fields[0])?, Number::read(fields[1])?);
        let (quantity, time) = match column {
            Column::Latency { seconds_in_unit } => (Quantity::OneWay, figure.times(seconds_in_unit)),
            Column::Megabytes => {
                let rate = figure.times(1e6);
                let value = bytes as f64 / rate.value;
                (Quantity::Gap, Estimate { value, error: value * rate.relative_error() })
            }
        };
        Ok(time.value.is_normal().then_some(Row { tool: Tool::Osu, quantity, bytes, time }))
    }
}
