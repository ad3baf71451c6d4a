//! Estimates the device memory that a pass and a proof take.
//!
//! A layout is public, so these follow from the program alone, never from the weights' values.

use std::collections::BTreeMap;
use std::ops;

use sworn_backend::SHORT_TILE_BITS;
use sworn_math::{Interval, Tiling};
use sworn_program::circuit::{Circuit, Source};
use sworn_program::{Horizon, Program, Range};

use super::Kinds;
use crate::forward::{Schedule, SpreadWires, bounds};

/// A fraction tree's levels, or a product's tables, for each leaf or entry.
pub(super) const LEAF_BYTES: usize = 66;
/// The opening has a few hundred terms, each with three vectors of a row's length.
const OPENING_BYTES_A_COLUMN: usize = 512 * 32;
/// An earlier passage adds about four terms.
const IMPORT_BYTES_A_COLUMN: usize = 12 * 32;
/// In a pack each tile of a matrix of pairs can be a term, at each of about eight points.
const PACKED_BYTES_A_COLUMN: usize = 8 * 3 * 32;

/// What comes before a passage.
#[derive(Clone, Copy)]
pub(super) struct Imports {
    pub passages: usize,
    /// As [`imported_rows`](crate::imports::imported_rows) counts them.
    pub rows: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Stage {
    kind: usize,
    pub weights: usize,
    pub witness: usize,
    /// What cached decoding keeps of earlier rows.
    pub cache: usize,
    /// Of what is read through short horizons: each row's share, and the most that one row reads.
    pub recent_a_row: usize,
    pub seat: usize,
    keys: usize,
    /// The most entries that one sumcheck or tree must take at once.
    largest_column: usize,
}

impl Stage {
    fn of(program: &Program, kind: usize, circuit: &Circuit) -> Self {
        let keeps = Schedule::for_proof(circuit).keeps;
        let (mut known, mut stage) = (Vec::<Interval>::new(), Self { kind, ..Self::default() });
        // A model's matrices are scaled 16-bit numbers. A tensor program's weights are wide.
        let (weight_bytes, weight_bits) =
            if program.graph().is_model() { (2, 32) } else { (8, 64) };
        for (wire, tensor) in circuit.tensors.iter().enumerate() {
            known.push(match tensor.source {
                Source::Weight(_) => Range::signed(weight_bits).interval(),
                Source::Input => Interval::new(-1 << 47, 1 << 47),
                _ => bounds::expected(program, circuit, wire, |wire| known[wire]),
            });
            let (shape, width) = (&tensor.shape, known[wire].signed_bits().next_power_of_two() / 8);
            let bytes = shape.entries() * width.max(1) as usize;
            if let Some((_, weight)) = SpreadWires::routed_at(circuit, wire) {
                // Its sumcheck has field elements for each expert's terms, beside their tables.
                let dims = &circuit.tensors[weight].shape.dims;
                stage.largest_column = stage.largest_column.max(2 * dims[0].len * dims[2].len);
            }
            match tensor.source {
                Source::Weight(_) => stage.weights += shape.entries() * weight_bytes,
                Source::Earlier { horizon: Horizon::Text | Horizon::Window(_), .. } => {
                    stage.cache += bytes / shape.dims[0].len * circuit.rows_so_far;
                }
                Source::Earlier { horizon, .. } => {
                    let slice = bytes / shape.dims[0].len;
                    stage.recent_a_row += slice / (horizon.maker_of(0) + 1);
                    stage.seat += slice * horizon.most_read_by_a_row();
                }
                Source::Input => {}
                // Its sumcheck is over the ids alone.
                Source::Joined(_) => stage.witness += bytes,
                _ if keeps[wire] => {
                    stage.witness += bytes;
                    let is_cut = shape.is_pairs() && shape.rank() > 2;
                    let pieces = if is_cut { shape.dims[0].len.min(8) } else { 1 };
                    stage.largest_column = stage.largest_column.max(shape.entries() / pieces);
                }
                _ => {}
            }
        }
        let columns = circuit.lookups.iter().map(|lookup| &circuit.tensors[lookup.x].shape);
        Self { keys: columns.map(|shape| shape.entries()).sum(), ..stage }
    }

    /// In keys. A proof passes over the weights too, at about a key's time for every 32 bytes.
    pub fn cost(&self) -> usize {
        self.keys + self.weights / 32
    }

    pub fn all(program: &Program, kinds: &Kinds) -> Vec<Self> {
        let mut all = vec![Self::default(); program.stages()];
        for (kind, (circuit, stages)) in kinds.iter().enumerate() {
            let estimate = Self::of(program, kind, circuit);
            stages.iter().for_each(|stage| all[*stage] = estimate);
        }
        all
    }
}

/// Whether the weights stay on the device, or each segment loads its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weights {
    Kept,
    Streamed,
}

/// That of one device, which proves a run of stages.
pub(super) struct Memory {
    pub stages: Vec<Stage>,
    weights: Weights,
    /// What any segment holds.
    fixed: usize,
    table_rows: usize,
    /// What the opening or the largest table's tree takes, however small the other trees are.
    least_work: usize,
}

impl Memory {
    pub fn new(
        program: &Program,
        kinds: &Kinds,
        [row_bits, tile_bits]: [usize; 2],
        imports: Imports,
        weights: Weights,
        share: ops::Range<usize>,
    ) -> Self {
        let stages = Stage::all(program, kinds)[share].to_vec();
        let tables = kinds
            .iter()
            .flat_map(|(circuit, _)| &circuit.lookups)
            .map(|lookup| (lookup.table, 1 << program.table_bits(lookup.table)));
        let tables = BTreeMap::<_, usize>::from_iter(tables);
        let table_rows = tables.values().sum();
        let leaf_bytes = if tile_bits <= SHORT_TILE_BITS { 2 * LEAF_BYTES } else { LEAF_BYTES };
        // A table is never cut.
        let table_tree = leaf_bytes * tables.into_values().max().unwrap_or(0);
        let (embedding, _) = kinds.iter().find(|(_, stages)| stages[0] == 0).expect("one is first");
        let boundary = &embedding.tensors[embedding.output()].shape;
        let mut fixed = (2 * boundary.entries() + table_rows) * size_of::<i64>();
        if weights == Weights::Kept {
            fixed += stages.iter().map(|stage| stage.weights).sum::<usize>();
        }
        if imports.passages > 0 {
            // The cache with its spare room, and each passage's copy of its own part.
            let recent_rows = 2 * (imports.rows + boundary.dims[0].len);
            let held = |stage: &Stage| 5 * stage.cache / 2 + recent_rows * stage.recent_a_row;
            fixed += stages.iter().map(held).sum::<usize>();
        }
        let packed = kinds.iter().filter(|(circuit, _)| circuit.is_packed);
        let pairs = packed.filter_map(|(it, _)| it.tensors.iter().find(|x| x.shape.is_pairs()));
        let cut_tiles: usize = pairs.map(|x| Tiling::new(&x.shape, row_bits).matrix_tiles()).sum();
        let further = imports.passages * IMPORT_BYTES_A_COLUMN + cut_tiles * PACKED_BYTES_A_COLUMN;
        let opening = (OPENING_BYTES_A_COLUMN + further) << row_bits;
        let least_work = table_tree.max(opening);
        Self { stages, weights, fixed, table_rows, least_work }
    }

    /// What a segment takes.
    pub fn needed(&self, stages: &[Stage], tree_bits: usize) -> usize {
        let sum = |part: fn(&Stage) -> usize| stages.iter().map(part).sum::<usize>();
        // Like stages are stacked, and only pairs are cut, so a column may pass a tree's limit.
        let mut columns = BTreeMap::<_, usize>::new();
        stages
            .iter()
            .for_each(|stage| *columns.entry(stage.kind).or_default() += stage.largest_column);
        let tree = (sum(|stage| stage.keys) + self.table_rows).min(1 << tree_bits);
        let tables = self.least_work.max(columns.into_values().fold(tree, usize::max) * LEAF_BYTES);
        let weights = if self.weights == Weights::Kept { 0 } else { sum(|stage| stage.weights) };
        self.fixed + weights + with_slack(sum(|stage| stage.witness) + tables)
    }

    /// What running the stages after a segment takes, while its witness is held.
    pub fn needed_past(&self, stages: &[Stage]) -> usize {
        let streamed =
            |stage: &Stage| if self.weights == Weights::Kept { 0 } else { stage.weights };
        let held = |stage: &Stage| streamed(stage) + with_slack(stage.witness);
        let running = self.stages.iter().map(held).fold(0, usize::max);
        self.fixed + stages.iter().map(held).sum::<usize>() + running
    }

    /// What the largest stage takes by itself.
    pub fn least(&self, tree_bits: usize) -> usize {
        self.stages.chunks(1).map(|stage| self.needed(stage, tree_bits)).fold(0, usize::max)
    }

    /// The fewest segments that fit.
    pub fn segments(&self, tree_bits: usize, available: usize) -> Option<Vec<usize>> {
        let (mut segments, mut rest) = (Vec::new(), &self.stages[..]);
        while !rest.is_empty() {
            let fits = |len: &usize| self.needed(&rest[..*len], tree_bits) <= available;
            let len = (1..=rest.len()).take_while(fits).last()?;
            segments.push(len);
            rest = &rest[len..];
        }
        Some(segments)
    }

    /// The bytes that are left for segments.
    pub fn room(&self, available: usize) -> usize {
        available.saturating_sub(self.fixed)
    }
}

/// For scratch space and padding, which the estimates leave out.
fn with_slack(bytes: usize) -> usize {
    bytes + bytes / 25
}
