//! A request's `logprobs` and `echo`.

use sworn_text::json::Json;

use super::{Endpoint, Fields, Read, Refusal};
use crate::Logprobs;

const ONLY_BEST: &str = "must be 0 or 1, since a proof has the likeliest token alone";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Scoring {
    pub has_echo: bool,
    /// With `logprobs`: whether each token's likeliest alternative comes too.
    pub has_best: Option<bool>,
}

impl Scoring {
    /// It leaves what a route does not have, for its neutral values to pass and all others to be refused.
    pub fn read(fields: &mut Fields, endpoint: Endpoint) -> Read<Self> {
        let is_off = fields.unread.get("logprobs").is_none_or(|given| *given == Json::Bool(false));
        let has_best = match endpoint {
            Endpoint::Completion if !is_off => alternatives(fields, "logprobs")?,
            Endpoint::Chat if !is_off => {
                fields.flag("logprobs")?;
                alternatives(fields, "top_logprobs")?.or(Some(false))
            }
            _ => None,
        };
        let has_echo = endpoint == Endpoint::Completion && fields.flag("echo")?.unwrap_or(false);
        if has_echo && fields.unread.get("stream") == Some(&Json::Bool(true)) {
            return Err(Refusal::invalid("echo", "cannot be streamed; leave out `stream`"));
        }
        Ok(Self { has_echo, has_best })
    }

    pub fn logprobs(self) -> Logprobs {
        match self {
            Self { has_best: None, .. } => Logprobs::None,
            Self { has_echo: false, .. } => Logprobs::Completion,
            Self { has_echo: true, .. } => Logprobs::All,
        }
    }
}

fn alternatives(fields: &mut Fields, name: &str) -> Read<Option<bool>> {
    match fields.take::<u8>(name, "0 or 1") {
        Ok(count @ (None | Some(0 | 1))) => Ok(count.map(|count| count == 1)),
        _ => Err(Refusal::invalid(name, ONLY_BEST)),
    }
}
