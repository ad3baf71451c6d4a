//! A statement as the protocol reads it.

use std::collections::HashMap;
use std::hash::Hash;

use rayon::prelude::*;
use sworn_program::circuit::{Lengths, RowValue, Slices};
use sworn_program::{Chance, Mask, Positions, Rule, Score};

use crate::{Commitment, Provable, Statement};

/// All that the protocol reads of a statement, or of one passage of it.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// The text from its start. In a proof it ends with the token after the last of the lengths.
    /// Only a prover's has the hidden ids. A pack's texts lie end to end.
    pub tokens: &'a [u32],
    /// The same, with the tokens of later passages.
    pub whole_text: &'a [u32],
    pub lengths: Lengths,
    pub rule: Rule<'a>,
    pub public: &'a [i64],
    /// They end with that of the last token.
    pub scores: &'a [Score],
    /// Those of a pack of several.
    pub texts: &'a [Statement],
}

impl<'a> Instance<'a> {
    /// With nothing but a text.
    pub fn new(tokens: &'a [u32], lengths: Lengths, rule: Rule<'a>) -> Self {
        Self { tokens, whole_text: tokens, lengths, rule, public: &[], scores: &[], texts: &[] }
    }

    pub fn positions(&self) -> Positions {
        Positions::new(self.lengths, self.rule.packing)
    }

    /// The slice that each row picks.
    pub fn ids(&self, slices: Slices) -> Vec<u32> {
        match self.rule.packing {
            Some(packing) => packing.ids(slices, self.tokens),
            None => slices.ids(self.tokens, self.lengths),
        }
    }

    /// The token that follows each row of the head.
    pub fn chosen(&self) -> Vec<u32> {
        match self.rule.packing {
            Some(packing) => packing.chosen(self.tokens),
            None => self.tokens[self.tokens.len() - self.lengths.replies..].to_vec(),
        }
    }

    /// The best id that each of those tokens' scores names.
    pub fn best(&self) -> Vec<u32> {
        self.own_scores().map(|score| score.best).collect()
    }

    fn own_scores(&self) -> impl Iterator<Item = &Score> {
        self.scores[self.scores.len() - self.lengths.replies..].iter()
    }

    /// For a checked statement.
    pub fn row_values(&self, value: RowValue) -> Vec<i64> {
        let Lengths { past, rows, .. } = self.lengths;
        let is_hidden = |at: usize| self.rule.span.is_some_and(|it| it.positions().contains(&at));
        let shown = |at| if is_hidden(at) { 0 } else { self.tokens[at].into() };
        let totals = || self.own_scores().map(|score| score.totals().expect("it has been checked"));
        match value {
            RowValue::IsHidden => (past..past + rows).map(|at| is_hidden(at).into()).collect(),
            RowValue::ShownId => (past..past + rows).map(shown).collect(),
            RowValue::LeastTotal => totals().map(|totals| *totals.start() as i64).collect(),
            RowValue::MostTotal => totals().map(|totals| *totals.end() as i64).collect(),
            RowValue::Gap => self
                .own_scores()
                .map(|score| (score.surprise - score.best_surprise).into())
                .collect(),
        }
    }

    /// The hash behind each chosen token, if they are sampled.
    pub fn chances(&self, commitment: &Commitment) -> Vec<Chance> {
        if self.rule.packing.is_some() {
            return self
                .texts
                .iter()
                .flat_map(|text| text.instance().chances(commitment))
                .collect();
        }
        let (text, graph) = (&self.tokens[..self.tokens.len() - 1], commitment.program().graph());
        Chance::after(&commitment.id().0, graph, self.rule, text, self.lengths.replies)
    }

    /// For a checked statement with a constraint: the distinct sets of ids that those tokens were
    /// chosen from, and the place of each token's among them.
    pub fn allowed(&self, commitment: &Commitment) -> (Vec<Mask>, Vec<u32>) {
        const CHECKED: &str = "the statement has a constraint, and keeps to it";
        let (constraint, lexicon) =
            self.rule.constraint.zip(commitment.lexicon().ok()).expect(CHECKED);
        let before_last = &self.tokens[self.rule.prompt_len..self.tokens.len() - 1];
        let states = constraint.walk(lexicon, before_last).expect(CHECKED);
        let (states, of_tokens) = distinct(&states[states.len() - self.lengths.replies..]);
        let masks: Vec<_> =
            states.into_par_iter().map(|state| constraint.allowed(lexicon, state)).collect();
        let (masks, of_states) = distinct(&masks);
        (masks, of_tokens.into_iter().map(|place| of_states[place as usize]).collect())
    }
}

/// Each value once, and the place of each item among those.
fn distinct<T: Clone + Eq + Hash>(items: &[T]) -> (Vec<T>, Vec<u32>) {
    let (mut values, mut known) = (Vec::new(), HashMap::new());
    let place_of = |item| {
        *known.entry(item).or_insert_with(|| {
            values.push(T::clone(item));
            values.len() as u32 - 1
        })
    };
    let places = items.iter().map(place_of).collect();
    (values, places)
}
