//! What a server sends in place of a file or an answer, and a client may save all the same.

use serde_json::Value;
use sworn_text::json::excerpt;

use super::json;
use crate::{Error, Result};

/// A longer body is no notice.
pub const BYTES: u64 = 1 << 16;

/// Fails if these bytes, which were given as a `kind`, are a 202 body or an error body.
pub fn refuse(body: &[u8], kind: &'static str) -> Result<()> {
    let text = (body.len() as u64 <= BYTES).then(|| json::text(body).ok()).flatten();
    text.and_then(|text| json::parse(text).ok()).map_or(Ok(()), |body| refuse_value(&body, kind))
}

pub(super) fn refuse_value(body: &Value, kind: &'static str) -> Result<()> {
    let error = &body["error"];
    if !error.is_null() {
        let code = error["code"].as_str().map(excerpt);
        let message = excerpt(error["message"].as_str().or(error.as_str()).unwrap_or_default());
        return Err(Error::ErrorBody { kind, code, message });
    }
    if body["status"] == "pending" { Err(Error::PendingBody { kind }) } else { Ok(()) }
}
