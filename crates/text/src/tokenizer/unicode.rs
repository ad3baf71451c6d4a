//! The characters of which every Rust compiler says the same.
//!
//! A character's case and class come from the tables of the compiler that built the verifier, and
//! each year's tables have new characters and a few corrections.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

/// What Unicode 16 neither has nor keeps for emoji, and the letters that Unicode 17 changed.
static UNSETTLED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[[^\p{Age=16.0}\p{Extended_Pictographic}]\u{295}\u{a7d3}\u{a7d5}]")
        .expect("the class is well formed")
});

pub(crate) fn is_settled(text: &str) -> bool {
    text.is_ascii() || !UNSETTLED.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where a newer compiler fails this, its changed characters belong in [`UNSETTLED`].
    #[test]
    fn this_compiler_says_of_each_settled_character_what_unicode_16_does() {
        // A final sigma has a form of its own, which shows what is cased and what is passed over.
        fn is_final(text: String) -> bool {
            text.to_lowercase().ends_with('ς')
        }
        type Property = fn(char) -> bool;
        let properties: [(&str, Property); 9] = [
            (r"\p{Lowercase}", char::is_lowercase),
            (r"\p{Uppercase}", char::is_uppercase),
            (r"\p{Alphabetic}", char::is_alphabetic),
            (r"\p{N}", char::is_numeric),
            (r"\s", char::is_whitespace),
            (r"\p{Changes_When_Lowercased}", |one| !one.to_lowercase().eq([one])),
            (r"\p{Changes_When_Uppercased}", |one| !one.to_uppercase().eq([one])),
            (r"[\p{Cased}--\p{Case_Ignorable}]", |one| is_final(format!("{one}Σ"))),
            (r"[\p{Cased}\p{Case_Ignorable}]", |one| is_final(format!("a{one}Σ"))),
        ];
        let settled = ('\0'..=char::MAX).filter(|one| is_settled(one.encode_utf8(&mut [0; 4])));
        let settled: Vec<_> = settled.collect();
        for (class, holds) in properties {
            let regex = Regex::new(class).unwrap();
            let differs =
                |one: &&char| regex.is_match(&*one.encode_utf8(&mut [0; 4])) != holds(**one);
            assert_eq!(settled.iter().filter(differs).collect::<String>(), "", "{class}");
        }
        let all = String::from_iter(settled);
        assert!(is_settled(&all.to_lowercase()) && is_settled(&all.to_uppercase()));
    }
}
