//! A commitment's chat template, as a hostile owner might write it.

use serde_json::json;

use crate::hostile::verify;
use crate::support::{Folder, Run};

const WORK: &str = "passes the limits on work";

fn render(folder: &Folder, template: &str, options: &str) -> Run {
    folder.forge_commitment(|description, _| description.chat_template = Some(template.into()));
    verify(folder, options)
}

fn all_fail(templates: &[(String, &str)]) {
    let (folder, _) = Folder::proved();
    for (template, cause) in templates {
        println!("{template:.300}");
        render(&folder, template, "--chat --prompt a").fails(cause);
    }
}

/// Sets `n.x` to `start`, and then many times to `step`.
fn grown(start: &str, step: &str) -> String {
    format!("{{% set n = namespace(x={start}) %}}{}", looped(&format!("{{% set n.x = {step} %}}")))
}

/// Sets `x` once, and then works out `expression` many times.
fn reread(x: &str, expression: &str) -> String {
    format!("{{% set x = {x} %}}{}", looped(&format!("{{% set y = {expression} %}}")))
}

fn looped(body: &str) -> String {
    let start = "{% for i in range(99999) %}";
    format!("{start}{start}{body}{{% endfor %}}{{% endfor %}}")
}

#[test]
fn a_template_that_is_costly_to_compile_is_refused() {
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + &close.repeat(depth);
    all_fail(&[
        ("a".repeat((128 << 10) + 1), "more than 131072 bytes"),
        (format!("{{{{ {} }}}}", "a".repeat(65)), "bytes in a name"),
        (format!("{{{{ a{} }}}}", "+a".repeat(60_000)), "tokens in one tag"),
        (format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(10_000)), "`elif` branches"),
        (format!("{{{{ {} }}}}", nested("[", "]", 500)), "syntax error"),
        (nested("{% if a %}", "{% endif %}", 5000), "syntax error"),
        ("{{ 1 in [0] * 9999999 }}".repeat(5000), WORK),
        ("{{ ([0] * 9999999) ~ '' }}".repeat(5000), WORK),
        (format!("{{{{ {}'\\\\'{} }}}}", "[".repeat(40), "] ~ ''".repeat(40)), WORK),
        ("\n{% include 'a' %}".into(), "syntax error on line 2"),
        ("{{ range(**{}) }}{{ loop.changed(loop) }}".into(), "not supported"),
    ]);
}

#[test]
fn a_template_that_makes_too_much_is_refused() {
    all_fail(&[
        ("{{ 'a' * 9999999999 }}".into(), WORK),
        ("{{ 'a' * 2000000 }}".into(), "shorten it to 1048576"),
        ("{{ 'a' | indent(9999999999, true) }}".into(), WORK),
        ("{{ ('a' * 999999).replace('a', 'a' * 999999) }}".into(), WORK),
        ("{{ range(9999) | join('a' * 999999) }}".into(), WORK),
        ("{{ [1] | tojson(indent=9999999999) }}".into(), "invalid operation"),
        ("{{ '%9999999999s' | format(1) }}".into(), "invalid operation"),
        ("{{ {1: 0, 'a': 0} | dictsort }}".into(), "invalid operation"),
        ("{{ '{:9999999999}'.format(1) }}".into(), "unknown method"),
        ("{{ [1] | batch(9999999999, 0) }}".into(), "unknown filter"),
        (looped(&"a".repeat(99_999)), WORK),
        (format!("{{% set x %}}{}{{% endset %}}", looped(&"a".repeat(99_999))), WORK),
        (grown("'a'", "n.x ~ n.x"), WORK),
        (grown("[1]", "n.x + n.x"), WORK),
        (grown("[1]", "[n.x, n.x]"), WORK),
        (grown("[1]", "[n.x]"), WORK),
        (grown("'\"'", "n.x | tojson"), WORK),
        (grown("[1]", "n.x[:]"), WORK),
        (grown("[]", "n.x + ['a' * 999999]"), WORK),
    ]);
}

#[test]
fn a_template_that_runs_too_long_or_too_deep_is_refused() {
    let floats: String = (0..200).map(|at| format!("{at}.5: 0, ")).collect();
    all_fail(&[
        (looped(""), WORK),
        (reread("[0] * 999999", "x[999998:]"), WORK),
        (reread("[[0] * 30000]", "x == [x[0][:]]"), WORK),
        (reread("'é' * 999999", "x[999998]"), WORK),
        (reread("'Σ' * 999999", "x | lower"), WORK),
        (reread("['\x01' * 999999]", "x in 'a'"), WORK),
        (reread("'a' * 20000", "x | select('startingwith', ['\x01' * 20000]) | list"), WORK),
        (reread("'é' * 999999", "x | tojson(ensure_ascii=true)"), WORK),
        (reread("'%z' * 999999", "strftime_now(x)"), WORK),
        (reread("'a' * 999999", "x.strip('b' * 999999 ~ 'a')"), WORK),
        (reread("[0] * 30000", "x | select('in', [1] * 30000) | list"), WORK),
        (reread(&format!("{{{floats}}}"), "x == dict(x)"), "not a key"),
        (reread("[0] * 9999", "{x: 0}"), "not a key"),
        (grown("0", "n"), "invalid operation"),
        (grown("0", "[loop]"), "invalid operation"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".into(), "invalid operation"),
        (
            "{% set x = 'é' * 1999999 %}{% for c in x recursive %}{{ loop(x) }}{% endfor %}".into(),
            "invalid operation",
        ),
    ]);
}

#[test]
fn the_longest_chat_fits_the_limits() {
    let (folder, _) = Folder::proved();
    let turn = |role| json!({"role": role, "content": "the ".repeat(60)});
    let messages: Vec<_> = ["user", "assistant"].repeat(2048).into_iter().map(turn).collect();
    folder.write("chat.json", json!(messages).to_string());
    let template = "{% set users = messages | selectattr('role', 'equalto', 'user') | list %}\
        {% for m in messages[:] %}{% if m['role'] == 'user' and m != users[-1] %}u{% endif %}\
        {{ '<' + m.content.split('>')[-1].lstrip('\n') | trim + '>' }}{% endfor %}";
    render(&folder, template, "--messages chat.json").rejects("prompt is not the expected one");
}

#[test]
fn all_runs_for_one_chat_share_a_limit() {
    let (folder, _) = Folder::proved();
    let costly =
        "{% set x = 'a' * 999999 %}{% for i in range(500) %}{% set y = x[:1] %}{% endfor %}";
    let template = |text| format!("{costly}{{{{ messages[0].content{text} }}}}");
    render(&folder, &template(""), "--chat --prompt a").rejects("prompt is not the expected one");
    render(&folder, &template(" | upper"), "--chat --prompt a").fails(WORK);
}

#[test]
fn a_templates_own_words_are_quoted_and_escaped() {
    let (folder, _) = Folder::proved();
    let run =
        render(&folder, "{{ raise_exception('no\u{1b}[2J\nVerified:') }}", "--chat --prompt a");
    assert!(!run.stderr.contains('\u{1b}') && !run.stderr.contains("\nVerified"), "{run:?}");
    run.fails("it says     \"no");
    let run = render(&folder, "{{ Verified() }}", "--chat --prompt a");
    assert!(!run.stderr.contains("Verified"), "{run:?}");
    run.fails("unknown function on line 1");
}
