//! Checks an answer against a request's body and a response's.

use std::collections::HashMap;

use super::proven::Proven;
use super::response::Form;
use super::{Endpoint, RequestBody, ResponseBody};
use crate::commitment::check_model;
use crate::difference::unexpected;
use crate::{Answer, Commitment, Error, Expected, Logprobs, Request, Result, hidden};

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
    for request in resolved(body, &expected.earlier)?.requests {
        let (ids, _) = request.ids(commitment, answer.prefix_len() > 0)?;
        if request.salt.map_or(Ok(false), |salt| hidden::open(commitment, answer, &ids, &salt))? {
            break;
        }
    }
    Ok(())
}

/// With a request, it gives the choice that the answer is.
pub(crate) fn check(
    expected: &Expected,
    commitment: &Commitment,
    answer: &Answer,
) -> Result<Option<Choice>> {
    let body =
        expected.request.as_ref().map(|body| resolved(body, &expected.earlier)).transpose()?;
    let check_response = |index| {
        expected.response.as_ref().map_or(Ok(()), |response| {
            let endpoint = response.endpoint()?;
            response.check(&Proven::new(commitment, answer, body.as_ref(), index, endpoint)?, index)
        })
    };
    let count = body.as_ref().map_or(1, RequestBody::choices);
    let index = match (expected.choice, &body) {
        (Some(index), _) if index >= count => {
            return Err(unexpected(
                "choice",
                format_args!("the request has {count}, counted from 0"),
            ));
        }
        (None, Some(body)) if count > 1 => {
            find_choice(body, commitment, answer, |index| check_response(index).is_ok())?
        }
        (given, _) => given.unwrap_or(0),
    };
    // A request that is not the proof's is the likelier fault, so that is named first.
    body.as_ref().map_or(Ok(()), |body| check_request(body, index, commitment, answer))?;
    check_response(index)?;
    Ok(body.is_some().then_some(Choice { index, count }))
}

/// The first that has the answer's prompt, seed and reply, or else the one that comes closest.
fn find_choice(
    body: &RequestBody,
    commitment: &Commitment,
    answer: &Answer,
    is_sent: impl Fn(usize) -> bool,
) -> Result<usize> {
    let is_asked = |own: &Request| {
        let (ids, given) = own.ids(commitment, answer.prefix_len() > 0)?;
        Ok(ids == answer.prompt_ids() && given.unwrap_or_default() == answer.continuation_ids())
    };
    let is_asked = body.requests.iter().map(is_asked).collect::<Result<Vec<_>>>()?;
    let seed = answer.decoding().seed().unwrap_or(0);
    let faults = |index: &usize| {
        let is_other = !is_asked[index / body.draws];
        [is_other, body.decoding(*index, seed) != answer.decoding(), is_other || !is_sent(*index)]
    };
    Ok((0..body.choices()).min_by_key(faults).unwrap_or(0))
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
fn resolved(body: &RequestBody, earlier: &[(RequestBody, ResponseBody)]) -> Result<RequestBody> {
    let mut turns = HashMap::new();
    let resolve = |body: &RequestBody, turns: &HashMap<String, _>| {
        let mut body = body.clone();
        let missing = |id: &str| Error::MissingTurn { id: id.into() };
        body.resolve(|id| turns.get(id).cloned().ok_or_else(|| missing(id))).map(|()| body)
    };
    for (request, ResponseBody(response)) in earlier {
        let (Form::Items(response), Endpoint::Response) = (response, request.endpoint) else {
            return Err(Error::Response(
                "an earlier exchange is not one of `/v1/responses`".into(),
            ));
        };
        let turn =
            resolve(request, &turns)?.session.map(|session| session.turn(&response.last["output"]));
        turns.extend(response.last["id"].as_str().map(String::from).zip(turn));
    }
    resolve(body, &turns)
}
