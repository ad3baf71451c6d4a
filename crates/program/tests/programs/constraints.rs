//! The quick ways to a constraint's states and ids, against its walk.

use std::sync::OnceLock;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sworn_program::{Constraint, Lexicon, Spelling, State, is_in};

struct Words(Vec<Vec<u8>>);

impl Spelling for Words {
    fn bytes(&self, id: u32) -> &[u8] {
        &self.0[id as usize]
    }
}

#[test]
fn an_id_is_allowed_just_where_it_can_be_walked_whatever_was_asked_before() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..30 {
        let state = |_| State {
            accepts: random.random(),
            next: (0..3).map(|_| Some(random.random_range(0..6)).filter(|to| *to < 5)).collect(),
        };
        let classes = (0..=u8::MAX).map(|byte| byte % 3).collect();
        let constraint = Constraint::new(classes, (0..5).map(state).collect());
        for model in [0, 1] {
            // Some are empty, some come twice, and many start alike.
            let word =
                |_| (0..random.random_range(0..6)).map(|_| random.random_range(0..4)).collect();
            let (spelling, trie) = (&Words((0..150).map(word).collect()), &OnceLock::new());
            let (model_id, end_tokens) = (&[model; 32], &[7, 149, 150, 1000][..]);
            let lexicon = Lexicon { model_id, spelling, end_tokens, vocabulary: 150, trie };
            let mut text = vec![];
            for _ in 0..8 {
                let state = constraint.state_after(lexicon, &text).unwrap();
                let mask = constraint.allowed(lexicon, state);
                assert!(!is_in(&mask, 150));
                for id in 0..150 {
                    let longer = [&text[..], &[id]].concat();
                    let after = constraint.walk(lexicon, &longer).and_then(|mut all| all.pop());
                    assert_eq!(is_in(&mask, id as usize), after.is_some());
                    assert_eq!(constraint.state_after(lexicon, &longer), after);
                }
                let ids = (0..20).map(|_| random.random_range(0..150));
                text.extend({ ids }.find(|id| is_in(&mask, *id as usize)));
            }
        }
    }
}

#[test]
fn constraints_are_equal_only_with_the_same_classes_and_states() {
    let of = |class, accepts| Constraint::new(vec![class], vec![State { accepts, next: vec![] }]);
    assert_eq!(
        [of(0, true), of(1, true), of(0, false)].map(|it| it == of(0, true)),
        [true, false, false]
    );
}
