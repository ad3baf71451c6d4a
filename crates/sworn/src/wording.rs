//! A prompt's ids, at a text's start or after a prefix.
//!
//! A requester cannot write out a chat whose system message they do not know. So the chat is written
//! with a mark for that message, and their ids are those after the mark. The prefix has all before them.

use sworn_text::PROMPT_BYTES;

use crate::{Commitment, Continuation, Error, Guidance, Message, Prompt, Result};

/// It ends in a letter, as a token that spans its end is least likely then.
const MARK: &str = "Sworn7hidden7system7prompt7mark";

#[derive(Clone, Copy)]
pub(crate) struct Wording<'a> {
    pub commitment: &'a Commitment,
    pub guidance: &'a Guidance,
    pub has_prefix: bool,
}

impl Wording<'_> {
    pub fn prompt(self, prompt: &Prompt) -> Result<Vec<u32>> {
        self.followed_by(prompt, "")
    }

    pub fn continuation(self, prompt: &Prompt, continuation: &Continuation) -> Result<Vec<u32>> {
        let text = match continuation {
            Continuation::Ids(ids) => return Ok(ids.clone()),
            Continuation::Text(text) => text,
        };
        let (alone, whole) = (self.encode(text, "continuation")?, self.followed_by(prompt, text)?);
        let added = whole.strip_prefix(&self.prompt(prompt)?[..]).filter(|added| !added.is_empty());
        Ok(added.map_or(alone, Vec::from))
    }

    /// A prompt of ids leaves `more` out.
    fn followed_by(self, prompt: &Prompt, more: &str) -> Result<Vec<u32>> {
        if !prompt.is_chat() {
            self.guidance.require_no_chat()?;
        }
        match (prompt, self.has_prefix) {
            (Prompt::Ids(ids), _) => Ok(ids.clone()),
            (Prompt::Text(text), false) => {
                Ok(self.commitment.require_tokenizer()?.encode_prompt(&[text, more].concat())?)
            }
            (Prompt::Text(text), true) => self.encode(&[text, more].concat(), "prompt"),
            (Prompt::Chat(messages), false) => {
                self.encode(&(self.render(messages)? + more), "prompt")
            }
            (Prompt::Chat(messages), true) => self.chat_after_prefix(messages, more),
        }
    }

    fn chat_after_prefix(self, messages: &[Message], more: &str) -> Result<Vec<u32>> {
        if messages.is_empty() {
            return self.render(messages).map(|_| vec![]);
        }
        let (start, _) = self.usual_parts()?;
        let text = self.with_system(MARK, messages)? + more;
        // All that the requester asks must reach their own ids.
        let rest = text.strip_prefix(&start).ok_or_else(|| {
            let problem = "the model's chat template writes a part of this request before the system \
                           message, which is hidden; leave out the tools, the template's arguments or \
                           the earlier turns";
            Error::Prefix(problem.into())
        })?;
        let whole = self.encode(&text, "prompt")?;
        match whole.strip_prefix(&self.encode(&start, "prompt")?[..]) {
            Some(own) => Ok(own.into()),
            None => self.encode(rest, "prompt"),
        }
    }

    /// The ids of a prefix. For a model with no chat template, they are those of a plain prompt.
    #[cfg(feature = "prover")]
    pub fn prefix(self, system: &str) -> Result<Vec<u32>> {
        if !self.commitment.has_chat_template() {
            return Ok(self.commitment.require_tokenizer()?.encode_prompt(system)?);
        }
        let (text, (_, rest)) = (self.with_system(system, &usual_chat())?, self.usual_parts()?);
        let problem = "the model's chat template writes the rest of a chat differently for this \
                       system message, so it cannot be hidden";
        let start = text.strip_suffix(&rest).ok_or_else(|| Error::Prefix(problem.into()))?;
        let whole = self.encode(&text, "prompt")?;
        match whole.strip_suffix(&self.chat_after_prefix(&usual_chat(), "")?[..]) {
            Some(own) => Ok(own.into()),
            None => self.encode(start, "prompt"),
        }
    }

    /// A plain chat's text up to the mark's end, and from there on.
    fn usual_parts(self) -> Result<(String, String)> {
        let plain = Wording { guidance: &Guidance::default(), ..self };
        let text = plain.with_system(MARK, &usual_chat())?;
        let parts = text.split_once(MARK).filter(|(_, rest)| !rest.contains(MARK));
        let problem =
            "the model's chat template does not write a system message just once, as it is";
        let (start, rest) = parts.ok_or_else(|| Error::Prefix(problem.into()))?;
        Ok(([start, MARK].concat(), rest.into()))
    }

    fn with_system(self, system: &str, messages: &[Message]) -> Result<String> {
        match self.render(&[&[Message::new("system", system)], messages].concat()) {
            Err(Error::MessageLost { index: 0, .. }) => {
                Err(Error::Prefix("the model's chat template leaves a system message out".into()))
            }
            Err(Error::MessageLost { index, role }) => {
                Err(Error::MessageLost { index: index - 1, role })
            }
            text => text,
        }
    }

    pub fn render(self, messages: &[Message]) -> Result<String> {
        let template = self.commitment.inner().description().chat_template.as_ref();
        self.guidance.render(template.ok_or(Error::NoChatTemplate)?, messages)
    }

    fn encode(self, text: &str, part: &'static str) -> Result<Vec<u32>> {
        Ok(self.commitment.require_tokenizer()?.encode(text, part, PROMPT_BYTES)?)
    }
}

fn usual_chat() -> [Message; 1] {
    [Message::new("user", "Hello")]
}
