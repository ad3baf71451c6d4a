//! The folder `1` has files of format version 1. They are never made again.

use std::path::{Path, PathBuf};

use sworn::operators;
use sworn::{Commitment, Decoding, Device, Error, Expected, Key, Message, Proof, Prover, Request};

use crate::program::{K, X, program};

const MODEL_ID: &str = "4dcc8eca722ba7567cd1b7852f0ccd68bf8e609af03a53c8039723f5e359a81a";
const PROMPT: &str = "the rain in the north";
const Y: [i64; 4] = [-7, 223, -63, 202];

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/1").join(name)
}

/// Each proof's name, its request, and its completion's ids.
fn answers() -> [(&'static str, Request, &'static [u32]); 3] {
    let mut requests = [
        Request::new(PROMPT),
        Request::new(vec![Message::new("user", PROMPT)]),
        Request::new(PROMPT),
    ];
    requests.iter_mut().for_each(|request| request.max_new_tokens = Some(6));
    let [greedy, mut sampled, segments] = requests;
    sampled.decoding = Decoding::sampled(20.0, 7, Some(40)).unwrap();
    sampled.nonce = Some("2f9c".into());
    [
        ("greedy.proof", greedy, &[110, 143, 190, 0]),
        ("sampled.proof", sampled, &[256, 147, 98, 67, 256, 198]),
        ("segments.proof", segments, &[110, 143, 190, 0]),
    ]
}

fn expected(request: &Request) -> Expected {
    let (mut expected, decoding) = (Expected::for_prompt(request.prompt.clone()), request.decoding);
    (expected.max_new_tokens, expected.nonce) = (request.max_new_tokens, request.nonce.clone());
    (expected.temperature, expected.seed) = (decoding.temperature(), decoding.seed());
    expected.top_k = decoding.top_k();
    expected
}

#[test]
fn a_models_proofs_verify_and_its_key_proves_the_same_answers_anew() {
    let commitment = Commitment::open(file("model.commitment")).unwrap();
    assert_eq!(commitment.id().to_string(), MODEL_ID);
    let key = Key::open(file("model.key")).unwrap();
    let mut prover = Prover::new(key.clone(), Device::cpu()).unwrap();
    for (name, request, completion) in answers() {
        let verify = |proof| sworn::verify(&commitment, &proof, &expected(&request)).unwrap();
        let stored = verify(Proof::open(file(name)).unwrap());
        assert_eq!(stored.completion_ids(), completion, "{name}");
        let answer = match request.decoding {
            Decoding::GREEDY => prover.generate(&request, |_| ()),
            _ => sworn::internal::batch::restore(
                &key,
                &request,
                Default::default(),
                stored.completion_ids(),
            ),
        };
        let proof = prover.prove(&answer.unwrap()).unwrap();
        assert_eq!(proof.as_bytes()[8..12], 2_u32.to_le_bytes(), "{name}");
        assert_eq!(verify(proof), stored, "{name}");
    }
    assert!(commitment.program_matches_config());
}

#[test]
fn a_hiding_key_takes_no_new_sampled_request() {
    let (key, [_, (_, mut request, _), _]) = (Key::open(file("model.key")).unwrap(), answers());
    let mut prover = Prover::new(key.clone(), Device::cpu()).unwrap();
    let generated = prover.generate(&request, |_| panic!("it has no text")).map(drop);
    let mut outcomes = vec![key.check(&request), prover.prepare(&request), generated];
    request.decoding = request.decoding.with_top_p(0.9).unwrap();
    outcomes.push(request.check(key.commitment()));
    for outcome in outcomes {
        let says_why =
            matches!(&outcome, Err(Error::Sampling(why)) if why.contains("commit again"));
        assert!(says_why, "{outcome:?}");
    }
}

#[test]
fn a_tensor_programs_proof_verifies_and_its_key_proves_the_same_outputs_anew() {
    let commitment = operators::Commitment::open(file("tensors.commitment")).unwrap();
    assert!(commitment.is_of(&program().unwrap()));
    let proof = std::fs::read(file("tensors.proof")).unwrap();
    let stored = operators::verify(&commitment, &proof).unwrap();
    assert_eq!((&stored.values["x"][..], &stored.values["y"][..]), (X.1, &Y[..]));

    let key = operators::Key::open(file("tensors.key")).unwrap();
    let mut prover = operators::Prover::new(key, Device::cpu()).unwrap();
    let (_, proof) = prover.prove(&[X, K], Some("2f9c")).unwrap();
    assert_eq!(operators::verify(&commitment, &proof).unwrap(), stored);
}

#[test]
fn each_kind_of_file_from_a_newer_format_says_to_upgrade() {
    let folder = tempfile::tempdir().unwrap();
    let newer = |name: &str| {
        let (mut bytes, path) = (std::fs::read(file(name)).unwrap(), folder.path().join(name));
        bytes[8..12].copy_from_slice(&u32::MAX.to_le_bytes());
        std::fs::write(&path, bytes).map(|()| path).unwrap()
    };
    let tensors = operators::Commitment::open(file("tensors.commitment")).unwrap();
    let errors = [
        Key::open(newer("model.key")).unwrap_err(),
        Commitment::open(newer("model.commitment")).unwrap_err(),
        Proof::open(newer("greedy.proof")).unwrap_err(),
        operators::verify(&tensors, &std::fs::read(newer("tensors.proof")).unwrap()).unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().ends_with("upgrade Sworn"), "{error}");
    }
}
