//! Sums each expert's rows, with a weight for each choice.

use sworn_backend::{Result, Spread};
use sworn_math::Scalar;

use super::Fields;
use crate::Cuda;
use crate::runtime::{Grid, Kernel, Pointer};
use crate::tensor::{Precision, Routes, RoutesView, Sorting, TensorView, for_each_precision};

const SUM_SPREAD: [Kernel<SpreadSum>; 3] = for_each_precision!("fields/spread.cu", "sum_spread");

#[repr(C)]
struct SpreadSum {
    x: TensorView,
    routes: RoutesView,
    weights: Pointer<Scalar>,
    results: Pointer<Scalar>,
    terms: u32,
    sharing: u32,
}

impl Cuda {
    pub(crate) fn contract_spreads(
        &self,
        spreads: &[Spread<Self>],
        weights: &[Scalar],
    ) -> Result<Vec<Fields>> {
        let on_device = self.to_device(weights)?;
        let contract = |&spread: &Spread<Self>| {
            if !Routes::can_hold(spread) {
                return spread.densely_contracted(self, weights);
            }
            let (terms, sharing) = (spread.terms(), spread.sharing());
            assert_eq!(weights.len(), spread.choices());
            assert_eq!(spread.x.shape.entries() * sharing, spread.choices() * terms);
            let (routes, shape) =
                (Routes::find(self, spread, Some(Sorting::InRuns))?, spread.contracted_shape());
            let buffer = self.allocate(shape.entries())?;
            let sum = SpreadSum {
                x: TensorView::of(spread.x),
                routes: routes.view,
                weights: on_device.pointer(),
                results: buffer.pointer(),
                terms: terms as u32,
                sharing: sharing as u32,
            };
            let kernel = &SUM_SPREAD[Precision::holding(spread.x.bounds) as usize];
            let grid = Grid::covering(terms, 128).times(spread.experts(), 1);
            // SAFETY: each choice has a weight and a run of x, as asserted, and each thread a result.
            unsafe { self.launch(kernel, grid, &sum) }?;
            Ok(Fields { shape, buffer })
        };
        spreads.iter().map(contract).collect()
    }
}
