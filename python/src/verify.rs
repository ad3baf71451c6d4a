//! Commitments, proofs' files, and the check of a proof.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use sworn::internal::{self, Chain, Link, tokens};
use sworn::openai::{RequestBody, ResponseBody};
use sworn::{Answer, Prompt, Proof};

use crate::answer::{Fields, Remarks};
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

    fn verify(&self, py: Python, proof: Body, options: &str, inputs: Inputs) -> PyResult<Verdict> {
        let (commitment, mut expected) = (self.0.clone(), request::expected(options)?);
        background::run(py, None, move || {
            let response = |body: Body| body.read(ResponseBody::from_bytes, ResponseBody::open);
            expected.response = inputs.response.map(response).transpose()?;
            let request = |body: Body| body.read(RequestBody::from_bytes, RequestBody::open);
            expected.request = inputs.request.map(request).transpose()?;
            for (earlier, answered) in inputs.earlier {
                expected.earlier.push((request(earlier)?, response(answered)?));
            }
            let links: Vec<_> = inputs.after.into_iter().map(Earlier::into_link).collect();
            let chain = Chain::verify(&commitment, &links)?;
            let (proof, was_file) = match proof {
                Body::Bytes(bytes) => (Proof::from_bytes(bytes.to_vec()), false),
                Body::File(path) => (chain.open(&path)?, true),
            };
            let answer = chain.check(&proof, expected.clone())?;
            Ok((
                Fields::of(&answer),
                Remarks::on(&answer, &expected),
                Verified(answer),
                was_file.then(|| proof.as_bytes().into()),
            ))
        })
    }
}

/// The answer, what stands for the proof, and the proof's bytes if they were read from a file.
type Verdict = (Fields, Remarks, Verified, Option<Vec<u8>>);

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

/// The arguments of `verify` that JSON cannot carry.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Inputs {
    after: Vec<Earlier>,
    request: Option<Body>,
    response: Option<Body>,
    earlier: Vec<(Body, Body)>,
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
