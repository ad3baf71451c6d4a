//! Every byte matters, each value has one encoding, and no bytes make the readers panic.

use ark_ff::{BigInteger, PrimeField};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rayon::prelude::*;
use sworn_math::{Scalar, field};

use super::{COMMITMENT, PROOF, commitment, proof};
use crate::format::push_section;
use crate::{
    Commitment, Description, Equation, FormatError, Proof, Rejection, Sections, generators, verify,
};

/// Where a part of the fixture starts in it.
fn offset(part: &[u8]) -> usize {
    part.as_ptr().addr() - PROOF.as_ptr().addr()
}

fn assert_each_matters(bytes: Vec<usize>) {
    let commitment = commitment();
    bytes.into_par_iter().for_each(|at| {
        let mut file = PROOF.to_vec();
        file[at] ^= 1 << (at % 8);
        assert!(verify(&commitment, &file).is_err(), "byte {at}");
    });
}

#[test]
fn each_byte_of_framing_and_a_spread_of_all_others_matter() {
    let Sections { shared: boundaries, segments } = proof().passages.remove(0);
    let lengths = segments.iter().flat_map(|segment| offset(segment) - 4..offset(segment));
    let spread = (0..PROOF.len()).rev().step_by(9 * 32 + 1);
    assert_each_matters((0..offset(boundaries)).chain(lengths).chain(spread).collect());
}

#[test]
#[ignore = "takes minutes"]
fn every_byte_of_a_proof_matters() {
    assert_each_matters((0..PROOF.len()).collect());
}

#[test]
fn every_byte_of_a_commitment_matters() {
    for at in 0..COMMITMENT.len() {
        let mut file = COMMITMENT.to_vec();
        file[at] ^= 1 << (at % 8);
        if let Ok(other) = Commitment::from_bytes(&file) {
            assert!(matches!(verify(&other, PROOF), Err(Rejection::OtherModel { .. })));
        }
    }
}

#[test]
fn a_file_that_is_cut_short_or_has_bytes_added_is_refused() {
    for len in 12..COMMITMENT.len() {
        assert_eq!(Commitment::from_bytes(&COMMITMENT[..len]).err(), Some(FormatError::Truncated));
    }
    for len in (12..PROOF.len()).rev().step_by(97) {
        assert_eq!(Proof::from_bytes(&PROOF[..len]).err(), Some(FormatError::Truncated));
    }
    let trailing = || Some(FormatError::TrailingBytes);
    assert_eq!(Commitment::from_bytes(&[COMMITMENT, &[0]].concat()).err(), trailing());
    assert_eq!(Proof::from_bytes(&[PROOF, &[0]].concat()).err(), trailing());
}

#[test]
fn a_message_added_to_any_part_is_refused() {
    for part in 0..3 {
        let mut proof = proof();
        let Sections { shared, segments } = &mut proof.passages[0];
        let mut parts: Vec<_> = [shared].into_iter().chain(segments).collect();
        let longer = [*parts[part], &[0; 32]].concat();
        *parts[part] = &longer;
        let verdict = verify(&commitment(), &proof.to_bytes());
        assert_eq!(verdict, Err(FormatError::TrailingBytes.into()));
    }
}

#[test]
fn a_file_of_another_kind_or_version_is_named() {
    let wrong = |expected| Some(FormatError::WrongKind { expected });
    assert_eq!(Commitment::from_bytes(PROOF).err(), wrong("commitment"));
    assert_eq!(Proof::from_bytes(COMMITMENT).err(), wrong("proof"));
    let mut newer = PROOF.to_vec();
    newer[8] = 3;
    let error = Proof::from_bytes(&newer).err().unwrap();
    assert_eq!(error, FormatError::UnknownVersion { found: 3, known: 2 });
    assert!(error.to_string().ends_with("upgrade Sworn"));
}

#[test]
fn a_field_element_has_one_encoding() {
    let mut file = PROOF.to_vec();
    let last = file.last_chunk_mut::<32>().unwrap();
    let mut number = field::from_bytes(last).unwrap().into_bigint();
    number.add_with_carry(&Scalar::MODULUS);
    last.copy_from_slice(&number.to_bytes_le());
    let malformed = FormatError::Malformed { part: "field element" };
    assert_eq!(verify(&commitment(), &file), Err(malformed.into()));
}

#[test]
fn an_element_that_does_not_decode_or_does_not_cancel_is_rejected() {
    let check =
        |point| Equation { elements: vec![(field::ONE, point)], ..Equation::default() }.check();
    assert_eq!(check([0; 32]), Ok(()));
    assert_eq!(check([0xff; 32]), Err(Rejection::NotInGroup));
    assert_eq!(check(generators::blinding().compress().0), Err(Rejection::Openings));
}

#[test]
fn a_header_has_one_encoding() {
    let (header, rest) = PROOF[16..].split_at(offset(proof().passages[0].shared) - 20);
    let (last, start) = header.split_last().unwrap();
    // The last number in two bytes, and a byte after the last number.
    for other in [[last | 0x80, 0], [*last, 0]] {
        let mut file = Proof::KIND.start();
        push_section(&mut file, &[start, &other].concat());
        file.extend(rest);
        assert_eq!(Proof::from_bytes(&file).err(), Some(FormatError::Malformed { part: "header" }));
    }
}

#[test]
fn sizes_past_their_limits_are_refused_unread() {
    let claiming = |start: &[u8], size: u32| [start, &size.to_le_bytes()].concat();
    let description_end = 16 + usize::from(COMMITMENT[12]);
    type Reader = fn(&[u8]) -> Option<FormatError>;
    let (of_commitment, of_proof): (Reader, Reader) =
        (|file| Commitment::from_bytes(file).err(), |file| Proof::from_bytes(file).err());
    let sections = [
        (of_commitment, &COMMITMENT[..12], "description", 64 << 20),
        (of_commitment, &COMMITMENT[..description_end], "program", 8 << 20),
        (of_proof, &PROOF[..12], "header", 4 << 20),
        (of_proof, &PROOF[..offset(proof().passages[0].shared) - 4], "segment", 2 << 30),
    ];
    let too_large = |part, limit: u32| {
        Some(FormatError::TooLarge { part, size: u64::from(limit) + 1, limit: limit.into() })
    };
    for (read, start, part, limit) in sections {
        assert_eq!(read(&claiming(start, limit)), Some(FormatError::Truncated));
        assert_eq!(read(&claiming(start, limit + 1)), too_large(part, limit));
    }
    // Zeroed pages that are never read cost no memory.
    assert_eq!(of_commitment(&vec![0; (256 << 20) + 1]), too_large("whole", 256 << 20));
}

#[test]
fn a_commitments_own_fields_have_bounds() {
    let commitment = commitment();
    let error = |end_tokens, row_bits| {
        let description = Description { end_tokens: vec![0; end_tokens], ..Description::default() };
        let file = Commitment::encode(&description, commitment.program(), row_bits, &[[0; 32]; 7]);
        Commitment::from_bytes(&file).err()
    };
    assert_eq!(error(64, 18), None);
    assert_eq!(error(65, 18), Some(FormatError::Malformed { part: "list of end tokens" }));
    for row_bits in [1, 20] {
        assert_eq!(error(1, row_bits), Some(FormatError::Malformed { part: "row width" }));
    }
}

fn damaged(file: &[u8], reach: usize, edits: &[(Index, Option<u8>)]) -> Vec<u8> {
    let mut file = file.to_vec();
    for (at, byte) in edits {
        let at = at.index(reach.min(file.len()));
        match byte {
            Some(byte) => file[at] = *byte,
            None => drop(file.remove(at)),
        }
    }
    file
}

fn edits() -> impl Strategy<Value = Vec<(Index, Option<u8>)>> {
    let byte = prop_oneof![0..12u8, any::<u8>()];
    prop::collection::vec((any::<Index>(), prop::option::weighted(0.95, byte)), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_header_is_rejected(edits in edits()) {
        let file = damaged(PROOF, offset(proof().passages[0].shared), &edits);
        prop_assert!(file == PROOF || verify(&commitment(), &file).is_err());
    }

    /// The proof is made to name the damaged commitment, so that the whole protocol runs on it.
    #[test]
    fn a_damaged_commitment_is_refused_or_rejects_the_proof(edits in edits()) {
        let file = damaged(COMMITMENT, usize::MAX, &edits);
        if let Ok(commitment) = Commitment::from_bytes(&file) {
            let mut proof = proof();
            proof.header.statement.model_id = commitment.id();
            prop_assert!(file == COMMITMENT || verify(&commitment, &proof.to_bytes()).is_err());
        }
    }
}
