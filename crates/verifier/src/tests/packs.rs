//! What the verifier checks in the clear of a pack, and of a certificate's packs together.

use super::{HIDDEN, PACK, PREFIX, SAMPLED_PACK, SCORED_PACK, chain};
use crate::certificate::Tally;
use crate::{Listing, Pack, Proof, ProofOf, Provable, Rejection, Statement, verify_pack};

fn stored() -> ProofOf<'static, Pack> {
    ProofOf::with_header_limit(PACK, Proof::HEADER_BYTES).unwrap()
}

fn verdict(change: impl FnOnce(&mut Listing, &mut Vec<Statement>)) -> Result<(), Rejection> {
    let mut proof = stored();
    let (mut listing, mut texts) = proof.header.statement.into();
    change(&mut listing, &mut texts);
    proof.header.statement = Pack::new(listing, texts);
    verify_pack(&chain().0, &proof.to_bytes()).map(drop)
}

#[test]
fn a_stored_pack_verifies_only_with_its_own_listing_and_order() {
    assert_eq!(verdict(|_, _| ()), Ok(()));
    assert_eq!(verdict(|listing, _| listing.count += 1), Err(Rejection::Relations));
    assert!(verdict(|_, texts| texts.swap(0, 1)).is_err());
}

#[test]
fn stored_packs_with_scores_verify() {
    let sampled = verify_pack(&chain().0, SAMPLED_PACK).unwrap();
    assert_ne!(sampled.texts()[0].decoding, sampled.texts()[1].decoding);
    let scored = verify_pack(&chain().0, SCORED_PACK).unwrap();
    let [given] = scored.texts() else { panic!("it has one text") };
    assert_eq!((&given.tokens[..], given.scores.len()), (&[0, 0, 6, 1][..], 2));
    assert_eq!(given.stop(&chain().0), Some(crate::Stop::Limit));
}

#[test]
fn a_pack_may_fill_the_context_and_has_only_texts_that_fit_it() {
    let (listing, mut texts) = stored().header.statement.into();
    let check =
        |texts: &[Statement]| Pack::new(listing.clone(), texts.into()).check_sizes(&chain().0);
    texts[1] = Statement { tokens: vec![1; 8], prompt_len: 5, ..texts[1].clone() };
    assert_eq!(check(&texts), Ok(()));
    texts[1].tokens[0] = 7;
    assert_eq!(check(&texts), Err(Rejection::Statement("a token id is outside the vocabulary")));
}

#[test]
fn texts_that_cannot_share_a_proof_are_refused() {
    let [prefix, hidden] =
        [PREFIX, HIDDEN].map(|file| Proof::from_bytes(file).unwrap().header.statement);
    let unlisted = "a pack has no text, or not one place for each";
    let outside = "a pack has a place outside its list, or a list of 2^32 requests";
    let (has_past, unlike) =
        ("a pack has a past or a prefix", "a pack's texts do not have one rule");
    let span = crate::span::commit(&chain().0, 0, &[0], &[1]).published();
    let refused = [
        (verdict(|_, texts| drop(texts.pop())), unlisted),
        (verdict(|listing, texts| (listing.places, *texts) = (vec![], vec![])), unlisted),
        (verdict(|listing, _| listing.places[1] = listing.count), outside),
        (verdict(|listing, _| listing.count = 1 << 32), outside),
        (verdict(|_, texts| texts[1] = prefix), has_past),
        (verdict(|_, texts| texts[1] = hidden.clone()), has_past),
        (verdict(|_, texts| texts[1].decoding = hidden.decoding), unlike),
        (verdict(|_, texts| texts[1].scored_from = Some(1)), unlike),
        (verdict(|_, texts| texts[1].hidden_prompt = Some(span)), unlike),
        (verdict(|_, texts| texts[1].max_new_tokens += 1), "the completion is cut short"),
        (
            verdict(|_, texts| {
                texts[1] = Statement { tokens: vec![1; 11], prompt_len: 8, ..texts[1].clone() }
            }),
            "a pack has more rows than the context",
        ),
    ];
    for (number, (verdict, problem)) in refused.into_iter().enumerate() {
        assert_eq!(verdict, Err(Rejection::Statement(problem)), "{number}");
    }
    let mut exporting = stored();
    exporting.header.layout.exports = true;
    let refused = Rejection::Layout("a pack of several texts has exports");
    assert_eq!(verify_pack(&chain().0, &exporting.to_bytes()), Err(refused));
}

#[test]
fn a_pack_of_format_1_is_refused() {
    // Its header is the same, less the layout's last four fields and the memo, of a byte each.
    let mut file = stored().header.to_bytes();
    let len = file.len() - 5;
    file[8..16].copy_from_slice(&[1, len as u32 - 16].map(u32::to_le_bytes).concat());
    assert_eq!(
        verify_pack(&chain().0, &file[..len]),
        Err(Rejection::Statement("format 1 has no packs"))
    );
}

#[test]
fn a_certificate_answers_each_request_of_each_list_exactly_once() {
    let text = |place: &usize| Statement::request(chain().0.id(), vec![*place as u32], 1);
    let tally = |packs: &[(u8, usize, &[usize])]| {
        let mut tally = Tally::default();
        for &(list, count, places) in packs {
            let listing = Listing { list: [list; 32], count, places: places.into() };
            tally.add(Pack::new(listing, places.iter().map(text).collect()))?;
        }
        tally.finish().map(|texts| Vec::from_iter(texts.iter().map(|text| text.tokens[0])))
    };
    let mut open = Tally::default();
    for (count, place) in [(2, 0), (2, 1), (2, 1)] {
        let listing = Listing { list: [1; 32], count, places: vec![place] };
        open.add(Pack::new(listing, vec![text(&place)])).unwrap();
    }
    assert_eq!((open.settled(), [1, 2, 3].map(|at| open.has(at))), (2, [true, false, true]));
    assert_eq!(tally(&[(1, 3, &[0, 2]), (1, 3, &[1]), (2, 1, &[0])]), Ok(vec![0, 1, 2, 0]));

    let lacking = "the certificate lacks an answer";
    let twice = "a request is answered twice, or is not in its list";
    let foreign = "a pack is of another list of requests, before the last is whole";
    let refused = [
        (tally(&[]), lacking),
        (tally(&[(1, 1, &[0]), (1, 3, &[0, 2])]), lacking),
        (tally(&[(1, 3, &[0, 2]), (1, 3, &[2])]), twice),
        (tally(&[(1, 2, &[0, 0])]), twice),
        (tally(&[(1, 2, &[0, 2])]), twice),
        (tally(&[(1, 2, &[0]), (2, 2, &[1])]), foreign),
        (tally(&[(1, 3, &[0]), (1, 2, &[1])]), foreign),
    ];
    for (verdict, problem) in refused {
        assert_eq!(verdict, Err(Rejection::Statement(problem)));
    }
}
