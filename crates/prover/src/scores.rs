//! Gives a statement its scores. The logits stay on the device.

use sworn_backend::{Algebra, Bits, Comparison, Label, Output, Reduction, Tensor};
use sworn_math::{Interval, Shape, variables_for};
use sworn_program::circuit::Lengths;
use sworn_program::{LOGIT_BITS, Range, Score};
use sworn_verifier::{Pack, Provable, Statement};

use crate::forward::{PROMPT_ROWS, Pass};
use crate::{Prover, Result};

impl<B: Algebra> Prover<B> {
    /// For a text that has all its tokens. One that asks for no scores stays as it is.
    pub fn score(&mut self, mut text: Statement) -> Result<Statement> {
        let Some(first) = text.scored_from else { return Ok(text) };
        let _span = tracing::info_span!("score").entered();
        text.check_sizes(self.key.commitment())?;
        let (tokens, mut scores) = (&text.tokens, Vec::new());
        let mut decoder = self.resume(&tokens[..text.past_len()], tokens.len())?;
        decoder.catch_up(self, &tokens[..first - 1])?;
        for past in (first - 1..tokens.len() - 1).step_by(PROMPT_ROWS) {
            let rows = PROMPT_ROWS.min(tokens.len() - 1 - past);
            let lengths = Lengths { past, rows, replies: rows };
            let mut pass = Pass::new(self, tokens, lengths, Some(&mut decoder.cache));
            scores.extend(self.score_rows(&pass.logits()?, &tokens[past + 1..][..rows])?);
        }
        self.suspend(decoder, &text);
        text.scores = scores;
        Ok(text)
    }

    /// The same for each text of a pack, in one pass.
    pub fn score_pack(&mut self, pack: Pack) -> Result<Pack> {
        pack.check_sizes(self.key.commitment())?;
        let instance = pack.instance();
        if !instance.rule.is_scored {
            return Ok(pack);
        }
        if let [only] = pack.texts() {
            return Ok(Pack::new(pack.listing().clone(), vec![self.score(only.clone())?]));
        }
        let _span = tracing::info_span!("score").entered();
        self.recent.decoder = None;
        let rows = instance.lengths.rows;
        self.keep_weights_to_decode(rows)?;
        let logits = Pass::of_instance(self, instance, &[], None).logits()?;
        let mut scores = self.score_rows(&logits, &instance.chosen())?.into_iter();
        let (listing, mut texts): (_, Vec<Statement>) = pack.into();
        for text in &mut texts {
            text.scores = scores.by_ref().take(text.lengths().replies).collect();
        }
        Ok(Pack::new(listing, texts))
    }

    /// [`Score::of`] each row of logits and its token.
    fn score_rows(&self, logits: &Tensor<B>, tokens: &[u32]) -> Result<Vec<Score>> {
        let (backend, program) = (self.backend(), self.program());
        let (head, graph) = (program.stages() - 1, program.graph());
        let label = Label { stage: head as u32, node: program.stage(head).nodes.len() as u32 - 1 };
        let along = |axes: &[usize], bounds| {
            let shape: Shape = axes.iter().map(|axis| logits.shape.dims[*axis]).collect();
            Output { shape, bounds, label }
        };
        let ([scale_bits, step_bits], id_bits) =
            (Score::units(graph), variables_for(graph.vocabulary));
        let (flag, whole) = (Interval::new(0, 1), Bits::default());
        let logit = logits.bounds.intersect(Range::signed(LOGIT_BITS + 1).interval());

        // The best id has the largest 2^v·logit + (2^v − 1 − id).
        let last = (1 << id_bits) - 1;
        let places = Vec::from_iter((0..graph.vocabulary as i128).map(|id| last - id));
        let places = backend.upload(&places, &along(&[1], Interval::new(0, last)))?;
        let rank = logit.times(Interval::point(last + 1)).plus(places.bounds);
        let ranks = [(last + 1, logits), (1, &places)];
        let ranks = backend.linear(&ranks, 0, whole, &along(&[0, 1], rank))?;
        let tops =
            backend.download(&backend.reduce(Reduction::Max, &ranks, &along(&[0], rank))?)?;
        drop(ranks);
        self.check_ranges()?;
        let best = Vec::from_iter(tops.iter().map(|top| (last - (top & last)) as u32));
        let tops = Vec::from_iter(tops.iter().map(|top| top >> id_bits));
        let tops = backend.upload(&tops, &along(&[0], logit))?;

        let (scale, in_steps) = (1 << scale_bits, Bits { shift: step_bits, width: None });
        let (gap, table) =
            (Range::unsigned(Score::GAP_BITS).interval(), self.short_table(Score::DECAY)?);
        let below = backend.indicator(Comparison::Below, &best, &along(&[0, 1], flag))?;
        let gaps = [(-scale, logits), (scale, &tops), (-1, &below)];
        let gaps = backend.linear(&gaps, 0, in_steps, &along(&[0, 1], gap))?;
        let masses = backend.look_up(&table, 0, &gaps, &along(&[0, 1], table.bounds))?;
        let total = table.bounds.times(Interval::new(1, graph.vocabulary as i128));
        let totals = backend.reduce(Reduction::Sum, &masses, &along(&[0], total))?;

        let is_own = backend.indicator(Comparison::Equal, tokens, &along(&[0, 1], flag))?;
        let own = backend.einsum(logits, &is_own, &along(&[0], logit))?;
        let own =
            backend.linear(&[(-scale, &own), (scale, &tops)], 0, in_steps, &along(&[0], gap))?;
        let (totals, own) = (backend.download(&totals)?, backend.download(&own)?);
        self.check_ranges()?;
        let rows = best.into_iter().zip(totals).zip(own);
        Ok(rows.map(|((best, total), gap)| Score::new(best, total as u64, gap as u32)).collect())
    }
}
