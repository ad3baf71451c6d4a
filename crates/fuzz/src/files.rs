//! Reads each input as a commitment, a proof and a key. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use sworn_prover::Key;
use sworn_verifier::{Commitment, Proof, ProofOf, TensorStatement, verify, verify_tensors};

static COMMITMENT: &[u8] = include_bytes!("../../verifier/fixtures/toy.commitment");
static PROOF: &[u8] = include_bytes!("../../verifier/fixtures/toy.proof");
static SAMPLED: &[u8] = include_bytes!("../../verifier/fixtures/sampled.proof");
static OF_TENSORS: &[u8] = include_bytes!("../../verifier/fixtures/tensors.commitment");
static TENSOR_PROOF: &[u8] = include_bytes!("../../verifier/fixtures/tensors.proof");
static TENSORS_LOADED: LazyLock<Commitment> =
    LazyLock::new(|| Commitment::from_bytes(OF_TENSORS).expect("the fixture loads"));
static LOADED: LazyLock<Commitment> =
    LazyLock::new(|| Commitment::from_bytes(COMMITMENT).expect("the fixture loads"));

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(commitment) = Commitment::from_bytes(file) {
        // Each proof is made to name it, so that the protocol runs on its program.
        for proof in [PROOF, SAMPLED] {
            let mut proof = Proof::from_bytes(proof).expect("the fixture is framed");
            proof.header.statement.model_id = commitment.id();
            assert_eq!(verify(&commitment, &proof.to_bytes()).is_ok(), file == COMMITMENT);
        }
        let mut proof = ProofOf::<TensorStatement>::with_header_limit(TENSOR_PROOF, u64::MAX)
            .expect("the fixture is framed");
        proof.header.statement.model_id = commitment.id();
        assert_eq!(verify_tensors(&commitment, &proof.to_bytes()).is_ok(), file == OF_TENSORS);
    }
    assert_eq!(verify(&LOADED, file).is_ok(), file == PROOF || file == SAMPLED);
    assert_eq!(verify_tensors(&TENSORS_LOADED, file).is_ok(), file == TENSOR_PROOF);
    // With a right checksum, so that the reader gets past it.
    let body = &file[..file.len().saturating_sub(32)];
    drop(Key::from_bytes([body, blake3::hash(body).as_bytes()].concat().into()));
});
