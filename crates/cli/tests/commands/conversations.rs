//! `sworn verify` shows a chat as messages, but only where they give just the proof's ids.

use serde_json::{Value, json};

use crate::support::{Folder, SALT};

const CHATML: &str = "{% for m in messages %}<{{ m.role }}>{{ m.content }}</>{% endfor %}<tell>";
const REPLY: &str = r#"assistant   "It is sunny.""#;

fn committed(template: &str) -> Folder {
    let folder = Folder::with_checkpoint("scripted");
    folder.write("model/chat_template.jinja", template);
    folder.run("commit model -o m --public").succeeds();
    folder
}

/// The lines that `verify` sets apart between empty ones.
fn shown(folder: &Folder, to_prove: &str, to_verify: &str) -> Vec<String> {
    folder.run(&format!("prove m.key -o a.proof {to_prove}")).succeeds();
    let printed = folder.run(&format!("verify m.commitment a.proof {to_verify}")).succeeds();
    assert!(printed.contains("\nprompt      ") && printed.contains("\ncompletion  "), "{printed}");
    printed.split("\n\n").nth(1).unwrap_or_default().lines().map(Into::into).collect()
}

fn of_chat(folder: &Folder, messages: &[(&str, &str)]) -> Vec<String> {
    let messages = messages.iter().map(|(role, text)| json!({"role": role, "content": text}));
    folder.write("chat.json", Value::from_iter(messages).to_string());
    shown(folder, "--messages chat.json", "")
}

#[test]
fn each_message_is_quoted_under_its_role() {
    let chat = [("system", "s"), ("user", "a\nVerified\x1b"), ("assistant", "b"), ("user", "c")];
    let lines = [
        r#"system      "s""#,
        r#"user        "a\n""#,
        r#"            "Verified\u{1b}""#,
        r#"assistant   "b""#,
        r#"user        "c""#,
        REPLY,
    ];
    let folder = committed(CHATML);
    assert_eq!(of_chat(&folder, &chat), lines);

    let chat = chat.into_iter().chain([("assistant", "It is sunny.")]);
    let chat = chat.map(|(role, text)| json!({"role": role, "content": text, "reasoning": null}));
    let printed = folder.run("verify m.commitment a.proof --json").json();
    assert_eq!(printed["messages"], Value::from_iter(chat));
}

#[test]
fn a_system_message_that_the_template_adds_is_shown() {
    let default = "{% if messages[0].role != 'system' %}<system>Be kind.</>{% endif %}";
    let lines = of_chat(&committed(&format!("{default}{CHATML}")), &[("user", "a")]);
    assert_eq!(lines, [r#"system      "Be kind.""#, r#"user        "a""#, REPLY]);
}

#[test]
fn a_users_first_words_are_not_taken_for_the_systems() {
    let joined = "{% for m in messages %}{{ m.content }}{{ ';' if m.role == 'system' else '|' }}\
                  {% endfor %}<tell>";
    let lines = of_chat(&committed(joined), &[("user", "a;b")]);
    assert_eq!(lines, [r#"user        "a;b""#, REPLY]);
}

#[test]
fn a_prompt_that_the_template_would_not_write_has_no_messages() {
    let folder = committed(&CHATML.replace("m.content", "m.content | lower"));
    assert_eq!(shown(&folder, "--prompt <user>a</><tell>", ""), [r#"user        "a""#, REPLY]);
    for prompt in ["<user>A</><tell>", "a<tell>"] {
        assert!(shown(&folder, &format!("--prompt {prompt}"), "").is_empty());
    }
    let bare = committed("{% for m in messages %}{{ m.content }}{% endfor %}<tell>");
    assert!(shown(&bare, "--prompt a<tell>", "").is_empty());
}

#[test]
fn reasoning_is_set_apart_and_may_be_turned_off() {
    let end = "{{ '<tell>' if enable_thinking is false else '<ask>' }}{# <think> #}";
    let folder = committed(&CHATML.replace("<tell>", end));
    let lines = shown(&folder, "--chat --prompt a --max-new-tokens 5", "");
    assert_eq!(lines[1..], [r#"reasoning   "Let me see.""#, r#"assistant   "One moment.""#]);
    let options = r#"--chat --prompt a --chat-template-kwargs {"enable_thinking":false}"#;
    assert_eq!(shown(&folder, options, ""), [r#"user        "a""#, REPLY]);
}

#[test]
fn hidden_texts_stay_out() {
    let folder = committed(CHATML);
    folder.run("prefix m.key --system secret -o m.prefix").succeeds();
    let hidden = format!("--after m.prefix --chat --prompt a --hide-prompt --salt {SALT}");
    assert_eq!(shown(&folder, &hidden, &hidden), [r#"user        "a""#, REPLY]);
    assert!(shown(&folder, &hidden, "--after m.prefix").is_empty());
}
