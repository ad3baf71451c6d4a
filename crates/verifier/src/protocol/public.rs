//! The extensions of tensors that the verifier computes itself.

use rayon::prelude::*;
use sworn_math::field::{self, ONE, ZERO, dot_integers};
use sworn_math::multilinear::{eq_at, eq_sum_below, eq_table, running_sums};
use sworn_math::{Scalar, Shape};
use sworn_program::circuit::{Slices, Source};
use sworn_program::version1::noise;
use sworn_program::{Mask, Table, is_in, projection_row};

use crate::plan::{Plan, Point};

/// That of a tensor which is the same in each stage, or `None` if it is not public.
pub(super) fn evaluate(
    plan: &Plan,
    projection: &[u8; 32],
    source: &Source,
    shape: &Shape,
    point: &Point,
) -> Option<Scalar> {
    let instance = plan.instance;
    let (tokens, lengths) = (instance.tokens, instance.lengths);
    Some(match *source {
        Source::Constant(ref values) => constant(shape, values, point),
        Source::Public { start } => {
            constant(shape, &instance.public[start..][..shape.entries()], point)
        }
        Source::Triangle => triangle(shape, point),
        Source::Ids => constant(shape, &Vec::from_iter(0..shape.entries() as i64), point),
        Source::Chosen => by_ids(shape, &instance.chosen(), point, eq_at),
        Source::BelowChosen => by_ids(shape, &instance.chosen(), point, eq_sum_below),
        Source::Best => by_ids(shape, &instance.best(), point, eq_at),
        Source::BelowBest => by_ids(shape, &instance.best(), point, eq_sum_below),
        Source::Rows(value) => constant(shape, &instance.row_values(value), point),
        Source::Allowed => allowed(plan, shape, point),
        Source::Rotation(rotation) => {
            let positions = instance.ids(Slices::Positions);
            by_slices(shape, point, |row| {
                rotation.entries(positions[row] as usize..positions[row] as usize + 1)
            })
        }
        Source::ChanceFactors => {
            let chances = instance.chances(plan.commitment);
            by_slices(shape, point, |row| chances[row].factors())
        }
        Source::ChanceOffsets => {
            let offsets =
                instance.chances(plan.commitment).into_iter().map(|chance| chance.offset());
            constant(shape, &Vec::from_iter(offsets), point)
        }
        Source::Projection { number } => {
            let len = shape.filter(|axis| axis != shape.dims[0].axis).entries();
            by_slices(shape, point, |sum| projection_row(projection, number, sum, len))
        }
        Source::NoiseLead { seed } => by_slices(shape, point, |row| {
            let position = tokens.len() - lengths.replies + row;
            noise::leads(seed, position, shape.dims[1].len, tokens[position])
        }),
        _ => return None,
    })
}

fn constant(shape: &Shape, values: &[i64], point: &Point) -> Scalar {
    // Each run ends in a reduction, which costs as much as many entries.
    let run_len = |start: &usize| shape.dims[*start..].iter().map(|dim| dim.len).product::<usize>();
    let start = (0..shape.rank()).rfind(|start| run_len(start) >= 64).unwrap_or(0);
    let (outer, inner) = shape.dims.split_at(start);
    let (outer, inner) = (point.entry_weights(outer), point.entry_weights(inner));
    let runs = values.par_chunks(inner.len()).zip(outer);
    runs.map(|(run, weight)| weight * dot_integers(&inner, run)).sum()
}

fn triangle(shape: &Shape, point: &Point) -> Scalar {
    let (rows, columns) = (shape.dims[0], shape.dims[1]);
    field::dot(
        &point.weights(rows),
        &running_sums(point.weights(columns))[columns.len - rows.len..],
    )
}

/// The tensor with these slices along its first axis.
fn by_slices<T: Copy + Into<i64>>(
    shape: &Shape,
    point: &Point,
    slice: impl Fn(usize) -> Vec<T> + Sync,
) -> Scalar {
    let within = point.entry_weights(&shape.dims[1..]);
    let slices = point.weights(shape.dims[0]).into_par_iter().enumerate();
    slices.map(|(at, weight)| weight * dot_integers(&within, &slice(at))).sum()
}

/// The ids' weights are summed once for all replies that have one set of them.
fn allowed(plan: &Plan, shape: &Shape, point: &Point) -> Scalar {
    let (masks, places) = plan.instance.allowed(plan.commitment);
    let mut of_masks = vec![ZERO; masks.len()];
    for (place, weight) in places.into_iter().zip(point.weights(shape.dims[0])) {
        of_masks[place as usize] += weight;
    }
    let of_ids = point.weights(shape.dims[1]);
    let term = |(mask, weight): (Mask, Scalar)| {
        let allowed = of_ids.iter().enumerate().filter(|(id, _)| is_in(&mask, *id));
        weight * allowed.fold(ZERO, |sum, (_, own)| sum + own)
    };
    masks.into_par_iter().zip(of_masks).map(term).sum()
}

/// The tensor whose row r is `row(coordinates, ids[r])` as a function of the second axis.
fn by_ids(
    shape: &Shape,
    ids: &[u32],
    point: &Point,
    row: fn(&[Scalar], usize) -> Scalar,
) -> Scalar {
    let along_row = &point.axes[&shape.dims[1].axis];
    let rows: Vec<_> = ids.iter().map(|id| row(along_row, *id as usize)).collect();
    field::dot(&point.weights(shape.dims[0]), &rows)
}

/// A table's values, in time linear in the rows that are stored.
pub(super) fn table(table: &Table, point: &[Scalar]) -> Scalar {
    let (start, end) = (table.first_stored, table.first_stored + table.values.len());
    let (low, high) = point.split_at(point.len() / 2);
    let within_run = eq_table(low, 1 << low.len());
    let runs = (start >> low.len()..end.div_ceil(within_run.len())).into_par_iter().map(|run| {
        let first = run * within_run.len();
        let rows = start.max(first)..end.min(first + within_run.len());
        let values = &table.values[rows.start - start..rows.end - start];
        eq_at(high, run) * dot_integers(&within_run[rows.start - first..], values)
    });
    // From `end` on, row i is the last stored value plus slope·(i − (end − 1)).
    let (after, last) = (ONE - eq_sum_below(point, end), end as u64 - 1);
    let distances = row_number(point) - row_number_below(point, end) - after * Scalar::from(last);
    runs.sum::<Scalar>()
        + eq_sum_below(point, start) * Scalar::from(table.row(start))
        + after * Scalar::from(table.row(end - 1))
        + distances * Scalar::from(table.slope)
}

/// Σ_i eq(point, i)·i.
pub(super) fn row_number(point: &[Scalar]) -> Scalar {
    point.iter().rfold(ZERO, |above, bit| above + above + bit)
}

/// The same over i < `len`. Those are the blocks that share `len`'s bits above one that it has set.
fn row_number_below(point: &[Scalar], len: usize) -> Scalar {
    let block = |bit: usize| {
        let (low, high) = point.split_at(bit);
        let first = len >> bit ^ 1;
        eq_at(high, first) * (Scalar::from((first << bit) as u64) + row_number(low))
    };
    (0..=point.len()).filter(|bit| len >> bit & 1 == 1).map(block).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triangles_extension_is_that_of_its_entries() {
        let shape = Shape::new((2..).map(sworn_math::Axis).zip([3, 7]));
        let mut coordinates = field::powers(Scalar::from(3)).skip(1);
        let point = Point::random(&shape, 1, || coordinates.next().unwrap());
        let entries: Vec<_> = shape.indices().map(|at| (at[1] <= at[0] + 4).into()).collect();
        assert_eq!(triangle(&shape, &point), constant(&shape, &entries, &point));
    }

    #[test]
    fn a_constants_extension_is_the_same_however_it_is_cut_into_runs() {
        for lens in [[3, 70, 1], [5, 2, 64], [1, 2, 3]] {
            let shape = Shape::new((2..).map(sworn_math::Axis).zip(lens));
            let mut coordinates = field::powers(Scalar::from(3));
            let point = Point::random(&shape, 1, || coordinates.next().unwrap());
            let values: Vec<_> = (0..shape.entries() as i64).map(|at| at * at - 50).collect();
            let whole = dot_integers(&point.entry_weights(&shape.dims), &values);
            assert_eq!(constant(&shape, &values, &point), whole);
        }
    }

    #[test]
    fn a_tables_extension_counts_the_lines_at_its_ends() {
        let point = [3u64, 5, 7, 11, 13].map(Scalar::from);
        for (low, high) in [(-16, 15), (-5, 6), (2, 2), (-16, -9), (9, 15)] {
            for slope in [0, 7, -2] {
                let line = Table { slope, ..Table::new(-16, 5, |x| x.clamp(low, high)) };
                let rows = (0..32).map(|row| eq_at(&point, row) * Scalar::from(line.row(row)));
                assert_eq!(table(&line, &point), rows.sum());
            }
        }
    }
}
