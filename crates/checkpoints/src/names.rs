//! What transformers calls a checkpoint's text files.

pub(super) const CONFIG: &str = "config.json";
pub(super) const GENERATION_CONFIG: &str = "generation_config.json";

pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
/// What GPT-2's older tokenizer saves in place of `tokenizer.json`.
pub(super) const VOCABULARY_AND_MERGES: [&str; 2] = ["vocab.json", "merges.txt"];
/// Where older checkpoints name their special tokens.
pub(super) const SPECIAL_TOKENS: &str = "special_tokens_map.json";
pub(super) const ADDED_TOKENS: &str = "added_tokens.json";

pub(super) const CHAT_TEMPLATE: &str = "chat_template.jinja";
/// Where the processor of a model with a vision tower has a template. It takes the first.
pub(super) const PROCESSOR_FILES: [&str; 2] = ["processor_config.json", "chat_template.json"];
