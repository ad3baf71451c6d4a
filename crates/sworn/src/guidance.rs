//! What guides a reply beside its prompt: tools, a template's variables and a schema.

use std::sync::{Arc, OnceLock};

use sworn_text::chat::{self, Variables};
use sworn_text::grammar::{Calls, Grammar, Text};
use sworn_text::json::{Json, excerpt};
use sworn_text::reply::{Dialect, Reader, TextParameters, Thinking, Tools};
use sworn_verifier::Constraint;

use crate::{Commitment, Error, Message, Result};

/// Enough to spell `<|start|>assistant`, or a tag of reasoning and some white space, a byte at a time.
const END_TOKENS: usize = 32;
/// That of a server's request.
const JSON_BYTES: usize = 1 << 20;

/// A schema for the reply, and variables for a chat's template. The default has neither.
#[derive(Clone, Debug, Default)]
pub struct Guidance {
    rules: Arc<Rules>,
    /// A request is often read more than once.
    compiled: Arc<OnceLock<Compiled>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Compiled {
    /// As JSON, which is far smaller than its values or its constraint.
    pub grammar: Arc<str>,
    pub constraint: Constraint,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules {
    /// With the tools, as the template gets them.
    pub variables: Variables,
    /// Those that the reply may call, each with the schema of its arguments.
    pub callable: Vec<(String, Json)>,
    pub must_call: bool,
    /// Whether a call must keep to its schema even where none is required.
    pub is_strict: bool,
    pub is_one_call: bool,
    pub schema: Option<Json>,
}

impl PartialEq for Guidance {
    fn eq(&self, other: &Self) -> bool {
        self.rules == other.rules
    }
}

impl Eq for Guidance {}

impl Guidance {
    pub(crate) fn new(rules: Rules) -> Self {
        Self { rules: rules.into(), compiled: Arc::default() }
    }

    /// Allows only replies that are JSON under this schema, which is given as JSON. The proof
    /// shows that each token was picked among those that the schema allowed.
    pub fn with_json_schema(self, schema: &str) -> Result<Self> {
        let schema = Some(parse("schema", schema, Error::Schema)?);
        Ok(Self::new(Rules { schema, ..Arc::unwrap_or_clone(self.rules) }))
    }

    /// Gives a chat's template the entries of a JSON object, such as `{"enable_thinking": false}`.
    pub fn with_chat_template_kwargs(self, kwargs: &str) -> Result<Self> {
        let mut rules = Arc::unwrap_or_clone(self.rules);
        let kwargs = parse("template's arguments", kwargs, Error::TemplateKwargs)?;
        rules.set_variables(kwargs).map_err(Error::TemplateKwargs)?;
        Ok(Self::new(rules))
    }

    pub(crate) fn has_schema(&self) -> bool {
        self.rules.schema.is_some()
    }

    /// Whether it gives a request a constraint.
    pub(crate) fn constrains(&self) -> bool {
        self.has_schema() || self.rules.must_call || self.rules.is_strict
    }

    pub(crate) fn require_no_chat(&self) -> Result<()> {
        let problem =
            || Error::TemplateKwargs("they are for a chat; give the prompt as one".into());
        (self.rules.variables == Variables::default()).then_some(()).ok_or_else(problem)
    }

    pub(crate) fn render(&self, template: &str, messages: &[Message]) -> Result<String> {
        let Rules { variables, callable, .. } = &*self.rules;
        match chat::render_with(template, messages, variables) {
            // A tool that is neither shown nor called changes nothing.
            Err(sworn_text::Error::ToolLost { .. }) if callable.is_empty() => {
                let mut without = variables.clone();
                without.tools.clear();
                Ok(chat::render_with(template, messages, &without)?)
            }
            prompt => Ok(prompt?),
        }
    }

    /// How the reply to a prompt is read. `chat` has its ids if it is a chat's.
    pub(crate) fn reader(&self, commitment: &Commitment, chat: Option<&[u32]>) -> Result<Reader> {
        let template = commitment.inner().description().chat_template.as_deref();
        let (Some(ids), Some(template), Some(tokenizer)) = (chat, template, commitment.tokenizer())
        else {
            return Ok(Reader::default());
        };
        let (_, end) = tokenizer.decode_split(&ids[ids.len().saturating_sub(END_TOKENS)..], 0)?;
        let mut reader = Reader { thinking: Thinking::of(template, &end), tools: None };
        if !self.rules.callable.is_empty() {
            reader.tools = Some(Tools {
                dialect: self.dialect(template, reader.thinking)?,
                names: self.rules.callable.iter().map(|(name, _)| name.clone()).collect(),
                texts: TextParameters::of(&self.rules.callable),
                is_parallel: !self.rules.is_one_call,
            });
        }
        Ok(reader)
    }

    fn dialect(&self, template: &str, thinking: Thinking) -> Result<Dialect> {
        let unknown = "this model's chat template writes calls in a form that Sworn cannot read; it \
                       reads those of Qwen and Hermes, Llama 3 and 4, Mistral, gpt-oss, DeepSeek-V3, \
                       Gemma 4 and Phi-4-mini";
        let fits = |own: &Dialect| (*own == Dialect::Harmony) == (thinking == Thinking::Channels);
        let dialect =
            Dialect::of(template).filter(fits).ok_or_else(|| Error::Tools(unknown.into()))?;
        match self.rules.callable.iter().find(|(name, _)| !dialect.can_name(name)) {
            Some((name, _)) => Err(Error::Tools(format!(
                "this model's calls cannot name {:?}; use only ASCII letters, digits and `_-.:/`",
                excerpt(name)
            ))),
            None => Ok(dialect),
        }
    }

    /// None if every reply is allowed.
    pub(crate) fn constrain(&self, reader: &Reader) -> Result<Option<Compiled>> {
        let rules = &*self.rules;
        let text = match &rules.schema {
            _ if rules.must_call => Text::Nothing,
            Some(schema) => Text::Schema(schema.clone()),
            None if rules.is_strict => Text::Free,
            None => return Ok(None),
        };
        let calls = reader.tools.as_ref().map(|&Tools { dialect, is_parallel, .. }| Calls {
            dialect,
            tools: rules.callable.clone(),
            is_parallel,
        });
        let grammar = Grammar { thinking: reader.thinking, text, calls };
        let written = serde_json::to_string(&grammar).expect("all keys are strings");
        if let Some(known) = self.compiled.get().filter(|known| *known.grammar == written) {
            return Ok(Some(known.clone()));
        }
        let compiled = Compiled { grammar: written.into(), constraint: grammar.compile()? };
        self.compiled.get_or_init(|| compiled.clone());
        Ok(Some(compiled))
    }
}

impl Rules {
    /// The problem, if there is one.
    pub fn set_variables(&mut self, kwargs: Json) -> std::result::Result<(), String> {
        let Json::Object(kwargs) = kwargs else { return Err("they are not a JSON object".into()) };
        kwargs.into_iter().try_for_each(|(name, value)| self.variables.set(name, value))
    }
}

fn parse(part: &'static str, text: &str, error: fn(String) -> Error) -> Result<Json> {
    Error::check_size(part, text.as_bytes(), JSON_BYTES)?;
    text.trim_start_matches('\u{feff}')
        .parse()
        .map_err(|cause| error(format!("the JSON is refused: {cause}")))
}
