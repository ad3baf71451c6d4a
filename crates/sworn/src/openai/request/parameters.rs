//! A request's prompts, its number of choices, its token limit, its salt and its decoding rule.

use std::num::NonZero;

use serde_json::Value;
use sworn_text::json::{Json, excerpt};

use super::{CHOICES, Endpoint, Fields, Read, Refusal};
use crate::{Decoding, Message, Prompt, Salt, stop_strings};

/// Those of OpenAI's API. Many templates write any role, so a misspelt one would pass unseen.
const ROLES: [&str; 6] = ["system", "developer", "user", "assistant", "tool", "function"];
/// Every route takes its token limit under this name too.
const MAX_TOKENS: &str = "max_tokens";

pub(super) fn messages(fields: &mut Fields) -> Read<Prompt> {
    let Json::Array(all) = fields.require("messages")? else {
        return Err(Refusal::invalid("messages", "must be a list"));
    };
    let read = |own| Message::try_from(own).map_err(|cause| Refusal::because("messages", cause));
    let checked = |own| read(own).and_then(|message| with_known_role("messages", message));
    all.into_iter().map(checked).collect::<Read<_>>().map(Prompt::Chat)
}

pub(super) fn with_known_role(param: &str, message: Message) -> Read<Message> {
    if ROLES.contains(&message.role.as_str()) {
        return Ok(message);
    }
    let (role, known) = (excerpt(&message.role), ROLES.join(", "));
    Err(Refusal::invalid(
        param,
        format_args!("has the unknown role {role:?}; the roles are {known}"),
    ))
}

pub(super) fn prompts(fields: &mut Fields) -> Read<Vec<Prompt>> {
    let all = match fields.require("prompt")?.into() {
        Value::Array(batch) if batch.first().is_some_and(|first| !first.is_number()) => batch,
        one => vec![one],
    };
    let read = |prompt| match prompt {
        Value::String(text) => Ok(Prompt::Text(text)),
        ids => serde_json::from_value(ids).map(Prompt::Ids),
    };
    let problem = "must be a string or a list of token ids, or a list of those";
    all.into_iter()
        .map(read)
        .collect::<serde_json::Result<_>>()
        .map_err(|_| Refusal::invalid("prompt", problem))
}

pub(super) fn draws(fields: &mut Fields, endpoint: Endpoint, prompts: usize) -> Read<usize> {
    // Some clients write 1 as 1.0.
    let is_one = |value: &Json| matches!(value, Json::Number(own) if own.as_f64() == Some(1.0));
    if fields.unread.get("n").is_none_or(is_one) {
        fields
            .unread
            .retain(|name, value| !(["n", "best_of"].contains(&name.as_str()) && is_one(value)));
    }
    let (draws, best_of) = (count(fields, "n")?.unwrap_or(1), count(fields, "best_of")?);
    if best_of.is_some_and(|all| all != draws) {
        return Err(Refusal::invalid(
            "best_of",
            "must be `n`, since no proof shows which choices are best",
        ));
    }
    let most = if endpoint == Endpoint::Response { 1 } else { CHOICES };
    if prompts.saturating_mul(draws) > most {
        let name = if draws > 1 { "n" } else { "prompt" };
        return Err(Refusal::invalid(
            name,
            format_args!("asks for more choices than {most}, this route's limit"),
        ));
    }
    Ok(draws)
}

pub(super) fn limit_name(fields: &Fields, endpoint: Endpoint) -> &'static str {
    match endpoint {
        Endpoint::Response => "max_output_tokens",
        _ if fields.unread.contains_key("max_completion_tokens") => "max_completion_tokens",
        _ => MAX_TOKENS,
    }
}

pub(super) fn token_limit(fields: &mut Fields, name: &str) -> Read<Option<usize>> {
    match (count(fields, name)?, count(fields, MAX_TOKENS)?) {
        (Some(new), Some(old)) if old != new => {
            Err(Refusal::invalid(MAX_TOKENS, format_args!("differs from `{name}`")))
        }
        (new, old) => Ok(new.or(old)),
    }
}

fn count(fields: &mut Fields, name: &str) -> Read<Option<usize>> {
    let count = fields.take::<NonZero<u32>>(name, "a whole number from 1 to 2^32 − 1")?;
    Ok(count.map(|count| count.get() as usize))
}

pub(super) fn salt(fields: &mut Fields) -> Read<Option<Salt>> {
    match (fields.flag("hide_prompt")?.unwrap_or(false), fields.take::<String>("salt", "a string")?)
    {
        (false, None) => Ok(None),
        (true, Some(hex)) => hex.parse().map(Some).map_err(|cause| Refusal::because("salt", cause)),
        (true, None) => Err(Refusal::invalid("salt", "is missing, and `hide_prompt` needs one")),
        (false, Some(_)) => Err(Refusal::invalid("salt", "is for `hide_prompt`; set that to true")),
    }
}

/// As in vLLM, −1 is none. OpenAI's seeds have a sign, and one with a sign is taken modulo 2^64.
pub(super) fn given_seed(fields: &mut Fields) -> Read<Option<u64>> {
    let seed = fields.take::<i128>("seed", "a whole number from −2^63 to 2^64 − 1")?;
    Ok(seed.filter(|seed| *seed != -1).map(|seed| seed as u64))
}

/// With the seed 0.
pub(super) fn decoding(fields: &mut Fields) -> Read<Decoding> {
    const TOP_K: &str = "a whole number from 1 to 2^32 − 1, or 0 or −1 for none";
    let top_k = fields.take::<i64>("top_k", TOP_K)?.filter(|count| ![-1, 0].contains(count));
    let top_k = top_k.map(u32::try_from).transpose();
    let top_k = top_k.map_err(|_| Refusal::invalid("top_k", format_args!("must be {TOP_K}")))?;
    let temperature = fields.take("temperature", "a number")?.unwrap_or(0.0);
    let decoding = Decoding::sampled(temperature, 0, top_k)
        .map_err(|_| Refusal::invalid("temperature", "must be 0, or from 0.001 to 100"))?;
    match fields.take("top_p", "a number")?.unwrap_or(1.0) {
        // Some clients ask for greedy decoding with both at 0.
        0.0 if decoding == Decoding::GREEDY => Ok(decoding),
        top_p => decoding
            .with_top_p(top_p)
            .map_err(|_| Refusal::invalid("top_p", "must be from 0.000001 to 1")),
    }
}

pub(super) fn stop_strings(fields: &mut Fields) -> Read<Vec<String>> {
    let stops = match fields.json("stop") {
        None => vec![],
        Some(Json::String(one)) => Vec::from_iter((!one.is_empty()).then_some(one)),
        Some(list) => serde_json::from_value(list.into())
            .map_err(|_| Refusal::invalid("stop", "must be a string or a list of strings"))?,
    };
    stop_strings::check(&stops).map(|()| stops).map_err(|cause| Refusal::because("stop", cause))
}
