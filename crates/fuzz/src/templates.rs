//! Runs each input as a chat template, twice. `scripts/fuzz` builds and runs it.
//!
//! libFuzzer stops at a panic, even one that Sworn catches, and at its limits on time and memory.

#![no_main]

use sworn_text::{Message, chat::render};

libfuzzer_sys::fuzz_target!(|template: &str| {
    let chat = [Message::new("system", ""), Message::new("user", " Hé 1\n")];
    let outcome = || render(template, &chat).map_err(|error| error.to_string());
    assert_eq!(outcome(), outcome());
});
