//! The public half of a committed model.

use std::path::Path;
use std::sync::Arc;

use sworn_text::Tokenizer;
use sworn_text::tokenizer::Definition;

use crate::difference::agree;
use crate::{Error, ModelId, Result};

const CONFIG_BYTES: usize = sworn_verifier::Description::CONFIG_BYTES;
const COMPILER_BYTES: usize = 256;

/// A model's program, its tokenizer, and hiding commitments to its weights. Clones share them.
#[derive(Clone)]
pub struct Commitment {
    inner: Arc<sworn_verifier::Commitment>,
    tokenizer: Option<Arc<Tokenizer>>,
    /// Why it has none, if its file has one that cannot be read. Ids need none.
    tokenizer_problem: Option<Arc<str>>,
}

debug_by_name!(Commitment);

impl Commitment {
    /// A larger file is refused before it is read.
    pub const MAX_BYTES: u64 = sworn_verifier::Commitment::MAX_BYTES;

    /// Reads and checks a commitment's file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&crate::screened::commitment(sworn_files::Source::open(path.as_ref())?)?)
    }

    /// Checks a commitment's bytes. If its tokenizer cannot be read, only what needs text fails.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        crate::screened::refuse_notice_as_commitment(bytes)?;
        let inner = sworn_verifier::Commitment::from_bytes(bytes);
        let inner = inner.map_err(|cause| Error::Commitment(cause.into()))?;
        if !inner.program().graph().is_model() {
            return Err(Error::Commitment(
                "it is of a tensor program, not a language model".into(),
            ));
        }
        let sworn_verifier::Description { compiler, config, tokenizer, .. } = inner.description();
        if config.len() > CONFIG_BYTES || compiler.len() > COMPILER_BYTES {
            let problem = format!(
                "its configuration passes {CONFIG_BYTES} bytes, or the name of its compiler \
                 {COMPILER_BYTES}"
            );
            return Err(Error::Commitment(problem.into()));
        }
        let definition = (!tokenizer.is_empty()).then(|| Definition::parse(tokenizer));
        let (tokenizer, tokenizer_problem) =
            match definition.map(|parsed| Tokenizer::new(parsed?)).transpose() {
                Err(sworn_text::Error::Tokenizer(problem)) => (None, Some(problem.into())),
                read => (read?.map(Arc::new), None),
            };
        let commitment = Self { inner: Arc::new(inner), tokenizer, tokenizer_problem };
        commitment.lend_spelling(&commitment.inner);
        Ok(commitment)
    }

    /// To a reading of the same bytes by the verifier's crate, which reads no tokenizer.
    pub(crate) fn lend_spelling(&self, to: &sworn_verifier::Commitment) {
        if let Some(tokenizer) = &self.tokenizer {
            to.spell_with(tokenizer.clone());
        }
    }

    /// The hash of the commitment's bytes, which every proof names.
    pub fn id(&self) -> ModelId {
        ModelId(self.inner.id())
    }

    /// The most tokens in a prompt and its completion together.
    pub fn context(&self) -> usize {
        self.inner.program().graph().context
    }

    /// How many token ids there are.
    pub fn vocabulary(&self) -> usize {
        self.inner.program().graph().vocabulary
    }

    /// How many blocks lie between the embedding and the head.
    pub fn blocks(&self) -> usize {
        self.inner.program().stages() - 2
    }

    /// How many weights the program commits to. A tied head counts apart from its embedding.
    pub fn parameters(&self) -> u128 {
        self.inner.program().parameters()
    }

    /// The ids that end a completion.
    pub fn end_tokens(&self) -> &[u32] {
        &self.inner.description().end_tokens
    }

    /// What the owner says compiled the program.
    pub fn compiler(&self) -> &str {
        &self.inner.description().compiler
    }

    /// What the owner says is the model's `config.json`.
    pub fn config(&self) -> &str {
        &self.inner.description().config
    }

    /// Whether the program is the one that the recipe of its [`compiler`](Self::compiler) gives
    /// for its [`config`](Self::config).
    #[cfg(feature = "prover")]
    pub fn program_matches_config(&self) -> bool {
        use sworn_models::{Architecture, Precision};
        Precision::of_compiler(self.compiler()).is_some_and(|precision| {
            Architecture::compile(self.config(), Some(self.context()), precision)
                .is_ok_and(|compiled| compiled.program().graph() == self.inner.program().graph())
        })
    }

    /// Whether prompts and completions can be text.
    pub fn has_tokenizer(&self) -> bool {
        self.tokenizer.is_some()
    }

    /// Whether a prompt can be a chat.
    pub fn has_chat_template(&self) -> bool {
        self.inner.description().chat_template.is_some()
    }

    pub(crate) fn inner(&self) -> &sworn_verifier::Commitment {
        &self.inner
    }

    pub(crate) fn tokenizer(&self) -> Option<&Arc<Tokenizer>> {
        self.tokenizer.as_ref()
    }

    pub(crate) fn require_tokenizer(&self) -> Result<&Arc<Tokenizer>> {
        self.check_tokenizer()?;
        self.tokenizer().ok_or(Error::NoTokenizer)
    }

    /// Fails if its ids have a text that cannot be read. With no tokenizer they have none.
    pub(crate) fn check_tokenizer(&self) -> Result<()> {
        self.tokenizer_problem.as_deref().map_or(Ok(()), |own| Err(Error::Tokenizer(own.into())))
    }
}

/// Fails if the commitment is not that model.
pub fn check_model(commitment: &Commitment, expected: Option<ModelId>) -> Result<()> {
    let (found, other) = (commitment.id(), expected.filter(|id| *id != commitment.id()));
    agree("model", other.map(|id| format!("the commitment is model {found}, not {id}")))
}
