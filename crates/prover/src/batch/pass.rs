//! One pass of the model over rows of many texts.
//!
//! The rows lie one after another, and whatever is row by row runs on them all at once. Only pairs
//! tell the texts apart, and [`Group`]s compute those.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rayon::prelude::*;
use sworn_backend::{Algebra, Tensor};
use sworn_program::circuit::{Circuit, Lengths, Slices, Source};

use super::groups::Group;
use crate::forward::{Cache, Pass, Schedule, Tensors, kept, output_of};
use crate::{Interrupt, Prover, Result};

/// A text's rows in one step.
pub(super) struct Part<'a> {
    pub tokens: &'a [u32],
    /// Those of the text's rows up to the last of these.
    pub slots: &'a [u32],
    /// Whether the text ends here, so that the logits of the last row are wanted.
    pub is_last: bool,
}

impl Part<'_> {
    pub fn past(&self) -> usize {
        self.slots.len() - self.tokens.len()
    }
}

/// What all stages of a kind have in common.
struct Kind<'a, B: Algebra> {
    circuit: Circuit<'a>,
    schedule: Schedule,
    groups: Vec<Group<'a, B>>,
}

/// For each row of the step.
#[derive(Default)]
struct Rows {
    tokens: Vec<u32>,
    positions: Vec<u32>,
    slots: Vec<u32>,
    /// The rows that reach the head.
    replies: Vec<u32>,
}

impl Rows {
    fn of(parts: &[Part]) -> Self {
        let mut rows = Self::default();
        for part in parts {
            rows.tokens.extend(part.tokens);
            rows.positions.extend(part.past() as u32..part.slots.len() as u32);
            rows.slots.extend(&part.slots[part.past()..]);
            rows.replies.extend(part.is_last.then_some(rows.tokens.len() as u32 - 1));
        }
        rows
    }
}

struct Step<'a, B: Algebra> {
    prover: &'a Prover<B>,
    pass: Pass<'a, B>,
    rows: &'a Rows,
    stores: &'a mut Cache<B>,
    store_len: usize,
}

/// Adds the parts to the stores, and returns a row of logits for each that ends its text, if any
/// does. Parts of one row must come first.
pub(super) fn logits<B: Algebra>(
    prover: &Prover<B>,
    parts: &[Part],
    stores: &mut Cache<B>,
    store_len: usize,
) -> Result<Option<Tensor<B>>> {
    let (program, rows) = (prover.program(), &Rows::of(parts));
    let lengths = Lengths { past: 0, rows: rows.tokens.len(), replies: rows.replies.len() };
    let pass = Pass::new(prover, &rows.tokens, lengths, None);
    let mut step = Step { prover, pass, rows, stores, store_len };
    let (mut kinds, mut stream) = (HashMap::new(), None);
    for stage in 0..program.stages() - usize::from(rows.replies.is_empty()) {
        let kind = match kinds.entry(program.graph().stages[stage]) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let circuit = program.lower_for_values(stage, lengths);
                let schedule = Schedule::keeping(&circuit, [circuit.output()]);
                let groups = Group::all(prover, stage, &circuit, parts)?;
                place.insert(Kind { circuit, schedule, groups })
            }
        };
        stream = Some(step.stage(stage, kind, stream.as_ref())?);
    }
    step.pass.finish()?;
    Ok(stream.filter(|_| !rows.replies.is_empty()))
}

impl<B: Algebra> Step<'_, B> {
    fn stage(
        &mut self,
        stage: usize,
        kind: &mut Kind<B>,
        input: Option<&Tensor<B>>,
    ) -> Result<Tensor<B>> {
        let (prover, rows, Kind { circuit, schedule, groups }) = (self.prover, self.rows, kind);
        let backend = &prover.backend;
        self.pass.check_weights()?;
        let mut tensors: Tensors<B> = vec![None; circuit.tensors.len()];
        for step in &schedule.early {
            Interrupt::check()?;
            let (wire, at) = (step.wire, |wire| kept(&tensors, wire));
            let output =
                || output_of(prover.program(), stage, circuit, wire, |wire| at(wire).bounds);
            tensors[wire] = match circuit.tensors[wire].source {
                Source::Gather(x, slices) => {
                    let ids = match slices {
                        Slices::Tokens => &rows.tokens,
                        Slices::Positions => &rows.positions,
                        Slices::Replies => &rows.replies,
                    };
                    Some(backend.gather(at(x), ids, &output())?)
                }
                Source::Rotation(rotation) => Some(self.pass.once(stage, wire, || {
                    let positions =
                        rows.positions.par_iter().with_min_len(16).map(|at| *at as usize);
                    let entries = positions.flat_map_iter(|at| rotation.entries(at..at + 1));
                    backend.upload(&entries.collect::<Vec<_>>(), &output())
                })?),
                Source::Earlier(x) => {
                    let name = (stage, circuit.tensors[wire].node);
                    let old = self.stores.remove(&name);
                    let store = backend.scatter(old, self.store_len, &rows.slots, at(x))?;
                    Some(self.stores.entry(name).or_insert(store).clone())
                }
                _ if Group::<B>::computes(circuit, wire) => {
                    let mut joined = None;
                    for group in groups.iter_mut() {
                        joined = match (
                            joined,
                            group.compute(&mut self.pass, stage, circuit, wire, &tensors)?,
                        ) {
                            (Some(before), Some(own)) => Some(backend.append(before, &own)?),
                            (_, own) => own,
                        };
                    }
                    joined
                }
                _ => Some(self.pass.compute(stage, circuit, wire, &tensors, input)?),
            };
            for &wire in &step.frees {
                tensors[wire] = None;
                groups.iter_mut().for_each(|group| group.free(wire));
            }
        }
        Ok(kept(&tensors, circuit.output()).clone())
    }
}
