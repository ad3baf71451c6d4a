//! A file of requests: a server's body on each line, which may also use the command's own names.

use std::path::Path;

use serde_json::Value;
use sworn_text::json::Json;

use super::{Endpoint, Fields, Read, Refusal, RequestBody};
use crate::{Continuation, Decoding, Error, Logprobs, ModelId, Request, Result};

const FILE_BYTES: u64 = 1 << 30;
/// The command's names, and the API's.
const ALIASES: [(&str, &str); 3] =
    [("prompt_ids", "prompt"), ("max_new_tokens", "max_tokens"), ("score_ids", "score")];

impl Request {
    /// Reads a file with one JSON object on each line, such as `{"prompt": "1 + 1 =", "score": " 2"}`.
    /// Blank lines are passed over.
    pub fn read_all(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        Self::read_lines(&sworn_files::read_text(path, "file of requests", FILE_BYTES)?, path)
    }

    /// The same for a file's text. The path is for messages.
    #[doc(hidden)]
    pub fn read_lines(text: &str, path: &Path) -> Result<Vec<Self>> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        let read = |(line, json): (usize, &str)| {
            Error::check_size("line of a request", json.as_bytes(), RequestBody::MAX_BYTES)?;
            read_line(json).map_err(|cause| Error::RequestLine { path: path.into(), line, cause })
        };
        lines.filter(|(_, json)| !json.trim().is_empty()).map(read).collect()
    }
}

fn read_line(json: &str) -> Read<Request> {
    let mut fields = Fields::parse(json.as_bytes())?;
    for (alias, name) in ALIASES {
        if fields.json(alias).and_then(|value| fields.unread.insert(name.into(), value)).is_some() {
            return Err(Refusal::invalid(alias, format_args!("cannot be given beside `{name}`")));
        }
    }
    let score =
        match fields.json("score").map(Value::from) {
            None => None,
            Some(Value::String(text)) => Some(Continuation::Text(text)),
            Some(ids) => Some(Continuation::Ids(serde_json::from_value(ids).map_err(|_| {
                Refusal::invalid("score", "must be a string or a list of token ids")
            })?)),
        };
    let model = fields.unread.get("model").cloned().map(Value::from);
    if model.is_some_and(|name| name.as_str().is_some_and(|id| id.parse::<ModelId>().is_ok())) {
        return Err(Refusal::invalid(
            "model",
            "is an id, which a line cannot insist on; use --model-id",
        ));
    }
    make_chat(&mut fields)?;
    let is_chat = fields.unread.contains_key("messages");
    let mut body =
        RequestBody::read(fields, if is_chat { Endpoint::Chat } else { Endpoint::Completion })?;
    let decoding = body.decoding(0, 0);
    if body.choices() > 1 {
        return Err(Refusal::invalid("n", "must be 1, with one prompt; give each answer a line"));
    }
    if body.leaves_seed_free() && decoding != Decoding::GREEDY {
        return Err(Refusal::invalid("seed", "is missing, and sampling needs one or a `nonce`"));
    }
    if score.is_some() && body.requests[0].logprobs == Logprobs::All {
        return Err(Refusal::invalid(
            "echo",
            "asks for the prompt's scores, which `score` leaves out",
        ));
    }
    Ok(Request { decoding, score, ..body.requests.swap_remove(0) })
}

/// As `--chat` and `--system` do.
fn make_chat(fields: &mut Fields) -> Read<()> {
    let system: Option<String> = fields.take("system", "a string")?;
    if !fields.flag("chat")?.unwrap_or(false) && system.is_none() {
        return Ok(());
    }
    let message =
        |role: &str, text: &str| Json::object([("role", role.into()), ("content", text.into())]);
    let user = message("user", &fields.text("prompt")?);
    let chat = system.map(|text| message("system", &text)).into_iter().chain([user]).collect();
    match fields.unread.insert("messages".into(), Json::Array(chat)) {
        Some(_) => Err(Refusal::invalid("messages", "cannot be given beside `prompt`")),
        None => Ok(()),
    }
}
