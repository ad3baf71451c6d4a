use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Dialect::*;
use super::*;

fn reader(thinking: Thinking, dialect: Dialect) -> Reader {
    let names = vec!["f".into(), "g".into()];
    Reader { thinking, tools: Some(Tools { dialect, names, is_parallel: true }) }
}

/// The reasoning, the text and each call, with a bar between them.
fn shown(reader: &Reader, reply: &str) -> String {
    let Parts { reasoning, text, calls } = reader.read(reply);
    let calls = calls.into_iter().map(|call| call.name + &call.arguments);
    [reasoning, text].into_iter().chain(calls).collect::<Vec<_>>().join("|")
}

#[test]
fn each_dialect_gives_its_calls_with_their_arguments_as_written() {
    let f = r#"{"name": "f", "arguments": {"b": 1.50, "a": "</tool_call>"}}"#;
    let (g, both) = (r#"{"parameters":{},"name":"g"}"#, r#"f{"b": 1.50, "a": "</tool_call>"}|g{}"#);
    for (dialect, reply, text) in [
        (
            Hermes,
            format!("So.\n<tool_call>\n{f}\n</tool_call>\n<tool_call>{g}</tool_call>\n"),
            "So.",
        ),
        (Hermes, format!("<tool_call>{f}</tool_call><tool_call>{g}\n"), ""),
        (Hermes, format!("a <tool_call>{f}</tool_call><tool_call>{g}</tool_call> b"), "a b"),
        (Llama3, format!("<|python_tag|>{f}; {g}"), ""),
        (Llama3, format!(" {f}\n{g}"), ""),
        (Mistral, format!("So.[TOOL_CALLS] [{f}, {}]", g.replace("{}", r#"{},"id":"x""#)), "So."),
        (Mistral, format!(" [{f},{g}]"), ""),
        (
            Mistral,
            format!("[TOOL_CALLS]f[CALL_ID]x[ARGS]{}[TOOL_CALLS]g{{}}", &both[1..both.len() - 4]),
            "",
        ),
    ] {
        let mut reader = reader(Thinking::Never, dialect);
        assert_eq!(shown(&reader, &reply), format!("|{text}|{both}"));
        reader.tools.as_mut().unwrap().is_parallel = false;
        assert_eq!(reader.read(&reply).calls.len(), 1);
        assert_eq!(Reader::default().read(&reply).text, reply);
    }
}

#[test]
fn what_is_no_whole_call_of_a_given_tool_stays_text() {
    for (dialect, reply) in [
        (Hermes, r#" <tool_call>{"name": "h", "arguments": {}}</tool_call> "#),
        (Hermes, r#"<tool_call>{"name": "f", "arguments": {"a": "#),
        (Hermes, r#"<tool_call>{"name": "f", "arguments": 1}</tool_call>"#),
        (Hermes, r#"<tool_call>{"name": "f", "name": "g", "arguments": {}}</tool_call>"#),
        (Llama3, r#"Try {"name": "f", "parameters": {}}"#),
        (Llama3, r#"{"name": "f", "age": 3}"#),
        (Mistral, "[]"),
        (Mistral, "[1] f{}"),
    ] {
        assert_eq!(shown(&reader(Thinking::Never, dialect), reply), format!("|{reply}"));
    }
}

#[test]
fn reasoning_is_read_only_where_the_template_and_the_prompt_allow_it() {
    let call = r#"<tool_call>{"name":"f","arguments":{}}</tool_call>"#;
    for (template, end, reply, expected) in [
        (END_THINK, "a\n", "\n<think>\nx\n</think>\n\ny </think>", "x|y </think>"),
        (END_THINK, "a\n", "y<think>x</think>", "|y<think>x</think>"),
        (END_THINK, "a\n", "<think>x</th", "x</th|"),
        (THINK, "<think>\n", "x</think>y", "x|y"),
        (THINK, "<think>\n", call, &format!("{call}|")),
        (THINK, "</think>\n\n", "<think>x", "|<think>x"),
        ("", "<think>", "<think>x</think>", "|<think>x</think>"),
    ] {
        assert_eq!(shown(&reader(Thinking::of(template, end), Hermes), reply), expected);
    }
}

#[test]
fn a_stream_never_sends_what_the_whole_reply_lacks() {
    let call = r#"{"name":"f","arguments":{}}"#;
    let words = "<think> </think> <tool_call> </tool_call> <|python_tag|> [TOOL_CALLS] [ ] < f{} é";
    let words: Vec<_> = words.split(' ').chain([call, call, " ", "\n"]).collect();
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let thinking = [Thinking::Never, Thinking::Optional, Thinking::Begun].choose(&mut random);
        let reader =
            reader(*thinking.unwrap(), *[Hermes, Llama3, Mistral].choose(&mut random).unwrap());
        let len = random.random_range(1..7);
        let reply: String = (0..len).map(|_| *words.choose(&mut random).unwrap()).collect();
        let whole = reader.read(&reply);
        let mut later = [whole.reasoning.as_str(), &whole.text];
        for start in (0..=reply.len()).rev().filter_map(|end| reply.get(..end)) {
            let settled = reader.settled(start);
            assert!(
                later[0].starts_with(settled[0]) && later[1].starts_with(settled[1]),
                "{reply}"
            );
            later = settled;
        }
    }
    assert_eq!(reader(Thinking::Optional, Hermes).settled("<think>a</think> b <tool"), ["a", "b"]);
}
