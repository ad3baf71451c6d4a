//! Products with a weight matrix, out of the residual stream and into it.

use sworn_math::Axis;

use super::Normed;
use crate::builder::{Builder, Fixed, rows};
use crate::tensors::Role;
use crate::weights::{Affine, Centring, Formula, Matrix, Pairing, Part, Rows};

/// A linear module of the checkpoint, or some of its outputs.
#[derive(Clone)]
pub(crate) struct Dense {
    module: String,
    has_bias: bool,
    is_transposed: bool,
    outputs: Outputs,
    pairing: Option<Pairing>,
    scale: f64,
}

/// Which of a stored module's outputs are meant.
#[derive(Clone, Copy)]
enum Outputs {
    /// Which of how many modules that were fused, and in how many runs each is stored.
    Turns { part: (usize, usize), runs: usize },
    /// One run of all that are stored.
    Run { first: usize, stored: usize },
    /// One run of those of each head.
    OfHeads { first: usize, len: usize, head: usize },
}

impl Dense {
    /// PyTorch's `Linear`, stored as `[outputs, inputs]`.
    pub fn linear(module: impl Into<String>, has_bias: bool) -> Self {
        Self {
            module: module.into(),
            has_bias,
            is_transposed: false,
            outputs: Outputs::Turns { part: (0, 1), runs: 1 },
            pairing: None,
            scale: 1.0,
        }
    }

    /// GPT-2's `Conv1D`, stored as `[inputs, outputs]`.
    pub fn conv1d(module: String) -> Self {
        Self { is_transposed: true, ..Self::linear(module, true) }
    }

    /// The modules that were fused into this one, where they take turns `runs` times.
    pub fn split<const N: usize>(self, runs: usize) -> [Self; N] {
        std::array::from_fn(|part| Self {
            outputs: Outputs::Turns { part: (part, N), runs },
            ..self.clone()
        })
    }

    /// The same for modules with these numbers of outputs, one after another.
    pub fn cut<const N: usize>(self, lens: [usize; N]) -> [Self; N] {
        std::array::from_fn(|part| {
            let (first, stored) = (lens[..part].iter().sum(), lens.iter().sum());
            Self { outputs: Outputs::Run { first, stored }, ..self.clone() }
        })
    }

    /// The same where each head has these numbers of outputs.
    pub fn cut_heads<const N: usize>(self, lens: [usize; N]) -> [Self; N] {
        std::array::from_fn(|part| {
            let (first, head) = (lens[..part].iter().sum(), lens.iter().sum());
            Self { outputs: Outputs::OfHeads { first, len: lens[part], head }, ..self.clone() }
        })
    }

    pub(super) fn paired(self, pairing: Option<Pairing>) -> Self {
        Self { pairing, ..self }
    }

    pub(super) fn scaled(self, scale: f64) -> Self {
        Self { scale: self.scale * scale, ..self }
    }
}

impl Builder {
    /// The exact `[TOKEN, outputs…]` that a module makes of the normalised stream.
    pub fn read(&mut self, name: &str, dense: &Dense, x: &Normed, outputs: &[Axis]) -> Fixed {
        let matrix = self.matrix(dense, &x.value, outputs, x.affine.clone());
        match self.project(name, matrix, &x.value, outputs) {
            (product, Some(bias)) => self.add(&format!("{name} with bias"), &[&product, &bias]),
            (product, None) => product,
        }
    }

    /// The exact sum of the stream and what a module makes of x.
    pub fn write(&mut self, name: &str, dense: &Dense, x: &Fixed, stream: &Fixed) -> Fixed {
        let terms = self.output_terms(name, dense, x);
        self.add_to_stream(name, stream, &terms)
    }

    /// What a module makes of x for the stream: a product, and a bias if it has one.
    pub fn output_terms(&mut self, name: &str, dense: &Dense, x: &Fixed) -> Vec<Fixed> {
        self.gained_output_terms(name, dense, x, None)
    }

    /// The same, where x still lacks a norm's gain.
    pub(super) fn gained_output_terms(
        &mut self,
        name: &str,
        dense: &Dense,
        x: &Fixed,
        affine: Option<Affine>,
    ) -> Vec<Fixed> {
        let outputs = [self.graph.width];
        let mut matrix = self.matrix(dense, x, &outputs, affine);
        matrix.centring = self.norm.is_centred().then_some(Centring::Columns);
        let (product, bias) = self.project(name, matrix, x, &outputs);
        [product].into_iter().chain(bias).collect()
    }

    fn matrix(&self, dense: &Dense, x: &Fixed, outputs: &[Axis], affine: Option<Affine>) -> Matrix {
        let len = self.span(outputs);
        let mut rows = match dense.outputs {
            Outputs::Turns { part, runs } => Rows::fused(len, part, runs),
            Outputs::Run { first, stored } => Rows::within(first..first + len, stored),
            Outputs::OfHeads { first, len: run, head } => {
                Rows::periodic(len, first..first + run, head)
            }
        };
        rows.pairing = dense.pairing;
        Matrix {
            tensor: format!("{}.weight", dense.module),
            role: Role::Matrix { inputs: self.span(&x.axes) },
            bias: dense.has_bias.then(|| format!("{}.bias", dense.module)),
            is_transposed: dense.is_transposed,
            rows,
            columns: self.span(&x.axes),
            affine,
            scale: dense.scale,
            centring: None,
        }
    }

    /// The product, and the bias that belongs to it.
    fn project(
        &mut self,
        name: &str,
        matrix: Matrix,
        x: &Fixed,
        outputs: &[Axis],
    ) -> (Fixed, Option<Fixed>) {
        let precision = self.precision;
        let axes = [outputs, &x.axes[1..]].concat();
        let entries = Formula { part: Part::Entries(matrix.clone()), fraction: precision.weight };
        let weight = self.weight(&format!("{name} weight"), &axes, entries);
        let bias = matrix.has_offsets().then(|| {
            let offsets = Formula { part: Part::Offsets(matrix), fraction: precision.bias };
            self.weight(&format!("{name} bias"), outputs, offsets)
        });
        (self.einsum(&format!("{name} projection"), x, &weight, &rows(outputs)), bias)
    }
}
