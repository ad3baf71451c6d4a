//! gpt-oss's format, Harmony: a reply is a series of messages, each with a header.
//!
//! ```text
//! <|channel|>analysis<|message|>…<|end|><|start|>assistant<|channel|>final<|message|>…
//! <|channel|>commentary to=functions.NAME <|constrain|>json<|message|>{…}
//! ```

/// The prompt ends with the first message's.
pub const START: &str = "<|start|>assistant";
pub const CHANNEL: &str = "<|channel|>";
pub const CONSTRAIN: &str = "<|constrain|>";
pub const MESSAGE: &str = "<|message|>";
pub const END: &str = "<|end|>";
/// The last two are end tokens, which a reply has only if it goes on past them.
pub const ENDS: [&str; 3] = [END, "<|call|>", "<|return|>"];
pub const TO_TOOL: &str = " to=functions.";
pub(super) const TOKENS: [&str; 5] = ["<|start|>", CHANNEL, CONSTRAIN, MESSAGE, END];

pub(super) fn is_used_by(template: &str) -> bool {
    template.contains(CHANNEL) && template.contains(MESSAGE)
}
