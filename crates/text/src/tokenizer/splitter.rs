//! Splits a text into words, as the library's pre-tokenizers do, but alike in every build.
//!
//! The library takes its regex engine from a Cargo feature that any crate of a build can set, stops
//! splitting in silence at that engine's limit on backtracking, and asks the compiler's Unicode
//! tables what a digit is. Here `pattern`, with pinned tables, does all of that.

use serde::Deserialize;
use serde_json::Value;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::split::SplitPattern;
use tokenizers::{
    Offsets, PreTokenizedString, PreTokenizer, PreTokenizerWrapper, SplitDelimiterBehavior,
};

use super::at_most;
use super::pattern::Pattern;
use super::steps::{PRE_TOKENIZER, Steps, malformed};
use crate::Result;

/// Each is one more pass over all words.
const SPLITS: usize = 8;

pub const QWEN2_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
pub const TEKKEN_PATTERN: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";
pub(super) const GPT2_PATTERN: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

pub(super) struct Splitter(Vec<Step>);

enum Step {
    /// Puts a space before each piece that starts with none.
    LeadingSpace,
    Split(Matcher, SplitDelimiterBehavior),
    Library(PreTokenizerWrapper),
}

/// The library's own type would compile the pattern with its engine.
#[derive(Deserialize)]
struct Split {
    pattern: SplitPattern,
    behavior: SplitDelimiterBehavior,
    invert: bool,
}

impl Splitter {
    pub fn new(steps: &Steps) -> Result<Self> {
        let steps = steps.check(&PRE_TOKENIZER)?;
        at_most(
            "Split steps",
            steps.iter().filter(|step| step["type"] == "Split").count(),
            SPLITS,
        )?;
        let mut splitter = Self(Vec::new());
        steps.iter().try_for_each(|step| splitter.push(step))?;
        Ok(splitter)
    }

    fn push(&mut self, step: &Value) -> Result<()> {
        use SplitDelimiterBehavior::{Contiguous, Isolated};
        let unread = |_| malformed(&PRE_TOKENIZER);
        if step["type"] == "Split" {
            let Split { pattern, behavior, invert } = Split::deserialize(step).map_err(unread)?;
            let source = match pattern {
                SplitPattern::Regex(source) => source,
                SplitPattern::String(text) => regex_syntax::escape(&text),
            };
            return self.split(&source, behavior, invert);
        }
        match serde_json::from_str(&step.to_string()).map_err(unread)? {
            PreTokenizerWrapper::Digits(digits) => {
                let behavior = if digits.individual_digits { Isolated } else { Contiguous };
                self.split(r"\p{N}", behavior, false)?;
            }
            PreTokenizerWrapper::ByteLevel(bytes) => {
                self.0.extend(bytes.add_prefix_space.then_some(Step::LeadingSpace));
                if bytes.use_regex {
                    self.split(GPT2_PATTERN, Isolated, false)?;
                }
                self.0.push(Step::Library(ByteLevel::new(false, false, false).into()));
            }
            other => self.0.push(Step::Library(other)),
        }
        Ok(())
    }

    fn split(
        &mut self,
        source: &str,
        behavior: SplitDelimiterBehavior,
        is_inverted: bool,
    ) -> Result<()> {
        self.0.push(Step::Split(Matcher { pattern: Pattern::new(source)?, is_inverted }, behavior));
        Ok(())
    }
}

impl PreTokenizer for Splitter {
    fn pre_tokenize(&self, pieces: &mut PreTokenizedString) -> tokenizers::Result<()> {
        use SplitDelimiterBehavior::Removed;
        self.0.iter().try_for_each(|step| match step {
            Step::LeadingSpace => pieces.split(|_, mut piece| {
                if !piece.get().starts_with(' ') {
                    piece.prepend(" ");
                }
                Ok([piece])
            }),
            Step::Split(matcher, behavior) => pieces.split(|_, piece| {
                // The library would copy a piece that stays whole, once for each step.
                let is_delimiter = match piece.get().parse() {
                    Ok(character) => matcher.pattern.takes(character) != matcher.is_inverted,
                    Err(_) => match matcher.parts(piece.get()) {
                        Parts(parts) if parts.len() == 1 => parts[0].1,
                        parts => return piece.split(parts, *behavior),
                    },
                };
                Ok(if is_delimiter && *behavior == Removed { vec![] } else { vec![piece] })
            }),
            Step::Library(step) => step.pre_tokenize(pieces),
        })
    }
}

struct Matcher {
    pattern: Pattern,
    is_inverted: bool,
}

impl Matcher {
    fn parts(&self, text: &str) -> Parts {
        let (mut parts, mut done) = (Vec::new(), 0);
        for (start, end) in self.pattern.matches(text).into_iter().chain([(text.len(), text.len())])
        {
            let both = [((done, start), self.is_inverted), ((start, end), !self.is_inverted)];
            parts.extend(both.into_iter().filter(|((start, end), _)| start < end));
            done = end;
        }
        Parts(parts)
    }
}

/// A text's parts, each with whether it is a delimiter.
struct Parts(Vec<(Offsets, bool)>);

impl tokenizers::pattern::Pattern for Parts {
    fn find_matches(&self, _: &str) -> tokenizers::Result<Vec<(Offsets, bool)>> {
        Ok(self.0.clone())
    }
}
