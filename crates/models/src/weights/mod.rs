//! How each weight of a program is made from a checkpoint's tensors.

mod folded;
mod quantise;
mod rows;

use sworn_backend::Weight;

use crate::Result;
use crate::tensors::{Role, Tensors};
use folded::{Folded, read_vector};
pub(crate) use rows::{Pairing, Rows};

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub part: Part,
    pub fraction: u32,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// scale · W · diag(gain)
    Entries(Matrix),
    /// scale · (bias + W · the norm's bias)
    Offsets(Matrix),
    /// scale · gain, for a norm that no matrix follows.
    Gain { tensor: String, len: usize, scale: f64 },
}

/// Some rows of a stored matrix W, and all that is folded into them. A row is one output.
#[derive(Clone, Debug)]
pub(crate) struct Matrix {
    pub tensor: String,
    pub role: Role,
    pub bias: Option<String>,
    pub is_transposed: bool,
    pub rows: Rows,
    pub columns: usize,
    pub affine: Option<Affine>,
    pub scale: f64,
    pub centring: Option<Centring>,
}

/// The tensors of the norm before a matrix.
#[derive(Clone, Debug)]
pub(crate) struct Affine {
    pub gain: String,
    pub bias: Option<String>,
}

/// Which vectors are added to the residual stream, and so have their mean taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Centring {
    Rows,
    /// The bias is centred too.
    Columns,
}

impl Affine {
    pub fn of(module: &str, has_bias: bool) -> Self {
        Self { gain: format!("{module}.weight"), bias: has_bias.then(|| format!("{module}.bias")) }
    }
}

impl Matrix {
    pub fn has_offsets(&self) -> bool {
        self.bias.is_some() || self.affine.as_ref().is_some_and(|affine| affine.bias.is_some())
    }
}

/// How a module of transformers keeps a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Vector,
    /// `[outputs, inputs]`
    Linear,
    /// `[inputs, outputs]`
    Conv1d,
    /// `[ids, outputs]`
    Embedding,
}

impl Recipe {
    /// The names of the tensors that it reads.
    pub fn tensors(&self) -> Vec<(String, Storage)> {
        let matrix = match &self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => matrix,
            Part::Gain { tensor, .. } => return vec![(tensor.clone(), Storage::Vector)],
        };
        let storage = match matrix.role {
            Role::Embedding { .. } => Storage::Embedding,
            _ if matrix.is_transposed => Storage::Conv1d,
            _ => Storage::Linear,
        };
        let norm = matrix.affine.iter().flat_map(|norm| norm.bias.iter().chain([&norm.gain]));
        let vectors = norm.chain(&matrix.bias).map(|name| (name.clone(), Storage::Vector));
        vectors.chain([(matrix.tensor.clone(), storage)]).collect()
    }

    pub fn matrix(&self) -> Option<&Matrix> {
        match &self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => Some(matrix),
            Part::Gain { .. } => None,
        }
    }

    /// The name of the stored matrix, if it reads one.
    pub fn matrix_name(&mut self) -> Option<&mut String> {
        match &mut self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => Some(&mut matrix.tensor),
            Part::Gain { .. } => None,
        }
    }

    /// Finds the tensors and checks their shapes, without reading the matrix.
    pub fn check(&self, tensors: &dyn Tensors) -> Result<()> {
        match &self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => {
                Folded::open(matrix, self.fraction, tensors).map(drop)
            }
            Part::Gain { .. } => self.weight(tensors).map(drop),
        }
    }

    pub fn weight(&self, tensors: &dyn Tensors) -> Result<Weight> {
        let folded = |matrix| Folded::open(matrix, self.fraction, tensors);
        let (weight, tensor) = match &self.part {
            Part::Entries(matrix) => (quantise::matrix(&folded(matrix)?.centred()), &matrix.tensor),
            Part::Offsets(matrix) => (quantise::wide(folded(matrix)?.offsets()), &matrix.tensor),
            Part::Gain { tensor, len, scale } => {
                let unit = libm::ldexp(*scale, self.fraction as i32);
                let gains = read_vector(tensors, tensor, *len, Role::Gain)?.into_iter();
                (quantise::wide(gains.map(|gain| f64::from(gain) * unit).collect()), tensor)
            }
        };
        weight.ok_or_else(|| crate::Error::NotFinite(tensor.clone()))
    }
}
