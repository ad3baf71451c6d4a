//! Checks a graph that its author may have written to cheat.

mod axes;
mod complexity;
pub mod limits;
mod parameters;

use std::borrow::Cow;

use sworn_math::{Axis, Band, Shape};

use crate::circuit::{Lengths, SPAN_AXIS, TableId};
use crate::{Graph, NodeId, Op, Packing, Stage, Table, Version};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the program is refused: {place} {problem}")]
pub struct LoadError {
    pub place: String,
    pub problem: &'static str,
}

/// A rule's outcome, before it is known where it was applied.
type Checked<T = ()> = Result<T, &'static str>;

fn require(holds: bool, problem: &'static str) -> Checked {
    holds.then_some(()).ok_or(problem)
}

/// A graph that is causal, within its limits, and has at most one output for each input.
#[derive(Clone, Debug)]
pub struct Program {
    graph: Graph,
    version: Version,
    /// For each kind and node.
    axes: Vec<Vec<Vec<Axis>>>,
}

impl Program {
    /// As the newest version.
    pub fn load(graph: Graph) -> Result<Self, LoadError> {
        Self::load_as(Version::Two, graph)
    }

    pub fn load_as(version: Version, graph: Graph) -> Result<Self, LoadError> {
        let at = |place: String| move |problem| LoadError { place, problem };
        parameters::check_graph(&graph).map_err(at("it".into()))?;
        let mut all_axes = Vec::new();
        for (kind, stage) in graph.kinds.iter().enumerate() {
            let role = Role::of(&graph, kind);
            let mut known = Vec::new();
            for (id, node) in stage.nodes.iter().enumerate() {
                // The sizes come first, since inference takes time for each pair of term and axis.
                let checked = parameters::check_node(&graph, version, stage, node)
                    .and_then(|()| axes::infer(&graph, role, &node.op, &known));
                known.push(checked.map_err(at(format!("node {id} of kind {kind}")))?);
            }
            axes::check_output(&graph, role, stage, &known).map_err(at(format!("kind {kind}")))?;
            all_axes.push(known);
        }
        let program = Self { graph, version, axes: all_axes };
        parameters::check_ports(&program).map_err(at("it".into()))?;
        for kind in 0..program.graph.kinds.len() {
            complexity::check(&program, kind).map_err(at(format!("kind {kind}")))?;
        }
        Ok(program)
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// Whether its commitment has a secret to sample with.
    pub fn has_secret(&self) -> bool {
        self.graph.is_model() && self.version > Version::One
    }

    /// A table's rows are 2^this.
    pub fn table_bits(&self, table: TableId) -> u32 {
        match table {
            TableId::Range { bits } | TableId::Decay { bits, .. } => bits,
            TableId::Function(table) => self.graph.tables[table].bits,
        }
    }

    /// A range has no values.
    pub fn table(&self, table: TableId) -> Option<Cow<'_, Table>> {
        match table {
            TableId::Range { .. } => None,
            TableId::Function(table) => Some(Cow::Borrowed(&self.graph.tables[table])),
            TableId::Decay { decay, bits } => Some(Cow::Owned(decay.table(bits))),
        }
    }

    /// The embedding, the blocks and the head.
    pub fn stages(&self) -> usize {
        self.graph.stages.len()
    }

    pub fn stage(&self, stage: usize) -> &Stage {
        &self.graph.kinds[self.graph.stages[stage]]
    }

    pub fn is_head(&self, stage: usize) -> bool {
        stage + 1 == self.stages()
    }

    /// What people call a stage. Blocks count from zero, as checkpoints count them.
    pub fn stage_name(&self, stage: usize) -> String {
        match stage {
            _ if !self.graph.is_model() => "the program".into(),
            0 => "the embedding".into(),
            _ if self.is_head(stage) => "the head".into(),
            _ => format!("block {}", stage - 1),
        }
    }

    pub fn shape(&self, stage: usize, node: NodeId, lengths: Lengths) -> Shape {
        let shape = self.unbanded_shape(stage, node, lengths);
        if shape.is_pairs() { shape.with_band(self.band(stage, lengths, None)) } else { shape }
    }

    /// Which earlier rows each row of a stage's pairs reaches. It takes time for each row.
    pub(crate) fn band(&self, stage: usize, lengths: Lengths, packing: Option<&Packing>) -> Band {
        let Lengths { past, rows, .. } = lengths;
        let is_pairs = |axes: &Vec<Axis>| axes.ends_with(&[Axis::TOKEN, Axis::EARLIER]);
        let has_pairs = self.axes[self.graph.stages[stage]].iter().any(is_pairs);
        if let Some(packing) = packing.filter(|_| has_pairs) {
            return Band::new(packing.first_rows(self.stage(stage).window));
        }
        match self.stage(stage).window.filter(|window| has_pairs && *window < past + rows) {
            Some(window) => {
                Band::new((past + 1..=past + rows).map(|end| end.saturating_sub(window)))
            }
            None => Band::default(),
        }
    }

    pub(crate) fn unbanded_shape(&self, stage: usize, node: NodeId, lengths: Lengths) -> Shape {
        let len = |axis| match axis {
            Axis::TOKEN if self.is_head(stage) => lengths.replies,
            Axis::TOKEN => lengths.rows,
            Axis::EARLIER => lengths.past + lengths.rows,
            fixed => self.axis_len(fixed),
        };
        let axes = &self.axes[self.graph.stages[stage]][node];
        Shape::new(axes.iter().map(|&axis| (axis, len(axis))))
    }

    /// For a fixed axis that a node has.
    pub(crate) fn axis_len(&self, axis: Axis) -> usize {
        axes::fixed_len(&self.graph, axis).expect("loading checked the axes")
    }

    /// The shape of the residual stream between two stages.
    pub fn boundary_shape(&self, rows: usize) -> Shape {
        self.shape(0, self.stage(0).nodes.len() - 1, Lengths { past: 0, rows, replies: 0 })
    }

    /// That of the vector which a [`Span`](crate::Span) commits to.
    pub fn span_shape(&self) -> Shape {
        Shape::new([(SPAN_AXIS, self.graph.context)])
    }

    pub fn weight_shapes(&self, stage: usize) -> Vec<Shape> {
        let nodes = self.stage(stage).nodes.iter().enumerate();
        let weights = nodes.filter(|(_, node)| matches!(node.op, Op::Weight { .. }));
        weights.map(|(id, _)| self.shape(stage, id, Lengths::NONE)).collect()
    }

    /// How many committed weights there are.
    pub fn parameters(&self) -> u128 {
        let shapes = (0..self.stages()).flat_map(|stage| self.weight_shapes(stage));
        shapes.map(|shape| u128::from(shape.size())).sum()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Embedding,
    Block,
    Head,
    Tensors,
}

impl Role {
    fn of(graph: &Graph, kind: usize) -> Self {
        if !graph.is_model() {
            Self::Tensors
        } else if graph.stages.first() == Some(&kind) {
            Self::Embedding
        } else if graph.stages.last() == Some(&kind) {
            Self::Head
        } else {
            Self::Block
        }
    }
}
