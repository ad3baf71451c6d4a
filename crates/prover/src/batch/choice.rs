//! Picks a token for each row of logits. Greedy choices stay on the device.

use rayon::prelude::*;
use sworn_backend::{Algebra, Bits, Label, Output, Reduction, Tensor};
use sworn_math::{Axis, Interval, variables_for};
use sworn_program::{Decoding, Occasion};
use sworn_verifier::Statement;

use crate::{Prover, Result};

/// Row i of the logits follows text i.
pub(super) fn tokens<B: Algebra>(
    prover: &Prover<B>,
    texts: &[&Statement],
    logits: &Tensor<B>,
) -> Result<Vec<Result<u32>>> {
    let is_plain =
        |text: &Statement| text.decoding == Decoding::Greedy && text.constraint.is_none();
    let mut tokens: Vec<_> = texts.iter().map(|_| None).collect();
    if texts.iter().any(|text| is_plain(text)) {
        for ((token, best), text) in tokens.iter_mut().zip(best_ids(prover, logits)?).zip(texts) {
            *token = best.filter(|_| is_plain(text)).map(Ok);
        }
    }

    let rest: Vec<_> =
        (0..texts.len() as u32).filter(|row| tokens[*row as usize].is_none()).collect();
    if !rest.is_empty() {
        let (key, backend) = (&*prover.key, &prover.backend);
        let rows = backend.download(&logits.slices(backend, &rest)?)?;
        let rows = rows.par_chunks(logits.shape.dims[1].len).zip(&rest);
        let chosen = rows.map(|(logits, row)| {
            let text = texts[*row as usize];
            key.choose(text.rule(), &text.tokens, logits)
        });
        for (row, token) in rest.iter().zip(chosen.collect::<Vec<_>>()) {
            tokens[*row as usize] = Some(token);
        }
    }
    Ok(tokens.into_iter().flatten().collect())
}

/// Each row's best id, from the largest rank 2^v·logit − id. A row has none if its logits may be
/// out of range, and there are none at all if a rank could pass 128 bits.
fn best_ids<B: Algebra>(prover: &Prover<B>, logits: &Tensor<B>) -> Result<Vec<Option<u32>>> {
    let (backend, vocabulary) = (&prover.backend, logits.shape.dims[1].len);
    let id_bits = variables_for(vocabulary) as u32;
    if logits.bounds.signed_bits() + id_bits >= 127 {
        return Ok(vec![]);
    }
    let output = |shape, bounds| Output { shape, bounds, label: Label::LAST };
    let largest = |terms: &[(i128, &Tensor<B>)]| -> Result<Vec<i128>> {
        let bounds = terms.iter().map(|(factor, term)| term.bounds.times(Interval::point(*factor)));
        let bounds = bounds.fold(Interval::point(0), Interval::plus);
        let sum =
            backend.linear(terms, 0, Bits::default(), &output(logits.shape.clone(), bounds))?;
        let rows = logits.shape.filter(|axis| axis == Axis::TOKEN);
        Ok(backend.download(&backend.reduce(Reduction::Max, &sum, &output(rows, bounds))?)?)
    };
    let of_ids = logits.shape.filter(|axis| axis != Axis::TOKEN);
    let of_ids = output(of_ids, Interval::new(0, vocabulary as i128));
    let ids = backend.upload(&Vec::from_iter(0..vocabulary as u32), &of_ids)?;
    let (ranks, negated) =
        (largest(&[(1 << id_bits, logits), (-1, &ids)])?, largest(&[(-1, logits)])?);
    let best = |(rank, negated): (i128, i128)| {
        let id = -rank & ((1 << id_bits) - 1);
        // The best and the worst logit decide whether all are in range.
        let extremes = [(rank + id) >> id_bits, -negated];
        Decoding::Greedy.choose(prover.program(), &extremes, Occasion::default()).map(|_| id as u32)
    };
    Ok(ranks.into_iter().zip(negated).map(best).collect())
}
