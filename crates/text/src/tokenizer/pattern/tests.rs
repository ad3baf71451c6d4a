use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use regex_automata::meta::Regex;

use super::*;

fn generated(random: &mut StdRng, depth: usize) -> String {
    let branch = |_| {
        let part = |_| {
            let repeats = ["", "", "", "?", "*", "+", "??", "*?", "+?", "{2}", "{1,3}", "{2,}?"];
            let single = ["a", "b", "é", "[ab]", "[^a]", ".", r"\s", r"\p{L}", r"\x61"];
            let inner = match depth > 0 && random.random_bool(0.25) {
                true => format!("(?:{})", generated(random, depth - 1)),
                false => (*single.choose(random).unwrap()).into(),
            };
            inner + repeats.choose(random).unwrap()
        };
        // A group of its own keeps the reference from joining the starts of branches.
        format!("({})", (0..2).map(part).collect::<String>())
    };
    (0..2).map(branch).collect::<Vec<_>>().join("|")
}

#[test]
fn generated_patterns_have_the_matches_of_a_regex_library() {
    let (random, mut compared) = (&mut StdRng::seed_from_u64(1), 0);
    for _ in 0..1500 {
        let source = generated(random, 2);
        let Ok(ours) = Pattern::new(&source) else { continue };
        let theirs = Regex::new(&source).unwrap();
        for len in 0..16 {
            let letter = |_| *['a', 'a', 'b', 'é', ' ', '\n', '🙂'].choose(random).unwrap();
            let text: String = (0..len).map(letter).collect();
            let expected = theirs.find_iter(&text).map(|found| (found.start(), found.end()));
            assert_eq!(ours.matches(&text), Vec::from_iter(expected), "{source} in {text:?}");
        }
        compared += 1;
    }
    assert!(compared > 300, "{compared}");
}

#[test]
fn branches_that_start_alike_keep_their_order() {
    assert_eq!(Pattern::new("a?a|a?b").unwrap().matches("ab"), [(0, 1), (1, 2)]);
}

/// A regex library would read 2^39 characters for the first, and a backtracking one never end.
#[test]
fn no_pattern_reads_a_text_again() {
    let text = "a".repeat(1 << 20);
    for source in ["a*b|a", "(?:a+|a)+b|a"] {
        assert_eq!(Pattern::new(source).unwrap().matches(&text).len(), text.len());
    }
}

#[test]
fn what_oniguruma_reads_otherwise_or_has_no_bound_is_refused() {
    let other = r"(a)\1 a(?=b) (?<!a)b ^a a$ \ba \w [\w] [[:alpha:]] [a--b] \pL \p{Punct} \xE9
        a++ a{2}? a{0} (?i)a (?i:ss) (?s:.) ( [^\s\S] \U00000061";
    let deep = "(".repeat(40) + "a" + &")".repeat(40);
    let cases = [
        (Vec::from_iter(other.split_whitespace().chain(["a{ 2 }", &deep])), "not supported"),
        (vec!["", "a*", "a|", "(?:a?)+b", "(?:){4000000000}a"], "an empty text"),
        (vec!["a{128}", "a{4000000000}", "(?:a{99}){99}"], "more than 127"),
    ];
    for (sources, cause) in cases {
        for source in sources {
            let error = Pattern::new(source).err().expect(source).to_string();
            assert!(error.contains(cause), "{source}: {error}");
        }
    }
    assert_eq!(Pattern::new("a{127}").unwrap().matches(&"a".repeat(200)), [(0, 127)]);
}
