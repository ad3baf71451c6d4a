//! Chats, against the ids that `scripts/make_chat_fixtures.py` recorded from transformers.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Folder, MODEL, fixture, ids};

const GENERATE: &str = "generate m.key --max-new-tokens 1 --json";
const PLAIN: &str =
    "{% for m in messages %}{{ m.role[0] }}{{ m.name }}:{{ m.content }};{% endfor %}";

#[derive(Deserialize)]
struct Record {
    model: String,
    /// None for the model's own.
    template: Option<String>,
    chats: Vec<(Value, Vec<u32>)>,
}

/// A template of a record's own needs the checkpoint in `model`. Otherwise `m.key` must exist.
pub fn follow_transformers(folder: &Folder, model: &str) {
    let lines = std::fs::read_to_string(fixture("chats.jsonl")).unwrap();
    let all = lines.lines().map(|line| serde_json::from_str::<Record>(line).unwrap());
    let records: Vec<_> = all.filter(|record| record.model == model).collect();
    assert!(!records.is_empty());
    for Record { template, chats, .. } in records {
        template.iter().for_each(|template| commit_with(folder, template));
        for (messages, expected) in chats {
            folder.write("chat.json", messages.to_string());
            let answer = folder.run_with(GENERATE, &["--messages", "chat.json"]).json();
            assert_eq!(ids(&answer["prompt_ids"]), expected, "{template:?}: {}", answer["prompt"]);
        }
    }
}

fn commit_with(folder: &Folder, template: &str) {
    folder.write("model/chat_template.jinja", template);
    folder.run("commit model -o m --force --public").succeeds();
}

fn committed(template: &str) -> Folder {
    let folder = Folder::with_checkpoint(MODEL);
    commit_with(&folder, template);
    folder
}

fn prompt(folder: &Folder, options: &str) -> Value {
    folder.run(&format!("{GENERATE} {options}")).json()["prompt"].take()
}

#[test]
fn templates_give_the_ids_of_transformers() {
    let folder = Folder::with_checkpoint("llama-sharded-bf16");
    folder.edit_json("model/config.json", |config| config["max_position_embeddings"] = 128.into());
    follow_transformers(&folder, "llama-sharded-bf16");
}

#[test]
fn each_way_to_give_a_chat_reaches_the_template() {
    let folder = committed(PLAIN);
    folder.write("prompt.txt", " b\r\n");
    let parts = json!([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]);
    let messages = json!([{"role": "user", "name": "N", "content": parts, "tool_calls": null}]);
    folder.write("chat.json", format!("\u{feff}{messages:#}\n").replace('\n', "\r\n"));
    assert_eq!(prompt(&folder, "--prompt b"), "b");
    assert_eq!(prompt(&folder, "--prompt b --chat"), "u:b;");
    assert_eq!(prompt(&folder, "--prompt-file prompt.txt --chat --system -a"), "s:-a;u: b\r\n;");
    assert_eq!(prompt(&folder, "--prompt b --system a"), "s:a;u:b;");
    assert_eq!(prompt(&folder, "--messages chat.json"), "uN:a\nb;");
    assert_eq!(folder.run("inspect m.commitment --json").json()["has_chat_template"], true);
}

#[test]
fn a_template_is_the_same_from_each_file_and_editor() {
    let template = "{{ bos_token }}\n{{ messages[0].content }}";
    let folder = committed(&format!("\u{feff}{}", template.replace('\n', "\r\n")));
    assert_eq!(prompt(&folder, "--chat --prompt a"), "<start>\na");
    std::fs::remove_file(folder.path("model/chat_template.jinja")).unwrap();
    let named =
        json!([{"name": "rag", "template": "x"}, {"name": "default", "template": template}]);
    for inline in [template.into(), named] {
        folder.edit_json("model/tokenizer_config.json", |all| all["chat_template"] = inline);
        folder.run("commit model -o other --force --public").succeeds();
        assert!(folder.read("other.commitment") == folder.read("m.commitment"));
    }
}

#[test]
fn verify_insists_on_the_chat_whatever_the_date() {
    let folder = committed(&format!("{{{{ strftime_now('%d %b %Y, %-m') }}}}{PLAIN}"));
    let line = "prove m.key --system a --prompt b --max-new-tokens 1 -o a.proof --json";
    assert_eq!(folder.run(line).json()["prompt"], "26 Jul 2024, 7s:a;u:b;");
    let messages = json!([{"role": "system", "content": "a"}, {"role": "user", "content": "b"}]);
    folder.write("chat.json", messages.to_string());
    let verify = |options| folder.run(&format!("verify m.commitment a.proof {options}"));
    verify("--chat --system a --prompt b").succeeds();
    verify("--messages chat.json").succeeds();
    for options in ["--prompt b", "--chat --prompt b", "--system c --prompt b"] {
        verify(options).rejects("prompt is not the expected one");
    }
    for options in ["--chat", "--system a"] {
        verify(options).fails("--prompt");
    }
}

#[test]
fn a_chat_that_cannot_be_served_says_why() {
    Folder::committed().run("generate m.key --chat --prompt a").fails("has no chat template");
    let folder = committed(PLAIN);
    let user = |content: Value| json!({"role": "user", "content": content});
    let files = [
        (json!({"messages": []}), "chat.json is not a list of messages"),
        (json!([]), "has 0 messages"),
        (json!(vec![user("a".into()); 4097]), "from 1 to 4096"),
        (json!([user("a".repeat(1 << 20).into())]), "shorten it to 1048576"),
        (json!([{"content": "a"}]), "has no `role`"),
        (json!([user(1.into())]), "`content` is not a string"),
        (json!([user(json!([{"type": "image_url"}]))]), "not of the type `text`"),
        (json!([{"role": "assistant", "tool_calls": [{}]}]), "has no `function`"),
        (json!([{"role": "assistant", "audio": {}}]), "the field `audio`"),
    ];
    for (messages, cause) in files {
        folder.write("chat.json", messages.to_string());
        folder.run("generate m.key --messages chat.json").fails(cause);
    }
    for options in ["--chat --prompt-ids 1", "--system a --messages a", "--prompt a --messages a"] {
        folder.run(&format!("generate m.key {options}")).fails("cannot be used with");
    }
}

#[test]
fn a_message_that_would_not_reach_the_prompt_is_refused_by_prover_and_verifier() {
    let folder = committed(&PLAIN.replace("in messages", "in messages if m.role == 'user'"));
    folder.run("prove m.key --chat --prompt b --max-new-tokens 1 -o a.proof").succeeds();
    for role in ["system", "developer", "usr"] {
        let messages = json!([{"role": "user", "content": "b"}, {"role": role, "content": "b"}]);
        folder.write("chat.json", messages.to_string());
        for line in ["generate m.key", "prove m.key -o b.proof", "verify m.commitment a.proof"] {
            let cause = format!("message 2, of the role \"{role}\", would not reach the prompt");
            folder.run_with(line, &["--messages", "chat.json"]).fails(&cause);
        }
    }
}

#[test]
fn a_developer_is_the_system_unless_the_template_names_that_role() {
    let messages = json!([{"role": "developer", "content": "a"}, {"role": "user", "content": "b"}]);
    let own = format!("{{{{ '!' if messages[0].role == \"developer\" }}}}{PLAIN}");
    for (template, expected) in [(PLAIN, "s:a;u:b;"), (&own, "!d:a;u:b;")] {
        let folder = committed(template);
        folder.write("chat.json", messages.to_string());
        let line = "prove m.key --messages chat.json --max-new-tokens 1 -o a.proof --json";
        assert_eq!(folder.run(line).json()["prompt"], expected);
        folder.run("verify m.commitment a.proof --messages chat.json").succeeds();
    }
}

#[test]
fn a_template_that_starts_with_white_space_keeps_it() {
    for (start, expected) in [("\n", "\nu:b;"), ("  ", "u:b;"), (" a", " au:b;")] {
        assert_eq!(prompt(&committed(&format!("{start}{PLAIN}")), "--chat --prompt b"), expected);
    }
}
