//! The model's forward pass. No operation waits for the device unless it returns host data.

mod chain;
mod choose;
mod count;
mod delta_rule;
mod dot;
mod entrywise;
mod functions;
mod keys;
mod matmul;
mod replay;
mod runs;
mod select;
mod stores;
mod target;
mod threshold;
mod top_k;
mod transfer;
mod trim;

use sworn_backend::{
    Bits, Choice, Chosen, Comparison, DeltaRule, Error, Forward, Function, Ids, Label, Link,
    Output, Reaches, Reduction, Replay, Result, Solution, Spread, Start, Tensor, Weight,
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
        ids: &Ids<Self>,
        rows: &Integers,
    ) -> Result<Integers> {
        select::scatter(self, store, ids, rows)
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
        stores::sums(self, operands, reaches, output, &[])
    }

    fn reduce_runs(
        &self,
        reduction: Reduction,
        flat: &Integers,
        reaches: &Reaches<Self>,
        output: &Output,
    ) -> Result<Integers> {
        stores::reduce(self, reduction, flat, reaches, output, &[])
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
        einsum(self, [left, right], output, &[])
    }

    fn routed(&self, spread: Spread<Self>, weight: &Integers, output: &Output) -> Result<Integers> {
        matmul::routed(self, spread, weight, output, &[])
    }

    fn delta_rule(
        &self,
        rule: &DeltaRule<Self>,
        outputs: &Solution<Output>,
    ) -> Result<Solution<Integers>> {
        delta_rule::delta_rule(self, rule, outputs)
    }

    fn top_k(&self, x: &Integers, output: &Output) -> Result<Integers> {
        top_k::top_k(self, x, output)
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

    fn gather_ids(&self, source: &Integers, ids: &Ids<Self>, output: &Output) -> Result<Integers> {
        select::gather_ids(self, source, ids, output)
    }

    fn chain(&self, start: Start<Self>, links: &[Link<Self>]) -> Result<Integers> {
        match start {
            Start::Tensor(x) => chain::follow(self, x.clone(), links),
            // Pairs may be trimmed, which would change the shape that the links have.
            Start::Einsum([left, right], output) if output.shape.is_pairs() => {
                chain::follow(self, self.einsum(left, right, &output)?, links)
            }
            Start::Einsum(operands, output) => einsum(self, operands, &output, links),
            Start::Routed(spread, weight, output) => {
                matmul::routed(self, spread, weight, &output, links)
            }
            Start::SumsOfStore(operands, reaches, output) => {
                stores::sums(self, operands, reaches, &output, links)
            }
            Start::ReduceRuns(reduction, flat, reaches, output) => {
                stores::reduce(self, reduction, flat, reaches, &output, links)
            }
        }
    }

    fn record<E: From<Error>>(
        &self,
        inputs: &[&Integers],
        work: impl FnOnce() -> std::result::Result<Integers, E>,
    ) -> std::result::Result<(Integers, Option<Replay<Self>>), E> {
        let recorder = self.begin_recording();
        let result = work()?;
        let replay = recorder.finish()?.map(|graph| replay::new(graph, inputs, &result));
        Ok((result, replay))
    }

    fn choose(&self, logits: &Integers, choices: &[Choice<Self>]) -> Result<Option<Vec<Chosen>>> {
        choose::choose(self, logits, choices)
    }

    fn indicator(&self, comparison: Comparison, ids: &[u32], output: &Output) -> Result<Integers> {
        select::indicator(self, comparison, ids, output)
    }

    fn count(&self, columns: &[(&Integers, i64)], output: &Output) -> Result<Integers> {
        count::count(self, columns, output)
    }
}

fn einsum(
    cuda: &Cuda,
    operands: [&Integers; 2],
    output: &Output,
    links: &[Link<Cuda>],
) -> Result<Integers> {
    trimmed(&operands, output, |operands, output| {
        let (left, right) = (operands[0], operands[1]);
        let summed = left.shape.dims.iter().filter(|dim| !output.shape.has(dim.axis));
        let summed: Vec<_> = summed.copied().collect();
        if summed.is_empty() {
            return chain::follow(cuda, entrywise::product(cuda, left, right, output)?, links);
        }
        match matmul::Plan::find(left, right, &output.shape) {
            Some(plan) => plan.run(cuda, output, links),
            None => dot::dot(cuda, left, right, summed, output, links),
        }
    })
}
