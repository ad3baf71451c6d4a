//! The two ends of a proof by several workers. Python carries the bytes between them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use sworn::internal::{self, parts};
use sworn_engine::Obey;
use sworn_prover::crew::{Crew, Step, prove_together};
use sworn_verifier::Statement;

use crate::background;
use crate::errors::{Failure, Result};
use crate::key::Hardware;
use crate::request;
use crate::verify::{Commitment, Verified};

/// A request that fits its model.
#[pyclass(module = "sworn._native")]
pub struct Job {
    commitment: sworn::Commitment,
    /// With the tokens that have been generated so far.
    statement: Statement,
}

#[pymethods]
impl Job {
    #[staticmethod]
    #[pyo3(signature = (commitment, request, after = None))]
    fn check(
        py: Python,
        commitment: &Commitment,
        request: &str,
        after: Option<Verified>,
    ) -> PyResult<Self> {
        let (commitment, request) = (commitment.0.clone(), request::parse(request)?);
        background::run(py, Some(1), move || {
            let after = after.map(|Verified(answer)| answer);
            Ok(Self {
                statement: internal::statement(&commitment, &request, after.as_ref())?,
                commitment,
            })
        })
    }

    fn max_new_tokens(&self) -> usize {
        self.statement.max_new_tokens
    }

    /// Another call after a failure keeps the tokens so far, and nothing else.
    fn prove(&mut self, py: Python, workers: usize, ask: Bound<PyAny>) -> PyResult<Vec<u8>> {
        let (inner, mut crew) = (parts::commitment(&self.commitment), Carrier { workers, ask });
        let proof =
            sworn::Proof::from_bytes(prove_together(inner, &mut self.statement, &mut crew)?);
        let commitment = self.commitment.clone();
        background::run(py, None, move || {
            internal::check_new(&commitment, &proof, None)?;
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
    obey: Arc<Mutex<Obey>>,
    max_memory: u64,
    threads: Option<usize>,
}

#[pymethods]
impl Worker {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, hardware: Hardware) -> PyResult<Self> {
        background::run(py, hardware.threads, move || {
            let (prover, _) = hardware.load(sworn::Key::open(path)?)?;
            let (engine, max_memory) = parts::into_engine(prover);
            Ok(Self {
                obey: Arc::new(Mutex::new(engine.into_worker())),
                max_memory,
                threads: hardware.threads,
            })
        })
    }

    fn obey(&self, py: Python, order: &[u8]) -> PyResult<Vec<u8>> {
        let (obey, order, max_memory) = (Arc::clone(&self.obey), order.to_vec(), self.max_memory);
        background::run(py, self.threads, move || {
            let reply = obey.lock().expect("no earlier order panicked")(&order);
            Ok(reply.map_err(|error| parts::explain(error, max_memory))?)
        })
    }
}
