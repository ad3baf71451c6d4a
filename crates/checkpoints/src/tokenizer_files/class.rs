//! transformers' classes of tokenizer. Each takes only the vocabulary, the merges and the
//! post-processor from `tokenizer.json`: SmolLM2's file, for one, splits at digits, and its class
//! does not.

use serde_json::{Value, json};

use super::Settings;
use super::tokens::Tokens;
use sworn_text::tokenizer::{Bpe, Definition, QWEN2_PATTERN};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// Takes `tokenizer.json` as it is.
    Generic,
    CodeLlama,
    Gpt2,
    GptNeoX,
    Llama,
    Qwen2,
}

impl Class {
    /// `json` is the text of `tokenizer.json`.
    pub fn of(family: &str, name: Option<&str>, json: Option<&str>) -> Self {
        let has_bytes = || json.is_some_and(|json| json.contains(r#""ByteLevel""#));
        match (family, name.map(|name| name.trim_end_matches("Fast"))) {
            ("mistral", _) if json.is_some() => Self::Generic,
            ("qwen2", _) | ("qwen3", None) | (_, Some("Qwen2Tokenizer")) => Self::Qwen2,
            ("gpt_neox", None) | (_, Some("GPTNeoXTokenizer")) => Self::GptNeoX,
            ("gpt2" | "opt", None) | (_, Some("GPT2Tokenizer")) => Self::Gpt2,
            (_, None) if json.is_none() => Self::Gpt2,
            (_, Some("LlamaTokenizer")) if !has_bytes() => Self::Llama,
            (_, Some("CodeLlamaTokenizer")) => Self::CodeLlama,
            _ => Self::Generic,
        }
    }

    pub fn is_byte_level(self) -> bool {
        matches!(self, Self::Gpt2 | Self::GptNeoX | Self::Qwen2)
    }

    /// The special tokens that it has where no file names others.
    pub fn default_tokens(self) -> Vec<(&'static str, &'static str)> {
        const END: &str = "<|endoftext|>";
        let gpt2 = [("bos_token", END), ("eos_token", END), ("unk_token", END)];
        let llama = [("bos_token", "<s>"), ("eos_token", "</s>"), ("unk_token", "<unk>")];
        let infilling = [
            ("prefix_token", "▁<PRE>"),
            ("middle_token", "▁<MID>"),
            ("suffix_token", "▁<SUF>"),
            ("eot_token", "▁<EOT>"),
            ("fill_token", "<FILL_ME>"),
        ];
        match self {
            Self::Generic => vec![],
            Self::CodeLlama => [&llama[..], &infilling].concat(),
            Self::Gpt2 => gpt2.into(),
            Self::GptNeoX => [&gpt2[..], &[("pad_token", "<|padding|>")]].concat(),
            Self::Llama => llama.into(),
            Self::Qwen2 => vec![("eos_token", END), ("unk_token", END), ("pad_token", END)],
        }
    }

    pub fn set_steps(self, settings: &Settings, tokens: &Tokens, definition: &mut Definition) {
        let adds_space = settings.add_prefix_space.unwrap_or(!self.is_byte_level());
        let composed = json!({ "type": "NFC" });
        let mut bytes = byte_level(adds_space);
        let spaces = |scheme| {
            let scheme = if adds_space { scheme } else { "never" };
            json!({ "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false })
        };
        (definition.normalizer.0, definition.pre_tokenizer.0) = match self {
            Self::Generic => return,
            Self::Gpt2 => (Value::Null, bytes),
            Self::GptNeoX => (composed, bytes),
            Self::Qwen2 => {
                bytes["use_regex"] = false.into();
                let words = json!({
                    "type": "Split", "pattern": { "Regex": QWEN2_PATTERN }, "behavior": "Isolated",
                    "invert": false
                });
                (composed, json!({ "type": "Sequence", "pretokenizers": [words, bytes] }))
            }
            Self::Llama if settings.legacy == Some(true) => (Value::Null, spaces("always")),
            Self::Llama | Self::CodeLlama => (Value::Null, spaces("first")),
        };
        let has_pieces = !self.is_byte_level();
        definition.decoder.0 = if has_pieces {
            pieces(adds_space || self == Self::CodeLlama)
        } else {
            byte_level(true)
        };
        let unknown = tokens.text_of("unk_token").filter(|_| self == Self::CodeLlama);
        let Bpe { vocab, merges, .. } = std::mem::take(&mut definition.model);
        definition.model = Bpe {
            vocab,
            merges,
            unk_token: unknown.map(String::from),
            fuse_unk: has_pieces,
            byte_fallback: has_pieces,
            ..Bpe::default()
        };
    }
}

fn byte_level(add_prefix_space: bool) -> Value {
    json!({ "type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": true })
}

/// SentencePiece's decoder.
fn pieces(strips_space: bool) -> Value {
    let mut steps = vec![
        json!({ "type": "Replace", "pattern": { "String": "▁" }, "content": " " }),
        json!({ "type": "ByteFallback" }),
        json!({ "type": "Fuse" }),
    ];
    steps.extend(
        strips_space.then(|| json!({ "type": "Strip", "content": " ", "start": 1, "stop": 0 })),
    );
    json!({ "type": "Sequence", "decoders": steps })
}
