//! Checks an answer against a request's body and a response's.

use std::collections::HashMap;

use super::claims::rejected;
use super::proven::Proven;
use super::response::Form;
use super::responses::Turn;
use super::{RequestBody, ResponseBody};
use crate::commitment::check_model;
use crate::difference::unexpected;
use crate::{Answer, Commitment, Error, Expected, Logprobs, Rejection, Request, Result, hidden};

/// Which of a request's choices a proof is of. It says nothing of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// From 0, as in the response.
    pub index: usize,
    /// How many the request asks for.
    pub count: usize,
}

/// Gives an answer its hidden prompt, if the request has that prompt and its salt.
pub(crate) fn open(
    expected: &Expected,
    commitment: &Commitment,
    answer: &mut Answer,
) -> Result<()> {
    let Some(body) = expected.request.as_ref().filter(|_| answer.is_prompt_hidden()) else {
        return Ok(());
    };
    for request in resolved(body, expected)?.requests {
        let (ids, _) = request.ids(commitment, answer.prefix_len() > 0)?;
        if request.salt.map_or(Ok(false), |salt| hidden::open(commitment, answer, &ids, &salt))? {
            break;
        }
    }
    Ok(())
}

/// It notes in the answer which choice that is, and whether a stream's pieces were replaced.
pub(crate) fn check(
    expected: &Expected,
    commitment: &Commitment,
    answer: &mut Answer,
) -> Result<()> {
    let body = expected.request.as_ref().map(|body| resolved(body, expected)).transpose()?;
    // Most clients read only the first, so a server must not pick another for the check.
    let (index, count) =
        (expected.choice.unwrap_or(0), body.as_ref().map_or(1, RequestBody::choices));
    if index >= count {
        return Err(unexpected("choice", format_args!("the request has {count}, counted from 0")));
    }
    // A request that is not the proof's is the likelier fault, so that is named first.
    if let Some(body) = &body {
        let mut outcome = check_request(body, index, commitment, answer);
        if let Err(Error::Rejected(Rejection::Unexpected { difference, .. })) = &mut outcome
            && count > 1
            && expected.choice.is_none()
        {
            *difference += "; unless you name another choice, it must be of the first";
        }
        outcome?;
        answer.choice = Some(Choice { index, count });
    }
    if let Some(response) = &expected.response {
        let proven = Proven::new(commitment, answer, body.as_ref(), index, response.endpoint()?)?;
        answer.is_stream_replaced = response.check(&proven, index)?;
    }
    Ok(())
}

fn check_request(
    body: &RequestBody,
    choice: usize,
    commitment: &Commitment,
    answer: &Answer,
) -> Result<()> {
    // A name is only the server's label, and the commitment says which model is meant.
    check_model(commitment, body.model.as_ref().and_then(|name| name.parse().ok()))?;
    let request = &body.requests[choice / body.draws];
    // Each field is named, so that a new one cannot go unchecked. A past changes no token.
    let Request {
        mut prompt,
        max_new_tokens,
        ignore_eos,
        decoding: _,
        stop_strings,
        guidance,
        nonce,
        after: _,
        salt,
        mut score,
        logprobs,
    } = request.clone();
    if request.only_echoes() {
        let (first, rest) = request.ids(commitment, answer.prefix_len() > 0)?;
        (prompt, score) = (first.into(), rest.map(Into::into));
    }
    let first_scored = match logprobs {
        Logprobs::None => answer.statement.scored_from,
        Logprobs::Completion => Some(answer.statement.prompt_len),
        Logprobs::All => Some(answer.prefix_len() + 1),
    };
    if first_scored != answer.statement.scored_from {
        return Err(unexpected("list of scores", "it is not that of the request's `logprobs`"));
    }
    if salt.is_none() && answer.is_prompt_hidden() {
        return Err(unexpected("prompt", "it is hidden, and the request does not ask for that"));
    }
    if nonce.is_none() && answer.nonce().is_some() {
        return Err(unexpected("nonce", "it has one, and the request has none"));
    }
    let decoding = body.decoding(choice, answer.decoding().seed().unwrap_or(0));
    let (temperature, seed, top_k) = (decoding.temperature(), decoding.seed(), decoding.top_k());
    let of_prompt = Expected {
        top_p: decoding.top_p(),
        stop_strings,
        guidance,
        salt,
        score,
        ..Expected::for_prompt(prompt)
    };
    Expected { max_new_tokens, ignore_eos, temperature, seed, top_k, nonce, ..of_prompt }
        .check_statement(commitment, &mut answer.clone())
}

/// The body with the turns that it refers to, as the requester sent and received them.
fn resolved(body: &RequestBody, expected: &Expected) -> Result<RequestBody> {
    let mut turns = HashMap::new();
    let resolve = |body: &RequestBody, turns: &HashMap<&str, Turn>| {
        let mut body = body.clone();
        let missing = |id: &str| Error::MissingTurn { id: id.into() };
        body.resolve(|id| turns.get(id).cloned().ok_or_else(|| missing(id))).map(|()| body)
    };
    // Ids select what goes into the prompt, so a repeated one would put one turn in another's place.
    let new_id = |id, turns: &HashMap<&str, Turn>| match turns.contains_key::<str>(id) {
        true => Err(rejected("two of the responses have one `id`")),
        false => Ok(id),
    };
    for (request, ResponseBody(response)) in &expected.earlier {
        let (Form::Items(response), Some(session)) = (response, resolve(request, &turns)?.session)
        else {
            return Err(Error::Response(
                "an earlier exchange is not one of `/v1/responses`".into(),
            ));
        };
        turns.insert(new_id(response.id()?, &turns)?, response.turn(session)?);
    }
    if let Some(ResponseBody(Form::Items(response))) = &expected.response {
        new_id(response.id()?, &turns)?;
    }
    resolve(body, &turns)
}
