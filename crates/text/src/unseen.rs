//! The characters that a font may draw as nothing, though they are no controls.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

static IGNORABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"\p{Default_Ignorable_Code_Point}"));
/// A digit is an emoji only on a keycap.
static EMOJI: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:[\p{Emoji}--0-9#*]\u{fe0f}|[0-9#*]\u{fe0f}\u{20e3})"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is well formed")
}

pub fn is_ignorable(character: char) -> bool {
    !character.is_ascii() && IGNORABLE.is_match(&*character.encode_utf8(&mut [0; 4]))
}

/// A text's characters. An emoji stays one with the ignorable character that gives it its colours.
pub fn units(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let emoji = text[first..].starts_with('\u{fe0f}').then(|| EMOJI.find(text)).flatten();
        let (unit, rest) = text.split_at(emoji.map_or(first, |found| found.end()));
        text = rest;
        Some(unit)
    })
}
