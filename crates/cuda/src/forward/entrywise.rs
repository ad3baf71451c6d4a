//! Affine sums and entrywise products.

use sworn_backend::{Bits, Output, Result, Tensor};
use sworn_math::{Dim, Interval, Shape};

use super::target::{ENTRY_THREADS, Target};
use crate::Cuda;
use crate::runtime::{Grid, Kernel, constant};
use crate::tensor::{
    Pairs, PairsView, Precision, Space, Strides, TensorView, for_each_precision, is_ragged,
};

const MOST_TERMS: usize = constant!("forward/entrywise.cu", MOST_TERMS);

const LINEAR: [Kernel<Linear>; 3] = for_each_precision!("forward/entrywise.cu", "linear");
const PRODUCT: [Kernel<Product>; 3] = for_each_precision!("forward/entrywise.cu", "product");

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Operand {
    view: TensorView,
    strides: Strides,
    is_flat: u32,
    is_pairs: u32,
}

#[repr(C)]
struct Walk {
    target: Target,
    space: Space,
    entries: u64,
    needs_coordinates: u32,
    checks: u32,
}

#[repr(C)]
struct Term {
    factor: i128,
    operand: Operand,
}

#[repr(C)]
struct Linear {
    walk: Walk,
    constant: i128,
    mask: i128,
    shift: u32,
    term_count: u32,
    terms: [Term; MOST_TERMS],
}

#[repr(C)]
struct Product {
    walk: Walk,
    left: Operand,
    right: Operand,
}

impl Walk {
    /// `reach` holds the exact result, if that can be known not to overflow.
    fn new<'a, const N: usize>(
        target: Target,
        shape: &Shape,
        pairs: PairsView,
        reach: Interval,
        tensors: impl Iterator<Item = &'a Tensor<Cuda>>,
    ) -> (Self, [Operand; N]) {
        let (mut operands, mut strides) = ([Operand::default(); N], [Strides::default(); N]);
        let mut needs_coordinates = 0;
        for (at, tensor) in tensors.enumerate() {
            let is_pairs = is_ragged(&tensor.shape);
            let is_flat =
                long_axes(&tensor.shape).eq(long_axes(shape)) && is_pairs == is_ragged(shape);
            if !is_flat {
                strides[at] = Strides::within(&shape.dims, &tensor.shape);
                needs_coordinates = 1;
            }
            operands[at].view = TensorView::of(tensor);
            operands[at].is_flat = is_flat.into();
            operands[at].is_pairs = is_pairs.into();
        }
        let space = Space::of(shape, pairs, &mut strides);
        operands.iter_mut().zip(strides).for_each(|(operand, strides)| operand.strides = strides);
        let (entries, checks) = (shape.entries() as u64, (reach == Interval::ALL).into());
        (Self { target, space, entries, needs_coordinates, checks }, operands)
    }

    fn grid(&self, precision: Precision) -> Grid {
        let run = if precision == Precision::I128 { 2 } else { 4 };
        Grid::covering((self.entries as usize).div_ceil(run), ENTRY_THREADS)
    }
}

fn long_axes(shape: &Shape) -> impl Iterator<Item = &Dim> {
    shape.dims.iter().filter(|dim| dim.len != 1)
}

pub fn linear(
    cuda: &Cuda,
    terms: &[(i128, &Tensor<Cuda>)],
    constant: i128,
    bits: Bits,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let reach = terms.iter().fold(Interval::point(constant), |sum, (factor, term)| {
        sum.plus(term.bounds.times(Interval::point(*factor)))
    });
    let mask = bits.width.map_or(-1, |width| !(-1i128 << width));
    let precision = Precision::holding(reach.hull(Interval::point(mask)));
    let pairs =
        Pairs::among(cuda, terms.iter().map(|(_, term)| &term.shape).chain([&output.shape]))?;
    let kernel = LINEAR[precision as usize].for_band(pairs.view.is_banded());
    cuda.produce(output, precision, |target| {
        let tensors = terms.iter().map(|(_, term)| *term);
        let (walk, operands) =
            Walk::new::<MOST_TERMS>(target, &output.shape, pairs.view, reach, tensors);
        let factor = |at: usize| terms.get(at).map_or(0, |(factor, _)| *factor);
        let linear = Linear {
            walk,
            constant,
            mask,
            shift: bits.shift.min(precision.bits() - 1),
            term_count: terms.len() as u32,
            terms: std::array::from_fn(|at| Term { factor: factor(at), operand: operands[at] }),
        };
        // SAFETY: the offsets come from the shapes of the terms and of the output.
        unsafe { cuda.launch(&kernel, linear.walk.grid(precision), &linear) }
    })
}

pub fn product(
    cuda: &Cuda,
    left: &Tensor<Cuda>,
    right: &Tensor<Cuda>,
    output: &Output,
) -> Result<Tensor<Cuda>> {
    let reach = left.bounds.times(right.bounds);
    let precision = Precision::holding(reach);
    let pairs = Pairs::among(cuda, [&left.shape, &right.shape, &output.shape])?;
    let kernel = PRODUCT[precision as usize].for_band(pairs.view.is_banded());
    cuda.produce(output, precision, |target| {
        let (walk, [left, right]) =
            Walk::new(target, &output.shape, pairs.view, reach, [left, right].into_iter());
        let (grid, product) = (walk.grid(precision), Product { walk, left, right });
        // SAFETY: the offsets come from the shapes of the factors and of the output.
        unsafe { cuda.launch(&kernel, grid, &product) }
    })
}
