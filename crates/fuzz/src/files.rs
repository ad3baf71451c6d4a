//! Reads each input as a commitment, a proof and a key. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use sworn_prover::Key;
use sworn_verifier::{Commitment, verify, verify_tensors};

/// A true commitment's file, what it holds, and its proofs.
struct Fixture(&'static [u8], Commitment, Vec<&'static [u8]>);

macro_rules! fixture {
    ($commitment:literal: $($proof:literal),+) => {{
        let file = include_bytes!(concat!("../../verifier/fixtures/", $commitment, ".commitment"));
        let proofs = vec![$(&include_bytes!(concat!("../../verifier/fixtures/", $proof, ".proof"))[..]),+];
        Fixture(file, Commitment::from_bytes(file).expect("the fixture loads"), proofs)
    }};
}

static FIXTURES: LazyLock<[Fixture; 4]> = LazyLock::new(|| {
    [
        fixture!("toy": "toy", "sampled"),
        fixture!("tensors": "tensors"),
        fixture!("2/toy": "2/toy", "2/sampled"),
        fixture!("2/tensors": "2/tensors"),
    ]
});

fn accepts(commitment: &Commitment, proof: &[u8]) -> bool {
    verify(commitment, proof).is_ok() || verify_tensors(commitment, proof).is_ok()
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let read = Commitment::from_bytes(file);
    for Fixture(bytes, loaded, proofs) in &*FIXTURES {
        assert_eq!(accepts(loaded, file), proofs.contains(&file));
        let Ok(commitment) = &read else { continue };
        // Each proof is made to name it, so that the protocol runs on its program. In every format
        // the header starts with the model id.
        for mut proof in proofs.iter().map(|proof| proof.to_vec()) {
            proof[16..48].copy_from_slice(&commitment.id().0);
            assert_eq!(accepts(commitment, &proof), file == *bytes);
        }
    }
    // With a right checksum, so that the reader gets past it.
    let body = &file[..file.len().saturating_sub(32)];
    drop(Key::from_bytes([body, blake3::hash(body).as_bytes()].concat().into()));
});
