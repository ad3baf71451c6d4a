//! Generated tokenizers, against the library and against themselves in other processes.

use std::process::Command;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use sworn_verifier::Spelling;

use super::splitter::{GPT2_PATTERN, QWEN2_PATTERN, TEKKEN_PATTERN};
use super::{Definition, Tokenizer};
use crate::Result;

/// Those of GPT-2, Llama 3, Qwen 2, Mistral, gpt-oss and DeepSeek-V3, and Llama 3's as two steps.
const PATTERNS: [&str; 9] = [
    GPT2_PATTERN,
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    QWEN2_PATTERN,
    TEKKEN_PATTERN,
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    "[一-龥぀-ゟ゠-ヿ]+",
    r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"##,
    r"\p{N}{1,3}",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}+| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
];

/// Many of them normalise alike, or start alike.
const WORDS: [&str; 14] =
    ["Safe", "SAFE", "safe", "Sa", "é", "e\u{301}", "É", "a b", "a▁b", "▁a", "a", "<s>", "1", "K"];
const FILLERS: [&str; 16] = [
    " ", " ", "  ", "\n", "\r\n", "\t", "\u{a0}", "'S", "'ſ", "1234", "½", "!?", "/", "東",
    "\u{301}", "🙂",
];

/// Demands the same outcomes here and in other processes, which run the test of this `path`. Each
/// has its own hash keys, addresses and locale.
pub(crate) fn assert_one_result(path: &str, outcomes: &[String]) {
    const CHILD: &str = "SWORN_TEST_PRINTS_OUTCOMES";
    const START: &str = "outcome: ";
    let lines: Vec<_> = outcomes.iter().map(|outcome| format!("{START}{outcome:?}")).collect();
    if std::env::var_os(CHILD).is_some() {
        return println!("\n{}", lines.join("\n"));
    }
    let (_, test) = path.split_once("::").unwrap();
    for (locale, is_parallel) in [("C", "true"), ("tr_TR.UTF-8", "false"), ("de_DE", "true")] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([test, "--exact", "--nocapture"]).env(CHILD, "1");
        child.env("LC_ALL", locale).env("TOKENIZERS_PARALLELISM", is_parallel);
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        let theirs: Vec<_> = printed.lines().filter(|line| line.starts_with(START)).collect();
        assert_eq!(theirs.len(), lines.len());
        theirs.iter().zip(&lines).for_each(|(theirs, ours)| assert_eq!(theirs, ours));
    }
}

pub(super) fn load(json: &Value) -> Result<Tokenizer> {
    Tokenizer::new(Definition::parse(&json.to_string())?)
}

/// That of one of the command's tiny checkpoints.
pub(crate) fn fixture(name: &str) -> Tokenizer {
    let path =
        format!("{}/../cli/tests/fixtures/{name}/tokenizer.json", env!("CARGO_MANIFEST_DIR"));
    load(&serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()).unwrap()
}

fn some_of(random: &mut StdRng, list: &str, mut steps: Vec<Value>) -> Value {
    steps.shuffle(random);
    steps.truncate(random.random_range(0..=3));
    json!({ "type": "Sequence", list: steps })
}

fn tokenizer(random: &mut StdRng) -> Value {
    let replace = |from, to| json!({"type": "Replace", "pattern": {"String": from}, "content": to});
    let of_type = |name| json!({ "type": name });
    let behaviors = ["Isolated", "Contiguous", "MergedWithNext", "MergedWithPrevious", "Removed"];
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": random.random::<bool>(),
        "trim_offsets": true, "use_regex": random.random::<bool>()});
    let spaces = json!({"type": "Metaspace", "replacement": "▁", "split": random.random::<bool>(),
        "prepend_scheme": (["first", "always", "never"].choose(random))});
    let [split, second] = [(); 2].map(|()| {
        let regex = json!({"Regex": PATTERNS.choose(random)});
        let text = json!({"String": ([" ", "!?", "."].choose(random))});
        json!({"type": "Split", "pattern": if random.random_bool(0.8) { regex } else { text },
            "behavior": behaviors[..*[1, 5].choose(random).unwrap()].choose(random),
            "invert": random.random_bool(0.2)})
    });
    let digits = json!({"type": "Digits", "individual_digits": random.random::<bool>()});
    let prepend = json!({"type": "Prepend", "prepend": "▁"});
    let normalizers = vec![of_type("Lowercase"), of_type("NFC"), replace(" ", "▁"), prepend];
    let splitters =
        vec![bytes.clone(), spaces.clone(), split, second, digits, of_type("Punctuation")];
    let decoders = vec![bytes, spaces, of_type("Fuse"), of_type("ByteFallback"), replace("▁", " ")];

    let added: Vec<_> = (0..random.random_range(0..7))
        .map(|_| {
            let content = WORDS.choose(random).unwrap();
            let [single_word, lstrip, rstrip, special] = [0.1; 4].map(|p| random.random_bool(p));
            json!({"id": 0, "content": content, "single_word": single_word, "lstrip": lstrip,
                "rstrip": rstrip, "special": special, "normalized": random.random_bool(0.7)})
        })
        .collect();
    // Unknown characters fuse within a word, so the ids show where each word ends. The ids have
    // gaps, so that added tokens can get those of others.
    let mut ids: Vec<u32> = (0..12).collect();
    ids.shuffle(random);
    let words = ["?", "a", "S", "Sa", "f", "e", "fe", "Safe", "▁", "▁a"].map(String::from);
    let vocab: Value = words.into_iter().zip(ids).collect();
    json!({
        "added_tokens": added,
        "normalizer": some_of(random, "normalizers", normalizers),
        "pre_tokenizer": some_of(random, "pretokenizers", splitters),
        "decoder": some_of(random, "decoders", decoders),
        "model": {"type": "BPE", "vocab": vocab, "unk_token": "?", "fuse_unk": true,
            "merges": ["S a", "f e", "Sa fe", "▁ a", "S a"], "ignore_merges": random.random::<bool>()},
    })
}

fn text(random: &mut StdRng) -> String {
    let parts = [&WORDS[..], &FILLERS].concat();
    (0..random.random_range(0..30)).map(|_| *parts.choose(random).unwrap()).collect()
}

#[test]
fn generated_tokenizers_give_one_result_in_every_process() {
    let random = &mut StdRng::seed_from_u64(1);
    let outcome = |_| {
        let (json, text) = (tokenizer(random), text(random));
        let result = load(&json).and_then(|tokenizer| {
            let ids = tokenizer.encode_prompt(&(WORDS.join(" ") + &text))?;
            let spelt: Vec<_> = (0..20).map(|id| tokenizer.bytes(id).to_vec()).collect();
            Ok((tokenizer.decode(&ids)?, tokenizer.decode(&Vec::from_iter(0..20))?, ids, spelt))
        });
        format!("{result:?} of {text:?} by {json}")
    };
    let outcomes: Vec<_> = (0..150).map(outcome).collect();
    let path = concat!(module_path!(), "::generated_tokenizers_give_one_result_in_every_process");
    assert_one_result(path, &outcomes);
    assert!(outcomes.iter().filter(|outcome| outcome.starts_with("Ok")).count() > 100);
}

#[test]
fn generated_tokenizers_give_the_ids_of_the_librarys_own_steps() {
    let random = &mut StdRng::seed_from_u64(2);
    let mut compared = 0;
    for _ in 0..200 {
        let json = tokenizer(random);
        let Ok(ours) = load(&json) else { continue };
        let theirs: tokenizers::Tokenizer = json.to_string().parse().unwrap();
        for text in (0..20).map(|_| text(random)) {
            let expected = theirs.encode_fast(text.as_str(), false).unwrap();
            assert_eq!(ours.encode_prompt(&text).unwrap(), expected.get_ids(), "{text:?} {json}");
        }
        compared += 1;
    }
    assert!(compared > 150);
}

fn with(part: &str, value: Value) -> Value {
    let vocab = json!({"?": 0, "a": 1, "1": 2, "11": 3, " ": 4, " a": 5, "": 6});
    let model = json!({"vocab": vocab, "merges": [["1", "1"], [" ", "a"]], "unk_token": "?", "fuse_unk": true});
    json!({ "model": model, "decoder": {"type": "Fuse"}, part: value })
}

fn splits(patterns: &[&str]) -> Value {
    let steps = patterns.iter().map(|pattern| {
        json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
    });
    with("pre_tokenizer", json!({"type": "Sequence", "pretokenizers": Value::from_iter(steps)}))
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let error = result.err().expect("it is refused").to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn added_tokens_that_normalise_alike_are_refused() {
    let spaces = json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"});
    let cases = [
        (json!({"type": "Lowercase"}), ["Safe", "SAFE"]),
        (json!({"type": "NFC"}), ["é", "e\u{301}"]),
        (spaces, ["a b", "a▁b"]),
    ];
    for (normalizer, contents) in cases {
        let mut json = with("normalizer", normalizer);
        json["added_tokens"] =
            contents.map(|text| json!({"content": text, "normalized": true})).into();
        assert_refused(load(&json), "its added tokens 7 and 8 normalise to one text");
        json["added_tokens"][1]["normalized"] = false.into();
        assert_eq!(load(&json).unwrap().encode_prompt(&contents.concat()).unwrap(), [7, 8]);
    }
}

#[test]
fn neither_the_compilers_unicode_nor_its_word_size_changes_the_ids() {
    // Unicode 17 has this capital letter and this digit.
    let (letter, digit) = ("\u{a7ce}", "\u{11de0}");
    let mut lowercase = with("normalizer", json!({"type": "Lowercase"}));
    assert_eq!(load(&lowercase).unwrap().encode_prompt("AÉ\u{1faea}").unwrap(), [1, 0]);
    assert_refused(load(&lowercase).unwrap().encode_prompt(letter), "since Unicode 16");
    lowercase["added_tokens"] = json!([{"content": letter, "normalized": true}]);
    assert_refused(load(&lowercase), "since Unicode 16");

    let digits = with("pre_tokenizer", json!({"type": "Digits", "individual_digits": true}));
    assert_eq!(load(&digits).unwrap().encode_prompt(&format!("x{digit}x½")).unwrap(), [0, 0]);

    let strip = json!({"type": "Strip", "content": " ", "start": 1_u64 << 32, "stop": 0});
    assert_refused(load(&with("decoder", strip)), "Strip");
}

#[test]
fn words_are_still_split_after_a_million_spaces() {
    let text = " ".repeat(1_040_000) + "a111";
    let ids = load(&splits(&[QWEN2_PATTERN])).unwrap().encode_prompt(&text).unwrap();
    assert_eq!(ids[ids.len() - 5..], [4, 5, 2, 2, 2]);
}

#[test]
fn up_to_eight_patterns_split_in_turn() {
    let ids = load(&splits(&PATTERNS[7..])).unwrap().encode_prompt("11111 a").unwrap();
    assert_eq!(ids, [3, 2, 3, 5]);
    load(&splits(&PATTERNS[1..])).unwrap();
    assert_refused(load(&splits(&PATTERNS)), "9 Split steps");
}

#[test]
fn a_prompt_is_usual_only_if_each_id_around_it_is_shown_as_a_token() {
    let is_usual = |before: &[u32], after: &[u32]| {
        let piece = |kind: &str, id| json!({ kind: {"id": id} });
        let single =
            [piece("SpecialToken", "b"), piece("Sequence", "A"), piece("SpecialToken", "a")];
        let around = json!({"type": "TemplateProcessing", "single": single,
            "special_tokens": {"b": {"ids": before}, "a": {"ids": after}}});
        let mut json = with("post_processor", around);
        json["added_tokens"] = json!([{"content": "<s>"}, {"content": "▁▁"}]);
        json["normalizer"] = json!({"type": "Prepend", "prepend": "▁"});
        json["decoder"] = json!({"type": "Metaspace", "replacement": "▁"});
        json["model"]["vocab"]["▁"] = 7.into();
        let tokenizer = load(&json).unwrap();
        tokenizer.is_usual(&tokenizer.encode_prompt("a1").unwrap())
    };
    let (start, letter, empty, space, absent) = (8, 1, 6, 9, 99);
    assert!(is_usual(&[start], &[]) && is_usual(&[start], &[start]));
    for hidden in [letter, empty, space, absent] {
        assert!(!is_usual(&[hidden], &[]) && !is_usual(&[start, hidden], &[]), "{hidden}");
    }
    assert!(!is_usual(&[start], &[absent]));
}
