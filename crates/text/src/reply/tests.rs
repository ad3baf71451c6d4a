use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Dialect::*;
use super::*;

fn reader(thinking: Thinking, dialect: Dialect) -> Reader {
    let names = vec!["f".into(), "g".into()];
    let schema = r#"{"properties": {"s": {"type": "string"}, "n": {"type": "integer"},
        "o": {"anyOf": [{"type": "string"}, {"type": ["null"]}]}}}"#;
    let texts = TextParameters::of(&[("f".into(), schema.parse().unwrap())]);
    Reader { thinking, tools: Some(Tools { dialect, names, texts, is_parallel: true }) }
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
        (
            DeepSeek3,
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{}",
        ),
        (Gemma4, "<|tool_call>call:f{a:<|\"|>b}<tool_call|>"),
        (Gemma4, "<|tool_call>call:f{a:b}<tool_call|>"),
        (Gemma4, &format!("<|tool_call>call:f{{a:{}", "[".repeat(100_000))),
        (Python, "[f(1)]"),
        (Python, "[f(a=1 b=2)]"),
        (Python, "[f(a=g())]"),
        (Python, r"[f(a='\101')]"),
        (Qwen3_5, "<tool_call><function=f><parameter=s>a</function></tool_call>"),
        (Qwen3_5, "<tool_call><function=f><parameter=s>a</parameter>"),
        (
            Qwen3_5,
            "<tool_call><function=f><parameter=s></parameter><parameter=s></parameter></function>",
        ),
        (Qwen3_5, "<tool_call><function=h></function></tool_call>"),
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
        ("</think>", "a\n", "\n<think>\nx\n</think>\n\ny </think>", "x|y </think>"),
        ("</think>", "a\n", "y<think>x</think>", "|y<think>x</think>"),
        ("</think>", "a\n", "<think>x</th", "x</th|"),
        ("<think>", "<think>\n", "x</think>y", "x|y"),
        ("<think>", "<think>\n", call, &format!("{call}|")),
        ("<think>", "</think>\n\n", "<think>x", "|<think>x"),
        ("<channel|>", "model\n", "<|channel>thought\nx\n<channel|>y", "x|y"),
        ("<channel|>", "<|channel>thought\n", "x<channel|>y", "x|y"),
        ("<channel|>", "<|channel>thought\n<channel|>", "x<channel|>y", "|x<channel|>y"),
        ("[THINK]", "[/INST]", "[THINK]x[/THINK]y", "x|y"),
        ("", "<think>", "<think>x</think>", "|<think>x</think>"),
    ] {
        assert_eq!(shown(&reader(Thinking::of(template, end), Hermes), reply), expected);
    }
}

#[test]
fn later_families_give_their_calls_as_json() {
    let arguments = r#"{"a": [1.50, true, null], "b c": {"d": "x\"\n<|end|>"}}"#;
    let (f, g) = (
        format!(r#"{{"name": "f", "arguments": {arguments}}}"#),
        r#"{"name":"g","parameters":{}}"#,
    );
    let deepseek = |f: String, g: &str| {
        let call = |own| format!("<｜tool▁call▁begin｜>{own}<｜tool▁call▁end｜>");
        format!("So.<｜tool▁calls▁begin｜>{}\n{}<｜tool▁calls▁end｜>", call(&*f), call(g))
    };
    let fenced = |name, own| format!("function<｜tool▁sep｜>{name}\n```json\n{own}\n```");
    let gemma = "So.<|tool_call>call:f{a:[1.50,true,null],b c:{<|\"|>d<|\"|>:<|\"|>x\"\n<|end|><|\"|>}}\
                 <tool_call|><|tool_call>call:g{}<tool_call|>";
    for (dialect, reply, text) in [
        (DeepSeek3, deepseek(fenced("f", arguments), &fenced("g", "{}")), "So."),
        (DeepSeek31, deepseek(format!("f<｜tool▁sep｜>{arguments}"), "g<｜tool▁sep｜>{}"), "So."),
        (Functools, format!("So. functools[{f}, {g}]"), "So."),
        (Gemma4, gemma.into(), "So."),
        (Llama4, format!("<|python_start|>{f}{g}<|python_end|>"), ""),
        (Llama4, format!("<|python_start|><|python_end|>{f}; {g}"), ""),
        (Phi4, format!("So.<|tool_call|>[{f}, {g}]<|/tool_call|>"), "So."),
        (Phi4, format!("<|tool_call|>{f}<|/tool_call|><|tool_call|>{g}"), ""),
    ] {
        assert_eq!(
            shown(&reader(Thinking::Never, dialect), &reply),
            format!("|{text}|f{arguments}|g{{}}")
        );
    }
    let python = r#"[f(a=[-1e3, True, None,], é={'k': "it's\t\x41\u00e9\d\\"}), g()]"#;
    let expected = r#"||f{"a": [-1e3, true, null], "é": {"k": "it's\tAé\\d\\"}}|g{}"#;
    assert_eq!(shown(&reader(Thinking::Never, Python), python), expected);
}

#[test]
fn an_argument_between_tags_is_exact_text_where_its_schema_takes_a_string_and_else_json() {
    for (tool, key, written, json) in [
        ("f", "s", "7", r#""7""#),
        ("f", "s", "null", r#""null""#),
        ("f", "s", "\n \"é\" </function>\n", r#""\n \"é\" </function>\n""#),
        ("g", "s", "7", "7"),
        ("f", "n", " 7.50", "7.50"),
        ("f", "n", "True", "true"),
        ("f", "n", "[1, {}]", "[1, {}]"),
        ("f", "n", "7 or 8", r#""7 or 8""#),
        ("f", "o", "None", "null"),
        ("f", "o", "false", r#""false""#),
    ] {
        let call =
            format!("<function={tool}>\n<parameter={key}>\n{written}\n</parameter>\n</function>");
        let reply =
            format!("So.\n\n<tool_call>\n{call}\n</tool_call>\n<tool_call><function=g></function>");
        let expected = format!("|So.|{tool}{{\"{key}\": {json}}}|g{{}}");
        assert_eq!(shown(&reader(Thinking::Never, Qwen3_5), &reply), expected);
    }
}

/// Commitments that exist are read so. A new form is only for those of a later recipe.
#[test]
fn a_template_has_the_first_of_these_forms_whose_marks_it_has_all_of() {
    let dialects: [(&[&str], _); 15] = [
        (&["<tool_call>", "<function="], Some(Qwen3_5)),
        (&["<function="], None),
        (&["<arg_key>"], None),
        (&["<tool_call>"], Some(Hermes)),
        (&["[TOOL_CALLS]"], Some(Mistral)),
        (&["<|channel|>", "<|message|>"], Some(Harmony)),
        (&["<｜tool▁call▁begin｜>", "```json"], Some(DeepSeek3)),
        (&["<｜tool▁call▁begin｜>"], Some(DeepSeek31)),
        (&["<|tool_call>"], Some(Gemma4)),
        (&["<|tool_call|>"], Some(Phi4)),
        (&["functools["], Some(Functools)),
        (&["[func_name1("], Some(Python)),
        (&["<|header_start|>", "\"parameters\": "], Some(Llama4)),
        (&["ipython", "\"parameters\": "], Some(Llama3)),
        (&[], None),
    ];
    let tags: [(&[&str], _); 7] = [
        (&["<think>"], Some(Tags::Think)),
        (&["</think>"], Some(Tags::Think)),
        (&["<|channel>"], Some(Tags::Gemma4)),
        (&["<channel|>"], Some(Tags::Gemma4)),
        (&["[THINK]"], Some(Tags::Mistral)),
        (&["[/THINK]"], Some(Tags::Mistral)),
        (&[], None),
    ];
    fn assert_mapping<T: std::fmt::Debug + PartialEq>(forms: &[(&[&str], T)], of: fn(&str) -> T) {
        let mut marks: Vec<_> = forms.iter().flat_map(|(marks, _)| *marks).copied().collect();
        marks.sort_unstable();
        marks.dedup();
        for subset in 0..1 << marks.len() {
            let own = marks.iter().enumerate().filter(|(place, _)| subset >> place & 1 == 1);
            let own: Vec<_> = own.map(|(_, mark)| *mark).collect();
            let first = forms.iter().find(|(marks, _)| marks.iter().all(|it| own.contains(it)));
            assert_eq!(of(&own.join(" ")), first.unwrap().1, "{own:?}");
        }
    }
    assert_mapping(&dialects, Dialect::of);
    assert_mapping(&tags, Tags::of);

    // Those of families that have no form here.
    let others = "<seed:think> <seed:tool_call> <|tool_calls_section_begin|> <|START_THINKING|> \
                  <|START_ACTION|> <minimax:tool_call> <TOOLCALL> <|action_start|> <reasoning> ◁think▷";
    assert_eq!((Dialect::of(others), Tags::of(others)), (None, None));
}

#[test]
fn a_template_shows_its_family() {
    for (template, dialect, marker) in [
        ("<|channel|> <|message|>", Harmony, "<|end|>"),
        ("<｜tool▁call▁begin｜> ```json", DeepSeek3, "<｜tool▁sep｜>"),
        ("<｜tool▁call▁begin｜> </think>", DeepSeek31, "<think>"),
        ("<|tool_call> <channel|>", Gemma4, "<|channel>"),
        ("<|tool_call|>", Phi4, "<|/tool_call|>"),
        ("<tool_call> <function= <think>", Qwen3_5, "</think>"),
        ("functools[ [THINK]", Functools, "[/THINK]"),
        ("ipython <|header_start|> \"parameters\": ", Llama4, ""),
        ("ipython [func_name1( \"parameters\": ", Python, ""),
    ] {
        assert_eq!(Dialect::of(template), Some(dialect));
        assert!(markers(template).contains(&marker) || markers(template).concat() == marker);
    }
    assert!(markers("<|user|>{{ text }}<|end|>").is_empty());
}

/// With a letter for each of Harmony's markers.
fn harmony(short: &str) -> String {
    let markers =
        [("C", "<|channel|>"), ("M", "<|message|>"), ("E", "<|end|>"), ("S", "<|start|>assistant")];
    let replace = |text: String, (letter, marker)| text.replace(letter, marker);
    markers.into_iter().fold(short.into(), replace)
}

#[test]
fn channels_give_the_reasoning_the_text_and_the_calls() {
    let thinking = Thinking::of(&harmony("CM"), &harmony("hiES"));
    let mut reader = reader(thinking, Harmony);
    let two = "Ccommentary to=functions.fM{}<|call|>SCanalysis to=functions.gM{}";
    for (reply, expected) in [
        ("CanalysisM a\nESCfinalMb \"", "a|b \""),
        ("Cfinal <|constrain|>jsonM[\"\\\"E\"]E", "|[\"\\\"E\"]"),
        (
            "CanalysisM\"aESCcommentaryMbESCcommentary to=functions.f <|constrain|>jsonM{\"k\": \"E\"}",
            "\"a\nb||f{\"k\": \"E\"}",
        ),
        (" to=functions.gCcommentary jsonM{}", "||g{}"),
        (two, "||f{}|g{}"),
        // What is cut, or is no call of a given tool.
        ("CanalysisMa <|en", "a <|en|"),
        ("CanalysisMaE<|start|>", "a|"),
        ("CanalysisMaESCfin", "a|"),
        ("Ccommentary to=functions.fM{\"k\"", "|Ccommentary to=functions.fM{\"k\""),
        ("Ccommentary to=functions.hM{}", "|Ccommentary to=functions.hM{}"),
        ("Canalysis to=pythonM{}", "|Canalysis to=pythonM{}"),
        ("Cfinal it has no body", "|Cfinal it has no body"),
        ("no header", "|no header"),
        ("CanalysisMaEb", "a|b"),
    ] {
        assert_eq!(shown(&reader, &harmony(reply)), harmony(expected));
    }
    assert_eq!(reader.settled(&harmony("CanalysisMaESCfinalMb<|e")), ["a", "b"]);
    reader.tools.as_mut().unwrap().is_parallel = false;
    assert_eq!(shown(&reader, &harmony(two)), "||f{}");
    assert_eq!(Thinking::of(&harmony("CM"), &harmony("SCfinalM")), Thinking::Never);
}

#[test]
fn a_stream_never_sends_what_the_whole_reply_lacks() {
    let tagged = |tags| [Thinking::Never, Thinking::Optional(tags), Thinking::Begun(tags)];
    let call = r#"{"name":"f","arguments":{}}"#;
    let families: [(&[_], &[_], String); 4] = [
        (
            &tagged(Tags::Think),
            &[Hermes, Llama3, Mistral],
            format!("<think>~</think>~<tool_call>~</tool_call>~<|python_tag|>~[TOOL_CALLS]~[~]~f{{}}~{call}~{call}"),
        ),
        (
            &tagged(Tags::Mistral),
            &[Functools, Llama4, Phi4],
            format!("[THINK]~[/THINK]~functools~<|tool_call|>~<|python_start|>~[f()]~[{call}]~{call}"),
        ),
        (
            &tagged(Tags::Gemma4),
            &[DeepSeek31, Gemma4],
            "<|channel>thought~<channel|>~<|tool_call>call:f{}~<tool_call|>~<｜tool▁calls▁begin｜>~\
             <｜tool▁call▁begin｜>f<｜tool▁sep｜>{}"
                .into(),
        ),
        (
            &[Thinking::Channels],
            &[Harmony],
            harmony("CanalysisM~CfinalM~ to=functions.fM~C~M~E~ES~ES~S~<|call|>~{}~\"~\\~a b c d"),
        ),
    ];
    let mut random = StdRng::seed_from_u64(1);
    for (thinkings, dialects, words) in families.iter().cycle().take(60_000) {
        let words: Vec<_> = words.split('~').chain(["<", "é", " ", "\n"]).collect();
        let reader =
            reader(*thinkings.choose(&mut random).unwrap(), *dialects.choose(&mut random).unwrap());
        let len = random.random_range(1..8);
        let reply: String = (0..len).map(|_| *words.choose(&mut random).unwrap()).collect();
        let whole = reader.read(&reply);
        let mut later = [whole.reasoning, whole.text].map(Cow::from);
        for start in (0..=reply.len()).rev().filter_map(|end| reply.get(..end)) {
            let settled = reader.settled(start);
            assert!(
                [0, 1].iter().all(|part| later[*part].starts_with(&*settled[*part])),
                "{reply:?} {start:?}"
            );
            later = settled;
        }
    }
    let reader = reader(Thinking::Optional(Tags::Think), Hermes);
    assert_eq!(reader.settled("<think>a</think> b <tool"), ["a", "b"]);
}
