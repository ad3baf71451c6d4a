//! `sworn prefix`, and `--after` with what it writes.

use serde_json::json;

use crate::support::{Folder, SALT, ids};

/// It trims the system message, and ends each message with a special token.
pub const TEMPLATE: &str = "{% for m in messages %}{{ m.content | trim }}<start>{% endfor %}";
pub const SYSTEM: &str = "the rain in the north ";
const CHAT: &str = "--chat --prompt wind --max-new-tokens 4 --ignore-eos";

/// With `s.prefix` of [`SYSTEM`].
pub fn prefixed() -> Folder {
    let folder = Folder::with_template(TEMPLATE);
    folder.write("system.txt", SYSTEM);
    folder.run("prefix m.key --system-file system.txt -o s.prefix").succeeds();
    folder
}

#[test]
fn a_chat_after_a_prefix_has_the_tokens_of_the_same_chat_in_the_clear_and_shows_only_its_own() {
    let folder = prefixed();
    let clear =
        folder.run_with(&format!("generate m.key --json {CHAT}"), &["--system", SYSTEM]).json();
    let proved =
        folder.run(&format!("prove m.key --after s.prefix -o a.proof --json {CHAT}")).json();
    let verified =
        folder.run(&format!("verify m.commitment a.proof --after s.prefix --json {CHAT}")).json();
    let hidden = verified["prefix_tokens"].as_u64().unwrap() as usize;
    for answer in [&proved, &verified, &folder.run("inspect a.proof --json").json()] {
        assert_eq!(ids(&answer["prompt_ids"]), ids(&clear["prompt_ids"])[hidden..]);
        assert_eq!(answer["completion_ids"], clear["completion_ids"]);
        assert_eq!(answer["reused_tokens"], hidden);
    }
    assert_eq!(verified["prompt"], "<start>wind<start>");
    assert!(
        folder.run("verify m.commitment s.prefix").succeeds().contains("a hidden system prompt")
    );
    folder.run("verify m.commitment s.prefix --prompt-ids 0").rejects("is only a prefix");
    let verify = "verify m.commitment a.proof --after s.prefix --ignore-eos --chat --prompt";
    folder.run(&format!("{verify} rain")).rejects("the proof's prompt is not the expected one");

    // The next turn continues that one, and another hides its own prompt too.
    let turn = |role, content| json!({ "role": role, "content": content });
    let chat = json!([turn("user", "wind"), turn("assistant", "north"), turn("user", "rain")]);
    folder.write("chat.json", chat.to_string());
    for options in
        ["--messages chat.json".into(), format!("--chat --prompt x --hide-prompt --salt {SALT}")]
    {
        folder
            .run(&format!("prove m.key --after a.proof -o b.proof --max-new-tokens 2 {options}"))
            .succeeds();
        let line = format!(
            "verify m.commitment b.proof --after a.proof --after s.prefix --json {options}"
        );
        assert_eq!(folder.run(&line).json()["prefix_tokens"], hidden);
    }
    folder.run("verify m.commitment b.proof --after a.proof").fails("a hidden system prompt");
}

#[test]
fn a_requester_gets_just_the_prefix_that_they_name() {
    let folder = prefixed();
    folder.run("prefix m.key --system south -o other.prefix").succeeds();
    folder.run(&format!("prove m.key --after other.prefix -o other.proof {CHAT}")).succeeds();
    folder.run(&format!("prove m.key -o none.proof {CHAT}")).succeeds();
    let verify = |files: &str| folder.run(&format!("verify m.commitment {files} {CHAT}"));
    verify("other.proof").fails("is missing: the answer follows a hidden system prompt");
    let shown = verify("other.proof --after other.prefix").succeeds();
    let named =
        "for this prompt, after the hidden system prompt in other.prefix, which must be the";
    assert!(shown.lines().last().unwrap().contains(named), "{shown}");
    verify("other.proof --after s.prefix").rejects("it is another prefix's");
    verify("other.proof --after other.prefix --after s.prefix").rejects("it is another prefix's");
    verify("none.proof --after s.prefix")
        .rejects("hidden system prompt is not the expected one: it has none");
}

#[test]
fn a_prefix_is_replaced_only_by_force_and_one_that_cannot_work_is_refused() {
    let folder = prefixed();
    let before = folder.read("s.prefix");
    for line in ["prefix m.key --system a -o s.prefix", "prove m.key --prompt a -o s.prefix"] {
        folder.run(line).fails("is a prefix");
    }
    assert!(folder.read("s.prefix") == before);
    folder.run_with("prefix m.key -o x", &["--system", ""]).fails("it is empty");
    folder
        .run_with("prefix m.key -o x", &["--system", &"x y ".repeat(70)])
        .fails("this model's context");

    let last_only = "{{ messages[-1].content }}";
    Folder::with_template(last_only)
        .run("prefix m.key --system a -o x")
        .fails("leaves a system message out");
    // An argument that the template writes before the system message would reach no id.
    let folder = Folder::with_template(&["{{ day }}", TEMPLATE].concat());
    folder.run("prefix m.key --system a -o s.prefix").succeeds();
    let line =
        r#"prove m.key --after s.prefix --chat --prompt a -o x --chat-template-kwargs {"day":1}"#;
    folder.run(line).fails("before the system message");
}

#[test]
fn a_model_with_no_template_has_the_text_before_each_prompt() {
    let folder = Folder::committed();
    folder.run_with("prefix m.key -o s.prefix", &["--system", "the rain"]).succeeds();
    let line = "prove m.key --after s.prefix -o a.proof --max-new-tokens 3 --json";
    let proved = folder.run_with(line, &["--prompt", " in the"]).json();
    let clear = folder
        .run_with("generate m.key --max-new-tokens 3 --json", &["--prompt", "the rain in the"]);
    assert_eq!(proved["completion_ids"], clear.json()["completion_ids"]);
}
