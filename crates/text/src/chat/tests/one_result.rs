//! A template gives one result, in every process and on every machine.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::assert_refused;
use crate::chat::render;
use crate::tokenizer::tests::assert_one_result;
use crate::{Message, Result};

/// In a form, `N` stands for a number, `E` for an expression and `S` for a statement.
const NUMBERS: &str = "0; 1; 1.0; true; 2; -1; 0.5; -0.0; 4294967297; 9007199254740992; \
    9007199254740992.0; 9223372036854775808; 9223372036854775808.0; ('9223372036854775808' | int); \
    ('9223372036854775808' | float); ('nan' | float); 2 ** 63; 2.0 ** 63";
const VALUES: &str = "N; 'a'; 'İß Σ'; none; i; x; ns; loop; f; messages; messages[0]; range";
const EXPRESSIONS: &str = "N; [E, E]; (E, E); {N: E, N: E}; {'a': E, 'b': E}; dict(b=E, a=E); \
    (N in {N: i, N: i}); {N: i, N: i}[N]; ({N: i, N: 1} == {N: i, N: 1}); (E == E); (E < E); \
    (E ~ E); (N / N); (N - N); (E or E); (E is sameas(E)); (E | string); (E | upper); [E, E][N:]; \
    ([E] | map('string') | join(',')); ({'b': E, N: E} | items | list); namespace(b=E, a=E); f(E); \
    ({'b': E, 'a': N} | tojson)";
const STATEMENTS: &str = "{{ E }}; {{ E }}; {% set x = E %}S; {% set ns.y = N %}{{ ns }}; \
    {% if E %}S{% else %}S{% endif %}; {% for x in [E, E] %}S{% endfor %}; \
    {% macro g(a) %}{{ [a, i, x, ns] }}S{% endmacro %}{{ g(E) }}";

fn generate(form: &str, depth: usize, random: &mut StdRng) -> String {
    let expand = |letter| {
        let forms = match letter {
            'N' => NUMBERS,
            'E' if depth == 0 => VALUES,
            'E' => EXPRESSIONS,
            'S' if depth == 0 => "{{ E }}",
            'S' => STATEMENTS,
            other => return other.to_string(),
        };
        let forms: Vec<_> = forms.split("; ").collect();
        // Most numbers are among the first, which are allowed.
        let count = if letter == 'N' {
            *[11, 11, 11, forms.len()].choose(random).unwrap()
        } else {
            forms.len()
        };
        generate(forms[..count].choose(random).unwrap(), depth.saturating_sub(1), random)
    };
    form.chars().map(expand).collect()
}

fn written(template: &str) -> Result<String> {
    render(template, &[Message::new("user", "")])
}

fn value(expression: &str) -> Result<String> {
    written(&format!("{{% for i in [0] %}}{{{{ {expression} }}}}{{% endfor %}}"))
}

#[test]
fn generated_templates_give_one_result_in_every_process() {
    // A fault of hashing shows in few lookups, so each is repeated.
    const FORM: &str = "{% set ns = namespace() %}{% macro f(a) %}{{ a }}{% endmacro %}\
        {% for i in range(24) %}S{% endfor %}";
    let random = &mut StdRng::seed_from_u64(1);
    let mut templates: Vec<_> = (0..600).map(|at| generate(FORM, 2 + at % 2, random)).collect();
    for (sought, key) in
        NUMBERS.split("; ").flat_map(|one| NUMBERS.split("; ").map(move |other| (one, other)))
    {
        templates.push(FORM.replace('S', &format!("{{{{ {sought} in {{{key}: i, 7: i}} }}}}")));
    }
    let outcome = |template: &String| format!("{:?} of {template}", written(template));
    let outcomes: Vec<_> = templates.iter().map(outcome).collect();
    let path = concat!(module_path!(), "::generated_templates_give_one_result_in_every_process");
    assert_one_result(path, &outcomes);
    assert!(outcomes[..600].iter().filter(|outcome| outcome.starts_with("Ok")).count() > 300);
}

#[test]
fn what_machines_can_disagree_on_is_refused() {
    const NUMBER: &str = "within ±2^53";
    const LETTER: &str = "since Unicode 16";
    const INDEX: &str = "an index past 32 bits";
    let cases = [
        ("9223372036854775808 in {9223372036854775808.0: i, 1: i}", NUMBER),
        ("9007199254740993 in {1: 1, 2: 2}", NUMBER),
        ("99999999999999999999 in {1: 1, 2: 2}", NUMBER),
        ("1 in {9223372036854775808.0: 1, 2: 2}", NUMBER),
        ("('9223372036854775808' | int) in {1: i, 2: i}", NUMBER),
        ("['nan'] | map('float') | select('lt', 0) | list | length", NUMBER),
        ("1 / 1e-320 - 1 / 1e-320 < 0", NUMBER),
        ("1 // 1e-320 - 1 // 1e-320 < 0", NUMBER),
        ("2 ** 0.3", "a power"),
        ("2.5 ** 3", "a power"),
        ("3 ** -7", "a power"),
        ("range(4294967296, 4294967298)", "a range"),
        ("[{}] | map(attribute='4294967296') | list", INDEX),
        ("[[{}]] | map('map', attribute='a.4294967296') | list", INDEX),
        ("[{}] | selectattr('4294967296') | list", INDEX),
        ("[{}] | rejectattr(4294967296) | list", INDEX),
        ("[{}] | join('', '4294967296')", INDEX),
        ("'\u{a7ce}' | lower", LETTER),
        ("'\u{a7d3}' | upper", LETTER),
        ("['\u{a7cf}'] | map('title') | list", LETTER),
        ("['\u{a7cf}'] | capitalize", LETTER),
        ("'\u{295}' is lower", LETTER),
        ("['\u{a7ce}'] | select('upper') | list", LETTER),
        ("'\u{11de0}'.isdigit()", LETTER),
        ("range", "a function as a value"),
        ("[dict] | string", "a function as a value"),
        ("loop is sameas(loop)", "`sameas`"),
        ("é", "syntax error"),
        ("super()", "not supported"),
        ("self.a()", "not supported"),
    ];
    for (expression, cause) in cases {
        println!("{expression}");
        assert_refused(value(expression), cause);
    }
}

#[test]
fn ordinary_numbers_and_letters_mean_what_they_do_in_python() {
    let cases = [
        (
            "[7 / 2, -7 // 2, 2 * 3 / 4, 1 + 8 // 2 // 2, 2 * 3 ** 2, 2 ** 53]",
            "[3.5, -4, 1.5, 3, 18, 9007199254740992]",
        ),
        ("{1: 'a', 9007199254740992: 'b'}[9007199254740992.0]", "b"),
        ("['abc'[:4294967297], 'abc'[4294967297:], 'abc'[::-4294967297]]", "['abc', '', 'c']"),
        (
            "['a b c'.split(' ', 4294967296), 'a b' | split(' ', 4294967296)]",
            "[['a', 'b', 'c'], ['a', 'b']]",
        ),
        ("[[1, [2]]] | map(attribute='1.0') | join", "2"),
        ("['ÉΣ 🙂' | lower, 'éß'.upper(), 'éA' | capitalize]", "['éς 🙂', 'ÉSS', 'Éa']"),
        ("[messages[0] is sameas(messages[0]), 1 if range else 0]", "[True, 1]"),
    ];
    for (expression, expected) in cases {
        assert_eq!(value(expression).unwrap(), expected);
    }
}

/// On 64 bits no result can show this.
#[test]
fn bounds_and_counts_reach_the_library_within_32_bits() {
    let mut args = [" ".into(), (1_i64 << 32).into(), (-4294967296.0).into(), 7.into()];
    crate::chat::portable::prepare_method(&"a".into(), "split", &mut args).unwrap();
    assert_eq!(args.map(|arg| arg.to_string()), [" ", "536870912", "-536870912", "7"]);
}

#[test]
fn what_would_make_the_library_panic_is_refused() {
    let bodies = [
        "{{ loop.cycle() }}",
        "{% with %}{% break %}{% endwith %}",
        "{% generation %}{% continue %}{% endgeneration %}",
        "{% for j in [] recursive %}{% else %}e{% endfor %}",
        "{% set x %}{% break %}{% endset %}",
        "{% macro f() %}{% for j in [] %}{% else %}{% break %}{% endfor %}{% endmacro %}{{ f() }}",
    ];
    for body in bodies {
        println!("{body}");
        assert_refused(written(&format!("{{% for i in [0] %}}{body}{{% endfor %}}")), "line 1");
    }
    assert_refused(written("{% do range(1) %}"), "`do` is not supported");
}
