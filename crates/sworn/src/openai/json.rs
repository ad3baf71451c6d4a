//! A body's JSON.

use serde_json::{Map, Value};
use sworn_text::json::Json;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

pub type Object = Map<String, Value>;

/// A repeated key and too many values are errors of the category `Data`.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    text.parse::<Json>().map(Value::from)
}

/// A body's text, without the mark that some editors add.
pub(super) fn text(body: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(body).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?;
    Ok(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))
}
