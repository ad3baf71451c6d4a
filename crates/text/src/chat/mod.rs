//! Turns messages into a prompt, with the Jinja template that a commitment holds.
//!
//! A template is a stranger's program. minijinja's fuel bounds its instructions and the data that
//! they make, `source` bounds its compilation, and `meter` what a single instruction can do.
//! No limit reads a clock, and `portable` rules out all else that varies, so the same messages give
//! the same result on every machine.

mod environment;
mod instructions;
mod json;
mod message;
mod meter;
mod portable;
mod reach;
mod runner;
mod source;
#[cfg(test)]
mod tests;
mod variables;

use std::error::Error as _;
use std::thread;

pub use message::Message;
use minijinja::{ErrorKind, machinery};
use portable::Unportable;
use reach::Lost;
use runner::Runner;
pub use variables::Variables;

use crate::PROMPT_BYTES;
use crate::{Error, Result};

const MESSAGES: usize = 4096;
const ROLE_CHARACTERS: usize = 64;
/// OpenAI's newer name for `system`.
pub const DEVELOPER: &str = "developer";
/// For the deepest template that passes the limits, even in a build without optimisation.
const STACK_BYTES: usize = 64 << 20;

/// The text that asks the model for the next message. Every message reaches it.
pub fn render(template: &str, messages: &[Message]) -> Result<String> {
    render_with(template, messages, &Variables::default())
}

/// Every tool reaches it too.
pub fn render_with(template: &str, messages: &[Message], variables: &Variables) -> Result<String> {
    if !(1..=MESSAGES).contains(&messages.len()) {
        return Err(Error::MessageCount { count: messages.len(), limit: MESSAGES });
    }
    let bytes = messages.iter().map(Message::bytes).sum::<usize>() + variables.bytes();
    let limit = PROMPT_BYTES;
    if bytes > limit {
        return Err(Error::TooManyBytes { part: "conversation", bytes, limit });
    }
    // WebAssembly has no threads. Its host gives it such a stack, and catches a panic.
    if cfg!(target_family = "wasm") {
        return compile_and_write(template, messages, variables);
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let thread =
            builder.spawn_scoped(scope, || compile_and_write(template, messages, variables));
        let thread = thread.map_err(|cause| refused(format!("no thread can run it: {cause}")))?;
        thread.join().unwrap_or_else(|_| Err(refused("it fails")))
    })
}

fn compile_and_write(
    template: &str,
    messages: &[Message],
    variables: &Variables,
) -> Result<String> {
    let environment = environment::new();
    let source = source::prepare(template, environment.syntax())?;
    let compiled = environment.template_from_str(&source).map_err(explain)?;
    let program = instructions::metered(&machinery::get_compiled_template(&compiled).instructions)?;
    let mut runner = Runner::new(program, variables);

    let mut write = |chat: &[Message]| {
        let prompt = runner.run(chat)?;
        let (bytes, limit) = (prompt.len(), PROMPT_BYTES);
        if bytes > limit {
            return Err(Error::TooManyBytes { part: "prompt", bytes, limit });
        }
        let lost = match reach::lost_name(chat, &prompt, &mut runner)? {
            Some(Lost::Tool(name)) => return Err(Error::ToolLost { name }),
            Some(Lost::Call { message }) => Some(message),
            None => reach::lost_message(chat, &prompt, &mut runner)?,
        };
        let Some(index) = lost else {
            return Ok(prompt);
        };
        let role = messages[index].role.chars().take(ROLE_CHARACTERS).collect();
        Err(Error::MessageLost { index, role })
    };
    // A developer is the system, unless the template writes the whole chat as it is.
    write(messages).or_else(|error| {
        let mut chat = messages.to_vec();
        let developers = chat.iter_mut().filter(|message| message.role == DEVELOPER);
        developers.for_each(|message| message.role = "system".into());
        if chat == messages { Err(error) } else { write(&chat) }
    })
}

/// minijinja's own details can quote the template, so they are left out.
fn explain(error: minijinja::Error) -> Error {
    let raised = error.source().and_then(|source| source.downcast_ref::<environment::Raised>());
    if let Some(raised) = raised {
        return Error::ChatRefused { reason: raised.to_string() };
    }
    if let Some(what) = error.source().and_then(|source| source.downcast_ref::<Unportable>()) {
        let place = error.line().map_or("it".into(), |line| format!("line {line}"));
        return refused(format!("{place} uses {what}, on which machines can disagree"));
    }
    match (error.kind(), error.line()) {
        (ErrorKind::OutOfFuel, _) => refused("it passes the limits on work for these messages"),
        (kind, Some(line)) => refused(format!("{kind} on line {line}")),
        (kind, None) => refused(kind.to_string()),
    }
}

fn refused(problem: impl Into<String>) -> Error {
    Error::ChatTemplate(problem.into())
}
