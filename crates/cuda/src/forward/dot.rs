//! Any einsum, as one sum for each entry of the output.

use sworn_backend::{Link, Output, Result, Tensor};
use sworn_math::{Axis, Dim, Interval, Shape};

use super::chain::{Chain, follow};
use super::target::Target;
use crate::Cuda;
use crate::runtime::Kernel;
use crate::tensor::{
    Groups, Neighbours, Pairs, PairsView, Precision, Space, Storage, Strides, TensorView,
    is_ragged, volume,
};

#[repr(C)]
struct Form {
    kept: Strides,
    summed: Strides,
}

#[repr(C)]
struct Factor {
    view: TensorView,
    offset: Form,
    is_pairs: u32,
}

#[repr(C)]
struct Dot {
    target: Target,
    chain: Chain,
    kept: Space,
    summed: Space,
    left: Factor,
    right: Factor,
    row: Form,
    column: Form,
    pairs: PairsView,
    outputs: u64,
    terms: u64,
    column_terms: u64,
    groups: Groups,
    checks: u32,
    low_bits: u32,
}

/// Readers of the left and right offsets, and of the row and the column of pairs.
type Readers = [Strides; 4];

/// How the terms are read. All but the first need them to lie along one axis.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Anywhere,
    Even(&'static str, Precision),
    /// Both factors have four terms side by side, as one query and the keys do.
    FourTerms,
    /// The right factor has four outputs side by side, as the values do for one row's weights.
    FourOutputs {
        low_bits: u32,
    },
}

struct Einsum<'a> {
    left: &'a Tensor<Cuda>,
    right: &'a Tensor<Cuda>,
    output: Shape,
    along_kept: Readers,
    along_summed: Readers,
    summed: Space,
    terms: usize,
    /// Holds every partial sum.
    reach: Interval,
}

impl Einsum<'_> {
    fn method(&self) -> Method {
        if self.summed.rank() > 1 || [self.left, self.right].iter().any(|x| is_ragged(&x.shape)) {
            return Method::Anywhere;
        }
        let fits_64_bits = Precision::holding(self.reach) <= Precision::I64;
        match (self.left.buffer.storage, self.right.buffer.storage) {
            (Storage::I32, Storage::I32) if fits_64_bits && self.has_four_terms() => {
                Method::FourTerms
            }
            (Storage::I32, Storage::I32) if fits_64_bits => {
                Method::Even("dot_i32_by_i32", Precision::I64)
            }
            (Storage::I64, Storage::I32) => {
                self.four_outputs().unwrap_or(Method::Even("dot_i64_by_i32", Precision::I128))
            }
            (Storage::I64, Storage::I64) => Method::Even("dot_i64_by_i64", Precision::I128),
            _ => Method::Anywhere,
        }
    }

    fn has_four_terms(&self) -> bool {
        let is_packed =
            |side: usize| self.along_summed[side].0[0] == 1 && are_fours(&self.along_kept[side].0);
        self.terms.is_multiple_of(4) && is_packed(0) && is_packed(1)
    }

    fn four_outputs(&self) -> Option<Method> {
        let [Strides(left), Strides(right), ..] = self.along_kept;
        let is_packed = !self.output.is_pairs()
            && self.output.dims.last()?.len.is_multiple_of(4)
            && (left[0], right[0]) == (0, 1)
            && are_fours(&right[1..])
            && are_fours(&self.along_summed[1].0);
        let low_bits = self.left.bounds.signed_bits() / 2;
        let half = Interval::new(-1 << low_bits, 1 << low_bits);
        let reach = half.times(self.right.bounds).times(Interval::new(0, self.terms as i128));
        let fits = low_bits < 32 && reach.signed_bits() <= 64;
        (is_packed && fits).then_some(Method::FourOutputs { low_bits })
    }

    /// Counts in the method's packs of four, and returns its kernel.
    fn adopt(&mut self, method: Method) -> (&'static str, Precision) {
        let quarter = |strides: &mut Strides| strides.0 = strides.0.map(|step| step.div_ceil(4));
        match method {
            Method::Anywhere => {
                let precision = Precision::holding(self.reach);
                (["dot_i32", "dot_i64", "dot_i128"][precision as usize], precision)
            }
            Method::Even(name, precision) => (name, precision),
            Method::FourTerms => {
                self.along_kept[..2].iter_mut().for_each(quarter);
                self.terms /= 4;
                ("dot_i32x4_by_i32x4", Precision::I64)
            }
            Method::FourOutputs { .. } => {
                quarter(&mut self.along_kept[1]);
                quarter(&mut self.along_summed[1]);
                self.output.dims.last_mut().expect("four outputs have an axis").len /= 4;
                ("dot_i64_by_i32x4", Precision::I128)
            }
        }
    }
}

fn are_fours(steps: &[u64]) -> bool {
    steps.iter().all(|step| step.is_multiple_of(4))
}

pub fn dot(
    cuda: &Cuda,
    left: &Tensor<Cuda>,
    right: &Tensor<Cuda>,
    mut summed: Vec<Dim>,
    output: &Output,
    links: &[Link<Cuda>],
) -> Result<Tensor<Cuda>> {
    let is_wider = right.buffer.storage > left.buffer.storage;
    let (left, right) = if is_wider { (right, left) } else { (left, right) };
    let (side, other) = if is_ragged(&right.shape) { (1, left) } else { (0, right) };
    let with_pairs = &[left, right][side].shape;
    let pairs = Pairs::among(cuda, [&left.shape, &right.shape, &output.shape])?;
    // With the columns outermost, a row's terms are one run.
    let follows_rows =
        is_ragged(with_pairs) && output.shape.has(Axis::TOKEN) && !output.shape.is_pairs();
    summed.sort_by_key(|dim| follows_rows && dim.axis != Axis::EARLIER);
    let column_terms = if follows_rows { volume(&summed[1..]) as u64 } else { 0 };
    let readers = |dims: &[Dim]| {
        let [own, row, column] = Strides::with_pairs(dims, with_pairs);
        let mut readers = [own, Strides::within(dims, &other.shape), row, column];
        readers.swap(0, side);
        readers
    };
    let (terms, mut along_summed) = (volume(&summed), readers(&summed));
    let mut einsum = Einsum {
        left,
        right,
        output: output.shape.clone(),
        along_kept: readers(&output.shape.dims),
        summed: Space::dense(&summed, &mut along_summed),
        along_summed,
        terms,
        reach: left.bounds.times(right.bounds).times(Interval::new(0, terms as i128)),
    };
    let method = einsum.method();
    let (name, precision) = einsum.adopt(method);
    let kept = Space::of(&einsum.output, pairs.view, &mut einsum.along_kept);

    let Einsum { along_kept, along_summed, summed, terms, reach, .. } = einsum;
    let form = |reader: usize| Form { kept: along_kept[reader], summed: along_summed[reader] };
    let factor = |reader, tensor: &Tensor<Cuda>| Factor {
        view: TensorView::of(tensor),
        offset: form(reader),
        is_pairs: is_ragged(&tensor.shape).into(),
    };
    let is_strided = |reader: usize| along_summed[reader].0[0] > 1 && along_kept[reader].0[0] == 1;
    let neighbours = if (0..2).any(is_strided) { Neighbours::Items } else { Neighbours::Terms };
    let outputs = einsum.output.entries();
    let groups = Groups::new(cuda, outputs, terms, neighbours);
    let takes_links = !matches!(method, Method::FourOutputs { .. });
    let (within, after) = links.split_at(if takes_links { links.len() } else { 0 });
    let sums = cuda.produce_through(output, precision, within, |target, chain| {
        let dot = Dot {
            target,
            chain,
            kept,
            summed,
            left: factor(0, left),
            right: factor(1, right),
            row: form(2),
            column: form(3),
            pairs: if is_ragged(with_pairs) { pairs.view } else { PairsView::default() },
            outputs: outputs as u64,
            terms: terms as u64,
            column_terms,
            groups,
            checks: (reach == Interval::ALL).into(),
            low_bits: if let Method::FourOutputs { low_bits } = method { low_bits } else { 0 },
        };
        let kernel = Kernel::overlapping("forward/dot.cu", name);
        // SAFETY: the offsets come from the shapes, and pairs that do not exist are skipped.
        unsafe { cuda.launch(&kernel, groups.grid(outputs), &dot) }
    })?;
    follow(cuda, sums, after)
}
