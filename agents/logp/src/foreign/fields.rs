//! Cutting a line into fields, and reading numbers and units.

use super::Fault;
use crate::Estimate;

/// Between a spreadsheet's semicolons, spaces in a number only group its digits.
pub fn ungroup(line: &str) -> String {
    let is_number = |cell: &str| line.contains(';') && !cell.contains(char::is_alphabetic);
    let cell =
        |cell: &str| if is_number(cell) { cell.replace(char::is_whitespace, "") } else { cell.to_owned() };
    line.split_inclusive(';').map(cell).collect()
}

/// The fields of a line, less what a launcher or a mail program put in front of it.
pub fn split(line: &str) -> Vec<&str> {
    let line = line.split_once("<stdout>:").map_or(line, |(_, rest)| rest);
    let is_border = |c: char| c.is_whitespace() || ";|\"`".contains(c);
    let is_prefix = |word: &&str| word.ends_with([':', ']']) || word.chars().all(|c| c == '>');
    let words: Vec<_> = line.split(is_border).skip_while(is_prefix).filter(|word| !word.is_empty()).collect();
    // A comma inside one of several words belongs to a number.
    let parts = if words.len() == 1 { words[0].split(',').collect() } else { words };
    parts.into_iter().map(|part| part.trim_matches(',')).filter(|part| !part.is_empty()).collect()
}

/// In a spreadsheet's row that begins with a size, the cell after it.
pub fn cell_beside_size(line: &str) -> Option<&str> {
    let mut cells = line.split([',', ';']).map(|cell| cell.trim().trim_matches('"'));
    cells.next()?.parse::<u64>().ok()?;
    cells.next()
}

/// A number that is not negative, as it was printed.
#[derive(Clone, Copy)]
pub struct Number {
    pub value: f64,
    /// Half a unit of the last digit.
    pub rounding: f64,
}

impl Number {
    /// How many numbers the line begins with, if it is a row of a table.
    pub fn row(fields: &[&str]) -> Result<Option<usize>, Fault> {
        let is_numeric = |field: &str| field.bytes().all(|byte| b"0123456789.,e+-".contains(&byte));
        let count =
            fields.iter().take_while(|field| is_numeric(field) && field.contains(char::is_numeric)).count();
        match (count, fields.get(1)) {
            (1, Some(&field))
                if field.starts_with(char::is_numeric) || ["nan", "-nan", "inf"].contains(&field) =>
            {
                // A date and a time of day also begin with digits.
                size(fields[0]).map_or(Ok(None), |_| Err(Fault::NotANumber(field.into())))
            }
            _ => Ok((count >= 2).then_some(count)),
        }
    }

    pub fn read(field: &str) -> Result<Self, Fault> {
        let plain = match (field.rfind(','), field.rfind('.')) {
            (None, _) => field.to_owned(),
            (Some(comma), Some(point)) if comma < point => field.replace(',', ""),
            (Some(comma), None) if field.len() - comma == 4 && comma <= 3 && !field.starts_with('0') => {
                return Err(Fault::AmbiguousComma(field.into()));
            }
            (Some(_), _) => field.replace('.', "").replace(',', "."),
        };
        let value = plain.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
        let (digits, exponent) = plain.split_once('e').unwrap_or((&plain, "0"));
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let rounding = 0.5 * 10f64.powf(exponent.parse().unwrap_or(0.0) - decimals as f64);
        value.map(|value| Self { value, rounding }).ok_or_else(|| Fault::NotANumber(field.into()))
    }

    pub fn times(self, unit: f64) -> Estimate {
        Estimate { value: self.value * unit, error: self.rounding * unit }
    }
}

/// A whole number of bytes, in which a comma or a point before three digits can only group them.
pub fn size(field: &str) -> Result<u64, Fault> {
    let is_grouped = field.split([',', '.']).skip(1).all(|group| group.len() == 3);
    let digits = if is_grouped { field.replace([',', '.'], "") } else { field.trim_end_matches(".0").into() };
    digits.parse().map_err(|_| Fault::NotANumber(field.into()))
}

pub fn seconds_in(unit: &str) -> Result<f64, Fault> {
    let word = unit.trim_matches(|c: char| !c.is_alphabetic());
    let prefix = ["seconds", "secs", "sec", "s"].iter().find_map(|ending| word.strip_suffix(ending));
    match prefix {
        Some("") => Ok(1.0),
        Some("m" | "milli") => Ok(1e-3),
        Some("u" | "µ" | "μ" | "micro") => Ok(1e-6),
        Some("n" | "nano") => Ok(1e-9),
        _ => Err(Fault::UnknownUnit(unit.into())),
    }
}
