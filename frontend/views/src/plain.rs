//! Untrusted text, made safe to show.

use std::borrow::Cow;

/// Spells out whatever could move a terminal's cursor, change its state or reorder a line.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_active(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// Controls, line separators, direction overrides, and the two code points that XML forbids.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn escapes_are_spelled_out_and_letters_are_kept() {
        assert_eq!(plain("a\x1b[2J\r\n\u{9b}\u{202e}b"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}b");
        assert_eq!(plain(r#"größe<"T">\n"#), r#"größe<"T">\n"#);
    }
}
