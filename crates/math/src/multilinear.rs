//! Weights of multilinear extensions.
//!
//! eq(r, x) = Π_k (r_k if bit k of x is set, else 1 − r_k): coordinate 0 is the lowest bit.

use rayon::prelude::*;

use crate::field::{ONE, PARALLEL_LEN, Scalar, ZERO};

/// eq(point, x) for every x below `len`.
pub fn eq_table(point: &[Scalar], len: usize) -> Vec<Scalar> {
    if len > PARALLEL_LEN && point.len() > PARALLEL_LEN.ilog2() as usize {
        let (low, high) = point.split_at(PARALLEL_LEN.ilog2() as usize);
        let runs = eq_table(high, len.div_ceil(PARALLEL_LEN));
        let mut table = outer_product(&runs, &eq_table(low, PARALLEL_LEN));
        table.truncate(len);
        return table;
    }
    let mut table = Vec::with_capacity(len + 1);
    table.push(ONE);
    for (bit, coordinate) in point.iter().enumerate().rev() {
        let parents = table.len();
        table.resize(2 * parents, ZERO);
        for parent in (0..parents).rev() {
            let set = table[parent] * coordinate;
            (table[2 * parent], table[2 * parent + 1]) = (table[parent] - set, set);
        }
        table.truncate(len.div_ceil(1 << bit));
    }
    table.truncate(len);
    table
}

/// Entry i·|inner| + j is outer[i]·inner[j].
pub fn outer_product(outer: &[Scalar], inner: &[Scalar]) -> Vec<Scalar> {
    let places = (0..outer.len() * inner.len()).into_par_iter().with_min_len(PARALLEL_LEN);
    places.map(|at| outer[at / inner.len()] * inner[at % inner.len()]).collect()
}

/// eq(point, index).
pub fn eq_at(point: &[Scalar], index: usize) -> Scalar {
    eq_at_place(point, index as u64)
}

/// The same in a cube that no memory holds.
pub fn eq_at_place(point: &[Scalar], index: u64) -> Scalar {
    let factor = |(bit, r): (usize, &Scalar)| if index >> bit & 1 == 1 { *r } else { ONE - r };
    point.iter().enumerate().map(factor).product()
}

/// The sum of eq(point, x) over x below `len`, in time linear in the point's length.
pub fn eq_sum_below(point: &[Scalar], len: usize) -> Scalar {
    if len >> point.len() != 0 {
        return ONE;
    }
    point.iter().enumerate().fold(ZERO, |below, (bit, r)| {
        if len >> bit & 1 == 1 { ONE - r + below * r } else { below - below * r }
    })
}

/// The sum of eq(left, x)·eq(right, x) over x below `len`, likewise.
pub fn eq_dot_below(left: &[Scalar], right: &[Scalar], len: usize) -> Scalar {
    let (mut below, mut all) = (ZERO, ONE);
    for (bit, (left, right)) in left.iter().zip(right).enumerate() {
        let (clear, set) = ((ONE - left) * (ONE - right), *left * right);
        below = if len >> bit & 1 == 1 { all * clear + below * set } else { below * clear };
        all *= clear + set;
    }
    if len >> left.len() == 0 { below } else { all }
}

/// Entry i is the sum of `values[..=i]`.
pub fn running_sums(mut values: Vec<Scalar>) -> Vec<Scalar> {
    let mut sum = ZERO;
    for value in &mut values {
        sum += *value;
        *value = sum;
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::field::{dot, powers};

    #[test]
    fn a_long_table_and_its_dot_are_those_of_single_entries() {
        let point: Vec<_> = powers(Scalar::from(3)).skip(1).take(13).collect();
        for len in [PARALLEL_LEN, PARALLEL_LEN + 1, 5000, 1 << 13] {
            let expected: Vec<_> = (0..len).map(|at| eq_at(&point, at)).collect();
            assert_eq!(eq_table(&point, len), expected);
            assert_eq!(dot(&expected, &expected), eq_dot_below(&point, &point, len));
        }
    }

    #[test]
    fn tables_and_partial_sums_match_the_definition() {
        let point = [3u64, 5, 11, 17].map(Scalar::from);
        for len in 0..=16 {
            let expected: Vec<_> = (0..len).map(|index| eq_at(&point, index)).collect();
            assert_eq!(eq_table(&point, len), expected);
            assert_eq!(eq_sum_below(&point, len), expected.iter().sum());
            let other = [7u64, 2, 19, 23].map(Scalar::from);
            assert_eq!(eq_dot_below(&point, &other, len), dot(&expected, &eq_table(&other, len)));
        }
    }
}
