//! What can go wrong. Only [`Error::Rejected`] says anything about a proof.

use std::io;
use std::path::PathBuf;

/// The result of every fallible call.
pub type Result<T> = std::result::Result<T, Error>;

/// An error of an internal crate, whose type is not part of this API.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A message can quote a path or a checkpoint, so escape it before it goes to a terminal.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Error {
    #[error(transparent)]
    Rejected(#[from] Rejection),

    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path} is larger than {limit} bytes, the limit for a {kind}")]
    TooLarge { path: PathBuf, kind: &'static str, limit: u64 },
    #[error("{0} is not a Sworn commitment, key or proof")]
    UnknownFile(PathBuf),
    #[error("{path} is not UTF-8 text; save it as UTF-8")]
    NotText { path: PathBuf },
    #[error("the commitment cannot be used: {0}")]
    Commitment(Cause),
    #[error("the key {path} cannot be used: {cause}")]
    Key { path: PathBuf, cause: Cause },
    #[error(
        "{0} exists, and a key or commitment that is lost cannot be made again; choose another \
         name, or replace both with --force"
    )]
    Exists(PathBuf),
    #[error("{0} is a key or a commitment, which a proof never replaces; choose another name")]
    Protected(PathBuf),

    #[error("`{0}` is not a folder, and not a Hugging Face id such as openai-community/gpt2")]
    NoSuchModel(String),
    #[error("cannot get {model} from the Hugging Face Hub: {cause}")]
    Download { model: String, cause: Cause },
    #[error("{path} is malformed: {cause}")]
    ModelFile { path: PathBuf, cause: Cause },
    #[error(transparent)]
    Model(Cause),
    #[error("there is no shape `{name}`; the shapes are {known}")]
    UnknownShape { name: String, known: String },

    #[error("the model's tokenizer cannot be used: {0}")]
    Tokenizer(String),
    #[error("this model was committed with no tokenizer, so it has no text; use token ids")]
    NoTokenizer,
    #[error("this model has no chat template; give it a plain prompt, or use an instruct model")]
    NoChatTemplate,
    #[error("the model's chat template cannot be used: {0}")]
    ChatTemplate(String),
    /// The reason is in the words of the model's owner.
    #[error("the model's chat template refuses these messages: {reason:?}")]
    ChatRefused { reason: String },
    #[error("the chat has {count} messages; give it from 1 to {limit}")]
    MessageCount { count: usize, limit: usize },
    #[error("the prompt has no tokens; give it at least one")]
    EmptyPrompt,
    #[error("the prompt has the token id {id}, and this model's ids are under {vocabulary}")]
    UnknownToken { id: u32, vocabulary: usize },
    #[error(
        "the prompt has {tokens} tokens and this model's context is {context}; shorten it by {} \
         or more",
        tokens + 1 - context
    )]
    PromptTooLong { tokens: usize, context: usize },
    #[error(
        "a limit of {asked} new tokens does not fit: the prompt has {prompt} tokens and this \
         model's context is {context}; choose a limit from 1 to {}",
        context - prompt
    )]
    TokenLimit { asked: usize, prompt: usize, context: usize },
    #[error("this sampling cannot be proved: {0}")]
    Sampling(&'static str),
    #[error("a window of {window} tokens cannot be scored; choose one from 2 to {context}")]
    Window { window: usize, context: usize },
    #[error("the text has fewer than two tokens, so none can be scored")]
    NothingToScore,
    #[error("the {part} has {bytes} bytes; shorten it to {limit} or fewer")]
    TooManyBytes { part: &'static str, bytes: usize, limit: usize },

    #[error("{what} cannot be used: {cause}")]
    Groth16 { what: String, cause: Cause },
    #[error(transparent)]
    Build(#[from] crate::operators::BuildError),
    #[error("the tensor `{name}` {problem}")]
    Values { name: String, problem: crate::operators::ValueError },
    #[cfg(feature = "tensors")]
    #[error(transparent)]
    Tensor(#[from] crate::tensors::TensorError),

    #[error("CUDA cannot be used: {0}")]
    NoCuda(Cause),
    #[error(
        "this proof needs {} MiB of memory on {device}, the weights included, and {} MiB may be \
         used; prove fewer tokens, free some memory, or raise --max-memory",
        needed.div_ceil(1 << 20),
        available >> 20
    )]
    TooLittleMemory { device: String, needed: u64, available: u64 },
    /// A value left its range, or the device failed or ran out of memory.
    #[error(transparent)]
    Prover(Cause),
}

/// Why a proof is not accepted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// It is malformed, or for another model, or does not establish its statement.
    #[error(transparent)]
    Invalid(Cause),
    /// Its statement is not the one that was expected.
    #[error("the proof's {part} is not the expected one: {difference}")]
    Unexpected {
        /// Such as "prompt" or "nonce".
        part: &'static str,
        /// Where the two differ.
        difference: String,
    },
}

impl Error {
    #[cfg(feature = "prover")]
    pub(crate) fn prover(cause: impl Into<Cause>) -> Self {
        Self::Prover(cause.into())
    }

    pub(crate) fn invalid(cause: impl Into<sworn_verifier::Rejection>) -> Self {
        Rejection::Invalid(cause.into().into()).into()
    }
}
