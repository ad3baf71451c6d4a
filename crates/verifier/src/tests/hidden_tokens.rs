//! What the verifier checks in the clear of hidden tokens.

use sworn_math::Scalar;

use super::{HIDDEN, PREFIX, chain};
use crate::{Past, Proof, Provable, Rejection, Statement, span, verify_after};

type Change = fn(&mut Statement);

fn verdict(file: &[u8], change: Change) -> Result<Statement, Rejection> {
    let (commitment, _) = chain();
    let prefix = verify_after(&commitment, PREFIX, None).unwrap();
    let mut proof = Proof::from_bytes(file).unwrap();
    change(&mut proof.header.statement);
    verify_after(&commitment, &proof.to_bytes(), Some(&prefix)).map(|it| it.statement().clone())
}

#[test]
fn a_stored_hidden_prompt_verifies_after_its_prefix_and_has_the_commitment_of_its_ids_and_salt() {
    let statement = verdict(HIDDEN, |_| ()).unwrap();
    assert_eq!((statement.prefix_len(), statement.prompt()), (3, &[0; 5][..]));
    assert!(!Statement { scored_from: None, ..statement.clone() }.is_prefix());
    let opens = |ids: [u32; 2], salt: u8| {
        Some(span::commit(&chain().0, 3, &ids, &[salt; 16]).published()) == statement.hidden_prompt
    };
    assert_eq!([opens([3, 1], 1), opens([3, 2], 1), opens([3, 1], 2)], [true, false, false]);
}

#[test]
fn hidden_tokens_in_any_other_place_are_refused() {
    let out_of_place = "hidden tokens are not the prefix or the prompt";
    let wrong_size = "a commitment to hidden tokens has the wrong size";
    let cases: [(&[u8], Change, &str); 15] = [
        (HIDDEN, |it| it.tokens[3] = 1, "it shows a hidden token"),
        (PREFIX, |it| it.tokens[0] = 1, "it shows a hidden token"),
        (HIDDEN, |it| it.hidden_prompt.as_mut().unwrap().len -= 1, out_of_place),
        (HIDDEN, |it| it.hidden_prompt.as_mut().unwrap().start -= 1, out_of_place),
        (PREFIX, |it| it.prefix.as_mut().unwrap().start = usize::MAX, out_of_place),
        (PREFIX, |it| it.prefix.as_mut().unwrap().len = 4, out_of_place),
        (PREFIX, |it| it.prefix.as_mut().unwrap().rows.clear(), wrong_size),
        (PREFIX, |it| it.prefix.as_mut().unwrap().secret_rows.clear(), wrong_size),
        (HIDDEN, |it| it.hidden_prompt.as_mut().unwrap().secret_rows.push([0; 32]), wrong_size),
        (PREFIX, |it| it.tokens[3] = 1, "a prefix has more than its hidden tokens"),
        (PREFIX, |it| it.prefix.as_mut().unwrap().len = 0, out_of_place),
        (
            PREFIX,
            |it| {
                it.hidden_prompt = Some(span::commit(&chain().0, 3, &[0], &[]).published());
            },
            "a prefix has more than its hidden tokens",
        ),
        (HIDDEN, |it| it.past = None, "the prefix is not in the past"),
        (
            HIDDEN,
            |it| it.past = it.past.map(|past| Past { tokens: 2, ..past }),
            "the prefix is not in the past",
        ),
        (
            HIDDEN,
            |it| it.past = it.past.map(|past| Past { tokens: 4, ..past }),
            "a hidden prompt has a past",
        ),
    ];
    for (number, (file, change, problem)) in cases.into_iter().enumerate() {
        assert_eq!(verdict(file, change), Err(Rejection::Statement(problem)), "{number}");
    }
}

#[test]
fn a_span_commits_to_a_vector_that_has_its_ids_across_several_rows() {
    let (commitment, ids) = (super::hostile_programs::plain_commitment(), [5; 70]);
    let own = span::commit(&commitment, 30, &ids, &[1]);
    let blinders = span::blinders(&own.seed.unwrap(), own.rows.len());
    let vector = [&[0; 30][..], &ids, &[0; 60]].concat();
    for ((entries, row), blinder) in vector.chunks(32).zip(&own.rows).zip(blinders) {
        let scalars = Vec::from_iter(entries.iter().map(|id| Scalar::from(*id)).chain([blinder]));
        let mut elements = crate::generators::vector(32);
        elements.push(crate::generators::blinding());
        assert_eq!(crate::equation::multiply(&scalars, &elements).compress().0, *row);
    }
}

#[test]
fn a_published_statement_has_neither_hidden_ids_nor_their_seed() {
    let span = span::commit(&chain().0, 0, &[3, 1], &[1]);
    let request = Statement::request(chain().0.id(), vec![3, 1], 1);
    let shown = Statement { hidden_prompt: Some(span), ..request }.published().into_owned();
    assert_eq!((shown.tokens, shown.hidden_prompt.unwrap().seed), (vec![0, 0], None));
}
