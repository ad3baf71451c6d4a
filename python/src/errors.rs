//! Sworn's errors as the exceptions of `_errors.py`.

use pyo3::prelude::*;
use sworn::Error;
use sworn::internal::options;

pyo3::import_exception!(sworn._errors, DeviceError);
pyo3::import_exception!(sworn._errors, FileError);
pyo3::import_exception!(sworn._errors, MissingLinkError);
pyo3::import_exception!(sworn._errors, ModelError);
pyo3::import_exception!(sworn._errors, ProverError);
pyo3::import_exception!(sworn._errors, Rejected);
pyo3::import_exception!(sworn._errors, RequestError);
pyo3::import_exception!(sworn._errors, ServerError);

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    Sworn(Error),
    Request(String),
    Threads(rayon::ThreadPoolBuildError),
    Python(PyErr),
    Crew(sworn_prover::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Sworn(error)
    }
}

impl From<options::Failure> for Failure {
    fn from(failure: options::Failure) -> Self {
        match failure {
            options::Failure::Sworn(error) => Self::Sworn(error),
            options::Failure::Request(problem) => Self::Request(problem),
        }
    }
}

impl From<sworn_prover::Error> for Failure {
    fn from(error: sworn_prover::Error) -> Self {
        Self::Crew(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let (raise, message): (fn(String) -> Self, _) = match failure {
            Failure::Python(error) => return error,
            Failure::Sworn(ref error @ Error::MissingLink { id, .. }) => {
                return MissingLinkError::new_err((format!("{error} (after=)"), id.to_string()));
            }
            Failure::Sworn(ref error @ Error::PendingBody { .. }) => {
                return ServerError::new_err((error.to_string(), 202));
            }
            Failure::Sworn(ref error @ Error::ErrorBody { ref code, .. }) => {
                let message = sworn_cli::visible(&error.to_string(), &[]);
                return ServerError::new_err((message, None::<u16>, code.clone()));
            }
            Failure::Sworn(error) => (exception(&error), format!("{error}{}", option_for(&error))),
            Failure::Crew(error) => (ProverError::new_err, error.to_string()),
            Failure::Request(problem) => (RequestError::new_err, problem),
            Failure::Threads(cause) => {
                (DeviceError::new_err, format!("cannot start the threads: {cause}"))
            }
        };
        // A traceback goes to a terminal, and a message can quote a stranger's file.
        raise(sworn_cli::visible(&message, &[]))
    }
}

/// The argument for the way out that a message ends with.
fn option_for(error: &Error) -> &'static str {
    match error {
        Error::Exists(_) | Error::PrefixExists(_) | Error::Occupied { .. } => " (force=True)",
        Error::TooLittleMemory { .. } => " (max_memory)",
        _ => "",
    }
}

fn exception(error: &Error) -> fn(String) -> PyErr {
    use Error::*;
    match error {
        Error::Rejected(_) => self::Rejected::new_err,
        Read { .. } | Write { .. } | TooLarge { .. } | NotText { .. } => FileError::new_err,
        Commitment(_) | Key { .. } | Exists(_) | Protected(_) => FileError::new_err,
        Occupied { .. } | PrefixExists(_) => FileError::new_err,
        InRequest { cause, .. } => exception(cause),
        Response(_) => ServerError::new_err,
        NoSuchModel(_) | Download { .. } | ModelFile { .. } | Model(_) => ModelError::new_err,
        Tokenizer(_) | ChatTemplate(_) => ModelError::new_err,
        NoCuda(_) | TooLittleMemory { .. } => DeviceError::new_err,
        Prover(_) | FaultyProof(_) => ProverError::new_err,
        _ => RequestError::new_err,
    }
}
