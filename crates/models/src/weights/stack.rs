//! A weight with one matrix for each expert, however a checkpoint stores those.

use sworn_backend::Weight;

use super::folded::{Folded, read_whole};
use super::{Matrix, Storage, quantise};
use crate::tensors::{Floats, Role, Runs, Tensors};
use crate::{Error, Result};

/// In a tensor's name, it stands for the expert's number. Without it, the tensor has all experts
/// along a first axis.
pub(crate) const EXPERT: &str = "{expert}";

#[derive(Clone, Debug)]
pub(crate) struct Stack {
    pub experts: usize,
    /// The ways in which checkpoints store an expert's matrix. The first is the one that is read.
    pub forms: Vec<Matrix>,
    /// Whether it is the matrices' offsets, and not their entries.
    pub is_offsets: bool,
    /// The tensor with a factor for each expert.
    pub factors: Option<String>,
}

impl Stack {
    /// Keeps the first form that the tensors have. Where they have none, it keeps one whose name
    /// they store, so that the error is about that.
    pub fn settle(&mut self, tensors: &dyn Tensors) {
        let is_there = |form: &Matrix| Folded::open(form, 0, &self.slice(form, 0, tensors)).is_ok();
        let is_named = |form: &Matrix| tensors.stores(&form.tensor.replace(EXPERT, "0"));
        let found = self.forms.iter().position(is_there);
        let form = found.or_else(|| self.forms.iter().position(is_named)).unwrap_or(0);
        self.forms = vec![self.forms.swap_remove(form)];
    }

    /// The names of the tensors that it reads. No adapter changes one that has all experts.
    pub fn tensors(&self) -> Vec<(String, Storage)> {
        let own = self.forms[0].tensors().into_iter().flat_map(|(name, storage)| {
            let numbered = |expert: usize| (name.replace(EXPERT, &expert.to_string()), storage);
            match name.contains(EXPERT) {
                true => (0..self.experts).map(numbered).collect(),
                false => vec![(name, Storage::Vector)],
            }
        });
        own.chain(self.factors.clone().map(|name| (name, Storage::Vector))).collect()
    }

    /// Finds each expert's tensors and checks their shapes.
    pub fn check(&self, tensors: &dyn Tensors) -> Result<()> {
        let form = &self.forms[0];
        self.factors(tensors)?;
        (0..self.experts)
            .try_for_each(|at| Folded::open(form, 0, &self.slice(form, at, tensors)).map(drop))
    }

    pub fn weight(&self, fraction: u32, tensors: &dyn Tensors) -> Result<Weight> {
        let (form, factors) = (&self.forms[0], self.factors(tensors)?);
        let scaled =
            |factor: &f32| Matrix { scale: form.scale * f64::from(*factor), ..form.clone() };
        let matrices: Vec<_> = factors.iter().map(scaled).collect();
        let slices: Vec<_> = (0..self.experts).map(|at| self.slice(form, at, tensors)).collect();
        let each = matrices.iter().zip(&slices);
        let folded: Vec<_> = each
            .map(|(matrix, slice)| Folded::open(matrix, fraction, slice))
            .collect::<Result<_>>()?;
        let weight = match self.is_offsets {
            true => quantise::wide(folded.iter().flat_map(Folded::offsets).collect()),
            false => quantise::matrices(&folded),
        };
        weight.ok_or_else(|| Error::NotFinite(form.tensor.replace(EXPERT, "*")))
    }

    fn factors(&self, tensors: &dyn Tensors) -> Result<Vec<f32>> {
        let read = |name: &String| read_whole(tensors, name, &[self.experts], Role::Gain);
        self.factors.as_ref().map_or(Ok(vec![1.0; self.experts]), read)
    }

    fn slice<'a>(&self, form: &'a Matrix, expert: usize, tensors: &'a dyn Tensors) -> Slice<'a> {
        Slice { tensors, form, expert, experts: self.experts }
    }
}

/// The tensors as one expert's matrix sees them.
struct Slice<'a> {
    tensors: &'a dyn Tensors,
    form: &'a Matrix,
    expert: usize,
    experts: usize,
}

impl Tensors for Slice<'_> {
    fn find(&self, name: &str, shape: &[usize], role: Role) -> Result<Box<dyn Floats + '_>> {
        let is_own = name == self.form.tensor || self.form.bias.as_deref() == Some(name);
        if !is_own || name.contains(EXPERT) {
            return self.tensors.find(&name.replace(EXPERT, &self.expert.to_string()), shape, role);
        }
        let all = self.tensors.find(name, &[&[self.experts], shape].concat(), role)?;
        Ok(Box::new(Tail { all, start: self.expert * shape.iter().product::<usize>() }))
    }
}

struct Tail<'a> {
    all: Box<dyn Floats + 'a>,
    start: usize,
}

impl Floats for Tail<'_> {
    fn read(&self, runs: Runs, values: &mut [f32]) {
        self.all.read(Runs { start: self.start + runs.start, ..runs }, values);
    }
}
