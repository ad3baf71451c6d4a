//! Builds a graph stage by stage, and keeps track of each tensor's axes and fraction bits.

use std::collections::HashMap;

use sworn_math::Axis;
use sworn_program::{Graph, NodeId, Op, Stage, limits};

use crate::outline::{Norm, Outline};
use crate::precision::Format;
use crate::tables::Function;
use crate::weights::Formula;
use crate::{Error, Precision, Result};

/// A model whose own context is longer gets at most this one, unless another is asked for.
pub const DEFAULT_CONTEXT: usize = 8192;

/// What the user chooses, beside the configuration.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub context: Option<usize>,
    pub precision: Precision,
}

/// A node whose entries stand for multiples of 2^−`fraction`.
#[derive(Clone)]
pub(crate) struct Fixed {
    pub node: NodeId,
    pub axes: Vec<Axis>,
    pub fraction: u32,
}

pub(crate) struct Builder {
    pub graph: Graph,
    /// For each finished stage and each of its weights.
    pub formulas: Vec<Vec<Formula>>,
    pub precision: Precision,
    pub norm: Norm,
    pub vocabulary: Axis,
    /// What each of the graph's tables holds.
    functions: Vec<Function>,
    named_axes: HashMap<(&'static str, usize), Axis>,
    pub open_stage: Stage,
    open_formulas: Vec<Formula>,
}

impl Builder {
    pub fn new(outline: Outline, Options { context, precision }: Options) -> Result<Self> {
        let most = outline.positions.min(limits::CONTEXT);
        let context = context.unwrap_or(most.min(DEFAULT_CONTEXT));
        if !(2..=most).contains(&context) {
            return Err(Error::Context { asked: context, most });
        }
        let graph = Graph {
            vocabulary: outline.vocabulary,
            context,
            axes: vec![outline.width, outline.vocabulary],
            width: Graph::axis(0),
            tables: vec![],
            kinds: vec![],
            stages: vec![],
            // The head sets both.
            logit_gap_bits: 0,
            logit_fraction_bits: 0,
        };
        Ok(Self {
            graph,
            formulas: vec![],
            precision,
            norm: outline.norm,
            vocabulary: Graph::axis(1),
            functions: vec![],
            named_axes: HashMap::new(),
            open_stage: Stage::default(),
            open_formulas: vec![],
        })
    }

    /// A new axis. Blocks are alike only if they share theirs.
    pub fn axis(&mut self, len: usize) -> Axis {
        self.graph.axes.push(len);
        Graph::axis(self.graph.axes.len() - 1)
    }

    /// The same axis whenever the name and the length are the same.
    pub fn named_axis(&mut self, name: &'static str, len: usize) -> Axis {
        let axis = self.named_axes.get(&(name, len)).copied().unwrap_or_else(|| self.axis(len));
        *self.named_axes.entry((name, len)).or_insert(axis)
    }

    /// Whole numbers. `entry` is given each one's place in row-major order.
    pub fn constant(&mut self, name: &str, axes: &[Axis], entry: impl Fn(usize) -> i64) -> Fixed {
        let values = (0..self.span(axes)).map(entry).collect();
        self.push(name, Op::Constant { axes: axes.to_vec(), values }, axes, 0)
    }

    /// How many entries some fixed axes span.
    pub fn span(&self, axes: &[Axis]) -> usize {
        let all = self.graph.axes.iter().enumerate();
        all.filter(|(index, _)| axes.contains(&Graph::axis(*index))).map(|(_, len)| len).product()
    }

    /// Closes the open stage. Stages with equal nodes share a kind.
    pub fn end_stage(&mut self) {
        let (stage, kinds) = (std::mem::take(&mut self.open_stage), &mut self.graph.kinds);
        let kind = kinds.iter().position(|kind| *kind == stage).unwrap_or_else(|| {
            kinds.push(stage);
            kinds.len() - 1
        });
        self.graph.stages.push(kind);
        self.formulas.push(std::mem::take(&mut self.open_formulas));
    }

    pub fn push(&mut self, name: &str, op: Op, axes: &[Axis], fraction: u32) -> Fixed {
        Fixed { node: self.open_stage.push(name, op), axes: axes.to_vec(), fraction }
    }

    pub fn weight(&mut self, name: &str, axes: &[Axis], formula: Formula) -> Fixed {
        let fraction = formula.fraction;
        self.open_formulas.push(formula);
        self.push(name, Op::Weight { axes: axes.to_vec() }, axes, fraction)
    }

    /// The exact sum, with the first term's axes.
    pub fn add(&mut self, name: &str, terms: &[&Fixed]) -> Fixed {
        self.combine(name, &Vec::from_iter(terms.iter().map(|term| (1, *term))), 0)
    }

    /// The exact `constant` + Σ factor·term, in the finest term's steps and with the first term's axes.
    pub fn combine(&mut self, name: &str, terms: &[(i128, &Fixed)], constant: i128) -> Fixed {
        let axes = &terms[0].1.axes;
        let fraction = terms.iter().map(|(_, term)| term.fraction).fold(0, u32::max);
        let aligned =
            |(factor, term): &(i128, &Fixed)| (factor << (fraction - term.fraction), term.node);
        let op =
            Op::Linear { terms: terms.iter().map(aligned).collect(), constant, axes: axes.clone() };
        self.push(name, op, axes, fraction)
    }

    /// The exact sum along the last axis of rows.
    pub fn sum(&mut self, name: &str, x: &Fixed) -> Fixed {
        self.push(name, Op::Sum(x.node), &x.axes[..x.axes.len() - 1], x.fraction)
    }

    /// The exact product, summed over the axes that are not in `axes`.
    pub fn einsum(&mut self, name: &str, left: &Fixed, right: &Fixed, axes: &[Axis]) -> Fixed {
        let op = Op::Einsum { left: left.node, right: right.node, axes: axes.to_vec() };
        self.push(name, op, axes, left.fraction + right.fraction)
    }

    /// The exact product entry by entry, with the left operand's axes.
    pub fn multiply(&mut self, name: &str, left: &Fixed, right: &Fixed) -> Fixed {
        self.einsum(name, left, right, &left.axes)
    }

    /// The nearest value of a signed format.
    pub fn round(&mut self, name: &str, x: &Fixed, format: Format) -> Fixed {
        let (bits, result) = (x.fraction - format.fraction, format.signed());
        let op = Op::Shift { x: x.node, bits, nearest: true, result };
        self.push(name, op, &x.axes, format.fraction)
    }

    /// The next lower value of an unsigned format.
    pub fn floor(&mut self, name: &str, x: &Fixed, format: Format) -> Fixed {
        let (bits, result) = (x.fraction - format.fraction, format.unsigned());
        let op = Op::Shift { x: x.node, bits, nearest: false, result };
        self.push(name, op, &x.axes, format.fraction)
    }

    /// `index` has the format that the function's table is made for.
    pub fn look_up(&mut self, name: &str, function: Function, index: &Fixed) -> Fixed {
        let (table, fraction) = (self.table(function), function.fraction(&self.precision));
        self.push(name, Op::Table { x: index.node, table }, &index.axes, fraction)
    }

    /// The number of a function's table.
    pub fn table(&mut self, function: Function) -> usize {
        self.functions.iter().position(|known| *known == function).unwrap_or_else(|| {
            self.graph.tables.push(function.table(&self.precision));
            self.functions.push(function);
            self.functions.len() - 1
        })
    }
}

/// The axes of a tensor with one row for each token.
pub(crate) fn rows(fixed: &[Axis]) -> Vec<Axis> {
    [&[Axis::TOKEN], fixed].concat()
}
