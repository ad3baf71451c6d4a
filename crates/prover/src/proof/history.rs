//! The prover's side of a text's passages: the tensors that they exported, and their blinders.

use std::collections::HashMap;

use sworn_backend::{Algebra, Label, Output, Tensor};
use sworn_math::Axis;
use sworn_program::NodeId;
use sworn_verifier::plan::Passage;

use crate::decoder::Decoder;
use crate::forward::Cache;
use crate::past::Note;
use crate::{Prover, Result};

pub(crate) struct History<B: Algebra> {
    /// One for each passage, the proof's own too.
    pub notes: Vec<Note>,
    /// None where no passage reads another, so that nothing need be kept.
    pub decoder: Option<Decoder<B>>,
    /// The exports of the passages that had tokens which the text no longer has.
    branches: HashMap<(usize, usize, NodeId), Tensor<B>>,
}

impl<B: Algebra> History<B> {
    /// For a proof of one passage with no past.
    pub fn alone(notes: Vec<Note>) -> Self {
        Self { notes, decoder: None, branches: HashMap::new() }
    }

    /// Computes again what `decoder` lacks of the past, which is these tokens.
    pub fn new(
        prover: &Prover<B>,
        notes: Vec<Note>,
        mut decoder: Decoder<B>,
        past: &[u32],
    ) -> Result<Self> {
        let _span = tracing::info_span!("past").entered();
        decoder.remember(prover, past.get(decoder.tokens.len()..).unwrap_or_default())?;
        let mut branches = HashMap::new();
        for (number, note) in notes.iter().enumerate().filter(|(_, note)| !note.dropped.is_empty())
        {
            let mut branch = decoder.within(&past[..note.passage.start + note.passage.kept]);
            branch.remember(prover, &note.dropped)?;
            for (&(stage, node), all) in &branch.cache {
                branches.insert((number, stage, node), slice(prover, all, note.passage)?);
            }
        }
        Ok(Self { notes, decoder: Some(decoder), branches })
    }

    pub fn cache(&mut self) -> Option<&mut Cache<B>> {
        self.decoder.as_mut().map(|decoder| &mut decoder.cache)
    }

    /// What a passage that the decoder has covered exported for a node.
    pub fn export(
        &self,
        prover: &Prover<B>,
        passage: usize,
        stage: usize,
        node: NodeId,
    ) -> Result<Tensor<B>> {
        if let Some(whole) = self.branches.get(&(passage, stage, node)) {
            return Ok(whole.clone());
        }
        let decoder = self.decoder.as_ref().expect("a text of several passages has a cache");
        slice(prover, &decoder.cache[&(stage, node)], self.notes[passage].passage)
    }
}

fn slice<B: Algebra>(prover: &Prover<B>, all: &Tensor<B>, passage: Passage) -> Result<Tensor<B>> {
    let mut shape = all.shape.rename(Axis::EARLIER, Axis::TOKEN);
    shape.dims[0].len = passage.len;
    let ids: Vec<_> = (passage.start as u32..).take(passage.len).collect();
    let output = Output { shape, bounds: all.bounds, label: Label::default() };
    Ok(prover.backend.gather(all, &ids, &output)?)
}
