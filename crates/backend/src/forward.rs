//! Exact integer tensor operations: the model's forward pass.

use sworn_math::Shape;

use crate::{
    Choice, Chosen, DeltaRule, Ids, Label, Link, Output, Reaches, Result, Solution, Spread, Start,
    Tensor, Weight,
};

/// Repeats recorded work for other inputs. Its result lasts until the next call. It does nothing,
/// and gives none, if an input's shape or bounds differ or a tensor that the work used has gone.
pub type Replay<B> = Box<dyn Fn(&B, &[&Tensor<B>]) -> Result<Option<Tensor<B>>> + Send + Sync>;

/// Takes ⌊x / 2^`shift`⌋, and then its lowest `width` bits if a width is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub shift: u32,
    pub width: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Max,
}

/// A function of one entry x, with a positive parameter. These run on small tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// ⌊x / divisor⌋
    Divide { divisor: i128 },
    /// ⌊numerator / x⌋, and a fault for x < 1.
    Reciprocal { numerator: i128 },
    /// ⌊√(numerator / x)⌋, and a fault for x < 1.
    InverseRoot { numerator: i128 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Below,
}

/// Operations match axes by name, and accept any tensor, weights too, as any operand. All pairs
/// among an operation's operands and output have one band.
///
/// They may run asynchronously, so a value out of bounds is not an error of the call: it is kept
/// for [`take_fault`](Self::take_fault). The faulty entry, and all computed from it, is then
/// unspecified, but no operation may panic or leave its memory on account of it.
pub trait Forward: Sized + Send + Sync {
    type Buffer: Send + Sync;

    /// Whether it is a device apart from the host, with memory of its own.
    const HAS_OWN_MEMORY: bool = false;

    /// The device's name, for people.
    fn name(&self) -> String;

    /// How many bytes can still be allocated.
    fn free_bytes(&self) -> Result<u64>;

    /// Makes a device with memory of its own act as if it had no more than this.
    fn limit_memory(&self, _bytes: u64) {}

    /// The most bytes that were allocated at once, for a device with memory of its own.
    fn peak_bytes(&self) -> Option<u64> {
        None
    }

    /// Waits for all work, then returns and clears the lowest label that had a fault.
    fn take_fault(&self) -> Result<Option<Label>>;

    fn upload<T>(&self, values: &[T], output: &Output) -> Result<Tensor<Self>>
    where
        T: Copy + Into<i128> + Sync;

    fn upload_weight(&self, weight: &Weight, shape: &Shape) -> Result<Tensor<Self>>;

    fn download(&self, tensor: &Tensor<Self>) -> Result<Vec<i128>>;

    /// `cache` and then `rows`, joined along their first axis, with the axis names and bounds of
    /// `rows`. The caller holds no other handle to `cache`, so this can grow it in place.
    fn append(&self, cache: Tensor<Self>, rows: &Tensor<Self>) -> Result<Tensor<Self>>;

    /// A *store* of as many slices along `EARLIER` as the ids' limit, with the bounds of `rows`.
    /// Slice `ids[i]` is slice i of `rows`, and no id comes twice. The others are the old store's,
    /// which had those bounds and no more slices, or else unspecified. The caller holds no other
    /// handle to it, so this can write in place.
    fn scatter(
        &self,
        store: Option<Tensor<Self>>,
        ids: &Ids<Self>,
        rows: &Tensor<Self>,
    ) -> Result<Tensor<Self>>;

    /// The einsum of rows and earlier rows that makes [flat pairs](Reaches).
    fn products_with_store(
        &self,
        rows_and_store: [&Tensor<Self>; 2],
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>> {
        reaches.products_by_row(self, rows_and_store, output)
    }

    /// The einsum of flat pairs and earlier rows that sums over each row's pairs.
    fn sums_of_store(
        &self,
        flat_and_store: [&Tensor<Self>; 2],
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>> {
        reaches.sums_by_row(self, flat_and_store, output)
    }

    /// Reduces each row's flat pairs.
    fn reduce_runs(
        &self,
        reduction: Reduction,
        flat: &Tensor<Self>,
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>> {
        reaches.reduce_by_row(self, reduction, flat, output)
    }

    /// The given bits of `constant` + Σ factor · term, for up to eight terms. A term has some of
    /// the output's axes in any order, and is repeated along the others.
    fn linear(
        &self,
        terms: &[(i128, &Tensor<Self>)],
        constant: i128,
        bits: Bits,
        output: &Output,
    ) -> Result<Tensor<Self>>;

    /// Σ left · right over the axes that the output lacks, which both operands have. Pairs that
    /// do not exist are left out.
    ///
    /// Nearly all the work is in these, where d, h, g and o each stand for one or more axes:
    ///
    /// | left | right | output |
    /// |---|---|---|
    /// | `TOKEN`, d | a scaled weight: o, d | `TOKEN`, o |
    /// | `TOKEN`, h, g, d | `EARLIER`, h, d | h, g, `TOKEN`, `EARLIER` |
    /// | h, g, `TOKEN`, `EARLIER` | `EARLIER`, h, d | `TOKEN`, h, g, d |
    /// | the output's axes | some or all of them | |
    fn einsum(
        &self,
        left: &Tensor<Self>,
        right: &Tensor<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>>;

    /// The einsum of a spread and a weight `[expert, o, term]`, into `[TOKEN, choice, o]`, or summed
    /// over the choices into `[TOKEN, o]`.
    fn routed(
        &self,
        spread: Spread<Self>,
        weight: &Tensor<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>> {
        spread.densely_times(self, weight, output)
    }

    /// A gap that is not in the table is a fault too.
    fn delta_rule(
        &self,
        rule: &DeltaRule<Self>,
        outputs: &Solution<Output>,
    ) -> Result<Solution<Tensor<Self>>>;

    /// The output has an axis of choices before the last. Choice c of a run is 1 at its c-th largest
    /// entry, and 0 elsewhere. Ties go to the lower place.
    fn top_k(&self, x: &Tensor<Self>, output: &Output) -> Result<Tensor<Self>> {
        crate::routing::top_k_on_host(self, x, output)
    }

    /// Reduces the tensor's last axis. The output's shape is the [`Shape::filter`] of the rest.
    fn reduce(
        &self,
        reduction: Reduction,
        tensor: &Tensor<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>>;

    /// For each row of a matrix of keys, the least whose weight, with that of all smaller keys,
    /// reaches the row's goal. Weights are in [0, 2^31), and are 1 if none are given. A goal is from
    /// 1 to the row's total, or else the result is unspecified.
    fn thresholds(
        &self,
        keys: &Tensor<Self>,
        weights: Option<&Tensor<Self>>,
        goals: &Tensor<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>> {
        crate::thresholds_on_host(self, keys, weights, goals, output)
    }

    /// 1 at the first zero of each run along the last axis, and 0 elsewhere.
    fn first_zero(&self, tensor: &Tensor<Self>, output: &Output) -> Result<Tensor<Self>>;

    fn map(
        &self,
        function: Function,
        tensor: &Tensor<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>>;

    /// `table[key − lowest]` for each key, or the nearest row for a key outside the table.
    fn look_up(
        &self,
        table: &Tensor<Self>,
        lowest: i64,
        keys: &Tensor<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>>;

    /// Slice i of the output is slice `ids[i]` of `source`, along their first axes, or zeros for
    /// [`NO_SLICE`](crate::NO_SLICE).
    fn gather(&self, source: &Tensor<Self>, ids: &[u32], output: &Output) -> Result<Tensor<Self>>;

    /// The same in a form that can be [recorded](Self::record).
    fn gather_ids(
        &self,
        source: &Tensor<Self>,
        ids: &Ids<Self>,
        output: &Output,
    ) -> Result<Tensor<Self>> {
        self.gather(source, ids, output)
    }

    /// The last link's result. Each result on the way can be a fault of its own.
    fn chain(&self, start: Start<Self>, links: &[Link<Self>]) -> Result<Tensor<Self>> {
        start.one_by_one(self, links)
    }

    /// Does the work, and keeps its operations if the device can repeat them faster than the host
    /// can issue them. Work that takes any value from the host is not kept. The inputs are then the
    /// replay's own.
    fn record<E: From<crate::Error>>(
        &self,
        _inputs: &[&Tensor<Self>],
        work: impl FnOnce() -> std::result::Result<Tensor<Self>, E>,
    ) -> std::result::Result<(Tensor<Self>, Option<Replay<Self>>), E> {
        Ok((work()?, None))
    }

    /// One for each row, or none at all where the host is to choose.
    fn choose(
        &self,
        _logits: &Tensor<Self>,
        _choices: &[Choice<Self>],
    ) -> Result<Option<Vec<Chosen>>> {
        Ok(None)
    }

    /// Entry (i, v) is 1 if v is equal to, or below, `ids[i]`, and 0 otherwise.
    fn indicator(
        &self,
        comparison: Comparison,
        ids: &[u32],
        output: &Output,
    ) -> Result<Tensor<Self>>;

    /// Entry r is how often key − lowest = r, over all `(keys, lowest)`. Other keys are ignored.
    fn count(&self, columns: &[(&Tensor<Self>, i64)], output: &Output) -> Result<Tensor<Self>>;
}
