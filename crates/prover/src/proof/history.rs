//! The prover's side of a text's passages: the tensors that they exported, and their blinders.

use std::collections::HashMap;

use sworn_backend::{Algebra, Tensor};
use sworn_program::{Horizon, Program, Remembered};
use sworn_verifier::plan::{Passage, Plan};

use crate::decoder::Decoder;
use crate::forward::{Cache, Lookback};
use crate::past::{self, Note};
use crate::{Prover, Result};

pub(crate) struct History<B: Algebra> {
    /// One for each passage, the proof's own too.
    pub notes: Vec<Note>,
    /// None where no passage reads another, so that nothing need be kept.
    pub decoder: Option<Decoder<B>>,
    /// The exports of the passages that had tokens which the text no longer has.
    branches: HashMap<(usize, Lookback), Tensor<B>>,
}

impl<B: Algebra> History<B> {
    /// For a proof of one passage with no past.
    pub fn alone(notes: Vec<Note>) -> Self {
        Self { notes, decoder: None, branches: HashMap::new() }
    }

    /// For a text whose first `past` tokens have been proved. It computes again what the prover has
    /// not kept of them.
    pub fn new(
        prover: &mut Prover<B>,
        notes: Vec<Note>,
        text: &[u32],
        past: usize,
    ) -> Result<Self> {
        let _span = tracing::info_span!("past").entered();
        let before = Passage::before(&past::passages(&notes), past);
        let floor = floor(prover.program(), &before, past);
        let forks = || notes.iter().enumerate().filter(|(_, note)| !note.dropped.is_empty());
        let fork_of = |note: &Note| note.passage.start + note.passage.kept;
        let first = forks().map(|(_, note)| fork_of(note)).fold(floor, usize::min);
        let mut decoder = prover.take_decoder(if past == 0 { &[] } else { text }, first);
        if decoder.tokens.len() < past {
            prover.keep_weights_to_decode(text.len())?;
        }
        decoder.cache.keeps_from = floor;

        let mut branches = HashMap::new();
        for (number, note) in forks() {
            let common = &text[..fork_of(note)];
            decoder.catch_up(prover, common)?;
            let mut branch = decoder.within(common, floor);
            branch.remember(prover, &note.dropped)?;
            for stage in prover.stages() {
                for name in imports(prover.program(), stage, note.passage, past) {
                    branches.insert((number, name), slice(prover, &branch, name, note.passage)?);
                }
            }
        }
        decoder.catch_up(prover, &text[..past])?;
        Ok(Self { notes, decoder: Some(decoder), branches })
    }

    /// From now on the cache drops what neither this passage nor a later one imports.
    pub fn enter(&mut self, plan: &Plan) {
        if let Some(cache) = self.cache() {
            cache.keeps_from = floor(plan.program(), plan.before, plan.lengths().past);
        }
    }

    pub fn cache(&mut self) -> Option<&mut Cache<B>> {
        self.decoder.as_mut().map(|decoder| &mut decoder.cache)
    }

    /// What a passage exported for a stage, as far as the rows from this position on import it.
    pub fn exports(
        &self,
        prover: &Prover<B>,
        passage: usize,
        stage: usize,
        position: usize,
    ) -> Result<Vec<(Remembered, Tensor<B>)>> {
        let decoder = self.decoder.as_ref().expect("a text of several passages has a cache");
        let place = self.notes[passage].passage;
        let export = |name: Lookback| match self.branches.get(&(passage, name)) {
            Some(whole) => Ok((name.1, whole.clone())),
            None => Ok((name.1, slice(prover, decoder, name, place)?)),
        };
        imports(prover.program(), stage, place, position).into_iter().map(export).collect()
    }
}

/// What a stage's row at this position reads of a passage. A tensor comes only once.
fn imports(program: &Program, stage: usize, passage: Passage, position: usize) -> Vec<Lookback> {
    let mut read = Vec::from_iter(program.lookbacks(stage));
    read.retain(|(_, horizon)| !passage.slices_read(*horizon, position).is_empty());
    read.dedup_by_key(|(of, _)| *of);
    read.into_iter().map(|(of, horizon)| (stage, of, horizon.cached())).collect()
}

/// Where the first passage starts that a row at this position reads through a short horizon.
fn floor(program: &Program, passages: &[Passage], position: usize) -> usize {
    let first = |horizon: Horizon| Passage::read_at(passages, horizon, position).next();
    let firsts = program.short_horizons().into_iter().filter_map(first);
    firsts.map(|passage| passages[passage].start).fold(position, usize::min)
}

fn slice<B: Algebra>(
    prover: &Prover<B>,
    decoder: &Decoder<B>,
    name @ (stage, of, horizon): Lookback,
    passage: Passage,
) -> Result<Tensor<B>> {
    let made = horizon.made_by(passage.positions());
    let shape = prover.program().shape_of_slices(stage, of, made.len());
    Ok(Tensor { shape, ..decoder.cache.copy(prover.backend(), name, made)? })
}
