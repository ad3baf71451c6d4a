//! The model's forward pass. No operation waits for the device unless it returns host data.

mod count;
mod dot;
mod entrywise;
mod functions;
mod keys;
mod matmul;
mod runs;
mod select;
mod stores;
mod target;
mod threshold;
mod transfer;
mod trim;

use sworn_backend::{
    Bits, Comparison, Forward, Function, Label, Output, Reaches, Reduction, Result, Tensor, Weight,
};
use sworn_math::Shape;

use crate::Cuda;
use crate::tensor::Buffer;
use trim::trimmed;

type Integers = Tensor<Cuda>;

impl Forward for Cuda {
    type Buffer = Buffer;

    const HAS_OWN_MEMORY: bool = true;

    fn name(&self) -> String {
        self.device.name.clone()
    }

    fn free_bytes(&self) -> Result<u64> {
        self.available_memory()
    }

    fn limit_memory(&self, bytes: u64) {
        self.set_memory_limit(bytes);
    }

    fn peak_bytes(&self) -> Option<u64> {
        Some(self.peak_memory())
    }

    fn take_fault(&self) -> Result<Option<Label>> {
        transfer::take_fault(self)
    }

    fn upload<T: Copy + Into<i128> + Sync>(
        &self,
        values: &[T],
        output: &Output,
    ) -> Result<Integers> {
        transfer::upload(self, values, output)
    }

    fn upload_weight(&self, weight: &Weight, shape: &Shape) -> Result<Integers> {
        transfer::upload_weight(self, weight, shape)
    }

    fn download(&self, tensor: &Integers) -> Result<Vec<i128>> {
        transfer::download(self, tensor)
    }

    fn append(&self, cache: Integers, rows: &Integers) -> Result<Integers> {
        select::append(self, cache, rows)
    }

    fn scatter(
        &self,
        store: Option<Integers>,
        len: usize,
        ids: &[u32],
        rows: &Integers,
    ) -> Result<Integers> {
        select::scatter(self, store, len, ids, rows)
    }

    fn products_with_store(
        &self,
        operands: [&Integers; 2],
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Integers> {
        stores::products(self, operands, reaches, output)
    }

    fn sums_of_store(
        &self,
        operands: [&Integers; 2],
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Integers> {
        stores::sums(self, operands, reaches, output)
    }

    fn reduce_runs(
        &self,
        reduction: Reduction,
        flat: &Integers,
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Integers> {
        stores::reduce(self, reduction, flat, reaches, output)
    }

    fn linear(
        &self,
        terms: &[(i128, &Integers)],
        constant: i128,
        bits: Bits,
        output: &Output,
    ) -> Result<Integers> {
        let (factors, tensors): (Vec<_>, Vec<_>) = terms.iter().copied().unzip();
        trimmed(&tensors, output, |tensors, output| {
            let terms: Vec<_> = factors.into_iter().zip(tensors.iter().copied()).collect();
            entrywise::linear(self, &terms, constant, bits, output)
        })
    }

    fn einsum(&self, left: &Integers, right: &Integers, output: &Output) -> Result<Integers> {
        trimmed(&[left, right], output, |operands, output| {
            let (left, right) = (operands[0], operands[1]);
            let summed = left.shape.dims.iter().filter(|dim| !output.shape.has(dim.axis));
            let summed: Vec<_> = summed.copied().collect();
            if summed.is_empty() {
                return entrywise::product(self, left, right, output);
            }
            match matmul::Plan::find(left, right, &output.shape) {
                Some(plan) => plan.run(self, output),
                None => dot::dot(self, left, right, summed, output),
            }
        })
    }

    fn reduce(&self, reduction: Reduction, tensor: &Integers, output: &Output) -> Result<Integers> {
        trimmed(&[tensor], output, |own, output| runs::reduce(self, reduction, own[0], output))
    }

    fn thresholds(
        &self,
        keys: &Integers,
        weights: Option<&Integers>,
        goals: &Integers,
        output: &Output,
    ) -> Result<Integers> {
        threshold::thresholds(self, keys, weights, goals, output)
    }

    fn first_zero(&self, tensor: &Integers, output: &Output) -> Result<Integers> {
        trimmed(&[tensor], output, |own, output| runs::first_zero(self, own[0], output))
    }

    fn map(&self, function: Function, tensor: &Integers, output: &Output) -> Result<Integers> {
        functions::map(self, function, tensor, output)
    }

    fn look_up(
        &self,
        table: &Integers,
        lowest: i64,
        keys: &Integers,
        output: &Output,
    ) -> Result<Integers> {
        select::look_up(self, table, lowest, keys, output)
    }

    fn gather(&self, source: &Integers, ids: &[u32], output: &Output) -> Result<Integers> {
        select::gather(self, source, ids, output)
    }

    fn indicator(&self, comparison: Comparison, ids: &[u32], output: &Output) -> Result<Integers> {
        select::indicator(self, comparison, ids, output)
    }

    fn count(&self, columns: &[(&Integers, i64)], output: &Output) -> Result<Integers> {
        count::count(self, columns, output)
    }
}
