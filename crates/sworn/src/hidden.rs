//! What a reader knows of hidden tokens, and how a requester checks them.

use std::ops::Range;

use sworn_verifier::{Statement, span};

use crate::difference::unexpected;
use crate::{Answer, Commitment, Error, ProofId, Result, Salt};

/// Those between a prefix and what is scored or generated.
pub(crate) fn prompt_positions(statement: &Statement) -> Range<usize> {
    if statement.is_prefix() { 0..0 } else { statement.prefix_len()..statement.asked_len() }
}

/// The ids there, unless they are hidden and have not been opened.
pub(crate) fn known_prompt(statement: &Statement) -> &[u32] {
    let is_known = statement.hidden_prompt.as_ref().is_none_or(|span| span.seed.is_some());
    statement.tokens.get(prompt_positions(statement)).filter(|_| is_known).unwrap_or_default()
}

/// Gives an answer its hidden prompt, and says whether these ids and this salt are that prompt's.
pub(crate) fn open(
    commitment: &Commitment,
    answer: &mut Answer,
    ids: &[u32],
    salt: &Salt,
) -> Result<bool> {
    let Some(hidden) = answer.statement.hidden_prompt.as_ref().filter(|it| it.len == ids.len())
    else {
        return Ok(false);
    };
    let span = span::commit(commitment.inner(), hidden.start, ids, salt.as_bytes());
    if span.rows != hidden.rows {
        return Ok(false);
    }
    let mut statement = answer.statement.clone();
    statement.tokens[span.positions()].copy_from_slice(ids);
    statement.hidden_prompt = Some(span);
    *answer = Answer::new(commitment, statement)?;
    Ok(true)
}

/// Whoever names a prefix, or a proof that has one, insists on it. Whoever names none gets none.
pub(crate) fn check_prefix(statement: &Statement, after: Option<&Answer>) -> Result<()> {
    let proven = statement.prefix.as_ref().filter(|_| !statement.is_prefix());
    let named = after.and_then(|earlier| earlier.statement.prefix.as_ref());
    match (proven, named, statement.past) {
        (Some(_), None, Some(past)) => {
            Err(Error::MissingLink { id: ProofId(past.proof), needs_prefix: true })
        }
        (None, Some(_), _) => Err(unexpected("hidden system prompt", "it has none")),
        _ if proven != named => Err(unexpected("hidden system prompt", "it is another prefix's")),
        _ => Ok(()),
    }
}
