//! How each weight of a program is made from a checkpoint's tensors.

mod folded;
mod quantise;
mod rows;
mod stack;

use sworn_backend::Weight;

use crate::Result;
use crate::tensors::{Role, Tensors};
use folded::{Folded, read_whole};
pub(crate) use rows::{Pairing, Rows};
pub(crate) use stack::{EXPERT, Stack};

/// A weight's values, in steps of 2^−`fraction`.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub part: Part,
    pub fraction: u32,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// scale · W · diag(gain)
    Entries(Matrix),
    /// scale · (bias + W · the norm's bias)
    Offsets(Matrix),
    Vector(Vector),
    Stack(Stack),
}

/// scale · (offset + entries of a small tensor): a gain, or whatever else no matrix takes.
#[derive(Clone, Debug)]
pub(crate) struct Vector {
    pub tensor: String,
    pub shape: Vec<usize>,
    pub role: Role,
    /// Where each of the weight's entries is stored.
    pub places: Vec<usize>,
    /// Whether the tensor has the entries' natural logarithms.
    pub is_logarithm: bool,
    pub offset: f64,
    pub scale: f64,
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
    /// What is added to each stored gain.
    pub offset: f64,
    /// The length of a head, where all heads have the same gains.
    pub period: Option<usize>,
}

/// Which vectors are added to the residual stream, and so have their mean taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Centring {
    Rows,
    /// The bias is centred too.
    Columns,
}

impl Vector {
    /// A whole vector, as it is.
    pub fn new(tensor: String, len: usize) -> Self {
        Self { places: (0..len).collect(), ..Self::of_shape(tensor, [len]) }
    }

    /// With none of its entries yet.
    pub fn of_shape(tensor: String, shape: impl Into<Vec<usize>>) -> Self {
        let (shape, role, places) = (shape.into(), Role::Gain, vec![]);
        Self { tensor, shape, role, places, is_logarithm: false, offset: 0.0, scale: 1.0 }
    }

    /// In units of the weight's last bit.
    fn values(&self, fraction: u32, tensors: &dyn Tensors) -> Result<Vec<f64>> {
        let unit = libm::ldexp(self.scale, fraction as i32);
        let stored = read_whole(tensors, &self.tensor, &self.shape, self.role)?;
        let entries = self.places.iter().map(|place| f64::from(stored[*place]));
        let entries = entries.map(|entry| if self.is_logarithm { libm::exp(entry) } else { entry });
        Ok(entries.map(|entry| (self.offset + entry) * unit).collect())
    }
}

impl Affine {
    pub fn of(module: &str, has_bias: bool) -> Self {
        let bias = has_bias.then(|| format!("{module}.bias"));
        Self { gain: format!("{module}.weight"), bias, offset: 0.0, period: None }
    }

    pub fn around(self, offset: f64) -> Self {
        Self { offset, ..self }
    }

    /// For each of so many columns.
    fn gains(&self, columns: usize, tensors: &dyn Tensors) -> Result<Vec<f64>> {
        let len = self.period.unwrap_or(columns);
        let stored = read_whole(tensors, &self.gain, &[len], Role::of_gain(self.offset))?;
        Ok(stored.iter().cycle().take(columns).map(|gain| self.offset + f64::from(*gain)).collect())
    }
}

impl Matrix {
    pub fn has_offsets(&self) -> bool {
        self.bias.is_some() || self.affine.as_ref().is_some_and(|affine| affine.bias.is_some())
    }

    fn names(&mut self) -> Vec<&mut String> {
        let Self { tensor, bias, affine, .. } = self;
        let norm = affine.iter_mut().flat_map(|norm| norm.bias.iter_mut().chain([&mut norm.gain]));
        norm.chain(bias).chain([tensor]).collect()
    }

    fn tensors(&self) -> Vec<(String, Storage)> {
        let storage = match self.role {
            Role::Embedding { .. } => Storage::Embedding,
            _ if self.is_transposed => Storage::Conv1d,
            _ => Storage::Linear,
        };
        let norm = self.affine.iter().flat_map(|norm| norm.bias.iter().chain([&norm.gain]));
        let vectors = norm.chain(&self.bias).map(|name| (name.clone(), Storage::Vector));
        vectors.chain([(self.tensor.clone(), storage)]).collect()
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

impl Formula {
    /// The names of the tensors that it reads.
    pub fn tensors(&self) -> Vec<(String, Storage)> {
        match &self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => matrix.tensors(),
            Part::Vector(vector) => vec![(vector.tensor.clone(), Storage::Vector)],
            Part::Stack(stack) => stack.tensors(),
        }
    }

    /// See [`Stack::settle`].
    pub fn settle(&mut self, tensors: &dyn Tensors) {
        if let Part::Stack(stack) = &mut self.part {
            stack.settle(tensors);
        }
    }

    /// The names that it holds, to change.
    pub fn names(&mut self) -> Vec<&mut String> {
        match &mut self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => matrix.names(),
            Part::Vector(vector) => vec![&mut vector.tensor],
            Part::Stack(Stack { forms, factors, .. }) => {
                forms.iter_mut().flat_map(Matrix::names).chain(factors).collect()
            }
        }
    }

    pub fn matrix(&self) -> Option<&Matrix> {
        match &self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => Some(matrix),
            Part::Vector(_) | Part::Stack(_) => None,
        }
    }

    /// The name of the stored matrix, if it reads one.
    pub fn matrix_name(&mut self) -> Option<&mut String> {
        match &mut self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => Some(&mut matrix.tensor),
            Part::Vector(_) | Part::Stack(_) => None,
        }
    }

    /// Finds the tensors and checks their shapes, without reading the matrix.
    pub fn check(&self, tensors: &dyn Tensors) -> Result<()> {
        match &self.part {
            Part::Entries(matrix) | Part::Offsets(matrix) => {
                Folded::open(matrix, self.fraction, tensors).map(drop)
            }
            Part::Vector(_) => self.weight(tensors).map(drop),
            Part::Stack(stack) => stack.check(tensors),
        }
    }

    pub fn weight(&self, tensors: &dyn Tensors) -> Result<Weight> {
        let folded = |matrix| Folded::open(matrix, self.fraction, tensors);
        let (weight, tensor) = match &self.part {
            Part::Entries(matrix) => {
                (quantise::matrices(&[folded(matrix)?.centred()]), &matrix.tensor)
            }
            Part::Stack(stack) => return stack.weight(self.fraction, tensors),
            Part::Offsets(matrix) => (quantise::wide(folded(matrix)?.offsets()), &matrix.tensor),
            Part::Vector(vector) => {
                (quantise::wide(vector.values(self.fraction, tensors)?), &vector.tensor)
            }
        };
        weight.ok_or_else(|| crate::Error::NotFinite(tensor.clone()))
    }
}
