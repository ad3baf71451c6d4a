//! What a layout's choices cost in time.

use std::collections::{BTreeSet, HashMap};

use sworn_math::{Axis, Shape, Tiling, variables_for};
use sworn_program::Program;
use sworn_program::circuit::{Source, TableId};
use sworn_verifier::Layout;

use super::{Kinds, Profile};

/// A segment's opening, tables and short sumchecks take about as long as so many trees' rounds.
const TREES_A_SEGMENT: usize = 12;

/// What cutting a proof adds to it, in the rounds of one tree on a GPU.
pub(super) fn of_cuts(segments: usize, trees: usize) -> usize {
    TREES_A_SEGMENT * segments + trees
}

/// Likewise for loading each stage's weights when they are needed, and once more afterwards.
pub(super) fn of_streaming(stages: usize) -> usize {
    of_cuts(stages.div_ceil(8), 0)
}

/// Longer rows make a smaller proof, but each segment's opening takes time and memory for a row.
pub(super) fn row_bits(keys: usize, of_weights: usize, profile: &Profile) -> usize {
    let usual = of_weights.max(variables_for(keys) / 2).min(17);
    if !profile.has_own_memory {
        return usual;
    }
    // About 2^14 rows, or half a mebibyte, unless the opening would take a sixteenth of the memory.
    let (wanted, most) = (variables_for(keys), profile.memory.max(1).ilog2() as usize);
    usual.max(wanted.saturating_sub(14).min(most.saturating_sub(18)).min(*Layout::ROW_BITS.end()))
}

pub(super) fn keys(kinds: &Kinds) -> usize {
    key_columns(kinds).map(|(shape, copies)| shape.entries() * copies).sum()
}

fn key_columns<'a>(kinds: &'a Kinds) -> impl Iterator<Item = (&'a Shape, usize)> {
    kinds.iter().flat_map(|(circuit, stages)| {
        circuit.lookups.iter().map(|lookup| (&circuit.tensors[lookup.x].shape, stages.len()))
    })
}

/// The part of a proof's cost that its method changes, in eighths of a tree's leaf.
pub(super) fn of_method(
    program: &Program,
    kinds: &Kinds,
    segments: usize,
    profile: &Profile,
) -> usize {
    // Each round of a sumcheck is a round trip to a GPU.
    let sumcheck = if profile.has_own_memory { 1 << 24 } else { 1 << 15 };
    let (mut tables, mut cost, mut of_each_segment) = (BTreeSet::new(), 0, 0);
    for (circuit, stages) in kinds {
        let entries = |wire: usize| circuit.tensors[wire].shape.entries();
        let mut of_each_stage = 0;
        for lookup in &circuit.lookups {
            // A committed entry costs about a third of a leaf for each 12 bits.
            let is_digit = matches!(circuit.tensors[lookup.x].source, Source::Hint(_))
                && !circuit.results.contains(&lookup.x);
            let windows = match lookup.table {
                TableId::Range { bits } if is_digit => bits.div_ceil(12),
                _ => 0,
            };
            of_each_stage += entries(lookup.x) * (8 + 3 * windows as usize);
            tables.insert(lookup.table);
        }
        for (wire, tensor) in circuit.tensors.iter().enumerate() {
            let Source::Product(left, right) = tensor.source else { continue };
            if wire >= circuit.first_late {
                of_each_stage += entries(left) + entries(right) / 8;
                of_each_segment += 2 * entries(right) + sumcheck;
            } else if circuit.zeros.contains(&wire) {
                of_each_stage += 5 * entries(wire);
            }
        }
        cost += of_each_stage * stages.len();
    }
    of_each_segment +=
        tables.into_iter().map(|table| 14 << program.table_bits(table)).sum::<usize>();
    cost + of_each_segment * segments
}

/// Large tiles pad more. Small ones leave more to the host, which passes over all tiles once for
/// each level within them, and which is far slower at that than a GPU or many vector lanes.
pub(super) fn tile_bits(program: &Program, kinds: &Kinds, profile: &Profile) -> usize {
    let is_host = !profile.has_own_memory;
    let host_slowness = if is_host { (keys(kinds) >> 22).clamp(8, 40) } else { 400 };
    let mut shapes = HashMap::<_, usize>::new();
    key_columns(kinds)
        .for_each(|(shape, copies)| *shapes.entry(shape.clone()).or_default() += copies);
    if is_host {
        // The tables' rows are most of a short proof's leaves.
        let lookups = kinds.iter().flat_map(|(circuit, _)| &circuit.lookups);
        for table in lookups.map(|lookup| lookup.table).collect::<BTreeSet<_>>() {
            *shapes.entry(Shape::new([(Axis(2), 1 << program.table_bits(table))])).or_default() +=
                1;
        }
    }
    let cost = |bits: &usize| -> usize {
        let tiles = shapes.iter().map(|(shape, copies)| Tiling::new(shape, *bits).tiles() * copies);
        tiles.sum::<usize>() * ((1 << bits) + host_slowness * bits)
    };
    Layout::TILE_BITS.skip(3).min_by_key(cost).expect("sizes exist")
}
