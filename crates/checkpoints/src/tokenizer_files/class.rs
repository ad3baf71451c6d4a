//! transformers' classes of tokenizer. Each takes only the vocabulary, the merges and the
//! post-processor from `tokenizer.json`: SmolLM2's file, for one, splits at digits, and its class
//! does not.

use serde_json::{Value, json};
use sworn_text::tokenizer::{Bpe, Definition, QWEN2_PATTERN, TEKKEN_PATTERN};

use super::Settings;

/// Qwen2's, with combining marks as letters.
const QWEN3_5_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// Takes `tokenizer.json` as it is.
    Generic,
    CodeLlama,
    Gemma,
    Gpt2,
    GptNeoX,
    Llama,
    Qwen2,
    Qwen3_5,
}

impl Class {
    /// `json` is the text of `tokenizer.json`.
    pub fn of(family: &str, name: Option<&str>, json: Option<&str>) -> Self {
        let has_bytes = || json.is_some_and(|json| json.contains(r#""ByteLevel""#));
        let name = name.map(|name| name.trim_end_matches("Fast"));
        match (family, name) {
            // transformers distrusts the class that these families' files name.
            (
                "ministral" | "ministral3" | "mistral" | "mistral3" | "mixtral" | "olmo2" | "phi3",
                _,
            ) if json.is_some() => Self::Generic,
            ("qwen3_5" | "qwen3_5_moe" | "qwen3_5_moe_text", _) | ("qwen3_5_text", None) => {
                Self::Qwen3_5
            }
            ("qwen2", _) | (_, Some("Qwen2Tokenizer")) => Self::Qwen2,
            (_, Some("Qwen3_5Tokenizer")) => Self::Qwen3_5,
            (
                "qwen2_5_vl" | "qwen2_vl" | "qwen3" | "qwen3_moe" | "qwen3_next" | "qwen3_vl"
                | "qwen3_vl_moe",
                None,
            ) => Self::Qwen2,
            ("gemma2" | "gemma3" | "gemma3_text", None) | (_, Some("GemmaTokenizer")) => {
                Self::Gemma
            }
            ("gpt_neox", None) | (_, Some("GPTNeoXTokenizer")) => Self::GptNeoX,
            ("gpt2" | "opt", None) | (_, Some("GPT2Tokenizer")) => Self::Gpt2,
            (_, None) if json.is_none() => Self::Gpt2,
            (_, Some("LlamaTokenizer")) if !has_bytes() => Self::Llama,
            (_, Some("CodeLlamaTokenizer")) => Self::CodeLlama,
            _ => Self::Generic,
        }
    }

    pub fn is_byte_level(self) -> bool {
        matches!(self, Self::Gpt2 | Self::GptNeoX | Self::Qwen2 | Self::Qwen3_5)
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
            Self::Gemma => vec![
                ("bos_token", "<bos>"),
                ("eos_token", "<eos>"),
                ("unk_token", "<unk>"),
                ("pad_token", "<pad>"),
                ("mask_token", "<mask>"),
            ],
            Self::Gpt2 => gpt2.into(),
            Self::GptNeoX => [&gpt2[..], &[("pad_token", "<|padding|>")]].concat(),
            Self::Llama => llama.into(),
            Self::Qwen2 | Self::Qwen3_5 => {
                vec![("eos_token", END), ("unk_token", END), ("pad_token", END)]
            }
        }
    }

    /// `unknown` is the text of `unk_token`.
    pub fn set_steps(
        self,
        settings: &Settings,
        unknown: Option<&str>,
        definition: &mut Definition,
    ) {
        let adds_space =
            self != Self::Gemma && settings.add_prefix_space.unwrap_or(!self.is_byte_level());
        let composed = json!({ "type": "NFC" });
        let bytes = byte_level(adds_space);
        let spaces = |scheme| {
            let scheme = if adds_space { scheme } else { "never" };
            json!({ "type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false })
        };
        (definition.normalizer.0, definition.pre_tokenizer.0) = match self {
            Self::Generic => return,
            // Its class also splits at spaces, of which none is left.
            Self::Gemma => (
                json!({ "type": "Replace", "pattern": { "String": " " }, "content": "▁" }),
                Value::Null,
            ),
            Self::Gpt2 => (Value::Null, bytes),
            Self::GptNeoX => (composed, bytes),
            Self::Qwen2 => (composed, sequence(words(QWEN2_PATTERN), bytes_of_words(adds_space))),
            Self::Qwen3_5 => {
                (composed, sequence(words(QWEN3_5_PATTERN), bytes_of_words(adds_space)))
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
        let unknown = unknown.filter(|_| matches!(self, Self::CodeLlama | Self::Gemma));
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

/// What `fix_mistral_regex` asks for: Mistral's own pattern as the first step.
pub(super) fn mend_pattern(steps: &mut Value) {
    let first = words(TEKKEN_PATTERN);
    match steps["type"].as_str() {
        Some("Sequence") => {
            steps.pointer_mut("/pretokenizers/0").into_iter().for_each(|old| *old = first.clone());
        }
        Some("Metaspace") => *steps = sequence(first, bytes_of_words(false)),
        Some(_) => *steps = sequence(first, steps.take()),
        None => {}
    }
}

fn sequence(first: Value, second: Value) -> Value {
    json!({ "type": "Sequence", "pretokenizers": [first, second] })
}

fn words(pattern: &str) -> Value {
    json!({ "type": "Split", "pattern": { "Regex": pattern }, "behavior": "Isolated", "invert": false })
}

fn bytes_of_words(add_prefix_space: bool) -> Value {
    let mut step = byte_level(add_prefix_space);
    step["use_regex"] = false.into();
    step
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
