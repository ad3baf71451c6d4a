//! The two ends of a proof by several workers. Python carries the bytes between them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use sworn::internal::{self, Crew, Step};

use crate::background;
use crate::errors::{Failure, Result};
use crate::key::Hardware;
use crate::request::Options;
use crate::verify::Commitment;

/// A request that fits its model.
#[pyclass(module = "sworn._native")]
pub struct Job {
    commitment: sworn::Commitment,
    inner: internal::Job,
}

#[pymethods]
impl Job {
    #[staticmethod]
    fn check(py: Python, commitment: &Commitment, request: &str) -> PyResult<Self> {
        let (commitment, request) = (commitment.0.clone(), Options::parse(request)?.request()?);
        background::run(py, Some(1), move || {
            Ok(Self { inner: internal::Job::new(&commitment, &request)?, commitment })
        })
    }

    fn max_new_tokens(&self) -> usize {
        self.inner.max_new_tokens()
    }

    /// Another call after a failure keeps the tokens so far, and nothing else.
    fn prove(&mut self, py: Python, workers: usize, ask: Bound<PyAny>) -> PyResult<Vec<u8>> {
        let proof = self.inner.prove(&self.commitment, &mut Carrier { workers, ask })?;
        let commitment = self.commitment.clone();
        background::run(py, None, move || {
            internal::check_new(&commitment, &proof)?;
            Ok(proof.as_bytes().to_vec())
        })
    }
}

struct Carrier<'py> {
    workers: usize,
    ask: Bound<'py, PyAny>,
}

impl Crew for Carrier<'_> {
    type Error = Failure;

    fn workers(&self) -> usize {
        self.workers
    }

    fn ask(&mut self, step: Step, orders: Vec<(usize, Vec<u8>)>) -> Result<Vec<Vec<u8>>> {
        let replies = self.ask.call1((format!("{step:?}").to_lowercase(), orders));
        let replies = replies.and_then(|replies| replies.extract::<Vec<PyBackedBytes>>());
        Ok(replies.map_err(Failure::Python)?.iter().map(|reply| reply.to_vec()).collect())
    }
}

#[pyclass(frozen, module = "sworn._native")]
pub struct Worker {
    inner: Arc<Mutex<internal::Worker>>,
    threads: Option<usize>,
}

#[pymethods]
impl Worker {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, hardware: Hardware) -> PyResult<Self> {
        background::run(py, hardware.threads, move || {
            let (prover, _) = hardware.load(sworn::Key::open(path)?)?;
            let inner = Arc::new(Mutex::new(internal::Worker::new(prover)));
            Ok(Self { inner, threads: hardware.threads })
        })
    }

    fn obey(&self, py: Python, order: &[u8]) -> PyResult<Vec<u8>> {
        let (worker, order) = (Arc::clone(&self.inner), order.to_vec());
        background::run(py, self.threads, move || {
            Ok(worker.lock().expect("no earlier order panicked").obey(&order)?)
        })
    }
}
