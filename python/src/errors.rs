//! Sworn's errors as the exceptions of `_errors.py`.

use pyo3::prelude::*;
use sworn::Error;

pyo3::import_exception!(sworn._errors, DeviceError);
pyo3::import_exception!(sworn._errors, FileError);
pyo3::import_exception!(sworn._errors, ModelError);
pyo3::import_exception!(sworn._errors, ProverError);
pyo3::import_exception!(sworn._errors, Rejected);
pyo3::import_exception!(sworn._errors, RequestError);

/// The command's options, as Python spells them.
const OPTIONS: [(&str, &str); 3] =
    [(" --force", " force=True"), (" --max-memory", " max_memory"), (" --revision", " revision=")];

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    Sworn(Error),
    Request(String),
    Threads(rayon::ThreadPoolBuildError),
    /// A new proof does not verify.
    Faulty(Error),
    Python(PyErr),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Sworn(error)
    }
}

impl From<sworn::internal::CrewError> for Failure {
    fn from(error: sworn::internal::CrewError) -> Self {
        Self::Sworn(Error::Prover(error.into()))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let (raise, message): (fn(String) -> Self, _) = match failure {
            Failure::Python(error) => return error,
            Failure::Sworn(error) => (exception(&error), error.to_string()),
            Failure::Request(problem) => (RequestError::new_err, problem),
            Failure::Threads(cause) => {
                (DeviceError::new_err, format!("cannot start the threads: {cause}"))
            }
            Failure::Faulty(cause) => (
                ProverError::new_err,
                format!(
                    "the new proof does not verify ({cause}); this is faulty hardware, or a bug in \
                     Sworn"
                ),
            ),
        };
        let message = OPTIONS.iter().fold(message, |text, (flag, name)| text.replace(flag, name));
        // A traceback goes to a terminal, and a message can quote a stranger's file.
        raise(sworn_cli::visible(&message, &[]))
    }
}

fn exception(error: &Error) -> fn(String) -> PyErr {
    use Error::*;
    match error {
        Error::Rejected(_) => self::Rejected::new_err,
        Read { .. } | Write { .. } | TooLarge { .. } | UnknownFile(_) | NotText { .. } => {
            FileError::new_err
        }
        Commitment(_) | Key { .. } | Exists(_) | Protected(_) => FileError::new_err,
        NoSuchModel(_) | Download { .. } | ModelFile { .. } | Model(_) => ModelError::new_err,
        Tokenizer(_) | ChatTemplate(_) => ModelError::new_err,
        NoCuda(_) | TooLittleMemory { .. } => DeviceError::new_err,
        Prover(_) => ProverError::new_err,
        _ => RequestError::new_err,
    }
}
