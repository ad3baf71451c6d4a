//! An owner with a prover of its own can force a text by a constraint that nobody asked for.

use std::fs::{self, File};
use std::sync::Arc;

use serde_json::json;
use sworn_prover::{Key, Prover, Randomness};
use sworn_verifier::{Commitment, Constraint, Proof, Spelling, State, Statement};

use crate::support::{Folder, ids};

/// It tells the token `z` from the rest, which is all that the constraint asks.
struct OnlyZ(u32);

impl Spelling for OnlyZ {
    fn bytes(&self, id: u32) -> &[u8] {
        if id == self.0 { b"z" } else { b"" }
    }
}

/// With `a.proof`, in which the prompt `z` gets the reply `z`.
fn forced() -> Folder {
    let folder = Folder::committed();
    let prompt = ids(&folder.run("generate m.key --prompt z --json").json()["prompt_ids"]);
    let key = Key::open(&File::open(folder.path("m.key")).unwrap()).unwrap();
    key.commitment().spell_with(Arc::new(OnlyZ(*prompt.last().unwrap())));
    let mut request = Statement::request(key.commitment().id(), prompt, 2);
    request.constraint = Some(Constraint::new(
        (0..=u8::MAX).map(|byte| (byte == b'z').into()).collect(),
        vec![
            State { accepts: false, next: vec![None, Some(1)] },
            State { accepts: true, next: vec![None, None] },
        ],
    ));
    let mut prover = Prover::load(sworn_cpu::Cpu::new(), Arc::new(key)).unwrap();
    let answer = prover.generate(request, |_| ()).unwrap();
    let layout = prover.layout(&answer).unwrap();
    folder
        .write("a.proof", prover.prove_after(&answer, None, &layout, Randomness::System).unwrap());
    folder
}

#[test]
fn a_constrained_completion_answers_no_request() {
    let folder = forced();
    let verify = |options| folder.run(&format!("verify m.commitment a.proof {options}"));
    let commitment =
        Commitment::from_bytes(&fs::read(folder.path("m.commitment")).unwrap()).unwrap();
    let proof = fs::read(folder.path("a.proof")).unwrap();
    let z = *Proof::from_bytes(&proof).unwrap().header.statement.prompt().last().unwrap();
    commitment.spell_with(Arc::new(OnlyZ(z)));
    assert_eq!(sworn_verifier::verify(&commitment, &proof).unwrap().completion()[0], z);
    assert_eq!(folder.run("inspect a.proof --json").json()["constrained"], true);

    let choice = json!({"index": 0, "text": "z", "finish_reason": "stop"});
    folder.write("response", json!({"object": "text_completion", "choices": [choice]}).to_string());
    folder.write("request", r#"{"prompt": "z"}"#);
    for options in ["", "--prompt z", "--request request", "--response response", "--temperature 0"]
    {
        verify(options).rejects("constraint is not the expected one");
    }
}
