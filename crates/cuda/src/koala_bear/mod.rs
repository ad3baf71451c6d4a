//! Arrays over the KoalaBear field and its extension, and their sums along an axis.

mod plan;

use p3_field::extension::BinomialExtensionField;
use p3_koala_bear::KoalaBear;
use plan::{Packed, Plan};
use sworn_backend::Result;

use crate::Cuda;
use crate::runtime::{DeviceArray, Grid, Kernel, Pointer};
use crate::tensor::{Groups, Neighbours};

const MODULE: &str = "koala_bear/dot.cu";
const JOIN: Kernel<Shares> = Kernel::overlapping(MODULE, "join_dots");

/// # Safety
/// It is one or four words, and any words under the field's order are a valid value.
pub unsafe trait KoalaBearElement: Copy {}

// SAFETY: it is a transparent `u32`, in Montgomery form.
unsafe impl KoalaBearElement for KoalaBear {}
// SAFETY: it is a transparent array of the above.
unsafe impl KoalaBearElement for BinomialExtensionField<KoalaBear, 4> {}

pub struct KoalaBearArray<T>(DeviceArray<T>);

#[repr(C)]
struct Dot {
    entries: Pointer<u32>,
    scalars: Pointer<u32>,
    sums: Pointer<u32>,
    results: usize,
    len: usize,
    inner: usize,
    share_len: u32,
    groups: u32,
    depth: u32,
    lanes: u32,
}

#[repr(C)]
struct Shares {
    parts: Pointer<u32>,
    sums: Pointer<u32>,
    words: usize,
    shares: u32,
    groups: Groups,
}

impl<T: KoalaBearElement> KoalaBearArray<T> {
    const DEGREE: usize = size_of::<T>() / size_of::<u32>();

    pub fn upload(cuda: &Cuda, values: &[T]) -> Result<Self> {
        cuda.to_device(values).map(Self)
    }

    pub fn download(&self, cuda: &Cuda) -> Result<Vec<T>> {
        // SAFETY: the range is the whole array, which an upload or a kernel has filled.
        unsafe { cuda.to_host(self.0.pointer(), self.0.len()) }
    }

    /// Reads this as `[outer, len, inner]`, none of them zero, and sums along the middle axis.
    pub fn dot_along<S: KoalaBearElement>(
        &self,
        cuda: &Cuda,
        lens @ [outer, len, inner]: [usize; 3],
        scalars: &KoalaBearArray<S>,
    ) -> Result<KoalaBearArray<S>> {
        const { assert!(size_of::<T>() <= size_of::<S>(), "the scalars' field holds the entries") };
        assert!(outer * len * inner == self.0.len() && len <= scalars.0.len());
        let degrees = [Self::DEGREE, KoalaBearArray::<S>::DEGREE];
        let plan = Plan::new(lens, degrees, cuda.multiprocessors());
        let name = match (degrees[0], degrees[1], plan.packed) {
            (1, 1, Packed::None) => "dot_base",
            (1, 1, Packed::Terms) => "dot_base_packed_terms",
            (1, 1, Packed::Results) => "dot_base_packed_results",
            (1, _, Packed::None) => "dot_mixed",
            (1, _, Packed::Terms) => "dot_mixed_packed_terms",
            (1, _, Packed::Results) => "dot_mixed_packed_results",
            _ => "dot_extension",
        };
        let results = outer * inner;
        let parts = cuda.allocate::<S>(plan.shares * results)?;
        let dot = Dot {
            entries: self.0.pointer().cast(),
            scalars: scalars.0.pointer().cast(),
            sums: parts.pointer().cast(),
            results,
            len,
            inner,
            share_len: plan.share_len as u32,
            groups: plan.groups as u32,
            depth: plan.depth as u32,
            lanes: plan.lanes as u32,
        };
        let grid = Grid::new(plan.blocks, plan.groups * plan.depth * plan.lanes);
        // SAFETY: the lengths were checked, and each share has its own results.
        unsafe {
            cuda.launch(&Kernel::overlapping(MODULE, name), grid.times(plan.shares, 1), &dot)
        }?;
        KoalaBearArray(parts).joined(cuda, plan.shares)
    }

    /// The sum of so many equal parts of this array.
    fn joined(self, cuda: &Cuda, shares: usize) -> Result<Self> {
        if shares == 1 {
            return Ok(self);
        }
        let sums = cuda.allocate::<T>(self.0.len() / shares)?;
        let words = sums.len() * Self::DEGREE;
        let groups = Groups::new(cuda, words, shares, Neighbours::Items);
        let arguments = Shares {
            parts: self.0.pointer().cast(),
            sums: sums.pointer().cast(),
            words,
            shares: shares as u32,
            groups,
        };
        // SAFETY: each part has as many words as the sums.
        unsafe { cuda.launch(&JOIN, groups.grid(words), &arguments) }?;
        Ok(Self(sums))
    }
}
