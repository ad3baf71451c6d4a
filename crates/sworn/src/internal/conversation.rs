//! Reads a proven prompt as a chat's messages again, for a reader.
//!
//! A proof has only ids. Chats of marks show what the template writes between messages, and the
//! prompt's text is cut at those places. That is a guess, and it counts only if the template turns
//! its messages into just the proof's ids.

use crate::wording::Wording;
use crate::{Answer, Commitment, Guidance, Message, Prompt};

const SYSTEM: &str = "system";
const USER: &str = "user";
const ASSISTANT: &str = "assistant";
/// It passes every template and every normalizer unchanged.
const MARK: &str = "sworn7text7mark";
/// The variable of a template that is most often set.
const THINKING: &str = "enable_thinking";

/// The prompt's messages and then the reply, if the prompt is a chat's. Each role is `system`,
/// `user` or `assistant`.
pub fn conversation(commitment: &Commitment, answer: &Answer) -> Option<Vec<Message>> {
    let template = commitment.inner().description().chat_template.as_ref()?;
    let (ids, reply, has_prefix) = (answer.prompt_ids(), answer.reply()?, answer.prefix_len() > 0);
    let text = text_of(commitment, ids).filter(|text| !text.is_empty())?;
    let read = |guidance: Guidance| {
        let wording = Wording { commitment, guidance: &guidance, has_prefix };
        let [plain, with_system] = [None, Some(SYSTEM)].map(|first| Frame::of(wording, first));
        // A template that joins the system's text to the user's does not show where that ends.
        let is_apart = |frame: &Frame| plain.as_ref().is_none_or(|own| own.start != frame.start);
        let frames = with_system.filter(is_apart).into_iter().chain(plain);
        frames.filter_map(|frame| frame.cut(&text)).find(|messages| {
            wording.prompt(&Prompt::Chat(messages.clone())).is_ok_and(|again| again == ids)
        })
    };
    let without_thinking = || {
        let kwargs = template.contains(THINKING).then(|| format!(r#"{{"{THINKING}": false}}"#))?;
        read(Guidance::default().with_chat_template_kwargs(&kwargs).ok()?)
    };
    let mut messages = read(Guidance::default()).or_else(without_thinking)?;
    let parts = Guidance::default().reader(commitment, Some(ids)).ok()?.read(reply);
    let mut last = Message::new(ASSISTANT, parts.text);
    last.reasoning = Some(parts.reasoning).filter(|reasoning| !reasoning.is_empty());
    messages.push(last);
    Some(messages)
}

fn text_of(commitment: &Commitment, ids: &[u32]) -> Option<String> {
    Some(commitment.tokenizer()?.decode_split(ids, 0).ok()?.1)
}

/// What a template writes around the messages of a chat in which the user speaks last.
struct Frame {
    start: String,
    after_system: Option<String>,
    after_user: String,
    after_assistant: String,
    end: String,
}

impl Frame {
    fn of(wording: Wording, system: Option<&str>) -> Option<Self> {
        let roles = system.into_iter().chain([USER, ASSISTANT, USER]);
        let chat = Prompt::Chat(roles.map(|role| Message::new(role, MARK)).collect());
        let text = text_of(wording.commitment, &wording.prompt(&chat).ok()?)?;
        let mut parts = text.split(MARK).map(String::from);
        let frame = Self {
            start: parts.next()?,
            after_system: if system.is_some() { Some(parts.next()?) } else { None },
            after_user: parts.next()?,
            after_assistant: parts.next()?,
            end: parts.next()?,
        };
        // With nothing between its messages, any text would pass for a chat.
        let between = [&frame.after_user, &frame.after_assistant];
        let is_marked = frame.after_system.iter().chain(between).all(|own| !own.trim().is_empty());
        (parts.next().is_none() && is_marked).then_some(frame)
    }

    fn cut(&self, text: &str) -> Option<Vec<Message>> {
        let mut rest = text.strip_prefix(&self.start)?.strip_suffix(&self.end)?;
        let mut messages = Vec::new();
        if let Some(after_system) = &self.after_system {
            let system;
            (system, rest) = rest.split_once(after_system).filter(|(own, _)| !own.is_empty())?;
            messages.push(Message::new(SYSTEM, system));
        }
        while let Some((user, later)) = rest.split_once(&self.after_user) {
            let assistant;
            (assistant, rest) = later.split_once(&self.after_assistant)?;
            messages.extend([Message::new(USER, user), Message::new(ASSISTANT, assistant)]);
        }
        messages.push(Message::new(USER, rest));
        Some(messages)
    }
}
