//! Splits a text into words, as the library's pre-tokenizers do, but alike in every build.
//!
//! The library takes its regex engine from a Cargo feature that any crate of a build can set, stops
//! splitting in silence at that engine's limit on backtracking, and asks the compiler's Unicode
//! tables what a digit is. Here one automaton with pinned tables does all of that.

use regex_automata::Input;
use regex_automata::meta::Regex;
use tokenizers::pattern::Pattern;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::split::SplitPattern;
use tokenizers::{
    Offsets, PreTokenizedString, PreTokenizer, PreTokenizerWrapper, SplitDelimiterBehavior,
};

pub const QWEN2_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const GPT2_PATTERN: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

/// The patterns of GPT-2, Llama 3, Qwen 2 and Mistral's Tekken, and then Llama 3's as two steps.
pub(super) const PATTERNS: [&str; 6] = [
    GPT2_PATTERN,
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    QWEN2_PATTERN,
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    r"\p{N}{1,3}",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}+| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
];

/// A run of white space, less a last character that can start the next word.
const SPACES: &str = r"|\s+(?!\S)|\s+";

pub(super) struct Splitter(Vec<Step>);

enum Step {
    /// Puts a space before each piece that starts with none.
    LeadingSpace,
    Split(Matcher, SplitDelimiterBehavior),
    Library(PreTokenizerWrapper),
}

impl Splitter {
    /// The steps must have passed their stage's check.
    pub fn new(steps: PreTokenizerWrapper) -> Self {
        let mut splitter = Self(Vec::new());
        splitter.push(steps);
        splitter
    }

    fn push(&mut self, step: PreTokenizerWrapper) {
        use SplitDelimiterBehavior::{Contiguous, Isolated};
        match step {
            PreTokenizerWrapper::Sequence(steps) => {
                steps.into_iter().for_each(|step| self.push(step))
            }
            PreTokenizerWrapper::Split(split) => {
                let (SplitPattern::Regex(pattern) | SplitPattern::String(pattern)) = &split.pattern;
                self.0.push(Step::Split(Matcher::new(pattern, split.invert), split.behavior));
            }
            PreTokenizerWrapper::Digits(digits) => {
                let behavior = if digits.individual_digits { Isolated } else { Contiguous };
                self.0.push(Step::Split(Matcher::new(r"\p{N}", false), behavior));
            }
            PreTokenizerWrapper::ByteLevel(bytes) => {
                let words = || Step::Split(Matcher::new(GPT2_PATTERN, false), Isolated);
                self.0.extend(bytes.add_prefix_space.then_some(Step::LeadingSpace));
                self.0.extend(bytes.use_regex.then(words));
                self.0.push(Step::Library(ByteLevel::new(false, false, false).into()));
            }
            other => self.0.push(Step::Library(other)),
        }
    }
}

impl PreTokenizer for Splitter {
    fn pre_tokenize(&self, pieces: &mut PreTokenizedString) -> tokenizers::Result<()> {
        self.0.iter().try_for_each(|step| match step {
            Step::LeadingSpace => pieces.split(|_, mut piece| {
                if !piece.get().starts_with(' ') {
                    piece.prepend(" ");
                }
                Ok([piece])
            }),
            Step::Split(matcher, behavior) => {
                pieces.split(|_, piece| piece.split(matcher, *behavior))
            }
            Step::Library(step) => step.pre_tokenize(pieces),
        })
    }
}

struct Matcher {
    /// An automaton cannot look ahead, so [`SPACES`] is a second pattern that takes the whole run.
    regex: Regex,
    is_inverted: bool,
}

impl Matcher {
    fn new(pattern: &str, is_inverted: bool) -> Self {
        let parts = pattern.strip_suffix(SPACES).map_or(vec![pattern], |words| vec![words, r"\s+"]);
        Self { regex: Regex::new_many(&parts).expect("each allowed pattern compiles"), is_inverted }
    }

    fn next(&self, text: &str, from: usize) -> Option<Offsets> {
        let found = self.regex.search(&Input::new(text).range(from..))?;
        let (start, end) = (found.start(), found.end());
        let is_before_word = found.pattern().as_usize() == 1 && end < text.len();
        match text[start..end].char_indices().next_back() {
            Some((last, _)) if is_before_word && last > 0 => Some((start, start + last)),
            _ => Some((start, end)),
        }
    }
}

impl Pattern for &Matcher {
    fn find_matches(&self, text: &str) -> tokenizers::Result<Vec<(Offsets, bool)>> {
        let (mut parts, mut done) = (Vec::new(), 0);
        while done < text.len() {
            let (start, end) = self.next(text, done).unwrap_or((text.len(), text.len()));
            let both = [((done, start), self.is_inverted), ((start, end), !self.is_inverted)];
            parts.extend(both.into_iter().filter(|((start, end), _)| start < end));
            done = end;
        }
        Ok(parts)
    }
}
