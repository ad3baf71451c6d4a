//! A file's start is rejected once a section of it is bad, and never while it is a true proof's.

use super::{PACK, PROOF, commitment, proof, tensors};
use crate::format::push_section;
use crate::{Commitment, FormatError, Rejection, screen};

/// The fixture's header, these sections, and then the first bytes of one that claims 1 GiB.
fn start_with(sections: &[&[u8]], begun: &[u8]) -> Vec<u8> {
    let mut start = proof().header.to_bytes();
    sections.iter().for_each(|section| push_section(&mut start, section));
    [&start, &(1u32 << 30).to_le_bytes()[..], begun].concat()
}

#[test]
fn the_starts_of_a_true_proof_pass() {
    let lengths = |file: &[u8]| (8..100).chain((100..=file.len()).rev().step_by(4999));
    for len in lengths(PROOF) {
        assert_eq!(screen::text(Some(&commitment()), None, &PROOF[..len]), Ok(()), "{len}");
    }
    let (chained, [first, second]) = super::chain();
    let verified = crate::verify_after(&chained, first, None).unwrap();
    for (file, earlier) in [(first, None), (second, Some(&verified))] {
        for len in lengths(file) {
            assert_eq!(screen::text(Some(&chained), earlier, &file[..len]), Ok(()), "{len}");
        }
    }
    for len in lengths(PACK) {
        assert_eq!(screen::pack(&chained, &PACK[..len]), Ok(()), "{len}");
    }
    let of_tensors = Commitment::from_bytes(tensors::COMMITMENT).unwrap();
    for len in lengths(tensors::PROOF) {
        assert_eq!(screen::tensors(&of_tensors, &tensors::PROOF[..len]), Ok(()), "{len}");
    }
}

#[test]
fn a_start_with_bad_framing_is_rejected() {
    let zeros_after = |file: &[u8]| [&file[..12], &[0; 8]].concat();
    let malformed = Err(FormatError::Malformed { part: "header" }.into());
    assert_eq!(screen::text(None, None, &zeros_after(PROOF)), malformed);
    let of_tensors = Commitment::from_bytes(tensors::COMMITMENT).unwrap();
    assert_eq!(screen::tensors(&of_tensors, &zeros_after(tensors::PROOF)), malformed);
    let other_model = screen::tensors(&commitment(), &tensors::PROOF[..1000]);
    assert!(matches!(other_model, Err(Rejection::OtherModel { .. })));
    assert_eq!(screen::pack(&commitment(), &zeros_after(PACK)), malformed);
    let other_model = screen::pack(&commitment(), &PACK[..1000]);
    assert!(matches!(other_model, Err(Rejection::OtherModel { .. })));
}

#[test]
fn a_start_is_rejected_at_its_first_bad_section() {
    let (boundaries, segment) = (proof().passages[0].shared, proof().passages[0].segments[0]);
    let longer = |section: &[u8]| [section, &[0]].concat();
    let starts = [
        (start_with(&[], &longer(boundaries)), FormatError::TrailingBytes.into()),
        (start_with(&[&boundaries[32..]], &[]), FormatError::Truncated.into()),
        (start_with(&[boundaries], &longer(segment)), FormatError::TrailingBytes.into()),
        (start_with(&[boundaries, &segment[..64]], &[]), FormatError::Truncated.into()),
        (start_with(&[boundaries, &vec![0; segment.len()]], &[]), Rejection::Relations),
    ];
    for (start, rejection) in starts {
        assert_eq!(screen::text(None, None, &start), Ok(()));
        assert_eq!(screen::text(Some(&commitment()), None, &start), Err(rejection));
    }
}
