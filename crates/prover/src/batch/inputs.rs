//! All that the device gets from the host in one step.

use std::collections::{BTreeMap, BTreeSet};

use sworn_backend::{Algebra, Ids, Label, Output, Reaches, Tensor};
use sworn_math::Interval;
use sworn_program::circuit::{Lengths, Slices};
use sworn_program::{Horizon, NodeId, Op};

use super::lookbacks::Lookbacks;
use super::part::Part;
use crate::forward::rotation_entries;
use crate::{Prover, Result};

/// Flat pairs are padded so that their shape lasts for so many steps.
const STEPS_ALIKE: usize = 64;

/// How many slots the stores must have.
pub(super) struct StoreLens {
    pub of_text: usize,
    pub short: BTreeMap<Horizon, usize>,
}

pub(super) struct Inputs<B: Algebra> {
    pub lengths: Lengths,
    pub tokens: Ids<B>,
    positions: Ids<B>,
    pub slots: Ids<B>,
    /// The rows that reach the head.
    replies: Ids<B>,
    /// For each kind and node.
    pub rotations: BTreeMap<(usize, NodeId), Tensor<B>>,
    /// Of the parts with one row, for each window. There are none if no part has one.
    pub reaches: BTreeMap<Option<usize>, Reaches<B>>,
    pub lookbacks: Lookbacks<B>,
}

impl<B: Algebra> Inputs<B> {
    /// Parts of one row must come first.
    pub fn new(prover: &Prover<B>, parts: &[Part], lens: &StoreLens) -> Result<Self> {
        let store_len = lens.of_text;
        let (backend, program, graph) =
            (prover.backend(), prover.program(), prover.program().graph());
        let [mut tokens, mut positions, mut slots, mut replies] = [const { Vec::new() }; 4];
        for part in parts {
            tokens.extend(part.tokens);
            positions.extend(part.past() as u32..part.slots.len() as u32);
            slots.extend(&part.slots[part.past()..]);
            replies.extend(part.is_last.then_some(tokens.len() as u32 - 1));
        }
        let lengths = Lengths { past: 0, rows: tokens.len(), replies: replies.len() };

        let single = &parts[..parts.partition_point(|part| part.tokens.len() == 1)];
        let (mut rotations, mut reaches) = (BTreeMap::new(), BTreeMap::new());
        let mut taps = BTreeSet::new();
        let stages = graph.stages.iter().copied().zip(0..);
        for (kind, stage) in BTreeMap::from_iter(stages) {
            let own = program.stage(stage);
            for (node, op) in own.nodes.iter().map(|node| &node.op).enumerate() {
                match op {
                    Op::Rotation(rotation) => {
                        let one = 1 << rotation.fraction_bits;
                        let (shape, bounds) =
                            (program.shape(stage, node, lengths), Interval::new(-one, one));
                        let output = Output { shape, bounds, label: Label::LAST };
                        let entries =
                            backend.upload(&rotation_entries(rotation, &positions), &output)?;
                        rotations.insert((kind, node), entries);
                    }
                    Op::Earlier(_) if !single.is_empty() && !reaches.contains_key(&own.window) => {
                        let window = own.window.unwrap_or(usize::MAX);
                        let runs = single.iter().map(|part| part.slots);
                        let runs = runs.map(|slots| &slots[slots.len().saturating_sub(window)..]);
                        let grain = STEPS_ALIKE * single.len();
                        reaches.insert(own.window, Reaches::new(backend, runs, store_len, grain)?);
                    }
                    Op::Recent { taps: axis, .. } => {
                        let dims = program.shape(stage, node, lengths).dims;
                        taps.extend(dims.iter().find(|dim| dim.axis == *axis).map(|dim| dim.len));
                    }
                    _ => {}
                }
            }
        }
        Ok(Self {
            tokens: Ids::new(backend, tokens, graph.vocabulary)?,
            positions: Ids::new(backend, positions, graph.context)?,
            slots: Ids::new(backend, slots, store_len)?,
            replies: Ids::new(backend, replies, lengths.rows)?,
            lengths,
            rotations,
            reaches,
            lookbacks: Lookbacks::new(backend, parts, &lens.short, taps)?,
        })
    }

    pub fn ids(&self, slices: Slices) -> &Ids<B> {
        match slices {
            Slices::Tokens => &self.tokens,
            Slices::Positions => &self.positions,
            Slices::Replies => &self.replies,
        }
    }

    pub fn tensors(&self) -> Vec<&Tensor<B>> {
        let of_pairs = self.reaches.values().flat_map(|own| [&own.slots, &own.starts, &own.rows]);
        let ids = [&self.tokens, &self.positions, &self.slots, &self.replies].into_iter();
        ids.chain(of_pairs)
            .chain(self.lookbacks.ids())
            .map(Ids::on_device)
            .chain(self.rotations.values())
            .collect()
    }

    /// Where each text has one row, steps of one form have the same operations.
    pub fn form(&self) -> Option<Vec<usize>> {
        let Lengths { rows, replies, .. } = self.lengths;
        let of_pairs = self.reaches.values().flat_map(|own| [own.rows.len(), own.longest()]);
        let short = self.lookbacks.ids().flat_map(|ids| [ids.len(), ids.limit()]);
        (rows == replies).then(|| of_pairs.chain(short).chain([rows, self.slots.limit()]).collect())
    }
}
