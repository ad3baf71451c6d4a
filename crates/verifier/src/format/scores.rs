//! What a statement must keep to where it has scores.

use super::require;
use crate::{Commitment, Rejection, Statement};

impl Statement {
    /// The part that is known before any token is generated or scored.
    pub(super) fn check_scored_from(&self) -> Result<(), Rejection> {
        let Some(first) = self.scored_from else { return Ok(()) };
        // The row before a token gives its score, and this proof must have that row.
        let last = self.prompt_len - usize::from(self.max_new_tokens == 0);
        require((self.past_len() + 1..=last).contains(&first), "the scores start out of place")?;
        let hidden_end = self.hidden_prompt.as_ref().map_or(0, |span| span.positions().end);
        require(first >= hidden_end, "a hidden token has a score")?;
        // Any other rule's relations take every row of the head.
        let is_decoded = first == self.prompt_len || self.rule().takes_best();
        require(is_decoded, "the prompt has scores, and the rule is not plain greedy decoding")
    }

    pub(super) fn check_scores(&self, commitment: &Commitment) -> Result<(), Rejection> {
        let scored = self.scored_from.map_or(0, |first| self.tokens.len() - first);
        require(self.scores.len() == scored, "it has too few or too many scores")?;
        let vocabulary = commitment.program().graph().vocabulary;
        let mut scores = self.scores.iter();
        let are_possible =
            scores.all(|it| (it.best as usize) < vocabulary && it.totals().is_some());
        require(are_possible, "a score is one that no token can have")?;
        let mut generated = self.completion().iter().rev().zip(self.scores.iter().rev());
        let is_greedy = !self.rule().takes_best() || generated.all(|(id, score)| *id == score.best);
        require(is_greedy, "a greedy token is not the best of its score")
    }
}
