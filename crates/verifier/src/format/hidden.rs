//! What a statement must keep to where it hides tokens.

use super::require;
use crate::{Commitment, Rejection, Statement, span};

impl Statement {
    /// Whether it only makes a past of hidden tokens. Its last token, which has no row, is 0.
    pub fn is_prefix(&self) -> bool {
        self.max_new_tokens == 0 && self.scored_from.is_none() && self.prefix.is_some()
    }

    pub fn prefix_len(&self) -> usize {
        self.prefix.as_ref().map_or(0, |prefix| prefix.len)
    }

    /// Where the tokens end that a hidden prompt covers. A given continuation comes after them.
    pub fn asked_len(&self) -> usize {
        self.scored_from.filter(|_| self.max_new_tokens == 0).unwrap_or(self.prompt_len)
    }

    pub(super) fn check_hidden(&self, commitment: &Commitment) -> Result<(), Rejection> {
        let (prefix_len, asked_len) = (self.prefix_len(), self.asked_len());
        let prompt = self.hidden_prompt.as_ref();
        let of_secret = Commitment::secret_tiling(commitment.row_bits()).tiles();
        for (span, place, secret_rows) in
            [(self.prefix.as_ref(), 0..prefix_len, of_secret), (prompt, prefix_len..asked_len, 0)]
        {
            let Some(span) = span else { continue };
            let is_in_place = span.len > 0 && span.positions() == place && prefix_len < asked_len;
            require(is_in_place, "hidden tokens are not the prefix or the prompt")?;
            let is_whole = span.rows.len() == span::tiling(commitment).tiles()
                && span.secret_rows.len() == secret_rows;
            require(is_whole, "a commitment to hidden tokens has the wrong size")?;
        }
        if self.is_prefix() {
            let is_alone = prompt.is_none() && self.past.is_none();
            let is_bare = is_alone && self.tokens.get(prefix_len..) == Some(&[0]);
            return require(is_bare, "a prefix has more than its hidden tokens");
        }
        // So a prefix was fixed before the request, and no row of a span is another proof's.
        require(self.past_len() >= prefix_len, "the prefix is not in the past")?;
        require(prompt.is_none() || self.past_len() == prefix_len, "a hidden prompt has a past")
    }
}
