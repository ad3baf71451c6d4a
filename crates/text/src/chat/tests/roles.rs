//! Each message reaches the prompt, or the chat is refused.

use super::assert_refused;
use crate::chat::render;
use crate::{Error, Message, Result};

const KNOWN_ROLES: &str =
    "{% if m.role in ['system', 'user', 'assistant'] %}{{ m.role[0] }}:{{ m.content }};{% endif %}";

fn written(body: &str, chat: &[(&str, &str)]) -> Result<String> {
    let chat: Vec<_> = chat.iter().map(|(role, text)| Message::new(*role, *text)).collect();
    render(&format!("{{% for m in messages %}}{body}{{% endfor %}}"), &chat)
}

#[test]
fn a_message_that_is_left_out_or_cut_is_named() {
    let only_if =
        |condition: &str| format!("{{% if {condition} %}}{{{{ m.content }}}}{{% endif %}}");
    let bodies = [
        only_if("loop.index != 2"),
        only_if("m.role == 'user'"),
        only_if("'no' not in m.content"),
        only_if("m.content != 'say no'"),
        only_if("not m.content.startswith('say')"),
        only_if("not m.content.endswith('no')"),
        // It writes every text that has a mark.
        only_if("m.role == 'user' or m.content | length > 20"),
        // It takes no text that has a mark.
        only_if("m.role == 'user'") + "{{ raise_exception('') if m.content | length > 20 }}",
        "{{ m.content if m.role == 'user' else m.content | length }}".into(),
    ];
    for role in ["system", "developer", "assistant", "tool", "usr"] {
        let chat = [("user", "first"), (role, "say no"), ("user", "last")];
        for body in &bodies {
            let result = written(body, &chat);
            let is_named = matches!(&result, Err(Error::MessageLost { index: 1, role: named }) if named == role);
            assert!(is_named, "{role}, {body}: {result:?}");
        }
    }
    for cut in ["[:40]", "[-40:]", ".split(',')[0]", ".split(',')[-1]"] {
        let text = "a long text, of which the template keeps only a part";
        let result = written(&format!("{{{{ m.content{cut} }}}}"), &[("user", text)]);
        assert_refused(result, "message 1, of the role \"user\", would not reach the prompt");
    }
}

#[test]
fn a_lost_message_is_found_though_the_prompt_has_its_text() {
    for text in ["same", "u", ":"] {
        assert_refused(written(KNOWN_ROLES, &[("user", "same"), ("usr", text)]), "message 2");
    }
    let mut chat = vec![("user", "same"); 4096];
    chat[4095].0 = "usr";
    assert_refused(written(KNOWN_ROLES, &chat), "message 4096");
}

#[test]
fn a_template_may_trim_escape_and_drop_reasoning_or_blank_messages() {
    let chat = [("system", " "), ("user", " \"é\" /quick\n"), ("assistant", "<t>a</t>\nb<t>c")];
    let cases = [
        ("{{ m.content | trim }}", "\"é\" /quick<t>a</t>\nb<t>c"),
        ("{{ m.content.split('</t>')[-1] if not loop.first }}", " \"é\" /quick\n\nb<t>c"),
        ("{{ m.content.split('<t>')[0] }}", "  \"é\" /quick\n"),
        ("{{ m.content.replace('/quick', '') | upper }}", "  \"É\" \n<T>A</T>\nB<T>C"),
        (
            "{{ m.content | tojson(ensure_ascii=true) }}",
            r#"" "" \"\u00e9\" /quick\n""<t>a</t>\nb<t>c""#,
        ),
        (
            "{{ raise_exception('') if m.content | length > 20 else m.content }}",
            "  \"é\" /quick\n<t>a</t>\nb<t>c",
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(written(body, &chat).unwrap(), expected);
    }
}

#[test]
fn an_earlier_reply_may_be_all_reasoning() {
    let chat = [("user", "a"), ("assistant", "<t>b</t>\n"), ("user", "c")];
    assert_eq!(written("{{ m.content.split('</t>')[-1] | trim }};", &chat).unwrap(), "a;;c;");
}

#[test]
fn a_developer_is_the_system_unless_the_template_writes_it() {
    let chat = [("developer", "a"), ("user", "b")];
    let strict = format!("{{{{ raise_exception('no') if m.role[0] == 'd' }}}}{KNOWN_ROLES}");
    let own = format!("{{{{ 'D:' ~ m.content if m.role == 'developer' }}}}{KNOWN_ROLES}");
    assert_eq!(written(KNOWN_ROLES, &chat).unwrap(), "s:a;u:b;");
    assert_eq!(written(&strict, &chat).unwrap(), "s:a;u:b;");
    assert_eq!(written(&own, &chat).unwrap(), "D:au:b;");
}
