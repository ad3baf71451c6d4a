//! The bytes that each id adds in the middle of a text, which stop strings are searched in.
//!
//! The library's decoder gives only text: it replaces what is not UTF-8, and treats a text's start
//! apart. So its steps are applied here to one token at a time. `docs/text.md` has the rule.

use std::collections::HashMap;

use sworn_verifier::Spelling;
use tokenizers::DecoderWrapper;
use tokenizers::pre_tokenizers::metaspace::PrependScheme;

use super::definition::Pipeline;
use super::steps::SPACE;
use super::{Tokenizer, require};
use crate::Result;

/// By id, since a tokenizer's ids can have any gaps.
pub(super) type Spellings = HashMap<u32, Box<[u8]>>;

impl Spelling for Tokenizer {
    fn bytes(&self, id: u32) -> &[u8] {
        let all = self.spellings.get_or_init(|| spell_all(&self.inner));
        all.get(&id).map_or(&[], |bytes| bytes)
    }
}

impl Tokenizer {
    /// Fails unless these ids spell the text that they were decoded to, or start so if that is cut.
    /// A decoder's step can act on what several tokens spell together, which no spelling shows.
    pub fn check_spelling(&self, ids: &[u32], text: &str, is_whole: bool) -> Result<()> {
        let spelt: Vec<_> = ids.iter().flat_map(|id| self.bytes(*id)).copied().collect();
        // A cut within a character spoils it, or the whole run of byte tokens that it ends.
        let intact = text.trim_end_matches(char::REPLACEMENT_CHARACTER).as_bytes();
        let agrees = |spelt: &[u8]| {
            if is_whole { spelt == text.as_bytes() } else { spelt.starts_with(intact) }
        };
        // Some decoders drop the space at a text's start.
        require(
            agrees(&spelt) || spelt.strip_prefix(b" ").is_some_and(agrees),
            "it decodes this reply to another text than the constraint allowed",
        )
    }
}

fn spell_all(tokenizer: &Pipeline) -> Spellings {
    let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
    let ids = tokenizer.get_model().get_vocab().into_values().chain(added.keys().copied());
    let ordinary = ids.filter(|id| !added.get(id).is_some_and(|token| token.special));
    let spelt = |id| Some((id, spell(tokenizer.get_decoder(), tokenizer.id_to_token(id)?).into()));
    ordinary.filter_map(spelt).collect()
}

fn spell(decoder: Option<&DecoderWrapper>, token: String) -> Vec<u8> {
    use DecoderWrapper::*;
    let steps = match decoder {
        None => return format!(" {token}").into(),
        Some(Sequence(steps)) => steps.get_decoders(),
        Some(step) => std::slice::from_ref(step),
    };
    // Once the tokens are joined, a step that looks at one token's start or whole sees the text's.
    let (mut bytes, mut is_joined) = (token.into_bytes(), false);
    for step in steps {
        let Ok(text) = str::from_utf8(&bytes) else { break };
        let changed = match step {
            Replace(_) => Some(text.replace(SPACE, " ").into()),
            Metaspace(step) => {
                let is_dropped = is_joined && step.prepend_scheme != PrependScheme::Never;
                Some(text.replace(step.get_replacement(), if is_dropped { "" } else { " " }).into())
            }
            ByteLevel(_) => text.chars().map(byte_of).collect(),
            ByteFallback(_) if !is_joined => fallback_byte(text).map(|byte| vec![byte]),
            Strip(step) if !is_joined => {
                let cut = text.chars().take(step.start).take_while(|next| *next == step.content);
                Some(text[cut.map(char::len_utf8).sum()..].into())
            }
            _ => None,
        };
        bytes = changed.unwrap_or(bytes);
        is_joined |= matches!(step, ByteLevel(_) | Fuse(_));
    }
    bytes
}

/// GPT-2 writes a visible byte of Latin-1 as itself, and the other 68 in order from U+0100.
fn byte_of(character: char) -> Option<u8> {
    let is_visible = |byte: &u8| matches!(byte, 0x21..=0x7e | 0xa1..=0xac | 0xae..);
    match u8::try_from(character) {
        Ok(byte) => Some(byte).filter(is_visible),
        Err(_) => (0..=u8::MAX).filter(|byte| !is_visible(byte)).nth(character as usize - 0x100),
    }
}

/// SentencePiece writes a byte as `<0x0A>`.
fn fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::tokenizer::tests::{fixture, load};

    fn spelt(tokenizer: &Tokenizer, ids: &[u32]) -> Vec<u8> {
        ids.iter().flat_map(|id| tokenizer.bytes(*id)).copied().collect()
    }

    #[test]
    fn ids_spell_what_they_add_to_a_decoded_text() {
        let names = "gpt2-f32 gpt_neox llama-biased-f16 llama-sharded-bf16 mistral opt qwen2 qwen3";
        for name in names.split(' ') {
            let tokenizer = fixture(name);
            let start = tokenizer.encode("x", "prompt", 1).unwrap();
            let added = |ids: &[u32]| {
                tokenizer.decode_split(&[&start, ids].concat(), start.len()).unwrap().1
            };
            let text: String = ('\0'..'\u{180}').chain(" the  東京 🙂\r\n".chars()).collect();
            let ids = tokenizer.encode(&text, "prompt", 1000).unwrap();
            assert!(tokenizer.spellings.get().is_none(), "nothing is spelt before it is asked for");
            assert_eq!(spelt(&tokenizer, &ids), added(&ids).as_bytes(), "{name}");
            assert!(ids.iter().any(|id| str::from_utf8(tokenizer.bytes(*id)).is_err()), "{name}");

            for id in (0..500).chain([u32::MAX]) {
                let text = Some(added(&[id])).filter(|text| text != "<end>" && text != "<start>");
                let spelling = String::from_utf8_lossy(tokenizer.bytes(id));
                assert_eq!(spelling, text.unwrap_or_default(), "{name}, {id}");
            }
        }
    }

    #[test]
    fn a_usual_decoder_gives_the_spelling_at_a_texts_start_and_wherever_it_is_cut() {
        for tokenizer in ["gpt2-f32", "llama-biased-f16"].map(fixture) {
            let ids = tokenizer.encode("the é\n東京 🙂", "prompt", 100).unwrap();
            for len in 0..=ids.len() {
                let (_, text) = tokenizer.decode_split(&ids[..len], 0).unwrap();
                tokenizer.check_spelling(&ids[..len], &text, len == ids.len()).unwrap();
            }
        }
    }

    #[test]
    fn a_text_that_a_later_step_makes_of_several_tokens_is_not_their_spelling() {
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true});
        let decoder = json!({"type": "Sequence", "decoders": [{"type": "ByteFallback"}, bytes]});
        let model = json!({"vocab": {"x": 0, "<0xC4>": 1, "<0x8A>": 2}, "merges": []});
        let tokenizer = load(&json!({"model": model, "decoder": decoder})).unwrap();
        let (_, text) = tokenizer.decode_split(&[0, 1, 2], 1).unwrap();
        assert_eq!((&spelt(&tokenizer, &[1, 2])[..], &text[..]), ("Ċ".as_bytes(), "\n"));
        for is_whole in [true, false] {
            assert!(tokenizer.check_spelling(&[1, 2], &text, is_whole).is_err());
        }
    }

    #[test]
    fn each_step_of_a_decoder_acts_as_in_the_middle_of_a_text() {
        let of_type = |name| json!({ "type": name });
        let all = |steps: &[&Value]| json!({"type": "Sequence", "decoders": steps});
        let spaces = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"});
        let strip = json!({"type": "Strip", "content": "▁", "start": 1, "stop": 0});
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true});
        let (fuse, fallback) = (of_type("Fuse"), of_type("ByteFallback"));
        for (decoder, expected) in [
            (Value::Null, " ▁▁a <0x41> Ġb Ġ東"),
            (all(&[]), "▁▁a<0x41>ĠbĠ東"),
            (all(&[&spaces, &fallback]), "  aAĠbĠ東"),
            (all(&[&fuse, &spaces, &fallback]), "a<0x41>ĠbĠ東"),
            (all(&[&strip, &bytes]), "▁a<0x41> bĠ東"),
            (all(&[&bytes, &strip]), "▁▁a<0x41> bĠ東"),
        ] {
            let vocab = json!({"x": 0, "▁▁a": 1, "<0x41>": 2, "Ġb": u32::MAX});
            let added = json!([{"content": "Ġ東"}]);
            let model = json!({"vocab": vocab, "merges": []});
            let json = json!({"model": model, "added_tokens": added, "decoder": decoder});
            let tokenizer = load(&json).unwrap();
            let ids = [0, 1, 2, u32::MAX, tokenizer.inner.token_to_id("Ġ東").unwrap()];
            assert_eq!(spelt(&tokenizer, &ids[1..]), expected.as_bytes(), "{decoder}");
            assert_eq!(tokenizer.decode_split(&ids, 1).unwrap().1, expected, "{decoder}");
        }
    }
}
