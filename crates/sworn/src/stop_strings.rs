//! Stop strings, and the text that comes before them.

use sworn_verifier::{Spelling, Statement};

use crate::Result;
use sworn_text::Tokenizer;

/// The problem, if there is one.
pub(crate) fn check(stops: &[String]) -> std::result::Result<(), String> {
    let (most, longest) = (Statement::STOP_STRINGS, Statement::STOP_STRING_BYTES);
    if stops.len() > most {
        return Err(format!("there are {}; give {most} or fewer", stops.len()));
    }
    match stops.iter().find(|stop| !(1..=longest).contains(&stop.len())) {
        Some(stop) => Err(format!("one has {} bytes; give each from 1 to {longest}", stop.len())),
        None => Ok(()),
    }
}

/// The completion's text up to the earliest of the stop strings that its last token completes.
pub(crate) fn text_before(tokenizer: &Tokenizer, statement: &Statement) -> Result<String> {
    let (mut bytes, mut starts) = (Vec::new(), Vec::new());
    for id in statement.completion() {
        starts.push(bytes.len());
        bytes.extend(tokenizer.bytes(*id));
    }
    let earliest = starts.last().unwrap_or(&0).saturating_sub(Statement::STOP_STRING_BYTES);
    let stops = || statement.stop_strings.iter().map(String::as_bytes);
    let end = (earliest..bytes.len()).find(|at| stops().any(|stop| bytes[*at..].starts_with(stop)));
    let end = end.expect("the completion has a stop string");

    // The decoder takes whole tokens, and would spoil a character that they end within.
    let is_clean_cut = |start: &usize| *start <= end && bytes[*start] & 0xc0 != 0x80;
    let whole = starts.iter().rposition(is_clean_cut).unwrap_or(0);
    let tokens = &statement.tokens[..statement.prompt_len + whole];
    let (_, text) = tokenizer.decode_split(tokens, statement.prompt_len)?;
    Ok(text + &String::from_utf8_lossy(&bytes[starts[whole]..end]))
}

/// Whether a stop string starts in the first of these tokens, or may once more have come.
pub(crate) fn may_start(tokenizer: &Tokenizer, stops: &[String], tokens: &[u32]) -> bool {
    let Some(first) = tokens.first().filter(|_| !stops.is_empty()) else { return false };
    let bytes: Vec<_> = tokens.iter().flat_map(|id| tokenizer.bytes(*id)).copied().collect();
    let agrees = |rest: &[u8], stop: &[u8]| rest.starts_with(stop) || stop.starts_with(rest);
    (0..tokenizer.bytes(*first).len())
        .any(|at| stops.iter().any(|stop| agrees(&bytes[at..], stop.as_bytes())))
}

#[cfg(test)]
mod tests {
    use sworn_verifier::ModelId;

    use super::*;
    use crate::stream::TextStream;

    fn fixture(name: &str) -> Tokenizer {
        let path =
            format!("{}/../cli/tests/fixtures/{name}/tokenizer.json", env!("CARGO_MANIFEST_DIR"));
        let json = std::fs::read_to_string(path).unwrap();
        Tokenizer::new(sworn_text::tokenizer::Definition::parse(&json).unwrap()).unwrap()
    }

    /// The reply to a completion that would go on as `text`, and what is streamed before its end.
    fn stopped(tokenizer: &Tokenizer, text: &str, stops: &[&str]) -> (String, String) {
        let mut ids = tokenizer.encode(&format!("x{text}"), "prompt", 100).unwrap();
        let is_prompt = |len: &usize| tokenizer.decode_split(&ids, *len).unwrap().0 == "x";
        let completion = ids.split_off((1..).find(is_prompt).unwrap());
        let stop_strings: Vec<String> = stops.iter().map(|stop| (*stop).into()).collect();
        let mut stream = TextStream::new(tokenizer, &ids, &stop_strings);
        let mut statement = Statement::request(ModelId([0; 32]), ids, 100);
        statement.stop_strings = stop_strings.clone();
        let (mut streamed, mut bytes) = (String::new(), Vec::new());
        for id in completion {
            statement.tokens.push(id);
            streamed.extend(stream.push(id));
            bytes.extend(tokenizer.bytes(id));
            if stops.iter().any(|stop| String::from_utf8_lossy(&bytes).contains(stop)) {
                break;
            }
        }
        let reply = text_before(tokenizer, &statement).unwrap();
        assert_eq!(streamed.clone() + &stream.finish_as(&reply).unwrap_or_default(), reply);
        (reply, streamed)
    }

    #[test]
    fn a_reply_and_its_stream_end_before_the_stop_string_wherever_tokens_end() {
        for tokenizer in ["gpt2-f32", "llama-biased-f16"].map(fixture) {
            let text = "é the 東京\n\nzz 🙂";
            for (start, _) in text.char_indices() {
                for stop in (start + 1..=text.len()).filter_map(|end| text.get(start..end)) {
                    let expected = &text[..text.find(stop).unwrap()];
                    assert_eq!(stopped(&tokenizer, text, &["never", stop]).0, expected, "{stop}");
                }
            }
            assert_eq!(stopped(&tokenizer, "zqjk", &["j", "qj"]).0, "z");
            // A false start is sent once it has failed.
            assert_eq!(stopped(&tokenizer, "zzqzzzj", &["zzj"]), ("zzqz".into(), "zzqz".into()));
        }
    }

    #[test]
    fn a_special_token_is_shown_before_a_stop_string_and_does_not_break_one() {
        let text = "z<start>q<start>j";
        assert_eq!(stopped(&fixture("gpt2-f32"), text, &["qj", "<start>"]).0, "z<start>");
    }
}
