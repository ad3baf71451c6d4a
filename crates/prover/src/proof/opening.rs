//! The sumcheck that merges all claims on committed rows.

use std::collections::BTreeMap;

use rayon::prelude::*;
use sworn_backend::{Algebra, FieldTensor, Operand, Tensor};
use sworn_math::field::{HALF, ONE, ZERO};
use sworn_math::multilinear::eq_table;
use sworn_math::{Axis, MAX_RANK, Scalar, Shape, Tiling};
use sworn_verifier::plan::Committed;
use sworn_verifier::protocol::OpeningTerm;
use zeroize::Zeroizing;

use crate::sumcheck::Sumcheck;
use crate::{PARALLEL_LEN, Result};

/// Terms whose rows differ in length by less than 2^this share their tables.
const LENGTH_STEP: usize = 3;

pub(super) struct Opening<B: Algebra> {
    groups: Vec<Group<B>>,
    round: usize,
}

/// Terms with short rows are zero in the upper half for the first rounds, so their tables wait.
struct Group<B: Algebra> {
    waits: usize,
    /// The product of (1 − r)² over the challenges that it has waited for.
    scale: Scalar,
    sumcheck: Sumcheck<B>,
    /// Each term's number and combination of rows.
    rows: Vec<(usize, FieldTensor<B>)>,
}

impl<B: Algebra> Opening<B> {
    pub fn new<'a>(
        backend: &B,
        terms: &[OpeningTerm],
        z: &[Scalar],
        tensor: impl Fn(Committed) -> &'a Tensor<B>,
    ) -> Result<Self>
    where
        B: 'a,
    {
        let mut by_wait = BTreeMap::<_, Vec<_>>::new();
        for (number, term) in terms.iter().enumerate() {
            let spare_bits = z.len() - term.tiling.tile_bits().max(1);
            by_wait.entry(spare_bits / LENGTH_STEP * LENGTH_STEP).or_default().push((number, term));
        }
        let mut groups = Vec::new();
        for (waits, terms) in by_wait {
            let z = &z[waits..];
            let row = Shape::new([(Axis(2), 1 << z.len())]);
            let (mut columns, mut rows) = (Vec::new(), Vec::new());
            for (number, term) in terms {
                let tensors: Vec<_> =
                    term.tensors.iter().map(|(name, by)| (*by, tensor(*name))).collect();
                rows.push((number, backend.sum_tiles(&tensors, &term.tiling, &term.tiles, &row)?));
                columns.push(backend.outer_product(&column_factors(term), &term.cut, &row)?);
            }
            let pairs = columns.iter().zip(&rows);
            let factors: Vec<_> =
                pairs.map(|(columns, (_, rows))| [columns, rows].map(Operand::Fields)).collect();
            let sumcheck = Sumcheck::products(backend, &factors, &Tiling::new(&row, z.len()), z)?;
            groups.push(Group { waits, scale: ONE, sumcheck, rows });
        }
        Ok(Self { groups, round: 0 })
    }

    pub fn round(&mut self, backend: &B, challenge: Option<Scalar>) -> Result<[Scalar; 2]> {
        let mut sum = [ZERO; 2];
        for group in &mut self.groups {
            let mut own_challenge = challenge;
            if let Some(r) = own_challenge.take_if(|_| self.round <= group.waits) {
                group.scale *= (ONE - r) * (ONE - r);
            }
            let coefficients = if self.round < group.waits {
                // (1 − X)² times the mean over the later variables, most of which is zeros.
                let later = self.round + 1..group.waits;
                let mean = later.fold(group.sumcheck.value(), |mean, _| mean * HALF);
                [-mean - mean, mean]
            } else {
                group.sumcheck.round(backend, own_challenge)?
            };
            sum.iter_mut().zip(coefficients).for_each(|(sum, own)| *sum += own * group.scale);
        }
        self.round += 1;
        Ok(sum)
    }

    /// Adds Σ factor · combination of rows, over the terms, to `sum`.
    pub fn combine(self, backend: &B, factors: &[Scalar], sum: &mut [Scalar]) -> Result<()> {
        for group in self.groups {
            let terms: Vec<_> =
                group.rows.iter().map(|(number, rows)| (factors[*number], rows)).collect();
            let own = Zeroizing::new(backend.download_sum(&terms)?);
            let pairs = sum.par_iter_mut().zip(&*own).with_min_len(16 * PARALLEL_LEN);
            pairs.for_each(|(sum, own)| *sum += own);
        }
        Ok(())
    }
}

/// Apart from the cut, the columns' weights are the outer product of these.
fn column_factors(term: &OpeningTerm) -> Vec<Vec<Scalar>> {
    let mut axes = Vec::from_iter(term.within.iter().map(Vec::as_slice).zip(term.extent));
    // Two short tables are far cheaper to make than their product. A cut needs its own two axes.
    let whole = (0..axes.len()).filter(|at| axes[*at].1 == 1 << axes[*at].0.len());
    let longest = whole.max_by_key(|at| axes[*at].1);
    if let Some(at) = longest.filter(|_| term.cut.is_whole() && axes.len() < MAX_RANK) {
        let (low, high) = axes[at].0.split_at(axes[at].0.len() / 2);
        axes.splice(at..=at, [high, low].map(|half| (half, 1 << half.len())));
    }
    let factor = |(point, extent): (&[Scalar], usize)| {
        let mut factor = eq_table(point, extent);
        factor.resize(1 << point.len(), ZERO);
        factor
    };
    axes.into_iter().map(factor).collect()
}
