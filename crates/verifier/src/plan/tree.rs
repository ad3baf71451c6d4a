//! Lays a segment's lookup keys and table rows out as the leaves of fraction trees.

use std::cmp::Reverse;

use sworn_math::field::ZERO;
use sworn_math::{Scalar, Shape, Tiling, bits_below};
use sworn_program::circuit::{Lookup, TableId};

use super::{Cube, Segment};

/// A hypercube in which each column has an aligned part. Every other leaf is 0 / 1.
pub struct Tree {
    pub columns: Vec<Column>,
    pub variables: usize,
}

pub struct Column {
    pub keys: Keys,
    pub cube: Cube,
    /// The column's first leaf.
    pub offset: u64,
}

#[derive(Clone, Copy)]
pub enum Keys {
    /// Leaves 1 / (α − key).
    Lookup { stack: usize, lookup: Lookup },
    /// Leaves −count / (α − key), for the table's rows.
    Table(TableId),
}

/// α and β. An entry's key is x − lowest + β·y + β²·tag + β³·flag, and a table's rows likewise.
#[derive(Clone, Copy)]
pub struct LookupChallenges {
    pub alpha: Scalar,
    pub beta: Scalar,
}

impl LookupChallenges {
    /// α − key is this, less x + β·y + β³·flag.
    pub fn base(self, keys: Keys) -> Scalar {
        let lowest = if let Keys::Lookup { lookup, .. } = keys { lookup.lowest } else { 0 };
        // No two tables have one tag.
        let tag = match keys.table() {
            TableId::Range { bits } => 2 * u128::from(bits),
            TableId::Function(table) => 2 * table as u128 + 1,
            TableId::Decay { decay, bits } => {
                u128::from(bits) << 96 | u128::from(decay.value_bits) << 64 | u128::from(decay.rate)
            }
        };
        self.alpha + Scalar::from(lowest) - self.beta * self.beta * Scalar::from(tag)
    }

    /// β³, or zero where the table has no flags.
    pub fn of_flag(self, keys: Keys) -> Scalar {
        let has_flags = matches!(keys.table(), TableId::Decay { .. });
        if has_flags { self.beta * self.beta * self.beta } else { ZERO }
    }
}

impl Keys {
    fn table(self) -> TableId {
        match self {
            Self::Lookup { lookup, .. } => lookup.table,
            Self::Table(table) => table,
        }
    }
}

impl Segment<'_> {
    pub fn trees(&self) -> Vec<Tree> {
        let layout = self.plan.layout;
        let columns = |keys, shape: &Shape, copies| {
            let tile = |shape: &Shape| Tiling::exact(shape, layout.tile_bits);
            let pieces = Cube::pieces(shape, copies, layout.tree_bits, tile).into_iter();
            pieces.map(move |cube| Column { keys, cube, offset: 0 })
        };
        let tables =
            self.tables.iter().flat_map(|id| columns(Keys::Table(*id), &self.table_shape(*id), 1));
        let lookups = self.stacks.iter().enumerate().flat_map(|(index, stack)| {
            stack.circuit.lookups.iter().flat_map(move |&lookup| {
                let shape = &stack.circuit.tensors[lookup.x].shape;
                columns(Keys::Lookup { stack: index, lookup }, shape, stack.stages.len())
            })
        });

        let mut groups: Vec<(u64, Vec<Column>)> = Vec::new();
        for column in tables.chain(lookups) {
            let leaves = column.cube.positions();
            match groups.last_mut() {
                Some((total, group)) if *total + leaves <= 1 << layout.tree_bits => {
                    *total += leaves;
                    group.push(column);
                }
                _ => groups.push((leaves, vec![column])),
            }
        }
        groups.into_iter().map(|(_, columns)| Tree::new(columns)).collect()
    }
}

impl Tree {
    /// The largest columns go first, so that each starts at a multiple of its size.
    fn new(mut columns: Vec<Column>) -> Self {
        columns.sort_by_cached_key(|column| Reverse(column.cube.variables()));
        let mut leaves = 0;
        for column in &mut columns {
            column.offset = leaves;
            leaves += 1 << column.cube.variables();
        }
        Self { columns, variables: bits_below(leaves) as usize }
    }
}
