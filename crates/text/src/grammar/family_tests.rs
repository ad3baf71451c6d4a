//! The calls and channels of gpt-oss, DeepSeek-V3, Gemma 4, Llama 4 and Phi-4-mini.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::tests::accepts;
use super::*;
use crate::reply::{Reader, Tools};

/// The fewest bytes from each state to the end of a text.
fn distances(constraint: &Constraint) -> Vec<u32> {
    let states = constraint.states();
    let mut known: Vec<_> =
        states.iter().map(|own| if own.accepts { 0 } else { u32::MAX - 1 }).collect();
    loop {
        let before = known.clone();
        for (at, state) in states.iter().enumerate().rev() {
            let through = state.next.iter().flatten().map(|next| known[*next as usize] + 1);
            known[at] = through.fold(known[at], u32::min);
        }
        if known == before {
            return known;
        }
    }
}

/// The rest of an accepted text. Most steps lead to its end, or no marker would ever be spelt.
fn sample(constraint: &Constraint, distances: &[u32], start: &str, random: &mut StdRng) -> String {
    let mut state = start.bytes().try_fold(0, |state, byte| constraint.next(state, byte)).unwrap();
    let mut bytes = Vec::new();
    loop {
        let mut steps: Vec<_> =
            (0..=u8::MAX).filter_map(|byte| Some((constraint.next(state, byte)?, byte))).collect();
        if steps.is_empty() || random.random_bool(0.6) {
            steps.retain(|(next, _)| distances[*next as usize] < distances[state as usize]);
        }
        steps.sort_unstable();
        let targets: Vec<_> = steps.chunk_by(|left, right| left.0 == right.0).collect();
        let Some(target) = targets.choose(random) else { return String::from_utf8(bytes).unwrap() };
        let &(next, byte) = target.choose(random).unwrap();
        state = next;
        bytes.push(byte);
    }
}

/// Each with a schema that has every kind of string and key, and a text that is `{"t":1}`.
fn families() -> impl Iterator<Item = Grammar> {
    let schema = json!({"required": ["a", "B c"], "additionalProperties": {"type": "boolean"},
        "properties": {"B c": {"enum": ["x\"y", {"k": null}]}, "a": {"type": "string"},
            "d": {"items": {"pattern": "^[<|\">]+$", "maxLength": 6}, "maxItems": 1}}});
    let tools =
        Vec::from(["f", "f.g"].map(|name| (name.into(), schema.to_string().parse().unwrap())));
    let thinking = |dialect| match dialect {
        Dialect::Harmony => Thinking::Channels,
        Dialect::Gemma4 => Thinking::Optional(Tags::Gemma4),
        _ => Thinking::Never,
    };
    use Dialect::*;
    let dialects = [DeepSeek3, DeepSeek31, Functools, Gemma4, Harmony, Llama4, Phi4];
    dialects.into_iter().flat_map(move |dialect| {
        let value = json!({"const": {"t": 1}}).to_string().parse().unwrap();
        [Text::Nothing, Text::Schema(value), Text::Free].map(|text| Grammar {
            thinking: thinking(dialect),
            text,
            calls: Some(Calls { dialect, tools: tools.clone(), is_parallel: true }),
        })
    })
}

#[test]
fn each_reply_that_a_familys_grammar_allows_is_read_as_what_it_asks_for() {
    let mut random = StdRng::seed_from_u64(3);
    for grammar in families() {
        let (dialect, constraint) =
            (grammar.calls.as_ref().unwrap().dialect, grammar.compile().unwrap());
        let tools = Some(Tools {
            dialect,
            names: vec!["f".into(), "f.g".into()],
            texts: Default::default(),
            is_parallel: true,
        });
        let (reader, mut called) = (Reader { thinking: grammar.thinking, tools }, 0);
        let distances = distances(&constraint);
        let thought = match dialect {
            Dialect::Harmony => "<|channel|>analysis<|message|>é<|end|><|start|>assistant",
            Dialect::Gemma4 => "<|channel>thought\né<channel|>",
            _ => "",
        };
        for reply in (0..30)
            .map(|_| thought.to_owned() + &sample(&constraint, &distances, thought, &mut random))
        {
            let parts = reader.read(&reply);
            assert!(parts.reasoning.starts_with('é') || thought.is_empty(), "{reply}");
            match &grammar.text {
                Text::Free => assert!(!parts.text.contains("\"B c\""), "{reply}"),
                Text::Schema(_) if parts.calls.is_empty() => {
                    assert_eq!(parts.text.replace(' ', ""), r#"{"t":1}"#, "{reply}");
                }
                _ => assert!(parts.text.is_empty() && !parts.calls.is_empty(), "{reply}"),
            }
            for call in &parts.calls {
                let Value::Object(mut own) = call.arguments.parse().expect(&reply) else {
                    panic!()
                };
                assert!(own.remove("a").unwrap().is_string(), "{reply}");
                assert!([json!("x\"y"), json!({"k": null})].contains(&own.remove("B c").unwrap()));
                let item = own.remove("d").unwrap_or_default()[0].clone();
                assert!(
                    item.is_null() || (1..=6).contains(&item.as_str().unwrap().len()),
                    "{reply}"
                );
                assert!(own.values().all(Value::is_boolean), "{reply}");
                called += 1;
            }
        }
        assert!(called > 0 || grammar.text == Text::Free, "{grammar:?}");
    }
}

#[test]
fn the_replies_that_models_write_are_allowed_and_no_call_outside_the_schema() {
    let grammar = |dialect, thinking, schema: &str| {
        let tools = vec![("f".into(), schema.parse().unwrap())];
        let calls = Some(Calls { dialect, tools, is_parallel: false });
        Grammar { thinking, text: Text::Free, calls }.compile()
    };
    let schema = r#"{"properties": {"z": {"const": 1}, "a": {"type": "string"}}}"#;
    let thought = "<|channel|>analysis<|message|>So.<|end|><|start|>assistant";
    for (dialect, thinking, reply) in [
        (
            Dialect::Harmony,
            Thinking::Channels,
            &*format!(
                r#"{thought}<|channel|>commentary to=functions.f <|constrain|>json<|message|>{{"z":N}}"#
            ),
        ),
        (
            Dialect::Harmony,
            Thinking::Channels,
            r#" to=functions.f<|channel|>commentary json<|message|>{"z": N}"#,
        ),
        (
            Dialect::Gemma4,
            Thinking::Never,
            "So.<|tool_call>call:f{a:<|\"|>\"\n<|\"|>,z:N}<tool_call|>",
        ),
        (
            Dialect::DeepSeek3,
            Thinking::Never,
            "So.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{\"z\": N}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        ),
    ] {
        let constraint = grammar(dialect, thinking, schema).unwrap();
        assert!(accepts(&constraint, &reply.replace('N', "1")), "{reply}");
        assert!(!accepts(&constraint, &reply.replace('N', "2")), "{reply}");
    }
    for (dialect, schema, cause) in [
        (Dialect::Python, schema, "Python's form"),
        (Dialect::Qwen3_5, schema, "calls in XML"),
        (Dialect::Gemma4, r#"{"propertyNames": {"maxLength": 1}}"#, "`propertyNames`"),
    ] {
        let error = grammar(dialect, Thinking::Never, schema).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn each_familys_grammar_keeps_its_automaton_in_every_release() {
    let digests = families().flat_map(|grammar| grammar.compile().unwrap().digest());
    assert_eq!(
        blake3::hash(&Vec::from_iter(digests)).to_hex().as_str(),
        "d0665929282e0c5d20d52573891e982c034ca6dd7cdd88e7bc9a125c29288442"
    );
}
