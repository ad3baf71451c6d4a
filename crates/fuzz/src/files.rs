//! Reads each input as a commitment, a proof, a pack and a key. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use sworn_prover::Key;
use sworn_verifier::{Commitment, Verified, screen, verify_after, verify_pack, verify_tensors};

/// A true commitment and its proofs.
struct Fixture {
    file: &'static [u8],
    commitment: Commitment,
    proofs: Vec<&'static [u8]>,
    /// The first of them, which a later one may continue.
    past: Option<Verified>,
}

impl Fixture {
    fn new(file: &'static [u8], proofs: &[&'static [u8]]) -> Self {
        let commitment = Commitment::from_bytes(file).expect("the fixture loads");
        let past = verify_after(&commitment, proofs[0], None).ok();
        Self { file, commitment, proofs: proofs.into(), past }
    }

    /// A proof that is made to name another commitment, so that the protocol runs on its program.
    fn renamed(&self, proof: &[u8], other: &Commitment) -> Vec<u8> {
        let mut proof = proof.to_vec();
        for at in 0..1024 {
            if proof[at..].starts_with(&self.commitment.id().0) {
                proof[at..at + 32].copy_from_slice(&other.id().0);
            }
        }
        proof
    }
}

macro_rules! fixture {
    ($commitment:literal: $($proof:literal),+) => {
        Fixture::new(
            include_bytes!(concat!("../../verifier/fixtures/", $commitment, ".commitment")),
            &[$(include_bytes!(concat!("../../verifier/fixtures/", $proof))),+],
        )
    };
}

static FIXTURES: LazyLock<Vec<Fixture>> = LazyLock::new(|| {
    vec![
        fixture!("toy": "toy.proof", "sampled.proof"),
        fixture!("pairs": "pairs.proof"),
        fixture!("tensors": "tensors.proof"),
        fixture!("2/toy": "2/toy.proof", "2/sampled.proof"),
        fixture!("2/pairs": "2/pairs.proof"),
        fixture!("2/tensors": "2/tensors.proof"),
        fixture!("2/experts": "2/experts.proof"),
        fixture!("2/chain": "2/chain-first.proof", "2/chain-second.proof", "2/two.pack"),
        fixture!("2/chain": "2/prefix.proof", "2/hidden.proof", "2/sampled.pack", "2/scored.pack"),
        fixture!("2/quotients": "2/quotients.proof"),
        fixture!("2/delta": "2/delta-first.proof", "2/delta-second.proof", "2/delta.pack"),
    ]
});

fn accepts(commitment: &Commitment, proof: &[u8], past: Option<&Verified>) -> bool {
    verify_after(commitment, proof, past).is_ok()
        || verify_tensors(commitment, proof).is_ok()
        || verify_pack(commitment, proof).is_ok()
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let is_true = |own: &Fixture| own.proofs.contains(&file);
    let accepted = |own: &Fixture| accepts(&own.commitment, file, own.past.as_ref());
    assert_eq!(FIXTURES.iter().any(accepted), FIXTURES.iter().any(is_true));
    // A reader screens the start of a long file.
    for Fixture { commitment, past, .. } in &*FIXTURES {
        let start = &file[..file.len() / 2];
        drop(screen::text(Some(commitment), past.as_ref(), start));
        drop((screen::tensors(commitment, start), screen::pack(commitment, start)));
    }
    if let Ok(other) = Commitment::from_bytes(file) {
        // Those that have about its length are likely to be where it came from.
        for own in FIXTURES.iter().filter(|own| own.file.len().abs_diff(file.len()) < 64) {
            for proof in &own.proofs {
                assert!(!accepts(&other, &own.renamed(proof, &other), None) || own.file == file);
            }
        }
    }
    // With a right checksum, so that the reader gets past it.
    let body = &file[..file.len().saturating_sub(32)];
    drop(Key::from_bytes([body, blake3::hash(body).as_bytes()].concat().into()));
});
