//! Makes a stranger's text safe for a terminal.

use std::fmt::Write;

use sworn::internal::unseen::{is_ignorable, units};

/// Control, formatting, ignorable and unassigned characters, and all spaces but the plain one.
fn is_hidden(unit: &str) -> bool {
    match unit.parse::<char>() {
        Ok(character) if character.is_ascii() => character.is_ascii_control(),
        // Rust escapes the others, and also a combining mark unless it follows another character.
        Ok(character) => {
            is_ignorable(character) || format!("a{unit}").escape_debug().nth(1) == Some('\\')
        }
        Err(_) => false,
    }
}

fn push_visible(text: &mut String, unit: &str) {
    if is_hidden(unit) {
        text.extend(unit.escape_default());
    } else {
        text.push_str(unit);
    }
}

/// Terminals disagree on widths, but give no character more than two columns.
fn width(text: &str) -> usize {
    text.chars().map(|character| if character.is_ascii() { 1 } else { 2 }).sum()
}

/// The text with each hidden character written as an escape, unless it is one of `kept`.
pub fn visible(text: &str, kept: &[char]) -> String {
    let mut shown = String::new();
    for unit in units(text) {
        if unit.starts_with(kept) {
            shown.push_str(unit);
        } else {
            push_visible(&mut shown, unit);
        }
    }
    shown
}

/// String literals that join up to the text: one for each of its lines, and none wider than
/// `columns`. A terminal that wrapped a line would let the text choose what starts the next.
pub fn literals(text: &str, columns: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    let mut piece = String::new();
    for unit in units(text) {
        piece.clear();
        if matches!(unit, "\"" | "\\") {
            piece.push('\\');
        }
        push_visible(&mut piece, unit);
        if used > 0 && used + width(&piece) + 2 > columns {
            lines.push(format!("\"{line}\""));
            (line, used) = (String::new(), 0);
        }
        line.push_str(&piece);
        used = if unit == "\n" { columns } else { used + width(&piece) };
    }
    lines.push(format!("\"{line}\""));
    lines
}

/// A message in lines no wider than `columns`, which end between words where they can.
pub fn wrapped(message: &str, columns: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in visible(message, &[]).split_inclusive(' ') {
        for (place, unit) in units(word).enumerate() {
            if used > 0 && used + width(if place == 0 { word } else { unit }) > columns {
                lines.push(line);
                (line, used) = (String::new(), 0);
            }
            line.push_str(unit);
            used += width(unit);
        }
    }
    lines.push(line);
    lines
}

/// JSON itself escapes only the first 32 control characters.
pub fn json(value: &serde_json::Value) -> String {
    let mut shown = String::new();
    for unit in units(&value.to_string()) {
        if is_hidden(unit) {
            for half in unit.encode_utf16() {
                write!(shown, "\\u{half:04x}").expect("a string takes any text");
            }
        } else {
            shown.push_str(unit);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    const HIDDEN: &str = "\0\x1b\r\x7f\u{9b}\u{a0}\u{200b}\u{2028}\u{202e}\u{feff}\u{e0041}\
        \u{fe01}\u{fe0f}\u{e0100}\u{34f}\u{3164}\u{115f}";

    #[test]
    fn hidden_characters_are_escaped_and_scripts_are_not() {
        assert!(visible(HIDDEN, &[]).chars().all(|shown| shown.is_ascii_graphic()));
        let scripts = "l'été \"हिन्दी\" 日本語 e\u{301} 🙂 \\";
        assert_eq!(visible(scripts, &[]), scripts);
    }

    #[test]
    fn a_selector_is_shown_as_it_is_only_where_it_colours_an_emoji() {
        let emoji = "❤\u{fe0f} 1\u{fe0f}\u{20e3} 👍🏽";
        assert_eq!(visible(emoji, &[]), emoji);
        assert_eq!(literals("a❤\u{fe0f}", 5), ["\"a\"", "\"❤\u{fe0f}\""]);
        for start in ["a", "1", "é", "❤\u{fe0f}"] {
            assert_eq!(visible(&format!("{start}\u{fe0f}"), &[]), format!(r"{start}\u{{fe0f}}"));
        }
    }

    #[test]
    fn a_message_is_wrapped_between_words_and_within_a_long_one() {
        assert_eq!(wrapped("ab cd efg hijklmnop", 6), ["ab cd ", "efg ", "hijklm", "nop"]);
    }

    #[test]
    fn escaped_json_has_the_same_value() {
        let value = serde_json::json!({ "text": format!("{HIDDEN}\\\"") });
        assert!(json(&value).chars().all(|shown| shown.is_ascii_graphic()));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json(&value)).unwrap(), value);
    }

    #[test]
    fn literals_end_at_line_breaks_and_at_the_margin() {
        assert_eq!(literals("", 8), [r#""""#]);
        assert_eq!(literals("a\"\nb\n", 80), [r#""a\"\n""#, r#""b\n""#]);
        assert_eq!(literals("abcdefg日本語", 8), [r#""abcdef""#, r#""g日本""#, r#""語""#]);
    }
}
