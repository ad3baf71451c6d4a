//! JSON as Python writes it.

use std::borrow::Cow;
use std::sync::LazyLock;

use fancy_regex::{Captures, Regex};

/// Python writes `NaN` and `Infinity`, which JSON lacks. As strings they do no harm in a field that
/// is ignored, and are refused by name in one that is read.
pub fn quote_non_finite(json: &str) -> Cow<'_, str> {
    // A string's closing quote is optional, so that the search takes linear time on any text.
    static STRING_OR_WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"?|-?Infinity|NaN"#).expect("the pattern is valid")
    });
    STRING_OR_WORD.replace_all(json, |found: &Captures| match &found[0] {
        string if string.starts_with('"') => string.to_owned(),
        word => format!("\"{word}\""),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_outside_strings_are_quoted() {
        let quoted = quote_non_finite(r#"{"a\"NaN\\": [NaN, -Infinity], "Infinity": Infinity}"#);
        assert_eq!(quoted, r#"{"a\"NaN\\": ["NaN", "-Infinity"], "Infinity": "Infinity"}"#);
    }
}
