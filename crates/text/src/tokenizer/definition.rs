//! The part of the `tokenizer.json` format that Sworn reads, and its limits.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::{DecoderWrapper, NormalizerWrapper, PostProcessorWrapper, TokenizerImpl};

use super::splitter::Splitter;
use super::steps::{DECODER, NORMALIZER, Steps};
use super::{at_most, guarded, refused, require, shown};
use crate::Result;

/// Each costs at most one small allocation.
const JSON_VALUES: usize = 1 << 21;
const TOKENS: usize = 1 << 20;
const TOKEN_BYTES: usize = 1024;
const ADDED_BYTES: usize = 1 << 18;

pub(super) type Pipeline =
    TokenizerImpl<BPE, NormalizerWrapper, Splitter, PostProcessorWrapper, DecoderWrapper>;

/// Padding and truncation are left out: a prompt is never cut or padded.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub added_tokens: Vec<AddedToken>,
    pub normalizer: Steps,
    pub pre_tokenizer: Steps,
    pub post_processor: Steps,
    pub decoder: Steps,
    pub model: Bpe,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AddedToken {
    /// A tokenizer ignores it: a token that the vocabulary lacks gets the next id, as in the library.
    pub id: u32,
    pub content: String,
    pub single_word: bool,
    pub lstrip: bool,
    pub rstrip: bool,
    pub normalized: bool,
    pub special: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, tag = "type", rename = "BPE")]
pub struct Bpe {
    pub dropout: Option<f32>,
    pub unk_token: Option<String>,
    pub continuing_subword_prefix: Option<String>,
    pub end_of_word_suffix: Option<String>,
    pub fuse_unk: bool,
    pub byte_fallback: bool,
    pub ignore_merges: bool,
    pub vocab: BTreeMap<String, u32>,
    pub merges: Vec<Merge>,
}

/// Older files join the two tokens with a space.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct Merge(String, String);

impl Merge {
    pub fn from_line(line: &str) -> Option<Self> {
        line.split_once(' ').map(|(left, right)| Self(left.into(), right.into()))
    }
}

impl TryFrom<Box<RawValue>> for Merge {
    type Error = &'static str;

    fn try_from(json: Box<RawValue>) -> std::result::Result<Self, Self::Error> {
        let merge = if json.get().starts_with('"') {
            serde_json::from_str(json.get()).ok().and_then(|line: String| Self::from_line(&line))
        } else {
            serde_json::from_str(json.get()).ok().map(|(left, right)| Self(left, right))
        };
        merge.ok_or("a merge is not two tokens")
    }
}

impl Definition {
    pub const MAX_BYTES: usize = 48 << 20;

    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Outline {
            model: Typed,
        }
        #[derive(Deserialize)]
        struct Typed {
            r#type: Option<String>,
        }
        at_most("bytes", json.len(), Self::MAX_BYTES)?;
        let values = json.bytes().filter(|byte| b",[{".contains(byte)).count();
        at_most("JSON values", values, JSON_VALUES)?;
        let malformed = |cause: serde_json::Error| {
            refused(format!("it is malformed at line {}, column {}", cause.line(), cause.column()))
        };
        let Outline { model } = serde_json::from_str(json).map_err(malformed)?;
        match model.r#type.filter(|name| name != "BPE") {
            Some(name) => {
                Err(refused(format!("its model is {}, and only BPE is supported", shown(&name))))
            }
            None => serde_json::from_str(json).map_err(malformed),
        }
    }

    /// Gives these added tokens their bytes, so that a constraint can allow them. No id changes.
    pub fn spell(&mut self, tokens: &[&str]) {
        for token in &mut self.added_tokens {
            token.special &= !tokens.contains(&token.content.as_str());
        }
    }

    /// All but the post-processor.
    pub(super) fn build(self) -> Result<Pipeline> {
        let normalizer: Option<NormalizerWrapper> = self.normalizer.build(&NORMALIZER)?;
        let splitter = Splitter::new(&self.pre_tokenizer)?;
        let decoder: Option<DecoderWrapper> = self.decoder.build(&DECODER)?;
        let added_bytes = self.added_tokens.iter().map(|token| token.content.len()).sum();
        at_most("bytes of added tokens", added_bytes, ADDED_BYTES)?;
        let added = self.added_tokens.into_iter().map(AddedToken::build);
        let added = added.collect::<Result<Vec<_>>>()?;

        let mut tokenizer = Pipeline::new(self.model.build()?);
        guarded("its added tokens clash", || {
            tokenizer
                .with_normalizer(normalizer)?
                .with_pre_tokenizer(Some(splitter))
                .with_decoder(decoder);
            tokenizer.add_tokens(added)
        })?;
        check_distinct(&tokenizer)?;
        Ok(tokenizer)
    }
}

/// Of two added tokens that match one text, the order of a hash table would choose.
fn check_distinct(tokenizer: &Pipeline) -> Result<()> {
    let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder().iter();
    let normalized = added.filter(|(_, token)| token.normalized);
    let mut texts: Vec<_> = normalized.map(|(id, _)| (tokenizer.id_to_token(*id), id)).collect();
    texts.sort_unstable();
    match texts.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some([(_, first), (_, second)]) => Err(refused(format!(
            "its added tokens {first} and {second} normalise to one text, which could get either \
             id; remove one, or set its `normalized` to false"
        ))),
        _ => Ok(()),
    }
}

impl AddedToken {
    fn build(self) -> Result<tokenizers::AddedToken> {
        let Self { content, single_word, lstrip, rstrip, normalized, special, .. } = self;
        at_most("bytes in one token", content.len(), TOKEN_BYTES)?;
        // Its matches would overlap.
        let strips_itself = (lstrip || rstrip) && content.contains(char::is_whitespace);
        require(!strips_itself, "an added token both holds and strips white space")?;
        Ok(tokenizers::AddedToken { content, single_word, lstrip, rstrip, normalized, special })
    }
}

impl Bpe {
    fn build(self) -> Result<BPE> {
        self.check()?;
        let merges = self.merges.into_iter().map(|Merge(left, right)| (left, right)).collect();
        let builder = BPE::builder()
            .vocab_and_merges(self.vocab.into_iter().collect::<Vocab>(), merges)
            .fuse_unk(self.fuse_unk)
            .byte_fallback(self.byte_fallback)
            .ignore_merges(self.ignore_merges);
        let builder = self.unk_token.into_iter().fold(builder, |with, token| with.unk_token(token));
        guarded("a merge has a token that is not in its vocabulary", || builder.build())
    }

    fn check(&self) -> Result<()> {
        require(self.dropout.is_none_or(|share| share == 0.0), "its `dropout` makes it random")?;
        let marks = [&self.continuing_subword_prefix, &self.end_of_word_suffix];
        require(
            marks.into_iter().flatten().all(String::is_empty),
            "`continuing_subword_prefix` and `end_of_word_suffix` are not supported",
        )?;
        require(!self.vocab.is_empty(), "its vocabulary is empty")?;
        at_most("tokens", self.vocab.len(), TOKENS)?;
        let longest = self.vocab.keys().map(String::len).max().unwrap_or(0);
        at_most("bytes in one token", longest, TOKEN_BYTES)?;
        // An id's text would depend on the order of a hash table.
        let ids: HashSet<_> = self.vocab.values().collect();
        require(ids.len() == self.vocab.len(), "two of its tokens have one id")?;
        let fits = |Merge(left, right): &Merge| left.len() + right.len() <= longest;
        require(self.merges.iter().all(fits), "a merge makes a token that is not in its vocabulary")
    }
}
