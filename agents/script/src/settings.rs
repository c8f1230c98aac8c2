//! A script's settings are its top-level constants, which `--set` replaces.

use std::collections::BTreeMap;

use itertools::Itertools;
use rhai::{AST, Dynamic};

pub type Constants = BTreeMap<String, Dynamic>;

pub fn constants(ast: &AST, settings: &[(String, String)]) -> Result<Constants, String> {
    let literals = ast.iter_literal_variables(true, false);
    let mut constants: Constants = literals.map(|(name, _, value)| (name.to_owned(), value)).collect();
    for (key, text) in settings {
        let alike = |name: &&String| name.eq_ignore_ascii_case(&key.replace('-', "_"));
        let name = constants.get_key_value(key).map(|(name, _)| name).or(constants.keys().find(alike));
        let name = name.cloned().ok_or_else(|| match constants.is_empty() {
            true => format!("cannot set {key:?}: the script has no top-level `const`"),
            false => format!("cannot set {key:?}: the settings are {}", constants.keys().join(", ")),
        })?;
        let value = parse_like(&constants[&name], text.trim());
        constants.insert(name, value.map_err(|kind| format!("cannot set {key} to {text:?}: give {kind}"))?);
    }
    Ok(constants)
}

/// Reads a value of the default's type, or says what that type is.
fn parse_like(default: &Dynamic, text: &str) -> Result<Dynamic, &'static str> {
    if default.is_int() {
        text.parse().map(Dynamic::from_int).map_err(|_| "a whole number")
    } else if default.is_float() {
        let (digits, whole) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits.trim_end(), 100.0));
        let number = digits.parse::<f64>().ok().filter(|number| number.is_finite());
        number.map(|number| Dynamic::from_float(number / whole)).ok_or("a number, such as 0.05 or 5%")
    } else if default.is_bool() {
        text.to_ascii_lowercase().parse().map(Dynamic::from_bool).map_err(|_| "true or false")
    } else if default.is_string() {
        Ok(text.into())
    } else if let Ok(defaults) = default.as_array_ref() {
        let first = defaults.first().cloned().unwrap_or_else(|| "".into());
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| parse_like(&first, item)).try_collect().map(Dynamic::from_array)
    } else {
        Err("it in the script, since only numbers, strings, booleans and lists of them can be set")
    }
}
