//! The tokens that a folder's files add to a vocabulary.
//!
//! One that the vocabulary lacks gets the next free id, whatever id a file gives it. So their order
//! matters: those listed by id, then those with a name such as `bos_token`, then the other special
//! ones.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use sworn_text::tokenizer::{AddedToken, Definition};

use super::class::Class;
use crate::Result;
use crate::folder;
use crate::names::{ADDED_TOKENS, SPECIAL_TOKENS, TOKENIZER_CONFIG};

const USUAL_NAMES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

pub(super) struct Tokens {
    listed: BTreeMap<u32, Token>,
    /// Whether the settings list none, so that the older files and `tokenizer.json` do.
    is_older: bool,
    named: IndexMap<String, Token>,
    unnamed: Vec<Token>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
struct Token {
    content: String,
    #[serde(default)]
    single_word: bool,
    #[serde(default)]
    lstrip: bool,
    #[serde(default)]
    rstrip: bool,
    /// By default, unless it is special.
    normalized: Option<bool>,
    #[serde(default)]
    special: bool,
}

/// What `tokenizer_config.json` or `special_tokens_map.json` says of tokens.
#[derive(Default, Deserialize)]
struct File {
    added_tokens_decoder: Option<BTreeMap<u32, Token>>,
    #[serde(default)]
    additional_special_tokens: Group,
    #[serde(default)]
    extra_special_tokens: Group,
    model_specific_special_tokens: Option<Fields>,
    #[serde(flatten)]
    fields: Fields,
}

type Fields = IndexMap<String, Field>;

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Token(Token),
    Other(serde::de::IgnoredAny),
}

#[derive(Default, Deserialize)]
#[serde(untagged, expecting = "special tokens must be a list, or an object that names them")]
enum Group {
    List(Option<Vec<Field>>),
    Named(Fields),
    #[default]
    #[serde(skip)]
    Absent,
}

impl Tokens {
    pub fn read(folder: &Path, class: Class) -> Result<Self> {
        let file =
            |name| folder::optional_json::<File>(&folder.join(name)).map(Option::unwrap_or_default);
        let settings = file(TOKENIZER_CONFIG)?;
        let is_older = settings.added_tokens_decoder.is_none();
        let map = if is_older { file(SPECIAL_TOKENS)? } else { File::default() };

        // `additional_special_tokens` is the older name of `extra_special_tokens`.
        let (extra, additional) =
            match (settings.extra_special_tokens, settings.additional_special_tokens) {
                (extra, Group::Absent) => (extra, Group::Absent),
                (extra, additional) if extra.is_empty() => (additional, Group::Absent),
                both => both,
            };

        // A name of the model's own that the settings give a plain text comes late, and wins.
        let is_name = |(name, _): &(String, Field)| name.ends_with("_token");
        let (mut late, mut early): (Fields, Fields) =
            settings.fields.into_iter().filter(is_name).partition(|(name, field)| {
                matches!(field, Field::Text(_)) && !USUAL_NAMES.contains(&name.as_str())
            });
        early.extend(map.fields.into_iter().filter(is_name));
        let mut unnamed = extra.sort_into(&mut late, None);
        if late.is_empty() {
            late = settings.model_specific_special_tokens.unwrap_or_default();
        }
        unnamed = map.extra_special_tokens.sort_into(&mut late, unnamed);

        let mut listed = settings.added_tokens_decoder.unwrap_or_default();
        if is_older {
            let usual = USUAL_NAMES.iter().filter_map(|name| early.get(*name)?.clone().token());
            let special = usual.chain(unnamed.iter().flatten().cloned());
            listed = read_older(folder, &special.map(|token| token.content).collect())?;
            // That file's flags win, even where `tokenizer.json` gives its id to another token.
            for (_, field) in
                early.iter_mut().filter(|(name, _)| USUAL_NAMES.contains(&name.as_str()))
            {
                let text = field.clone().token().map(|token| token.content);
                if let Some(token) = listed.values().find(|one| Some(&one.content) == text.as_ref())
                {
                    *field = Field::Token(token.clone());
                }
            }
        }
        let unnamed = unnamed.or_else(|| match map.additional_special_tokens {
            Group::Absent => additional.sort_into(&mut late, None),
            mapped => mapped.sort_into(&mut late, None),
        });

        let mut named = IndexMap::from(USUAL_NAMES.map(|name| (name.to_owned(), None)));
        let defaults = class.default_tokens().into_iter();
        let defaults = defaults.map(|(name, text)| (name.into(), Field::Text(text.into())));
        named.extend(defaults.chain(early).chain(late).map(|(name, field)| (name, field.token())));
        let named = named.into_iter().filter_map(|(name, token)| Some((name, token?))).collect();
        Ok(Self { listed, is_older, named, unnamed: unnamed.unwrap_or_default() })
    }

    pub fn named(&self) -> impl Iterator<Item = (&str, &str)> {
        self.named.iter().map(|(name, token)| (name.as_str(), token.content.as_str()))
    }

    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.named.get(name).map(|token| token.content.as_str())
    }

    pub fn add_to(&self, definition: &mut Definition, class: Class) {
        let stored = std::mem::take(&mut definition.added_tokens).into_iter();
        let stored: Vec<_> = stored.map(|token| (token.id, Token::from(token))).collect();
        let mut listed = self.listed.clone();
        if self.is_older {
            listed.extend(stored.iter().cloned());
        }
        let kept = stored.into_iter().map(|(_, token)| token).filter(|_| class == Class::Generic);

        // A token that comes again keeps its place, and takes the later flags.
        let by_text = |token: Token| (token.content.clone(), token);
        let mut all: IndexMap<_, _> = kept.chain(listed.into_values()).map(by_text).collect();
        let special = || self.named.values().chain(&self.unnamed);
        let new: IndexSet<_> =
            special().filter(|token| !all.contains_key(&token.content)).collect();
        all.extend(new.into_iter().cloned().map(by_text));
        if class == Class::Qwen2 {
            all.extend(special().map(|token| by_text(Token::plain(token.content.clone()))));
        }

        let named: HashSet<_> = self.named().map(|(_, text)| text).collect();
        let vocabulary = &definition.model.vocab;
        let mut free_ids = vocabulary.len() as u32..;
        let numbered = all.into_values().filter(|token| !token.content.is_empty()).map(|token| {
            let Token { content, single_word, lstrip, rstrip, normalized, special } = token;
            let id =
                vocabulary.get(&content).copied().or_else(|| free_ids.next()).unwrap_or_default();
            let special = special || named.contains(content.as_str());
            let normalized = normalized.unwrap_or(!special);
            AddedToken { id, content, single_word, lstrip, rstrip, normalized, special }
        });
        definition.added_tokens = numbered.collect();
    }
}

fn read_older(folder: &Path, special: &HashSet<String>) -> Result<BTreeMap<u32, Token>> {
    let ids: Option<IndexMap<String, u32>> = folder::optional_json(&folder.join(ADDED_TOKENS))?;
    let tokens = ids.into_iter().flatten().map(|(content, id)| {
        let special = special.contains(&content);
        (id, Token { content, special, normalized: Some(!special), ..Token::default() })
    });
    Ok(tokens.collect())
}

impl Token {
    /// A special token with no flags.
    fn plain(content: String) -> Self {
        Self { content, special: true, ..Self::default() }
    }
}

impl From<AddedToken> for Token {
    fn from(token: AddedToken) -> Self {
        let AddedToken { content, single_word, lstrip, rstrip, normalized, special, .. } = token;
        Self { content, single_word, lstrip, rstrip, normalized: Some(normalized), special }
    }
}

impl Field {
    fn token(self) -> Option<Token> {
        match self {
            Self::Text(content) => Some(Token::plain(content)),
            Self::Token(token) => Some(Token { special: true, ..token }),
            Self::Other(_) => None,
        }
    }
}

impl Group {
    fn is_empty(&self) -> bool {
        match self {
            Self::List(list) => list.as_ref().is_none_or(Vec::is_empty),
            Self::Named(fields) => fields.is_empty(),
            Self::Absent => true,
        }
    }

    /// The unnamed tokens after it: a list extends the earlier ones, and named tokens replace them.
    fn sort_into(self, named: &mut Fields, earlier: Option<Vec<Token>>) -> Option<Vec<Token>> {
        match self {
            Self::List(list) => {
                let tokens = list.into_iter().flatten().filter_map(Field::token);
                Some(earlier.into_iter().flatten().chain(tokens).collect())
            }
            Self::Named(fields) => {
                named.extend(fields);
                None
            }
            Self::Absent => earlier,
        }
    }
}
