//! Declares a program's inputs, weights and outputs.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};

use sworn_math::{Axis, MAX_RANK};
use sworn_program::{Op, Range, limits};

use crate::BuildError;
use crate::error::{Result, require};
use crate::nodes::{Nodes, Value};

/// Builds a program over tensors of integers, whose entries are in row-major order.
///
/// A shape has 1 to 6 lengths, each from 1 to 2^20. A width of `bits`, from 1 to 64, allows the
/// entries −2^(bits−1) to 2^(bits−1) − 1. A call that fails leaves the builder as it was.
pub struct Builder {
    id: u64,
    nodes: Nodes,
    tensors: Vec<Value>,
    names: HashSet<String>,
    weights: Vec<(String, Range)>,
}

/// A tensor of the program that a [`Builder`] is building.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tensor {
    builder: u64,
    index: usize,
}

/// What [`Builder::finish`] gives. The same calls give the same program on every machine.
#[derive(Clone, Debug)]
pub struct Program {
    loaded: sworn_program::Program,
    weights: Vec<(String, Range)>,
}

impl Program {
    #[doc(hidden)]
    pub fn loaded(&self) -> &sworn_program::Program {
        &self.loaded
    }

    #[doc(hidden)]
    pub fn weights(&self) -> &[(String, Range)] {
        &self.weights
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Builder").finish_non_exhaustive()
    }
}

impl Default for Builder {
    fn default() -> Self {
        static BUILDERS: AtomicU64 = AtomicU64::new(0);
        let (nodes, tensors, names, weights) = Default::default();
        Self { id: BUILDERS.fetch_add(1, Ordering::Relaxed), nodes, tensors, names, weights }
    }
}

impl Builder {
    /// An empty program.
    pub fn new() -> Self {
        Self::default()
    }

    /// An input that each proof shows.
    pub fn public_input(&mut self, name: &str, shape: &[usize], bits: u32) -> Result<Tensor> {
        self.declare(name, shape, bits, |axes, range| Op::Public { axes, range })
    }

    /// An input that each proof commits to and hides. Its width is proved.
    pub fn private_input(&mut self, name: &str, shape: &[usize], bits: u32) -> Result<Tensor> {
        self.declare(name, shape, bits, |axes, range| Op::Private { axes, range })
    }

    /// A hidden tensor that the commitment fixes for all proofs. Its width is checked when it is
    /// committed, and is not proved: pass it through [`narrow`](Self::narrow) to prove one.
    pub fn weight(&mut self, name: &str, shape: &[usize], bits: u32) -> Result<Tensor> {
        let weight = self.declare(name, shape, bits, |axes, _| Op::Weight { axes })?;
        self.weights.push((name.into(), Range::signed(bits)));
        Ok(weight)
    }

    /// Makes each proof show a tensor, which must fit 64 bits.
    pub fn output(&mut self, name: &str, x: Tensor) -> Result<()> {
        self.named(name, [x], |nodes, [x]| {
            let bits = x.interval.signed_bits();
            if bits > 64 {
                return Err(BuildError::TooWide { operator: "output", bits, limit: 64 });
            }
            nodes.push(Op::Output(x.node), x.axes, x.interval)
        })
        .map(drop)
    }

    /// A tensor's shape.
    pub fn shape(&self, x: Tensor) -> Result<Vec<usize>> {
        Ok(self.nodes.lens(&self.value(x)?))
    }

    /// Checks the program as a verifier will. It needs an output.
    pub fn finish(self) -> Result<Program> {
        let loaded = sworn_program::Program::load(self.nodes.into_graph());
        let loaded = loaded.map_err(|error| BuildError::Limit(error.problem))?;
        Ok(Program { loaded, weights: self.weights })
    }

    fn declare(
        &mut self,
        name: &str,
        shape: &[usize],
        bits: u32,
        op: impl FnOnce(Vec<Axis>, Range) -> Op,
    ) -> Result<Tensor> {
        require((1..=64).contains(&bits), "a width", "from 1 to 64 bits")?;
        let is_length = |len: &usize| (1..=limits::AXIS_LEN).contains(len);
        if !(1..=MAX_RANK).contains(&shape.len()) || !shape.iter().all(is_length) {
            let rule = "a shape has 1 to 6 lengths, each from 1 to 2^20";
            return Err(BuildError::Shape {
                operator: "a tensor",
                shapes: vec![shape.into()],
                rule,
            });
        }
        self.named(name, [], |nodes, []| {
            let (axes, range) = (nodes.axes(shape)?, Range::signed(bits));
            nodes.push(op(axes.clone(), range), axes, range.interval())
        })
    }

    fn named<const N: usize>(
        &mut self,
        name: &str,
        operands: [Tensor; N],
        build: impl FnOnce(&mut Nodes, [Value; N]) -> Result<Value>,
    ) -> Result<Tensor> {
        let is_printable = name.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        let is_name = is_printable && (1..=limits::NAME_BYTES).contains(&name.len());
        if !is_name || self.names.contains(name) {
            return Err(BuildError::Name(name.into()));
        }
        let tensor = self.apply("a tensor", operands, build)?;
        self.nodes.rename_last(name);
        self.names.insert(name.into());
        Ok(tensor)
    }

    /// Runs an operator, whose result gets the usual axes of its shape.
    pub(crate) fn apply<const N: usize>(
        &mut self,
        operator: &'static str,
        operands: [Tensor; N],
        build: impl FnOnce(&mut Nodes, [Value; N]) -> Result<Value>,
    ) -> Result<Tensor> {
        let values: Vec<_> = operands.iter().map(|x| self.value(*x)).collect::<Result<_>>()?;
        let value = self.nodes.attempt(operator, |nodes| {
            let value = build(nodes, values.try_into().expect("there is one for each operand"))?;
            nodes.reshape(&value, &nodes.lens(&value))
        })?;
        self.tensors.push(value);
        Ok(Tensor { builder: self.id, index: self.tensors.len() - 1 })
    }

    fn value(&self, x: Tensor) -> Result<Value> {
        (x.builder == self.id)
            .then(|| self.tensors[x.index].clone())
            .ok_or(BuildError::ForeignTensor)
    }
}
