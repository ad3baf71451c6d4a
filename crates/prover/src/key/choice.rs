//! Picks a text's next token on the host. Sampling draws on the key's secret.

use sworn_program::{Chance, Decoding, Mask, Occasion, Rule};

use super::Key;
use crate::{Error, Result};

/// What picks the token after a text, beside the rule and the logits.
pub(crate) struct Circumstances {
    position: usize,
    uniform: u32,
    allowed: Option<Mask>,
}

impl Circumstances {
    pub fn occasion(&self) -> Occasion<'_> {
        Occasion {
            position: self.position,
            uniform: self.uniform,
            allowed: self.allowed.as_deref(),
        }
    }
}

impl Key {
    /// The token that follows a text with these logits.
    pub(crate) fn choose(&self, rule: Rule, text: &[u32], logits: &[i128]) -> Result<u32> {
        self.choose_in(&self.circumstances(rule, text)?, rule.decoding, logits)
    }

    pub(crate) fn circumstances(&self, rule: Rule, text: &[u32]) -> Result<Circumstances> {
        let (commitment, program) = (self.commitment(), self.commitment().program());
        let mut allowed = None;
        if let Some(constraint) = rule.constraint {
            let lexicon = commitment.lexicon()?;
            let state = constraint.state_after(lexicon, &text[rule.prompt_len..]);
            let ids = state.map(|state| constraint.allowed(lexicon, state));
            let has_any = |ids: &Mask| ids.iter().any(|word| *word != 0);
            allowed = Some(ids.filter(has_any).ok_or(Error::DeadEnd)?);
        }
        let chance = Chance::after(&commitment.id().0, program.graph(), rule, text, 1).pop();
        let uniform = chance.map_or(0, |chance| chance.uniform(&self.secret(rule)));
        Ok(Circumstances { position: text.len(), uniform, allowed })
    }

    pub(crate) fn choose_in(
        &self,
        circumstances: &Circumstances,
        decoding: Decoding,
        logits: &[i128],
    ) -> Result<u32> {
        let program = self.commitment().program();
        let token = decoding.choose(program, logits, circumstances.occasion());
        token.ok_or_else(|| Error::lead_out_of_range(program))
    }
}
