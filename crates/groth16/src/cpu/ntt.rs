//! The number-theoretic transform of size 2^k·5^j, in natural order, by Bailey's four steps.
//!
//! The values are a matrix of about √n rows. Each of two passes transforms its columns, eight at a
//! time in the cache, and writes them as rows. So lanes never meet, whatever the size.

use ark_ff::Field;

use super::packed::{LANES, Packed, lanes};
use crate::domain::powers;
use crate::{Scale, parallel};

/// Entry k becomes Σ values[j]·root^(j·k), and is then scaled.
pub fn transform<P: Packed>(
    values: &mut Vec<P::Field>,
    root: P::Field,
    scale: Option<Scale<P::Field>>,
) {
    let one = P::Field::ONE;
    let rows: usize = radices(values.len()).into_iter().step_by(2).product();
    let columns = values.len() / rows;
    let mut other = parallel::map(values.len(), |_| one);

    let twiddles = powers(one, root, columns).into_iter().map(|ratio| Scale { first: one, ratio });
    let pass = Pass::<P>::new(rows, root.pow([columns as u64]), Some(twiddles.collect()));
    pass.run(values, &mut other);

    let scales = scale.map(|Scale { first, ratio }| {
        let (firsts, ratio) = (powers(first, ratio, rows), ratio.pow([rows as u64]));
        firsts.into_iter().map(|first| Scale { first, ratio }).collect()
    });
    Pass::<P>::new(columns, root.pow([rows as u64]), scales).run(&other, values);

    transpose(values, rows, &mut other);
    *values = other;
}

fn radices(mut size: usize) -> Vec<usize> {
    let mut radices = Vec::new();
    for radix in [5, 2] {
        while size.is_multiple_of(radix) {
            radices.push(radix);
            size /= radix;
        }
    }
    assert_eq!(size, 1, "a domain's size has no other factor");
    radices
}

fn transpose<F: Field>(source: &[F], rows: usize, target: &mut [F]) {
    parallel::chunks(target, LANES * rows, |first, target| {
        let (first, columns) = (first / rows, target.len() / rows);
        for (row, values) in source.chunks(source.len() / rows).enumerate() {
            for (column, value) in values[first..][..columns].iter().enumerate() {
                target[column * rows + row] = *value;
            }
        }
    });
}

struct Pass<P: Packed> {
    radices: Vec<usize>,
    /// The row that each place starts with: its digits reversed.
    order: Vec<usize>,
    /// Every power of a column's root.
    roots: Vec<P>,
    /// One for each column.
    scales: Option<Vec<Scale<P::Field>>>,
}

impl<P: Packed> Pass<P> {
    fn new(rows: usize, root: P::Field, scales: Option<Vec<Scale<P::Field>>>) -> Self {
        let radices = radices(rows);
        let reversed = |place: usize| {
            radices.iter().fold((0, place), |(row, rest), r| (row * r + rest % r, rest / r)).0
        };
        let order = (0..rows).map(reversed).collect();
        let roots = powers(P::Field::ONE, root, rows).iter().map(P::splat).collect();
        Self { radices, order, roots, scales }
    }

    fn run(&self, source: &[P::Field], target: &mut [P::Field]) {
        let rows = self.order.len();
        let columns = source.len() / rows;
        parallel::chunks(target, LANES * rows, |first, target| {
            let values = &mut Vec::with_capacity(rows);
            // Spare lanes repeat the last column.
            let own = lanes(|lane| (first / rows + lane).min(columns - 1));
            P::run(
                #[inline(always)]
                || {
                    for row in &self.order {
                        values.push(P::load(lanes(|lane| &source[row * columns + own[lane]])));
                    }
                    self.transform(values);
                    self.scale(values, own);
                    for (row, value) in values.iter().enumerate() {
                        let places = target[row..].iter_mut().step_by(rows);
                        places.zip(&value.store()).for_each(|(place, value)| *place = *value);
                    }
                },
            );
        });
    }

    /// By decimation in time.
    #[inline(always)]
    fn transform(&self, values: &mut [P]) {
        let mut span = 1;
        for &radix in &self.radices {
            let stride = values.len() / (span * radix);
            for block in values.chunks_mut(span * radix) {
                for k in 0..span {
                    if radix == 5 {
                        self.combine_five(&mut block[k..], span, k * stride);
                        continue;
                    }
                    let odd = &block[k + span];
                    let odd = if k == 0 { *odd } else { odd.mul(&self.roots[k * stride]) };
                    block[k + span] = block[k].sub(&odd);
                    block[k] = block[k].add(&odd);
                }
            }
            span *= radix;
        }
    }

    /// At most one stage of a pass has this radix, so it is evaluated plainly, by Horner's rule.
    #[inline(never)]
    fn combine_five(&self, values: &mut [P], span: usize, power: usize) {
        let terms: [P; 5] = std::array::from_fn(|term| values[term * span]);
        for output in 0..5 {
            let point = &self.roots[power + output * self.roots.len() / 5];
            values[output * span] =
                terms[..4].iter().rev().fold(terms[4], |sum, term| sum.mul(point).add(term));
        }
    }

    #[inline(always)]
    fn scale(&self, values: &mut [P], columns: [usize; LANES]) {
        let Some(scales) = &self.scales else { return };
        let mut factor = P::load(lanes(|lane| &scales[columns[lane]].first));
        let ratio = P::load(lanes(|lane| &scales[columns[lane]].ratio));
        for value in values {
            *value = value.mul(&factor);
            factor = factor.mul(&ratio);
        }
    }
}
