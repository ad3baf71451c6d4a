use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::*;
use crate::reply::{Reader, Tools};

fn compile(schema: impl ToString) -> Result<Constraint> {
    let text = Text::Schema(schema.to_string().parse().unwrap());
    Grammar { thinking: Thinking::Never, text, calls: None }.compile()
}

pub(super) fn accepts(constraint: &Constraint, text: &str) -> bool {
    let end = text.bytes().try_fold(0, |state, byte| constraint.next(state, byte));
    end.is_some_and(|state| constraint.states()[state as usize].accepts)
}

/// An accepted text. Each next state is as likely, so that strings and lists end.
fn sample(constraint: &Constraint, random: &mut StdRng) -> String {
    let (mut state, mut bytes) = (0, Vec::new());
    loop {
        let mut steps: Vec<_> =
            (0..=u8::MAX).filter_map(|byte| Some((constraint.next(state, byte)?, byte))).collect();
        if constraint.states()[state as usize].accepts
            && (steps.is_empty() || random.random_ratio(1, 30))
        {
            return String::from_utf8(bytes).unwrap();
        }
        steps.sort_unstable();
        let targets: Vec<_> = steps.chunk_by(|left, right| left.0 == right.0).collect();
        let &(next, byte) = targets.choose(random).unwrap().choose(random).unwrap();
        state = next;
        bytes.push(byte);
    }
}

/// Each line has a schema, the texts that are written for it and those that are not, with ` | ` between
/// texts and ` || ` between the three.
const CASES: &str = r##"
{"type":"string"} || "" | "é\u00e9\ud83d\ude00\/\n" || "\ud83d" | "\x" | "a | a | "a" "
{"type":["integer","null"]} || 0 | -12 | null || 01 | 1.5 | 1e3 | true
{"type":"number"} || 1 | -0.50 | 2E-10 || .5 | 1. | 1e100 | +1
{"type":"string","minLength":2,"maxLength":3} || "é\n" | "😀😀😀" || "é" | "abcd" | "\n"
{"pattern":"^\\d[.a-c\\]]\\/.$"} || "1./é" | "1]/\"" || "١./a" | "1d/a" | "1./\n" | "1./ab"
{"pattern":"b+"} || "abba" || "a"
{"pattern":"^a|b$"} || "ax" | "xb" || "xa" | "bx"
{"format":"x","pattern":"^(?!\\.)(?!.*\\.\\.)(?=.*b)(?<stop>[a-c.]+)$"} || "a.b" || ".b" | "a..b" | "a"
{"format":"date"} || "2024-02-29" | "2000-02-29" || "1900-02-29" | "2023-04-31" | "0000-01-01"
{"format":"date-time"} || "2024-07-26T00:00:00.5+01:00" || "2024-07-26T24:00:00Z"
{"enum":["a",1.0,null,{"k":[1,2]}]} || "a" | 1 | null | {"k": [1, 2]} || "b" | 2
{"type":"string","enum":["a","bb",1],"maxLength":1} || "a" || "bb" | 1
{"enum":["a",1,2],"minimum":2} || "a" | 2 || 1
{"type":"array","items":{"const":1},"minItems":1,"maxItems":2} || [1] | [1, 1] || [] | [1,1,1] | [1,]
{"prefixItems":[{"const":1},{"const":2}],"items":{"const":3},"minItems":1,"maxItems":3} || [1] | [1,2,3] || [] | [2] | [1,3] | [1,2,3,3]
{"items":[{"const":1}],"additionalItems":false} || [] | [1] || [1,1]
{"properties":{"z":{},"b":{"const":1},"a":{"const":2}},"required":["b"]} || {"b":1} | {"z":[{}], "b": 1,"a":2} || {} | {"a":2,"b":1} | {"b":1,"c":1} | {,"b":1}
{"properties":{"a":{"const":1}},"additionalProperties":{"const":2}} || {} | {"b":2} | {"a":1,"b":2,"c":2} || {"a":2} | {"a":1,"a":2} | {"\u0061":2}
{"propertyNames":{"enum":["a"]},"additionalProperties":{"type":"null"}} || {"a":null} || {"b":null}
{"type":"object"} || {"a":{"b":[[{"c":1}]]}} || [] | {"a":[[[[[1]]]]]}
{"allOf":[{"properties":{"a":{"type":"number"}}},{"properties":{"a":{"type":"integer"},"b":{}},"required":["a"]}]} || {"a":1,"b":1} || {"a":1.5} | {}
{"$defs":{"a/b":{"type":"integer"}},"anyOf":[{"$ref":"#/$defs/a~1b","minimum":1},{"type":"null"}],"title":"t"} || 1 | null || 0
{"type":"array","items":{"$ref":"#"}} || [[],[[[]]]] || [[[[[]]]]] | [1]
{"oneOf":[{"type":"object","properties":{"k":{"const":"a"}},"required":["k"]},{"type":"object","properties":{"k":{"enum":["b"]}},"required":["k"]},{"type":"null"}]} || {"k":"b"} | null || {"k":"c"}
"##;

fn cases() -> impl Iterator<Item = Vec<&'static str>> {
    CASES.trim().lines().map(|line| line.split(" || ").collect())
}

#[test]
fn a_schema_has_just_the_texts_that_the_manual_gives_it() {
    let mut random = StdRng::seed_from_u64(1);
    for case in cases() {
        let constraint = compile(case[0]).unwrap();
        for (texts, is_written) in [(case[1], true), (case[2], false)] {
            for text in texts.split(" | ") {
                assert_eq!(accepts(&constraint, text), is_written, "{text} under {}", case[0]);
            }
        }
        for text in (0..20).map(|_| sample(&constraint, &mut random)) {
            assert!(serde_json::from_str::<Value>(&text).is_ok(), "{text} under {}", case[0]);
        }
    }
}

#[test]
fn a_number_is_written_just_if_it_keeps_its_bound() {
    let magnitudes =
        "0 0.0 0.05 0.1 0.10 0.19 0.2 1 1.0 1.01 9 9.9 10 19 20 20.5 20.51 21 99 100 109 1000";
    let texts: Vec<_> =
        magnitudes.split(' ').flat_map(|own| [own.into(), format!("-{own}")]).collect();
    let value = |text: &String| text.parse::<f64>().unwrap();
    type Rule = fn(&f64, &f64) -> bool;
    let rules: [(_, Rule); 4] = [
        ("minimum", f64::ge),
        ("exclusiveMinimum", f64::gt),
        ("maximum", f64::le),
        ("exclusiveMaximum", f64::lt),
    ];
    for (bound, (keyword, holds)) in texts.iter().flat_map(|bound| rules.map(|rule| (bound, rule)))
    {
        let constraint = compile(format!(r#"{{"{keyword}": {bound}}}"#)).unwrap();
        for text in texts.iter().filter(|text| !["-0", "-0.0"].contains(&text.as_str())) {
            let expected = holds(&value(text), &value(bound));
            assert_eq!(accepts(&constraint, text), expected, "{text} under {keyword} {bound}");
        }
    }
}

#[test]
fn what_cannot_be_enforced_is_refused_by_name() {
    let doubling = |at: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", at + 1)});
        (at.to_string(), if at == 40 { json!({}) } else { json!({"anyOf": [next, next]}) })
    };
    let deep = (0..70).fold(json!({}), |inner, _| json!({"items": inner}));
    for (schema, cause) in [
        (json!({"properties": {"a": {"not": {}}}}), "`not` cannot"),
        (json!({"uniqueItems": true}), "`uniqueItems` cannot"),
        (json!({"multipleOf": 2}), "`multipleOf` cannot"),
        (json!({"items": {"$id": "a"}}), "`$id` cannot"),
        (json!({"format": "colour"}), "\"colour\" cannot"),
        (json!({"pattern": "a(?=b)"}), "`pattern`"),
        (json!({"pattern": "(?i)a"}), "`pattern`"),
        (json!({"pattern": "(a)\\1"}), "`pattern`"),
        (json!({"pattern": "\\ba"}), "`pattern`"),
        (json!({"oneOf": [{"type": "number"}, {"type": "integer"}]}), "`oneOf` needs"),
        (json!({"oneOf": [{"const": [1]}, {"const": [1.0]}]}), "`oneOf` needs"),
        (json!({"$ref": "other.json"}), "names no part"),
        (json!({"$ref": "#"}), "no JSON value"),
        (json!({"type": "integer", "minimum": 1.1, "maximum": 1.9}), "no JSON value"),
        (json!({"type": "text"}), "`type` must be"),
        (json!({"maxLength": -1}), "`maxLength` must be"),
        (json!([]), "must be an object"),
        (json!({"maxLength": 1e12}), "too large"),
        (json!({"pattern": "a.{40}$"}), "too large"),
        (
            json!({"$ref": "#/$defs/0", "$defs": Value::from_iter((0..=40).map(doubling))}),
            "too large",
        ),
        (deep, "nests more"),
    ] {
        let outcome = compile(&schema);
        assert!(
            outcome.as_ref().is_err_and(|error| error.to_string().contains(cause)),
            "{schema}: {outcome:?}"
        );
    }
}

#[test]
fn one_language_has_one_automaton() {
    let digit =
        compile(json!({"type": "integer", "exclusiveMinimum": -0.5, "maximum": 9})).unwrap();
    assert_eq!(digit, compile(json!({"enum": [9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0]})).unwrap());
    assert_eq!((digit.states().len(), digit.states()[0].next.len()), (3, 3));
    let [one, other] =
        ["^(ab)*a$", "^a((ba)*|bab(ab)*a)$"].map(|own| compile(json!({"pattern": own})));
    assert_eq!(one.unwrap(), other.unwrap());
}

fn with_tools() -> impl Iterator<Item = Grammar> {
    let schema =
        |name: &str| json!({"properties": {name: {"const": 1}}, "required": [name]}).to_string();
    let tools = Vec::from(["f", "g"].map(|name| (name.into(), schema(name).parse().unwrap())));
    let mut all = Vec::new();
    for dialect in [Dialect::Hermes, Dialect::Llama3, Dialect::Mistral] {
        for thinking in
            [Thinking::Never, Thinking::Optional(Tags::Think), Thinking::Begun(Tags::Think)]
        {
            let texts = [Text::Nothing, Text::Free, Text::Schema(schema("t").parse().unwrap())];
            all.extend(texts.into_iter().zip([true, true, false]).map(|(text, is_parallel)| {
                Grammar {
                    thinking,
                    text,
                    calls: Some(Calls { dialect, tools: tools.clone(), is_parallel }),
                }
            }));
        }
    }
    all.into_iter()
}

#[test]
fn each_reply_that_a_grammar_allows_is_read_as_what_it_asks_for() {
    let mut random = StdRng::seed_from_u64(2);
    let tight = |text: &str| text.replace(' ', "");
    for grammar in with_tools().filter(|grammar| grammar.text != Text::Free) {
        let (thinking, dialect) = (grammar.thinking, grammar.calls.as_ref().unwrap().dialect);
        let tools = Some(Tools {
            dialect,
            names: vec!["f".into(), "g".into()],
            texts: Default::default(),
            is_parallel: true,
        });
        let constraint = grammar.compile().unwrap();
        let unthinking = Grammar { thinking: Thinking::Never, ..grammar }.compile().unwrap();
        for mut reply in (0..10).map(|_| sample(&unthinking, &mut random)) {
            assert_eq!(accepts(&constraint, &reply), thinking != Thinking::Begun(Tags::Think));
            if thinking != Thinking::Never {
                reply = format!("<think>é<tool_call></think>\n\n{reply}");
                assert!(accepts(&constraint, &reply), "{reply}");
            }
            let parts = Reader { thinking, tools: tools.clone() }.read(&reply);
            assert_eq!(tight(&parts.text), if parts.calls.is_empty() { r#"{"t":1}"# } else { "" });
            for call in parts.calls {
                assert_eq!(tight(&call.arguments), format!(r#"{{"{}":1}}"#, call.name));
            }
        }
    }
}

fn with(dialect: Dialect, text: &Text) -> Grammar {
    with_tools()
        .find(|own| own.text == *text && own.calls.as_ref().unwrap().dialect == dialect)
        .unwrap()
}

#[test]
fn free_text_beside_strict_tools_has_no_call_that_breaks_its_schema() {
    for (dialect, call) in [
        (
            Dialect::Hermes,
            "So.\n<tool_call>\n{\"name\": \"f\", \"arguments\": {\"f\": N}}\n</tool_call>",
        ),
        (Dialect::Llama3, r#"{"name": "f", "parameters": {"f": N}}"#),
        (Dialect::Mistral, r#"[{"name": "f", "arguments": {"f": N}}]"#),
    ] {
        let constraint =
            Grammar { thinking: Thinking::Optional(Tags::Think), ..with(dialect, &Text::Free) }
                .compile()
                .unwrap();
        for start in ["", "<think>a</think>\n"] {
            assert!(accepts(&constraint, &format!("{start}Any {{text}}.")));
            assert!(accepts(&constraint, &format!("{start}{}", call.replace('N', "1"))));
            assert!(!accepts(&constraint, &format!("{start}{}", call.replace('N', "2"))));
        }
    }
}

/// A change of this hash would leave stored proofs with no request that they verify against.
#[test]
fn each_grammar_keeps_its_automaton_in_every_release() {
    let formats = "time duration email hostname ipv4 ipv6 uri uuid uuid4 path".split(' ');
    let schemas = formats.map(|name| json!({"format": name}).to_string());
    let schemas = schemas.chain(cases().map(|case| case[0].into())).map(compile);
    let mut hasher = blake3::Hasher::new();
    for constraint in schemas.chain(with_tools().map(|grammar| grammar.compile())) {
        hasher.update(&constraint.unwrap().digest());
    }
    assert_eq!(
        hasher.finalize().to_hex().as_str(),
        "bf5a81be84faecf76bed54b6fb0a096db97e045c136545c8b75b73a09e05a6e6"
    );
}
