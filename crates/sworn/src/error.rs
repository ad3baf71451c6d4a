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
    /// The proof is neither accepted nor rejected.
    #[error(
        "a link of the chain is missing: {} BLAKE3 hash is {id}",
        if *needs_prefix {
            "the answer follows a hidden system prompt, which must be the prefix that the model's \
             owner published; give that and each earlier turn's proof. The missing file's"
        } else {
            "give the earlier proof whose"
        }
    )]
    #[non_exhaustive]
    MissingLink { id: crate::ProofId, needs_prefix: bool },

    #[error("cannot read {path}: {cause}")]
    #[non_exhaustive]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {path}: {cause}")]
    #[non_exhaustive]
    Write { path: PathBuf, cause: io::Error },
    #[error("{path} is larger than {limit} bytes, the limit for a {kind}")]
    #[non_exhaustive]
    TooLarge { path: PathBuf, kind: &'static str, limit: u64 },
    #[error("{path} is not UTF-8 text; save it as UTF-8")]
    #[non_exhaustive]
    NotText { path: PathBuf },
    #[error("the commitment cannot be used: {0}")]
    Commitment(Cause),
    #[error("the key {path} cannot be used: {cause}")]
    #[non_exhaustive]
    Key { path: PathBuf, cause: Cause },
    #[error(
        "{0} exists, and a key or commitment that is lost cannot be made again; choose another \
         name, or replace both by force"
    )]
    Exists(PathBuf),
    #[error("`{0}` names a folder; end it with a name for the two files, as in `out/gpt2`")]
    NoName(PathBuf),
    #[error("{0} is a key or a commitment, which a proof never replaces; choose another name")]
    Protected(PathBuf),
    #[error(
        "{0} is a prefix, and the answers after it cannot be verified without it; choose another \
         name, or replace it by force"
    )]
    PrefixExists(PathBuf),
    #[error("{path} exists and is no {kind}; choose another name, or replace it by force")]
    #[non_exhaustive]
    Occupied { path: PathBuf, kind: &'static str },

    #[error("a model id is 64 hex digits, as `sworn commit` and `sworn inspect` print it")]
    NotAModelId,
    #[error("the request cannot be used: {0}")]
    Request(#[from] crate::openai::Refusal),
    #[error(
        "the request refers to the response {id:?}; give that earlier request and response too"
    )]
    #[non_exhaustive]
    MissingTurn { id: String },
    #[error("the response cannot be used: {0}")]
    Response(String),
    #[error(
        "the {kind} is a server's 202 body, which says that the proof is pending; fetch the proof \
         again until the status is 200"
    )]
    #[non_exhaustive]
    PendingBody { kind: &'static str },
    /// The code and the message are in the server's words.
    #[error(
        "the {kind} is a server's error body{}: {message:?}",
        code.as_ref().map(|code| format!(", with the code {code:?}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    ErrorBody { kind: &'static str, code: Option<String>, message: String },

    #[error("`{0}` is not a folder, and not a Hugging Face id such as openai-community/gpt2")]
    NoSuchModel(String),
    #[error("{0} is on this disk, and a revision is for an id on the Hub; leave one of them out")]
    RevisionOfFolder(PathBuf),
    #[error("cannot get {model} from the Hugging Face Hub: {cause}")]
    #[non_exhaustive]
    Download { model: String, cause: Cause },
    #[error("{path} is malformed: {cause}")]
    #[non_exhaustive]
    ModelFile { path: PathBuf, cause: Cause },
    #[error(transparent)]
    Model(Cause),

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
    #[non_exhaustive]
    ChatRefused { reason: String },
    /// `index` counts from 0.
    #[error(
        "message {}, of the role {role:?}, would not reach the prompt: the model's chat template \
         leaves it out or cuts it; give it another role or place, or remove it",
        index + 1
    )]
    #[non_exhaustive]
    MessageLost { index: usize, role: String },
    #[error("the chat has {count} messages; give it from 1 to {limit}")]
    #[non_exhaustive]
    MessageCount { count: usize, limit: usize },
    #[error("the prompt has no tokens; give it at least one")]
    EmptyPrompt,
    #[error("the prompt has the token id {id}, and this model's ids are under {vocabulary}")]
    #[non_exhaustive]
    UnknownToken { id: u32, vocabulary: usize },
    #[error(
        "the prompt has {tokens} tokens and this model's context is {context}; shorten it by {} \
         or more",
        tokens + 1 - context
    )]
    #[non_exhaustive]
    PromptTooLong { tokens: usize, context: usize },
    #[error(
        "a limit of {asked} new tokens does not fit: the prompt has {prompt} tokens and this \
         model's context is {context}; choose a limit from 1 to {}",
        context - prompt
    )]
    #[non_exhaustive]
    TokenLimit { asked: usize, prompt: usize, context: usize },
    #[error("this sampling is refused: {0}")]
    Sampling(String),
    #[error("the stop strings cannot be used: {0}")]
    StopStrings(String),
    #[error("the schema cannot be used: {0}")]
    Schema(String),
    #[error("the tools cannot be used: {0}")]
    Tools(String),
    #[error(
        "the tool {name:?} would not reach the prompt: the model's chat template leaves it out; use \
         a model that takes tools, or remove it"
    )]
    #[non_exhaustive]
    ToolLost { name: String },
    #[error("the chat template's arguments cannot be used: {0}")]
    TemplateKwargs(String),
    #[error("the proof to continue cannot be used: {0}")]
    After(Cause),
    #[error("a salt is 32 to 128 hex digits, drawn at random, as `openssl rand -hex 16` prints")]
    NotASalt,
    #[error("the prompt cannot be hidden: {0}")]
    HiddenPrompt(String),
    #[error("the hidden system prompt cannot be used: {0}")]
    Prefix(String),
    #[error("this cannot be scored: {0}")]
    Score(String),
    #[error("there is no request to prove; give at least one")]
    NoRequests,
    /// `index` counts from 0.
    #[error("request {}: {cause}", index + 1)]
    #[non_exhaustive]
    InRequest { index: usize, cause: Box<Error> },
    /// `line` counts from 1.
    #[error("line {line} of {path} is no request: {cause}")]
    #[non_exhaustive]
    RequestLine { path: PathBuf, line: usize, cause: crate::openai::Refusal },
    #[error("a window of {window} tokens cannot be scored; choose one from 2 to {context}")]
    #[non_exhaustive]
    Window { window: usize, context: usize },
    #[error("the text has fewer than two tokens, so none can be scored")]
    NothingToScore,
    #[error("the {part} has {bytes} bytes; shorten it to {limit} or fewer")]
    #[non_exhaustive]
    TooManyBytes { part: &'static str, bytes: usize, limit: usize },

    #[error("{what} cannot be used: {cause}")]
    #[non_exhaustive]
    Groth16 { what: String, cause: Cause },
    #[error(transparent)]
    Build(#[from] crate::operators::BuildError),
    #[error("the tensor `{name}` {problem}")]
    #[non_exhaustive]
    Values { name: String, problem: crate::operators::ValueError },
    #[cfg(feature = "tensors")]
    #[error(transparent)]
    Tensor(#[from] crate::tensors::TensorError),

    #[error("CUDA cannot be used: {0}")]
    NoCuda(Cause),
    #[error(
        "this proof needs {} MiB of memory on {device}, the weights included, and {} MiB may be \
         used; prove less at once, free some memory, or raise the memory limit",
        needed.div_ceil(1 << 20),
        available >> 20
    )]
    #[non_exhaustive]
    TooLittleMemory { device: String, needed: u64, available: u64 },
    #[error(
        "the new proof does not verify ({0}), so it was not kept; this is faulty hardware, or a \
         bug in Sworn"
    )]
    FaultyProof(Cause),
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
    #[non_exhaustive]
    Unexpected {
        /// Such as "prompt" or "nonce".
        part: &'static str,
        /// Where the two differ.
        difference: String,
    },
    /// A server's response says something that the proof does not.
    #[error("the proof does not establish the response: {0}")]
    Response(String),
}

/// Each variant of an internal crate's error becomes the one of its name.
macro_rules! adopt {
    ($from:ident: $($variant:ident $fields:tt),* $(; $($wrapper:ident),*)?) => {
        #[doc(hidden)]
        impl From<$from::Error> for Error {
            fn from(error: $from::Error) -> Self {
                use $from::Error as Internal;
                match error {
                    $(Internal::$variant $fields => Self::$variant $fields,)*
                    $($(Internal::$wrapper(inner) => inner.into(),)*)?
                }
            }
        }
    };
}

adopt!(sworn_files: Read { path, cause }, Write { path, cause }, TooLarge { path, kind, limit },
    NotText { path }, Exists(path));
adopt!(sworn_text: Tokenizer(problem), ChatTemplate(problem), ChatRefused { reason },
    MessageLost { index, role }, ToolLost { name }, Schema(problem),
    MessageCount { count, limit }, TooManyBytes { part, bytes, limit });
#[cfg(feature = "prover")]
adopt!(sworn_checkpoints: NoSuchModel(name), RevisionOfFolder(path), Download { model, cause },
    ModelFile { path, cause }, Model(cause); File, Text);

impl Error {
    /// The limit of a file, for its contents.
    pub(crate) fn check_size(part: &'static str, contents: &[u8], limit: usize) -> Result<()> {
        match contents.len() {
            bytes if bytes > limit => Err(Self::TooManyBytes { part, bytes, limit }),
            _ => Ok(()),
        }
    }

    #[cfg(feature = "prover")]
    pub(crate) fn prover(cause: impl Into<Cause>) -> Self {
        Self::Prover(cause.into())
    }

    #[cfg(feature = "prover")]
    pub(crate) fn faulty(rejection: Self) -> Self {
        use sworn_verifier::Rejection::TooMuchWork;
        match rejection {
            Self::Rejected(Rejection::Invalid(cause))
                if cause.downcast_ref() == Some(&TooMuchWork) =>
            {
                Self::Prover(cause)
            }
            other => Self::FaultyProof(other.into()),
        }
    }

    /// Says which of many requests is at fault.
    pub(crate) fn in_request(self, index: usize) -> Self {
        Self::InRequest { index, cause: self.into() }
    }

    pub(crate) fn invalid(cause: impl Into<sworn_verifier::Rejection>) -> Self {
        match cause.into() {
            sworn_verifier::Rejection::MissingPast(id) => {
                Self::MissingLink { id: crate::ProofId(id), needs_prefix: false }
            }
            cause => Rejection::Invalid(cause.into()).into(),
        }
    }
}
