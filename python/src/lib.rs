//! `sworn._native`, which the Python files beside it wrap. `_native.pyi` has its types.

#![forbid(unsafe_code)]

mod answer;
mod background;
mod certificate;
mod crew;
mod errors;
mod key;
mod request;
mod verify;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::certificate::Certificate;
    #[pymodule_export]
    use crate::crew::{Job, Worker};
    #[pymodule_export]
    use crate::key::{Key, commit};
    #[pymodule_export]
    use crate::verify::{Commitment, Verified, proof_id, read_proof, save_proof};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The `sworn` command, once in a process.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| sworn_cli::main(arguments))
    }
}
