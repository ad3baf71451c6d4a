//! Certificates, and the lists of requests that they answer.

use std::path::PathBuf;

use pyo3::prelude::*;
use sworn::{Request, internal};

use crate::answer::Fields;
use crate::background;
use crate::errors::Result;
use crate::request;
use crate::verify::Commitment;

#[derive(FromPyObject)]
pub enum Requests {
    Each(Vec<String>),
    File(PathBuf),
}

impl Requests {
    pub fn read(self) -> Result<Vec<Request>> {
        match self {
            Self::Each(all) => all.iter().map(|json| request::parse(json)).collect(),
            Self::File(path) => Ok(Request::read_all(path)?),
        }
    }
}

#[pyclass(frozen, module = "sworn._native")]
pub struct Certificate(pub sworn::Certificate);

#[pymethods]
impl Certificate {
    #[staticmethod]
    fn verify(
        py: Python,
        commitment: &Commitment,
        path: PathBuf,
        model_id: Option<String>,
    ) -> PyResult<Self> {
        let commitment = commitment.0.clone();
        background::run(py, None, move || {
            internal::check_model(&commitment, model_id.map(|hex| hex.parse()).transpose()?)?;
            Ok(Self(sworn::Certificate::verify(&commitment, path)?))
        })
    }

    /// All of them, which must be to just these requests if there are any.
    fn answers(&self, py: Python, requests: Option<Requests>) -> PyResult<Vec<Fields>> {
        let certificate = self.0.clone();
        background::run(py, Some(1), move || {
            let answers = match requests {
                Some(all) => certificate.answers_to(&all.read()?)?,
                None => certificate.answers()?.into(),
            };
            Ok(answers.iter().map(Fields::of).collect())
        })
    }

    /// The answer to each request, wherever it stands.
    fn find(&self, py: Python, requests: Requests) -> PyResult<Vec<Fields>> {
        let certificate = self.0.clone();
        background::run(py, Some(1), move || {
            let find = |request: &Request| Ok(Fields::of(&certificate.answer_to(request)?));
            requests.read()?.iter().map(find).collect()
        })
    }
}
