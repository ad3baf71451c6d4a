//! What the verifier checks in the clear: the statement's and the layout's bounds.

use super::{commitment, proof, verdict_after};
use crate::{Decoding, Layout, Provable, Rejection, Sampling, Statement, Stop};

/// The fixture's vocabulary has 7 ids, of which 0 ends a text, and its context is 12.
fn statement(tokens: &[u32], prompt_len: usize, max_new_tokens: usize) -> Statement {
    Statement { tokens: tokens.to_vec(), prompt_len, max_new_tokens, ..proof().header.statement }
}

#[test]
fn a_text_ends_at_its_first_generated_end_token_or_at_the_limit() {
    let allowed = [
        (statement(&[1, 2, 3], 1, 2), Stop::Limit),
        (statement(&[0, 0, 6], 2, 1), Stop::Limit),
        (statement(&[1, 2, 0], 1, 11), Stop::EndToken),
        (statement(&[1, 2, 0], 1, 2), Stop::EndToken),
        (Statement { ignore_eos: true, ..statement(&[1, 0, 0], 1, 2) }, Stop::Limit),
        (Statement { nonce: Some("n".repeat(1024)), ..statement(&[1; 12], 11, 1) }, Stop::Limit),
    ];
    for (statement, stop) in allowed {
        assert_eq!(statement.check(&commitment()), Ok(()), "{statement:?}");
        assert_eq!(statement.stop(&commitment()), Some(stop));
    }
}

#[test]
fn any_other_statement_is_refused() {
    let past_the_context = "the prompt and the token limit pass the context";
    let refused = [
        (statement(&[1, 2], 0, 2), "the prompt is empty"),
        (statement(&[1, 0], 1, 0), "the token limit is zero"),
        (statement(&[1, 0], 1, 12), past_the_context),
        (statement(&[1, 0], 1, usize::MAX), past_the_context),
        (statement(&[7, 1], 1, 1), "a token id is outside the vocabulary"),
        (statement(&[1, 7], 1, 1), "a token id is outside the vocabulary"),
        (statement(&[1, 0], 2, 1), "the completion is empty"),
        (statement(&[1, 0], 3, 1), "the completion is empty"),
        (statement(&[], 1, 1), "the completion is empty"),
        (statement(&[1, 2, 0], 1, 1), "the completion passes the token limit"),
        (statement(&[1, 0, 2], 1, 2), "the completion runs past its end token"),
        (statement(&[0, 2], 1, 2), "the completion is cut short"),
        (Statement { ignore_eos: true, ..statement(&[1, 0], 1, 2) }, "the completion is cut short"),
        (
            Statement { nonce: Some("n".repeat(1025)), ..statement(&[1, 2], 1, 1) },
            "the nonce is longer than 1024 bytes",
        ),
    ];
    for (statement, problem) in refused {
        let verdict = verdict_after(|proof| proof.header.statement = statement);
        assert_eq!(verdict, Err(Rejection::Statement(problem)));
    }
}

#[test]
fn a_proof_for_another_model_is_refused_by_name() {
    let error = verdict_after(|proof| proof.header.statement.model_id.0[0] ^= 1).unwrap_err();
    assert!(matches!(error, Rejection::OtherModel { .. }));
    assert!(error.to_string().contains(&commitment().id().to_string()));
}

#[test]
fn each_layout_field_out_of_bounds_is_refused() {
    type Field = fn(&mut Layout) -> &mut usize;
    let fields: [(Field, _, _); 4] = [
        (|layout| &mut layout.row_bits, [2, 19], "the row width is out of bounds"),
        (|layout| &mut layout.digit_bits, [8, 24], "the digit width is out of bounds"),
        (|layout| &mut layout.tile_bits, [1, 16], "the tile size is out of bounds"),
        (|layout| &mut layout.tree_bits, [8, 40], "the tree size is out of bounds"),
    ];
    for (field, [least, most], problem) in fields {
        for value in [least - 1, most + 1, usize::MAX] {
            let verdict = verdict_after(|proof| *field(&mut proof.header.layout) = value);
            assert_eq!(verdict, Err(Rejection::Layout(problem)));
        }
        for value in [least, most] {
            let mut layout = proof().header.layout;
            *field(&mut layout) = value;
            assert_eq!(layout.check(commitment().program(), 0..6), Ok(()));
        }
    }
}

#[test]
fn segments_that_do_not_tile_the_program_are_refused() {
    let verdict = |segments: [usize; 2]| {
        verdict_after(|proof| proof.header.layout.segments = segments.into())
    };
    for segments in [[3, 1], [4, 2], [usize::MAX, 6]] {
        assert_eq!(
            verdict(segments),
            Err(Rejection::Layout("the segments do not tile the program"))
        );
    }
    assert_eq!(verdict([5, 0]), Err(Rejection::Layout("a segment is empty")));
}

#[test]
fn a_sampling_rule_out_of_bounds_is_refused() {
    let check = |temperature_millionths, top_k| {
        let decoding = Decoding::Sample(Sampling {
            temperature_millionths,
            seed: 0,
            top_k,
            top_p_millionths: None,
        });
        Statement { decoding, ..proof().header.statement }.check(&commitment())
    };
    assert_eq!(check(1_000, Some(1)), Ok(()));
    assert_eq!(check(100_000_000, Some(u32::MAX)), Ok(()));
    let temperature = Err(Rejection::Statement("the temperature is not between 0.001 and 100"));
    assert_eq!(check(999, None), temperature);
    assert_eq!(check(100_000_001, None), temperature);
    assert_eq!(check(1_000, Some(0)), Err(Rejection::Statement("top-k is zero")));
}

#[test]
fn a_top_p_has_one_spelling() {
    let check = |top_p| {
        let (top_k, top_p_millionths) = (None, Some(top_p));
        let sampling = Sampling { temperature_millionths: 1000, seed: 0, top_k, top_p_millionths };
        Statement { decoding: Decoding::Sample(sampling), ..proof().header.statement }
            .check(&commitment())
    };
    let refused = || Err(Rejection::Statement("top-p is not above 0 and under 1"));
    assert_eq!([0, 1, 999_999, 1_000_000].map(check), [refused(), Ok(()), Ok(()), refused()]);
}

#[test]
fn passages_must_tile_the_text_and_have_exports() {
    let (chained, _) = super::chain();
    let check = |cuts: &[usize], exports| {
        Layout { cuts: cuts.into(), exports, ..proof().header.layout }
            .check(chained.program(), 2..6)
    };
    assert_eq!(check(&[3, 5], true), Ok(()));
    for cuts in [&[2][..], &[6], &[4, 4], &[5, 3]] {
        assert_eq!(check(cuts, true), Err(Rejection::Layout("the passages do not tile the text")));
    }
    assert_eq!(check(&[3], false), Err(Rejection::Layout("it has passages and no exports")));
    let verdict = verdict_after(|proof| proof.header.layout.exports = true);
    assert_eq!(verdict, Err(Rejection::Layout("it exports a node that is no shift")));
}
