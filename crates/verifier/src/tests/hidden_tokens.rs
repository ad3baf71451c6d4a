//! What the verifier checks in the clear of hidden tokens.

use super::{HIDDEN, PREFIX, chain};
use crate::{Past, Proof, Rejection, Statement, span, verify_after};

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
    let opens = |ids: [u32; 2], salt: u8| {
        Some(span::commit(&chain().0, 3, &ids, &[salt; 16]).published()) == statement.hidden_prompt
    };
    assert_eq!([opens([3, 1], 1), opens([3, 2], 1), opens([3, 1], 2)], [true, false, false]);
}

#[test]
fn hidden_tokens_in_any_other_place_are_refused() {
    let out_of_place = "hidden tokens are not the prefix or the prompt";
    let wrong_size = "a commitment to hidden tokens has the wrong size";
    let cases: [(&[u8], Change, &str); 13] = [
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
