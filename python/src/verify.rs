//! Commitments, proofs' files and answers.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use sworn::internal::{self, Chain, Link, tokens};
use sworn::openai::{RequestBody, ResponseBody};
use sworn::{Answer, Prompt, Proof};

use crate::background;
use crate::errors::Failure;
use crate::request;

#[pyclass(frozen, module = "sworn._native")]
pub struct Commitment(pub sworn::Commitment);

#[pymethods]
impl Commitment {
    #[staticmethod]
    fn parse(py: Python, data: &[u8]) -> PyResult<Self> {
        let data = data.to_vec();
        background::run(py, Some(1), move || Ok(Self(sworn::Commitment::from_bytes(&data)?)))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        background::run(py, Some(1), move || Ok(Self(sworn::Commitment::open(path)?)))
    }

    fn model_id(&self) -> String {
        self.0.id().to_string()
    }

    fn context(&self) -> usize {
        self.0.context()
    }

    fn stages(&self) -> usize {
        self.0.blocks() + 2
    }

    fn end_tokens(&self) -> Vec<u32> {
        self.0.end_tokens().into()
    }

    fn encode(&self, text: &str, adds_special: bool) -> PyResult<Vec<u32>> {
        let encode = if adds_special { tokens::encode_whole } else { tokens::encode };
        Ok(encode(&self.0, text).map_err(Failure::from)?)
    }

    fn decode(&self, ids: Vec<u32>, shows_special: bool) -> PyResult<String> {
        Ok(tokens::decode(&self.0, &ids, shows_special).map_err(Failure::from)?)
    }

    /// The text of a request's chat.
    fn render(&self, request: &str) -> PyResult<String> {
        let Prompt::Chat(messages) = request::parse(request)?.prompt else {
            return Err(Failure::Request("a chat is a list of messages".into()).into());
        };
        Ok(tokens::render(&self.0, &messages).map_err(Failure::from)?)
    }

    fn verify(&self, py: Python, proof: Body, options: &str, checks: Checks) -> PyResult<Verdict> {
        let (commitment, mut expected) = (self.0.clone(), request::expected(options)?);
        background::run(py, None, move || {
            expected.model_id = checks.model_id.map(|hex| hex.parse()).transpose()?;
            let response = |body: Body| body.read(ResponseBody::from_bytes, ResponseBody::open);
            expected.response = checks.response.map(response).transpose()?;
            let request = |body: Body| body.read(RequestBody::from_bytes, RequestBody::open);
            expected.request = checks.request.map(request).transpose()?;
            expected.choice = checks.choice;
            for (earlier, answered) in checks.earlier {
                expected.earlier.push((request(earlier)?, response(answered)?));
            }
            expected.completion = checks.completion;
            expected.completion_ids = checks.completion_ids;
            let links: Vec<_> = checks.after.into_iter().map(Earlier::into_link).collect();
            let chain = Chain::verify(&commitment, &links)?;
            let (proof, was_file) = match proof {
                Body::Bytes(bytes) => (Proof::from_bytes(bytes.to_vec()), false),
                Body::File(path) => (chain.open(&path)?, true),
            };
            let answer = chain.check(&proof, expected.clone())?;
            let remarks = Remarks {
                cut_by_prover: expected.is_cut_by_prover(&answer),
                seed_chosen_by_prover: expected.is_seed_chosen_by_prover(&answer),
                choice: answer.choice().map(|choice| choice.index),
            };
            Ok((
                Fields::of(&answer),
                remarks,
                Verified(answer),
                was_file.then(|| proof.as_bytes().into()),
            ))
        })
    }
}

/// The answer, what stands for the proof, and the proof's bytes if they were read from a file.
type Verdict = (Fields, Remarks, Verified, Option<Vec<u8>>);

/// The fields of `sworn.Answer` that only `verify` knows.
#[derive(IntoPyObject)]
pub struct Remarks {
    cut_by_prover: bool,
    seed_chosen_by_prover: bool,
    choice: Option<usize>,
}

/// Only `verify` makes one.
#[pyclass(frozen, from_py_object, module = "sworn._native")]
#[derive(Clone)]
pub struct Verified(pub Answer);

#[derive(FromPyObject)]
#[expect(clippy::large_enum_variant, reason = "there is one for each link of a chain")]
enum Earlier {
    Verified(Verified),
    Unverified(Body),
}

impl Earlier {
    fn into_link(self) -> Link {
        match self {
            Self::Verified(Verified(answer)) => Link::Verified(answer.into()),
            Self::Unverified(Body::Bytes(bytes)) => Link::Proof(Proof::from_bytes(bytes.to_vec())),
            Self::Unverified(Body::File(path)) => Link::File(path),
        }
    }
}

/// What only `verify` takes.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Checks {
    after: Vec<Earlier>,
    model_id: Option<String>,
    request: Option<Body>,
    response: Option<Body>,
    choice: Option<usize>,
    earlier: Vec<(Body, Body)>,
    completion: Option<String>,
    completion_ids: Option<Vec<u32>>,
}

#[derive(FromPyObject)]
enum Body {
    Bytes(PyBackedBytes),
    File(PathBuf),
}

impl Body {
    fn read<T>(
        self,
        from_bytes: fn(&[u8]) -> sworn::Result<T>,
        open: fn(PathBuf) -> sworn::Result<T>,
    ) -> sworn::Result<T> {
        match self {
            Self::Bytes(bytes) => from_bytes(&bytes),
            Self::File(path) => open(path),
        }
    }
}

#[pyfunction]
pub fn read_proof(py: Python, path: PathBuf) -> PyResult<Vec<u8>> {
    background::run(py, Some(1), move || Ok(Proof::open(path)?.as_bytes().to_vec()))
}

#[pyfunction]
pub fn proof_id(proof: &[u8]) -> String {
    Proof::from_bytes(proof.into()).id().to_string()
}

#[pyfunction]
pub fn save_proof(py: Python, proof: &[u8], path: PathBuf, force: bool) -> PyResult<()> {
    let proof = Proof::from_bytes(proof.into());
    background::run(py, Some(1), move || Ok(internal::save_proof(&proof, &path, force)?))
}

/// Those of `sworn.Answer`, as a dictionary.
#[derive(IntoPyObject)]
pub struct Fields {
    model_id: String,
    prompt: Option<String>,
    completion: Option<String>,
    reply: Option<String>,
    prompt_ids: Vec<u32>,
    completion_ids: Vec<u32>,
    stop: &'static str,
    max_new_tokens: usize,
    ignore_eos: bool,
    temperature: Option<f64>,
    seed: Option<u64>,
    top_k: Option<u32>,
    nonce: Option<String>,
    top_p: Option<f64>,
    stop_strings: Vec<String>,
    constrained: bool,
    reused_tokens: usize,
    earlier_proof_id: Option<String>,
    prompt_tokens: usize,
    prompt_hidden: bool,
    prefix_tokens: usize,
    continuation: Option<String>,
    continuation_ids: Vec<u32>,
    log_probability: Option<f64>,
    is_greedy: Option<bool>,
    token_log_probabilities: Vec<f64>,
}

impl Fields {
    pub fn of(answer: &Answer) -> Self {
        Self {
            model_id: answer.model_id().to_string(),
            prompt: answer.prompt().map(Into::into),
            completion: answer.completion().map(Into::into),
            reply: answer.reply().map(Into::into),
            prompt_ids: answer.prompt_ids().into(),
            completion_ids: answer.completion_ids().into(),
            stop: answer.stop().name(),
            max_new_tokens: answer.max_new_tokens(),
            ignore_eos: answer.ignore_eos(),
            temperature: answer.decoding().temperature(),
            seed: answer.decoding().seed(),
            top_k: answer.decoding().top_k(),
            nonce: answer.nonce().map(Into::into),
            top_p: answer.decoding().top_p(),
            stop_strings: answer.stop_strings().into(),
            constrained: answer.is_constrained(),
            reused_tokens: answer.past().map_or(0, |past| past.tokens),
            earlier_proof_id: answer.past().map(|past| past.proof_id.to_string()),
            prompt_tokens: answer.prompt_len(),
            prompt_hidden: answer.is_prompt_hidden(),
            prefix_tokens: answer.prefix_len(),
            continuation: answer.continuation().map(Into::into),
            continuation_ids: answer.continuation_ids().into(),
            log_probability: answer.log_probability(),
            is_greedy: answer.is_greedy(),
            token_log_probabilities: answer
                .scores()
                .iter()
                .map(|own| own.log_probability)
                .collect(),
        }
    }
}
