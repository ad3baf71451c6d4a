//! A run of stages that is proved by itself.

use std::collections::{BTreeMap, BTreeSet};

use sworn_math::{Axis, Shape, Tiling};
use sworn_program::Remembered;
use sworn_program::circuit::{Circuit, Source, TableId, Wire};

use super::{Cube, Plan};

pub struct Segment<'a> {
    pub plan: Plan<'a>,
    pub stacks: Vec<Stack<'a>>,
    pub tables: BTreeSet<TableId>,
}

/// A segment's stages of one kind. They are proved as one, along a further axis.
pub struct Stack<'a> {
    pub stages: Vec<usize>,
    pub circuit: Circuit<'a>,
}

/// A tensor that has row commitments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Committed {
    Weight {
        stage: usize,
        slot: usize,
    },
    /// What the model samples with.
    Secret,
    /// The hidden ids that the statement commits to.
    Span,
    /// A stage's output.
    Boundary {
        stage: usize,
    },
    /// A tensor that later tokens read, in one passage of the text.
    Export {
        passage: usize,
        stage: usize,
        node: Remembered,
    },
    Hint {
        stage: usize,
        wire: Wire,
    },
    /// How often each row of a table is looked up in the segment.
    Counts(TableId),
}

/// One message of a segment's witness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Where there is no projection.
    Whole,
    /// The hints that the projection is drawn after.
    Early,
    /// The other hints, and the counts.
    Late { projection: [u8; 32] },
}

impl<'a> Plan<'a> {
    /// None if it has no stage in this passage.
    pub fn segment(&self, index: usize) -> Option<Segment<'a>> {
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for stage in self.stages(index) {
            by_kind.entry(self.program().graph().stages[stage]).or_default().push(stage);
        }
        let lower = |stages: Vec<usize>| Stack { circuit: self.circuit(stages[0]), stages };
        let stacks: Vec<_> = by_kind.into_values().map(lower).collect();
        let lookups = stacks.iter().flat_map(|stack| &stack.circuit.lookups);
        let tables = lookups.map(|lookup| lookup.table).collect();
        (!stacks.is_empty()).then_some(Segment { plan: *self, tables, stacks })
    }
}

impl Segment<'_> {
    /// What a stack's tensor is in one of its stages, if it is committed.
    pub fn committed(&self, stack: &Stack, stage: usize, wire: Wire) -> Option<Committed> {
        let is_boundary = wire == stack.circuit.output() && !self.plan.program().is_head(stage);
        let (tensor, passage) = (&stack.circuit.tensors[wire], self.plan.before.len());
        let mut exports = stack.circuit.remembered.iter().filter(|_| self.plan.layout.exports);
        match tensor.source {
            Source::Input => Some(Committed::Boundary { stage: stage - 1 }),
            Source::Weight(slot) => Some(Committed::Weight { stage, slot }),
            Source::Secret => Some(Committed::Secret),
            Source::Span => Some(Committed::Span),
            Source::Hint(_) if is_boundary => Some(Committed::Boundary { stage }),
            Source::Hint(_) | Source::Private { .. } => {
                Some(match exports.find(|(_, own)| **own == wire) {
                    Some((&node, _)) => Committed::Export { passage, stage, node },
                    None => Committed::Hint { stage, wire },
                })
            }
            _ => None,
        }
    }

    /// How a committed tensor of a stack is cut into rows.
    pub fn row_tiling(&self, stack: &Stack, wire: Wire) -> Tiling {
        let tensor = &stack.circuit.tensors[wire];
        let is_the_models =
            matches!(tensor.source, Source::Weight(_) | Source::Secret | Source::Span);
        let bits =
            if is_the_models { self.plan.commitment.row_bits() } else { self.plan.layout.row_bits };
        Tiling::new(&tensor.shape, bits)
    }

    pub fn has_projection(&self) -> bool {
        self.stacks.iter().any(|stack| stack.circuit.has_projection())
    }

    /// What a message commits to, in order: each item is like tensors and their tiling.
    pub fn witness(&self, part: Part) -> impl Iterator<Item = (Vec<Committed>, Tiling)> {
        let hints = self.stacks.iter().flat_map(move |stack| {
            let is_in_part = move |wire: &Wire| {
                part == Part::Whole || (part == Part::Early) == (*wire < stack.circuit.first_late)
            };
            stack.circuit.hints().filter(is_in_part).filter_map(move |wire| {
                let tensors = stack.stages.iter().map(|stage| {
                    let committed = self.committed(stack, *stage, wire);
                    committed.filter(|committed| matches!(committed, Committed::Hint { .. }))
                });
                Some((tensors.collect::<Option<_>>()?, self.row_tiling(stack, wire)))
            })
        });
        let counts =
            move |table: &TableId| (vec![Committed::Counts(*table)], self.counts_tiling(*table));
        hints.chain(self.tables.iter().filter(move |_| part != Part::Early).map(counts))
    }

    pub fn table_shape(&self, table: TableId) -> Shape {
        Shape::new([(Axis(2), 1 << self.plan.program().table_bits(table))])
    }

    pub fn counts_tiling(&self, table: TableId) -> Tiling {
        Tiling::new(&self.table_shape(table), self.plan.layout.row_bits)
    }

    /// The cubes of a product's sumchecks. They have the axes that both operands have, and where
    /// the product makes pairs, `TOKEN` too.
    pub(crate) fn product_cubes(&self, stack: &Stack, operands: [Wire; 2]) -> Vec<Cube> {
        let [left, right] = operands.map(|operand| &stack.circuit.tensors[operand].shape);
        let shared = left
            .filter(|axis| right.has(axis) || stack.makes_pairs(operands) && axis == Axis::TOKEN);
        let (copies, layout) = (stack.stages.len(), self.plan.layout);
        let tile = |shape: &Shape| Tiling::new(shape, layout.tile_bits);
        if left == right {
            Cube::pieces(&shared, copies, layout.tree_bits, tile)
        } else {
            vec![Cube::new(tile(&shared), copies)]
        }
    }
}

impl Stack<'_> {
    /// Whether a product brings `EARLIER` to a tensor that has `TOKEN` alone.
    pub(crate) fn makes_pairs(&self, operands: [Wire; 2]) -> bool {
        let [left, right] = operands.map(|operand| &self.circuit.tensors[operand].shape);
        right.has(Axis::EARLIER) && !right.is_pairs() && !left.is_pairs()
    }
}
