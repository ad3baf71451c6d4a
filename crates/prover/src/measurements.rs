//! Measures how well the model predicts a text, and how much of each tensor's range it uses.

use std::collections::HashMap;

use rayon::prelude::*;
use sworn_backend::{Algebra, Bits, Label, Output, Reduction, Tensor};
use sworn_math::Interval;
use sworn_program::Op;
use sworn_program::circuit::Lengths;

use crate::error::LEAD;
use crate::forward::{Cache, Pass, Schedule, kept};
use crate::{Error, Prover, Result};

/// Every row's logits come to the host, so a text goes through in short pieces.
const PIECE_ROWS: usize = 128;

/// What the model made of each token that it was asked to predict.
#[derive(Clone, Debug, Default)]
pub struct Measurements {
    /// The sum of −ln p.
    pub surprise: f64,
    /// The token that greedy decoding would have chosen.
    pub best_ids: Vec<u32>,
    /// For each tensor's name, the largest part of its range that was used, and in which stage.
    pub ranges: HashMap<String, (f64, usize)>,
}

impl Measurements {
    fn record(&mut self, tensor: &str, usage: f64, stage: usize) {
        let largest = self.ranges.entry(tensor.into()).or_insert((usage, stage));
        if usage > largest.0 {
            *largest = (usage, stage);
        }
    }
}

impl<B: Algebra> Prover<B> {
    /// Predicts each window's tokens but its first. Windows fit the context and the vocabulary.
    pub fn measure(&mut self, windows: &[&[u32]]) -> Result<Measurements> {
        let _span = tracing::info_span!("evaluate").entered();
        self.recent.decoder = None;
        let lens = windows.iter().map(|window| window.len());
        let longest = lens.clone().fold(1, usize::max);
        self.keep_weights_to_decode(longest)?;
        let total: usize = lens.map(|len| len.saturating_sub(1)).sum();
        let mut measured = Measurements::default();
        for window in windows {
            let mut cache = Cache::new();
            for past in (0..window.len().saturating_sub(1)).step_by(PIECE_ROWS) {
                let rows = PIECE_ROWS.min(window.len() - 1 - past);
                let lengths = Lengths { past, rows, replies: rows };
                let logits = self.measured_pass(window, lengths, &mut cache, &mut measured)?;
                self.add_rows(&logits, &window[past + 1..][..rows], &mut measured)?;
                tracing::info!(done = measured.best_ids.len(), total);
            }
        }
        Ok(measured)
    }

    /// The logits of every row.
    fn measured_pass(
        &self,
        tokens: &[u32],
        lengths: Lengths,
        cache: &mut Cache<B>,
        measured: &mut Measurements,
    ) -> Result<Vec<i128>> {
        let program = self.program();
        let mut pass = Pass::new(self, tokens, lengths, Some(cache));
        let mut stream = None;
        for stage in 0..program.stages() {
            let circuit = program.lower_for_values(stage, lengths, None);
            let nodes = program.stage(stage).nodes.iter().zip(circuit.results.iter().copied());
            let rounded = nodes.filter(|(node, _)| is_rounded(&node.op));
            let wires = rounded.clone().map(|(_, wire)| wire).chain([circuit.output()]);
            let schedule = Schedule::keeping(&circuit, wires);
            let tensors = pass.run(stage, &circuit, &schedule, stream.as_ref())?;
            for (node, wire) in rounded {
                let definition = &circuit.tensors[wire];
                let label = Label { stage: stage as u32, node: definition.node as u32 };
                let usage = self.usage(kept(&tensors, wire), definition.limits, label)?;
                measured.record(&node.name, usage, stage);
            }
            stream = Some(kept(&tensors, circuit.output()).clone());
        }
        pass.finish()?;
        Ok(self.backend.download(&stream.expect("a program has stages"))?)
    }

    /// How far the entries go from zero towards the nearer end of `limits`.
    fn usage(&self, tensor: &Tensor<B>, limits: Interval, label: Label) -> Result<f64> {
        let above = self.largest(tensor, label)? as f64 / limits.high.max(1) as f64;
        if limits.low >= 0 {
            return Ok(above);
        }
        let bounds = tensor.bounds.times(Interval::point(-1));
        let output = Output { shape: tensor.shape.clone(), bounds, label };
        let negated = self.backend.linear(&[(-1, tensor)], 0, Bits::default(), &output)?;
        Ok(above.max(self.largest(&negated, label)? as f64 / -(limits.low as f64)))
    }

    fn largest(&self, tensor: &Tensor<B>, label: Label) -> Result<i128> {
        let candidates = match &tensor.shape.dims[..] {
            [_, .., last] => {
                let shape = tensor.shape.filter(|axis| axis != last.axis);
                let output = Output { shape, bounds: tensor.bounds, label };
                self.backend.reduce(Reduction::Max, tensor, &output)?
            }
            _ => tensor.clone(),
        };
        Ok(self.backend.download(&candidates)?.into_iter().fold(0, i128::max))
    }

    fn add_rows(&self, logits: &[i128], actual: &[u32], measured: &mut Measurements) -> Result<()> {
        let program = self.program();
        let (graph, head) = (program.graph(), program.stages() - 1);
        let step = 0.5_f64.powi(graph.logit_fraction_bits as i32);
        let rows = logits.par_chunks(graph.vocabulary).zip(actual);
        let rows: Vec<_> = rows.map(|(row, actual)| Row::new(row, *actual, step)).collect();
        for Row { best, widest_lead, surprise } in rows {
            if widest_lead >> graph.logit_gap_bits != 0 {
                return Err(Error::lead_out_of_range(program));
            }
            let usage = widest_lead as f64 * 0.5_f64.powi(graph.logit_gap_bits as i32);
            measured.record(LEAD, usage, head);
            measured.best_ids.push(best);
            measured.surprise += surprise;
        }
        Ok(())
    }
}

/// A result of one bit is a flag, which is meant to fill its range.
fn is_rounded(op: &Op) -> bool {
    matches!(op, Op::Shift { result, .. } | Op::Divide { result, .. } if result.bits > 1)
        || matches!(op, Op::DeltaRule(_))
}

struct Row {
    best: u32,
    widest_lead: u128,
    surprise: f64,
}

impl Row {
    fn new(logits: &[i128], actual: u32, step: f64) -> Self {
        let best = (0..logits.len()).rev().max_by_key(|id| logits[*id]).expect("ids exist");
        let leads = logits.iter().map(|logit| logits[best].abs_diff(*logit));
        let total: f64 = leads.clone().map(|lead| (-step * lead as f64).exp()).sum();
        let surprise = total.ln() + step * logits[best].abs_diff(logits[actual as usize]) as f64;
        Self { best: best as u32, widest_lead: leads.fold(0, u128::max), surprise }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::support::{FAMILIES, Model, greedy, prompt};

    #[test]
    fn surprises_and_ranges_are_the_interpreters_across_pieces_and_windows() {
        for config in FAMILIES {
            let model = Model::tiny(&config.replace(": 70", ": 140"), 4);
            let text = prompt(PIECE_ROWS + 10);
            let windows = [&text[..], &text[3..5], &text[..1]];
            let measured = model.prover().measure(&windows).unwrap();

            let mut expected = Measurements::default();
            let fraction = model.program.graph().logit_fraction_bits as i32;
            for window in &windows[..2] {
                let rows = window.len() - 1;
                let stages = model.interpret(&window[..rows], rows).unwrap();
                for (stage, values) in stages.iter().enumerate() {
                    for (node, values) in model.program.stage(stage).nodes.iter().zip(values) {
                        let Op::Shift { result, .. } = node.op else { continue };
                        let Interval { low, high } = result.interval();
                        let usage = |x: &i128| *x as f64 / if *x < 0 { low } else { high } as f64;
                        let largest = values.entries.iter().map(usage).fold(0.0, f64::max);
                        expected.record(&node.name, largest, stage);
                    }
                }
                let logits = &stages.last().unwrap().last().unwrap().entries;
                for (row, actual) in logits.chunks(logits.len() / rows).zip(&window[1..]) {
                    let weight = |logit: &i128| (*logit as f64 / 2_f64.powi(fraction)).exp();
                    let total: f64 = row.iter().map(weight).sum();
                    expected.surprise -= (weight(&row[*actual as usize]) / total).ln();
                    expected.best_ids.push(greedy(row));
                }
            }
            assert_eq!(measured.best_ids, expected.best_ids);
            assert!((measured.surprise / expected.surprise - 1.0).abs() < 1e-12);
            assert_eq!(measured.ranges.len(), expected.ranges.len() + 1);
            for (tensor, (usage, _)) in expected.ranges {
                assert!((measured.ranges[&tensor].0 - usage).abs() <= usage * 1e-3, "{tensor}");
            }
        }
    }
}
