//! Every message is masked. Two proofs differ anyway, by their challenges, so these are fixed here.

use std::collections::HashSet;

use sworn_math::field::ZERO;
use sworn_math::{Encoding, Scalar};
use sworn_verifier::Proof;
use sworn_verifier::channel::{Channel, Elements, Transcript};

use super::forgery::Forgery;
use super::liar::{Honest, Lie};
use crate::Randomness;
use crate::tests::support::{FAMILIES, Model, generate};

struct FixedChallenges(Transcript);

impl Lie for FixedChallenges {
    fn challenge(&mut self, _: Scalar) -> Scalar {
        self.0.challenge()
    }
}

fn assert_no_message_repeats(files: &[Vec<u8>]) {
    let mut seen = HashSet::new();
    for proof in files.iter().map(|file| Proof::from_bytes(file).unwrap()) {
        let parts =
            proof.passages.into_iter().flat_map(|own| [own.shared].into_iter().chain(own.segments));
        assert!(parts.flat_map(|part| part.chunks(32)).all(|word| seen.insert(word)));
    }
    assert!(seen.len() > 1000);
}

#[test]
fn two_proofs_of_one_statement_share_no_message() {
    let mut prover = Model::tiny(FAMILIES[0], 1).prover();
    let statement = generate(&mut prover, 3, 2);
    let mut layout = prover.layout(&statement).unwrap();
    (layout.segments, layout.cuts, layout.least_projected) = (vec![2, 2], vec![2], Some(2));
    let proofs = [(); 2].map(|()| prover.prove(&statement, &layout, Randomness::System).unwrap());
    assert_no_message_repeats(&proofs);
}

#[test]
fn two_proofs_share_no_message_even_under_the_same_challenges() {
    for config in FAMILIES {
        let mut prover = Model::tiny(config, 1).prover();
        let statement = generate(&mut prover, 3, 2);
        let mut forgery = Forgery::new(&prover, &statement);
        (forgery.layout.segments, forgery.randomness) = (vec![2, 2], Randomness::System);
        let proofs = [(); 2].map(|()| forgery.proof(&mut FixedChallenges(Transcript::new(&[]))));
        assert_no_message_repeats(&proofs);
    }
}

/// All that should be uniform, as each segment has it once it has drawn its last.
#[derive(Default)]
struct Draws {
    boundaries: Vec<Scalar>,
    segments: Vec<Scalar>,
}

impl Lie for Draws {
    fn elements(&mut self, honest: &mut Honest, request: Elements, count: usize) -> Vec<Encoding> {
        let is_last = matches!(request, Elements::Mask { .. });
        let elements = honest.elements(request, count).unwrap();
        if is_last {
            let argument = honest.inner_product.as_ref().unwrap();
            let witness = honest.blinders.values().map(|blinders| &blinders[..]);
            let others = [&honest.pads.values, &honest.pads.blinders, &argument.z[..]];
            self.segments.extend(witness.chain(others).flatten().chain(&argument.blinders[1..]));
            self.boundaries =
                honest.shared.blinders.values().flat_map(|own| own.to_vec()).collect();
        }
        elements
    }
}

#[test]
fn no_pad_blinder_or_mask_of_a_proof_is_zero_or_used_twice() {
    let mut prover = Model::tiny(FAMILIES[0], 1).prover();
    let statement = generate(&mut prover, 3, 2);
    let (mut forgery, mut draws) = (Forgery::new(&prover, &statement), Draws::default());
    forgery.layout.segments = vec![2, 2];
    forgery.proof(&mut draws);
    let mut seen = HashSet::from([ZERO]);
    assert!(draws.boundaries.into_iter().chain(draws.segments).all(|draw| seen.insert(draw)));
    assert!(seen.len() > 2000);
}
