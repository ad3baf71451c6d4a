//! The folder `2` has what users of Sworn 0.2.0 hold: files of format 2, and a server's bodies.
//!
//! They are never made again. `crates/cli/tests/commands/server/format2.rs` tests the server's stores.
//!
//! A response of `/v1/responses` must equal the one that the verifier writes. So a field that a later
//! server adds to it would reject every response that was saved before, unless the verifier lets that
//! field be absent. The same goes for a call and for `logprobs`. These bodies guard against that.

use std::path::{Path, PathBuf};

use sworn::openai::{RequestBody, ResponseBody};
use sworn::{
    Answer, Certificate, Commitment, Device, Expected, Guidance, Key, Message, Proof, Prover,
    Request, Stop, operators,
};

use crate::program::{K, X, program};

const SALT: &str = "8f14e45fceea167a5a36dedd4bea2543";

/// A folder with `m.key`, `m.commitment` and `s.prefix`.
struct Model {
    folder: PathBuf,
    commitment: Commitment,
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/2").join(name)
}

impl Model {
    fn open(name: &str) -> Self {
        let commitment = Commitment::open(folder(name).join("m.commitment")).unwrap();
        assert!(commitment.program_matches_config());
        Self { folder: folder(name), commitment }
    }

    fn proof(&self, file: &str) -> Proof {
        Proof::open(self.folder.join(file)).unwrap()
    }

    fn bodies(&self, name: &str) -> (RequestBody, ResponseBody) {
        let file = |extension| self.folder.join(name).with_extension(extension);
        (RequestBody::open(file("request")).unwrap(), ResponseBody::open(file("response")).unwrap())
    }

    fn expected(&self, name: &str) -> Expected {
        let (mut expected, (request, response)) = (Expected::default(), self.bodies(name));
        (expected.request, expected.response) = (Some(request), Some(response));
        expected
    }

    #[track_caller]
    fn verify(&self, file: &str, expected: &Expected) -> Answer {
        sworn::verify(&self.commitment, &self.proof(file), expected).unwrap()
    }

    #[track_caller]
    fn exchange(&self, name: &str) -> Answer {
        self.verify(&format!("{name}.proof"), &self.expected(name))
    }

    fn prover(&self) -> Prover {
        Prover::new(Key::open(self.folder.join("m.key")).unwrap(), Device::cpu()).unwrap()
    }

    /// A new proof, verified after the stored one that it continues, if any.
    fn prove(&self, mut request: Request, after: Option<&str>) -> Answer {
        let (mut prover, mut expected) = (self.prover(), Expected::default());
        request.after = after.map(|file| self.proof(file));
        expected.after = after.map(|file| self.verify(file, &Expected::default()));
        expected.guidance = request.guidance.clone();
        let answer = prover.generate(&request, |_| ()).unwrap();
        let proof = prover.prove_unchecked(&answer).unwrap();
        sworn::verify(&self.commitment, &proof, &expected).unwrap()
    }
}

/// The request of an answer, but for its guidance and its salt.
fn request_of(answer: &Answer) -> Request {
    let mut request = Request::new(answer.prompt_ids().to_vec());
    (request.max_new_tokens, request.ignore_eos) =
        (Some(answer.max_new_tokens()), answer.ignore_eos());
    (request.decoding, request.nonce) = (answer.decoding(), answer.nonce().map(Into::into));
    request.stop_strings = answer.stop_strings().into();
    request
}

#[test]
fn calls_a_schema_and_a_stop_string_verify_with_their_bodies() {
    let model = Model::open("public");
    assert!(model.exchange("tools").reply().unwrap().ends_with("</tool_call>"));

    let stopped = model.exchange("stop");
    assert_eq!((stopped.stop(), stopped.reply()), (Stop::StopString, Some("It is s")));
    assert_eq!(model.prove(request_of(&stopped), None), stopped);

    let constrained = model.exchange("schema");
    let mut request = request_of(&constrained);
    request.prompt = vec![Message::new("user", "a")].into();
    let schema = r#"{"properties": {"day": {"enum": [3, "é"]}}, "required": ["day"]}"#;
    request.guidance = Guidance::default().with_json_schema(schema).unwrap();
    assert!(constrained.is_constrained());
    assert_eq!(model.prove(request, None), constrained);
}

#[test]
fn each_of_two_choices_verifies_and_a_public_key_draws_it_again() {
    let model = Model::open("public");
    let mut expected = model.expected("choices");
    expected.choice = Some(1);
    for answer in [model.exchange("choices"), model.verify("choices-1.proof", &expected)] {
        assert_eq!(answer.choice().unwrap().count, 2);
        assert_eq!(model.prove(request_of(&answer), None), answer);
    }
}

#[test]
fn a_streamed_response_verifies_after_its_earlier_turn() {
    let model = Model::open("public");
    let (first, mut expected) = (model.exchange("turn-1"), model.expected("turn-2"));
    (expected.earlier, expected.after) = (vec![model.bodies("turn-1")], Some(first));
    let second = model.verify("turn-2.proof", &expected);
    assert!(second.past().is_some() && second.reply() == Some("It is sunny."));
    assert_eq!(model.prove(request_of(&second), Some("turn-1.proof")), second);
}

#[test]
fn a_public_key_continues_its_prefix() {
    let request = Request::new(vec![Message::new("user", "a")]);
    let answer = Model::open("public").prove(request, Some("s.prefix"));
    assert!(answer.prefix_len() > 0 && answer.reply() == Some("It is sunny."));
}

#[test]
fn a_hiding_key_draws_the_same_under_top_p_and_continues_that_proof() {
    let model = Model::open("hiding");
    let stored = model.exchange("top-p");
    assert_eq!(stored.decoding().top_p(), Some(0.9));
    assert_eq!(model.prove(request_of(&stored), None), stored);

    let mut later = Request::new([stored.prompt_ids(), stored.completion_ids()].concat());
    later.max_new_tokens = Some(1);
    let reused = model.prove(later, Some("top-p.proof")).past().unwrap().tokens;
    assert!(reused > stored.prompt_len());
}

#[test]
fn a_hidden_prompt_opens_after_its_prefix_and_a_hiding_key_draws_the_same_again() {
    let model = Model::open("hiding");
    let mut expected = model.expected("hidden");
    expected.after = Some(model.verify("s.prefix", &Expected::default()));
    let stored = model.verify("hidden.proof", &expected);
    assert!(stored.is_prompt_hidden() && stored.prefix_len() > 0);
    assert_eq!(stored.prompt(), Some("<start>wind<start>"));
    assert!(!format!("{stored:?}").contains("<start>wind"));
    let mut request = request_of(&stored);
    request.salt = Some(SALT.parse().unwrap());
    assert_eq!(model.prove(request, Some("s.prefix")), stored);
}

#[test]
fn an_echo_and_a_score_verify_and_the_key_gives_the_same_scores() {
    let model = Model::open("hiding");
    let echo = model.exchange("echo");
    let ids = [echo.prompt_ids(), echo.completion_ids()].concat();
    let mut request = Request::new(ids[..1].to_vec());
    request.score = Some(ids[1..].to_vec().into());
    assert_eq!(model.prover().generate(&request, |_| ()).unwrap().scores(), echo.scores());

    let (mut expected, mut request) = (Expected::for_prompt("the rain"), Request::new("the rain"));
    (expected.score, request.score) = (Some(" in the".into()), Some(" in the".into()));
    assert_eq!(model.prove(request, None), model.verify("score.proof", &expected));
}

#[test]
fn a_certificate_answers_its_requests_as_the_key_still_does() {
    let model = Model::open("hiding");
    let requests = Request::read_all(model.folder.join("list.jsonl")).unwrap();
    let certificate = Certificate::verify(&model.commitment, model.folder.join("list.certificate"));
    let mut prover = model.prover();
    let anew = requests.iter().map(|request| prover.generate(request, |_| ()).unwrap());
    assert_eq!(certificate.unwrap().answers_to(&requests).unwrap(), Vec::from_iter(anew));
}

#[test]
fn a_tensor_programs_proof_verifies_and_its_key_proves_the_same_outputs_anew() {
    let file = |name| folder("tensors").join(name);
    let commitment = operators::Commitment::open(file("m.commitment")).unwrap();
    assert!(commitment.is_of(&program().unwrap()));
    let stored = operators::verify(&commitment, &std::fs::read(file("a.proof")).unwrap()).unwrap();
    assert_eq!(stored.values["x"], X.1);

    let key = operators::Key::open(file("m.key")).unwrap();
    let mut prover = operators::Prover::new(key, Device::cpu()).unwrap();
    let (_, proof) = prover.prove(&[X, K], Some("2f9c")).unwrap();
    assert_eq!(operators::verify(&commitment, &proof).unwrap(), stored);
}
