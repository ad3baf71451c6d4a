//! Each integer operation, in checked 128-bit arithmetic.

use std::sync::Arc;

use sworn_math::{Index, Shape};

use super::{Plain, entry};
use crate::{
    Bits, Comparison, DeltaRule, Forward, Function, Ids, Label, NO_SLICE, Output, Reduction,
    Result, Solution, Tensor, Weight, store_shape,
};

type Integers = Tensor<Plain>;

impl Plain {
    /// `None` stands for an overflow or an undefined value.
    fn store(
        &self,
        values: impl IntoIterator<Item = Option<i128>>,
        output: &Output,
    ) -> Result<Integers> {
        let checked = values.into_iter().map(|value| {
            value.filter(|value| output.bounds.contains(*value)).unwrap_or_else(|| {
                let mut fault = self.fault.lock().unwrap();
                *fault = Some(fault.map_or(output.label, |first| first.min(output.label)));
                0
            })
        });
        Ok(output.tensor(checked.collect()))
    }
}

fn entries(tensor: &Integers) -> impl Iterator<Item = i128> {
    tensor.buffer.iter().copied()
}

fn at(tensor: &Integers, whole: &Shape, index: &Index) -> Option<i128> {
    entry(&tensor.shape, &tensor.buffer, whole, index)
}

impl Forward for Plain {
    type Buffer = Vec<i128>;

    fn name(&self) -> String {
        "plain".into()
    }

    fn free_bytes(&self) -> Result<u64> {
        Ok(u64::MAX)
    }

    fn take_fault(&self) -> Result<Option<Label>> {
        Ok(self.fault.lock().unwrap().take())
    }

    fn upload<T: Copy + Into<i128> + Sync>(
        &self,
        values: &[T],
        output: &Output,
    ) -> Result<Integers> {
        self.store(values.iter().map(|value| Some((*value).into())), output)
    }

    fn upload_weight(&self, weight: &Weight, shape: &Shape) -> Result<Integers> {
        Ok(Tensor {
            shape: shape.clone(),
            bounds: weight.bounds(),
            buffer: Arc::new(weight.entries()),
        })
    }

    fn download(&self, tensor: &Integers) -> Result<Vec<i128>> {
        Ok(entries(tensor).collect())
    }

    fn append(&self, cache: Integers, rows: &Integers) -> Result<Integers> {
        let mut joined = rows.clone();
        joined.shape.dims[0].len += cache.shape.dims[0].len;
        joined.buffer = Arc::new(entries(&cache).chain(entries(rows)).collect());
        Ok(joined)
    }

    fn scatter(
        &self,
        store: Option<Integers>,
        ids: &Ids<Self>,
        rows: &Integers,
    ) -> Result<Integers> {
        let len = ids.limit();
        let shape = store_shape(&rows.shape, len);
        let mut values = Vec::from_iter(store.iter().flat_map(entries));
        values.resize(shape.entries(), rows.bounds.low);
        let slice = shape.entries() / len;
        for (id, row) in ids.iter().zip(rows.buffer.chunks(slice)) {
            values[*id as usize * slice..][..slice].copy_from_slice(row);
        }
        Ok(Tensor { shape, bounds: rows.bounds, buffer: Arc::new(values) })
    }

    fn linear(
        &self,
        terms: &[(i128, &Integers)],
        constant: i128,
        bits: Bits,
        output: &Output,
    ) -> Result<Integers> {
        let values = output.shape.indices().map(|index| {
            let sum = terms.iter().try_fold(constant, |sum, (factor, term)| {
                sum.checked_add(factor.checked_mul(at(term, &output.shape, &index)?)?)
            })?;
            Some(sum >> bits.shift & bits.width.map_or(-1, |width| (1 << width) - 1))
        });
        self.store(values, output)
    }

    fn einsum(&self, left: &Integers, right: &Integers, output: &Output) -> Result<Integers> {
        let summed = left.shape.filter(|axis| !output.shape.has(axis));
        let values = output.shape.indices().map(|index| {
            summed.indices().try_fold(0i128, |sum, inner| {
                let [left, right] = [left, right].map(|operand| {
                    let outer = operand.shape.project(&output.shape, &index);
                    let inner = operand.shape.project(&summed, &inner);
                    let offset =
                        operand.shape.offset(&std::array::from_fn(|a| outer[a] + inner[a]));
                    offset.map_or(0, |offset| operand.buffer[offset])
                });
                sum.checked_add(left.checked_mul(right)?)
            })
        });
        self.store(values, output)
    }

    fn delta_rule(
        &self,
        rule: &DeltaRule<Self>,
        outputs: &Solution<Output>,
    ) -> Result<Solution<Integers>> {
        let entries = super::delta_rule::solve(rule, outputs);
        outputs.filled(entries, |entries, output| self.store(entries, output))
    }

    fn reduce(&self, reduction: Reduction, tensor: &Integers, output: &Output) -> Result<Integers> {
        let values = output.shape.indices().map(|index| {
            let mut index = tensor.shape.project(&output.shape, &index);
            let last = tensor.shape.rank() - 1;
            let mut run = (0..tensor.shape.dims[last].len).filter_map(|along| {
                index[last] = along;
                at(tensor, &tensor.shape, &index)
            });
            match reduction {
                Reduction::Sum => run.try_fold(0, i128::checked_add),
                Reduction::Max => run.max(),
            }
        });
        self.store(values, output)
    }

    fn first_zero(&self, tensor: &Integers, output: &Output) -> Result<Integers> {
        let (mut found, mut run) = (false, Index::default());
        let values = tensor.shape.indices().zip(entries(tensor)).map(|(mut index, value)| {
            index[tensor.shape.rank() - 1] = 0;
            found &= std::mem::replace(&mut run, index) == index;
            let first = value == 0 && !found;
            found |= first;
            Some(first.into())
        });
        self.store(values, output)
    }

    fn map(&self, function: Function, tensor: &Integers, output: &Output) -> Result<Integers> {
        let values = entries(tensor).map(|x| match function {
            Function::Divide { divisor } => Some(x.div_euclid(divisor)),
            Function::Reciprocal { numerator } => (x > 0).then(|| numerator / x),
            Function::InverseRoot { numerator } => (x > 0).then(|| (numerator / x).isqrt()),
        });
        self.store(values, output)
    }

    fn look_up(
        &self,
        table: &Integers,
        lowest: i64,
        keys: &Integers,
        output: &Output,
    ) -> Result<Integers> {
        let last = table.shape.entries() as i128 - 1;
        let rows = entries(keys).map(|key| key.saturating_sub(lowest.into()).clamp(0, last));
        self.store(rows.map(|row| Some(table.buffer[row as usize])), output)
    }

    fn gather(&self, source: &Integers, ids: &[u32], output: &Output) -> Result<Integers> {
        let slice = output.shape.entries() / ids.len();
        let entry =
            |id, at| if id == NO_SLICE { 0 } else { source.buffer[id as usize * slice + at] };
        let values = ids.iter().flat_map(|&id| (0..slice).map(move |at| Some(entry(id, at))));
        self.store(values, output)
    }

    fn indicator(&self, comparison: Comparison, ids: &[u32], output: &Output) -> Result<Integers> {
        let values = output.shape.indices().map(|[row, column, ..]| match comparison {
            Comparison::Equal => column == ids[row] as usize,
            Comparison::Below => column < ids[row] as usize,
        });
        self.store(values.map(|holds| Some(holds.into())), output)
    }

    fn count(&self, columns: &[(&Integers, i64)], output: &Output) -> Result<Integers> {
        let mut counts = vec![0; output.shape.entries()];
        for (keys, lowest) in columns {
            for row in entries(keys).map(|key| key.saturating_sub((*lowest).into())) {
                if let Some(count) = usize::try_from(row).ok().and_then(|row| counts.get_mut(row)) {
                    *count += 1;
                }
            }
        }
        self.upload(&counts, output)
    }
}
