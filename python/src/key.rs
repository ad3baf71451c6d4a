//! Committing, and a key that goes to its device on first use.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sworn::internal;
use sworn::{CommitOptions, Device, Model, ModelOptions, Proof, Prover};

use crate::answer::Fields;
use crate::background;
use crate::certificate::{Certificate, Requests};
use crate::errors::{Failure, Result};
use crate::request;
use crate::verify::Commitment;

/// `_key.Hardware`, whose values Python has checked.
#[derive(FromPyObject)]
pub struct Hardware {
    device: String,
    pub threads: Option<usize>,
    max_memory: Option<u64>,
}

impl Hardware {
    fn open(&self) -> Result<Device> {
        Ok(match self.device.as_str() {
            "cpu" => Device::cpu(),
            "cuda" => Device::cuda()?,
            _ => Device::cuda().unwrap_or_else(|_| Device::cpu()),
        })
    }

    /// With the device's name.
    pub fn load(&self, key: sworn::Key) -> Result<(Prover, String)> {
        let device = self.open()?;
        let name = device.name();
        Ok((Prover::new(key, device)?.with_max_memory(self.max_memory.unwrap_or(u64::MAX)), name))
    }
}

/// By name, since `public` taken for `force` would publish a commitment that hides nothing.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    revision: Option<String>,
    context: Option<usize>,
    public: bool,
    force: bool,
}

#[pyfunction]
pub fn commit(
    py: Python,
    model: PathBuf,
    name: PathBuf,
    settings: Settings,
    hardware: Hardware,
) -> PyResult<()> {
    let (mut how, mut which) = (CommitOptions::default(), ModelOptions::default());
    (which.revision, which.context) = (settings.revision, settings.context);
    (how.public, how.force) = (settings.public, settings.force);
    background::run(py, hardware.threads, move || {
        how.check_destination(&name)?;
        let device = hardware.open()?;
        Ok(sworn::commit(&Model::open(model, &which)?, name, &how, &device).map(drop)?)
    })
}

#[pyclass(frozen, module = "sworn._native")]
pub struct Key(Arc<Shared>);

struct Shared {
    key: sworn::Key,
    hardware: Hardware,
    loaded: Mutex<Option<(Prover, String)>>,
}

impl Shared {
    /// Calls from several threads take turns.
    fn with_prover<T>(&self, work: impl FnOnce(&mut Prover, &str) -> Result<T>) -> Result<T> {
        let mut slot = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        // It is out of its place meanwhile, so a panic drops it and the next call loads another.
        let load = || self.hardware.load(self.key.clone());
        let (mut prover, device) = slot.take().map_or_else(load, Ok)?;
        let outcome = work(&mut prover, &device);
        *slot = Some((prover, device));
        outcome
    }
}

impl Drop for Shared {
    /// Freeing a GPU's memory makes its context current, so that too needs another thread.
    fn drop(&mut self) {
        if let Some(loaded) = self.loaded.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            let _ = std::thread::Builder::new().spawn(|| drop(loaded)).map(|thread| thread.join());
        }
    }
}

fn parse_all(requests: &[String]) -> PyResult<Vec<sworn::Request>> {
    requests.iter().map(|request| request::parse(request).map_err(PyErr::from)).collect()
}

/// A failure becomes an exception that is not raised.
fn values_or_errors<'py, T, U: IntoPyObject<'py>>(
    py: Python<'py>,
    outcomes: Vec<sworn::Result<T>>,
    convert: impl Fn(T) -> U,
) -> PyResult<Vec<Py<PyAny>>> {
    let converted = |outcome| match outcome {
        Ok(value) => convert(value).into_py_any(py),
        Err(error) => PyErr::from(Failure::from(error)).into_py_any(py),
    };
    outcomes.into_iter().map(converted).collect()
}

#[pymethods]
impl Key {
    #[staticmethod]
    fn load(py: Python, path: PathBuf, hardware: Hardware) -> PyResult<(Self, Commitment)> {
        background::run(py, hardware.threads, move || {
            let key = sworn::Key::open(path)?;
            let commitment = Commitment(key.commitment().clone());
            Ok((Self(Arc::new(Shared { key, hardware, loaded: Mutex::default() })), commitment))
        })
    }

    fn device(&self, py: Python) -> PyResult<String> {
        let shared = Arc::clone(&self.0);
        let threads = shared.hardware.threads;
        background::run(py, threads, move || shared.with_prover(|_, device| Ok(device.into())))
    }

    fn check(&self, py: Python, request: &str) -> PyResult<()> {
        let (key, request) = (self.0.key.clone(), request::parse(request)?);
        background::run(py, Some(1), move || Ok(key.check(&request)?))
    }

    fn prefix(&self, py: Python, system: String) -> PyResult<Vec<u8>> {
        let shared = Arc::clone(&self.0);
        background::run(py, shared.hardware.threads, move || {
            shared.key.check_prefix(&system)?;
            shared.with_prover(|prover, _| Ok(prover.prefix(&system)?.as_bytes().to_vec()))
        })
    }

    fn certify(
        &self,
        py: Python,
        lists: Vec<Requests>,
        path: PathBuf,
        force: bool,
    ) -> PyResult<Certificate> {
        let shared = Arc::clone(&self.0);
        background::run(py, shared.hardware.threads, move || {
            let lists = lists.into_iter().map(Requests::read).collect::<Result<Vec<_>>>()?;
            let lists: Vec<_> = lists.iter().map(Vec::as_slice).collect();
            shared.with_prover(|prover, _| {
                Ok(Certificate(internal::certify(prover, &lists, &path, force)?.certificate))
            })
        })
    }

    fn generate(
        &self,
        py: Python,
        request: &str,
        on_text: Option<&Bound<PyAny>>,
    ) -> PyResult<Fields> {
        let (shared, request) = (Arc::clone(&self.0), request::parse(request)?);
        background::run_with_text(py, shared.hardware.threads, on_text, move |report| {
            shared.key.check(&request)?;
            shared.with_prover(|prover, _| Ok(Fields::of(&prover.generate(&request, report)?)))
        })
    }

    fn generate_all(&self, py: Python, requests: Vec<String>) -> PyResult<Vec<Py<PyAny>>> {
        let (shared, requests) = (Arc::clone(&self.0), parse_all(&requests)?);
        let answers = background::run(py, shared.hardware.threads, move || {
            shared.with_prover(|prover, _| Ok(prover.generate_all(&requests)))
        })?;
        values_or_errors(py, answers, |answer| Fields::of(&answer))
    }

    fn prove_all(&self, py: Python, requests: Vec<String>) -> PyResult<Vec<Py<PyAny>>> {
        let (shared, requests) = (Arc::clone(&self.0), parse_all(&requests)?);
        let proofs = background::run(py, shared.hardware.threads, move || {
            shared.with_prover(|prover, _| {
                let outcomes = prover.generate_all(&requests);
                let answers = Vec::from_iter(outcomes.iter().flatten().cloned());
                let mut proofs = prover.prove_all(&answers).into_iter();
                let mut next = || proofs.next().expect("each answer has an outcome");
                Ok(Vec::from_iter(outcomes.into_iter().map(|answer| answer.and_then(|_| next()))))
            })
        })?;
        values_or_errors(py, proofs, |proof| proof.as_bytes().to_vec())
    }

    fn prove(
        &self,
        py: Python,
        request: &str,
        after: Option<&[u8]>,
        on_text: Option<&Bound<PyAny>>,
    ) -> PyResult<Vec<u8>> {
        let (shared, mut request) = (Arc::clone(&self.0), request::parse(request)?);
        request.after = after.map(|bytes| Proof::from_bytes(bytes.into()));
        background::run_with_text(py, shared.hardware.threads, on_text, move |report| {
            shared.key.check(&request)?;
            shared.with_prover(|prover, _| {
                prover.prepare(&request)?;
                let answer = prover.generate(&request, report)?;
                Ok(prover.prove(&answer)?.as_bytes().to_vec())
            })
        })
    }
}
