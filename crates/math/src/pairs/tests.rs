//! Compares the geometry with its definition, pair by pair.

use std::collections::{BTreeSet, HashSet};

use super::*;
use crate::shape::grid;
use crate::{Axis, Tiling, field};

fn pairs(heads: usize, rows: usize, past: usize, first: impl Fn(usize) -> usize) -> Shape {
    Shape::new([(Axis(2), heads), (Axis::TOKEN, rows), (Axis::EARLIER, past + rows)])
        .with_band(Band::new((past..past + rows).map(first)))
}

fn window(len: usize) -> impl Fn(usize) -> usize {
    move |position| (position + 1).saturating_sub(len)
}

/// Triangles, windows and texts, with and without a past, each with the pairs of one matrix.
fn cases() -> impl Iterator<Item = (Shape, Vec<(usize, usize)>)> {
    let firsts: [fn(usize) -> usize; 6] = [
        |_| 0,
        |position| position,
        |position| window(3)(position),
        |position| window(12)(position),
        |position| position / 7 * 7,
        |position| position.isqrt().pow(2).max(window(6)(position)),
    ];
    grid(vec![firsts.len(), 6, 4]).map(move |[kind, rows, past, ..]| {
        let (first, rows, past) = (firsts[kind], [1, 2, 5, 8, 17, 35][rows], [0, 1, 16, 45][past]);
        let row = |i| (first(past + i)..=past + i).map(move |j| (i, j));
        (pairs(2, rows, past, first), (0..rows).flat_map(row).collect())
    })
}

#[test]
fn exactly_the_pairs_of_the_band_are_stored_in_order_with_no_gaps() {
    for (shape, matrix) in cases() {
        let all: Vec<_> = (0..2)
            .flat_map(|head| matrix.iter().map(move |&(i, j)| [head, i, j, 0, 0, 0]))
            .collect();
        assert_eq!(shape.entries(), all.len());
        assert!(shape.indices().eq(all.iter().copied()));
        for index in grid(vec![3, shape.rows() + 1, shape.columns() + 1]) {
            assert_eq!(shape.offset(&index), all.binary_search(&index).ok());
        }
        assert!((0..matrix.len()).map(|at| shape.pair_at(at)).eq(matrix.iter().copied()));

        let (trimmed, first) = (shape.trimmed(), matrix[0].1);
        assert!(trimmed.indices().map(|[h, i, j, ..]| [h, i, j + first, 0, 0, 0]).eq(all));
    }
}

#[test]
fn sums_and_rows_that_reach_a_column_count_each_pair_once() {
    let weights: Vec<_> = field::powers(Scalar::from(3)).take(80).collect();
    for (shape, matrix) in cases() {
        let (mut by_row, mut by_column) = (vec![ZERO; shape.rows()], vec![ZERO; shape.columns()]);
        for &(i, j) in &matrix {
            by_row[i] += weights[j];
            by_column[j] += weights[i];
        }
        assert_eq!(shape.sums_by_row(&weights[..shape.columns()]), by_row);
        assert_eq!(shape.sums_by_column(&weights[..shape.rows()]), by_column);
        for columns in (0..shape.columns()).map(|j| j..shape.columns().min(j + 1 + j % 3)) {
            let rows = matrix.iter().filter(|(_, j)| columns.contains(j)).map(|(i, _)| *i);
            assert!(shape.rows_reaching(columns.clone()).eq(BTreeSet::from_iter(rows)));
        }
    }
}

#[test]
fn exactly_the_tiles_with_a_pair_exist_and_their_cuts_leave_exactly_the_pairs() {
    for (shape, matrix) in cases() {
        for [height, width, ..] in grid(vec![7, 7]) {
            let tiling = Tiling { shape: shape.clone(), bits: vec![1, height, width] };
            let corner = |&(i, j): &(usize, usize)| [i >> height << height, j >> width << width];
            assert!(tiling.corners().eq(BTreeSet::from_iter(matrix.iter().map(corner))));
            assert_eq!(tiling.tiles(), tiling.origins().count());

            let mut left = Vec::new();
            for origin in tiling.origins() {
                let ([_, rows, columns, ..], cut) = (tiling.extent(&origin), tiling.cut(&origin));
                let before = left.len();
                for i in 0..rows {
                    left.extend(cut.columns(i, columns).map(|j| (origin[1] + i, origin[2] + j)));
                }
                assert_eq!(cut.is_whole(), left.len() - before == rows * columns);
            }
            left.sort();
            assert_eq!(left, matrix);
        }
    }
}

#[test]
fn a_band_of_zeros_is_the_default_and_only_pairs_keep_a_band() {
    assert_eq!(Band::new([0; 5]), Band::default());
    let shape = pairs(2, 5, 3, window(2));
    assert_eq!(shape, pairs(2, 5, 3, window(2)));
    assert_ne!(shape, pairs(2, 5, 3, window(3)));
    assert_eq!(shape.filter(|axis| axis != Axis(2)).entries(), 10);
    assert_eq!(shape.rename(Axis(2), Axis(3)).entries(), 20);
    let rows = Shape::new([(Axis::TOKEN, 5), (Axis(2), 2)]);
    assert_eq!(shape.filter(|axis| axis != Axis::EARLIER), rows);
    assert_eq!(rows.clone().with_band(shape.band), rows);
}

#[test]
#[should_panic(expected = "never fall")]
fn a_band_that_falls_is_refused() {
    Band::new([0, 1, 0]);
}

#[test]
#[should_panic(expected = "gives each row")]
fn a_band_that_leaves_a_row_empty_is_refused() {
    pairs(1, 4, 2, |position| position + 1);
}

#[test]
fn a_window_of_128_in_4096_rows_takes_a_tenth_of_a_triangles_positions() {
    for (heads, most_bits) in [(32, 17), (16, 16), (12, 14), (4, 14), (1, 12)] {
        for bits in 4..=most_bits {
            let [band, triangle] = [128, 4096]
                .map(|len| Tiling::exact(&pairs(heads, 4096, 0, window(len)), bits).positions());
            assert!(10 * band <= triangle, "{heads} heads, {bits} bits: {band} of {triangle}");
        }
    }
}

#[test]
fn any_rows_after_a_long_past_are_padded_little_and_cut_in_few_ways() {
    for rows in [1, 2, 10, 65, 191, 192, 1000] {
        for bits in 8..=16 {
            let tiling = Tiling::exact(&pairs(32, rows, 8000, |_| 0), bits);
            let (positions, entries) = (tiling.positions(), tiling.shape.size());
            assert!(positions * 100 <= entries * 115, "{rows} rows in tiles of {:?}", tiling.bits);
            let cuts: HashSet<_> = tiling.origins().map(|origin| tiling.cut(&origin)).collect();
            // An opening has a table of a tile's size for each.
            assert!(
                (cuts.len() as u64 - 1) << bits <= positions / 4,
                "{rows} rows in {:?}",
                tiling.bits
            );
        }
    }
}
