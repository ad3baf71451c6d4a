//! The model's forward pass.

mod attention;
mod count;
mod delta_rule;
mod einsum;
mod entrywise;
mod matmul;
mod produce;
mod reduce;
mod routed;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sworn_backend::{
    Bits, Comparison, DeltaRule, Forward, Function, Ids, Label, NO_SLICE, Output, Reduction,
    Result, Solution, Spread, Tensor, Weight,
};
use sworn_math::Shape;
use sysinfo::System;

use crate::Cpu;
use crate::tensor::{Buffer, Integers, Sink, runs};

impl Forward for Cpu {
    type Buffer = Buffer;

    fn name(&self) -> String {
        let threads = rayon::current_num_threads();
        let plural = if threads == 1 { "" } else { "s" };
        format!("CPU ({}, {threads} thread{plural})", self.isa.name())
    }

    fn free_bytes(&self) -> Result<u64> {
        let mut system = System::new();
        system.refresh_memory();
        // A container's page cache can be evicted, so only its resident memory counts.
        let allowed = system.cgroup_limits().map(|own| own.total_memory.saturating_sub(own.rss));
        Ok(system.available_memory().min(allowed.unwrap_or(u64::MAX)) + self.pool.idle_bytes())
    }

    fn take_fault(&self) -> Result<Option<Label>> {
        Ok(self.fault.lock().expect("no thread panicked with the fault").take())
    }

    fn upload<T: Copy + Into<i128> + Sync>(
        &self,
        values: &[T],
        output: &Output,
    ) -> Result<Integers> {
        self.produce_runs(output, 1, |start, out: &mut [i128], _| {
            let values = &values[start..][..out.len()];
            out.iter_mut().zip(values).for_each(|(entry, value)| *entry = (*value).into());
        })
    }

    fn upload_weight(&self, weight: &Weight, shape: &Shape) -> Result<Integers> {
        let buffer = Arc::new(Buffer::Weight(weight.clone()));
        Ok(Tensor { shape: shape.clone(), bounds: weight.bounds(), buffer })
    }

    fn download(&self, tensor: &Integers) -> Result<Vec<i128>> {
        let mut values = vec![0; tensor.shape.entries()];
        self.view(tensor).read(0, &mut values);
        Ok(values)
    }

    fn append(&self, mut cache: Integers, rows: &Integers) -> Result<Integers> {
        let (kept, added) = (cache.shape.entries(), rows.shape.entries());
        let (mut shape, bounds) = (rows.shape.clone(), rows.bounds);
        shape.dims[0].len += cache.shape.dims[0].len;
        // Only entries that are faulty already can be out of these bounds.
        let fault = AtomicBool::default();
        let has_room = cache.bounds == bounds && cache.buffer.capacity() >= kept + added;
        if !has_room || Arc::strong_count(&cache.buffer) > 1 {
            let mut grown = Buffer::new(&self.pool, bounds, (kept + added) / 2 * 3 + 1)?;
            Sink::new(self.isa, &mut grown, bounds, &fault).copy(&self.view(&cache), 0, kept);
            cache.buffer = Arc::new(grown);
        }
        let buffer = Arc::get_mut(&mut cache.buffer).expect("no other handle is left");
        let mut sink = Sink::new(self.isa, buffer, bounds, &fault);
        sink.take(kept);
        sink.copy(&self.view(rows), 0, added);
        Ok(Tensor { shape, bounds, buffer: cache.buffer })
    }

    fn scatter(
        &self,
        store: Option<Integers>,
        ids: &Ids<Self>,
        rows: &Integers,
    ) -> Result<Integers> {
        let len = ids.limit();
        let (shape, bounds) = (sworn_backend::store_shape(&rows.shape, len), rows.bounds);
        // Only entries that are faulty already, or unspecified, can be out of these bounds.
        let fault = AtomicBool::default();
        let mut buffer = match store {
            Some(same) if same.shape == shape && Arc::strong_count(&same.buffer) == 1 => {
                same.buffer
            }
            old => {
                let mut grown = Buffer::new(&self.pool, bounds, shape.entries())?;
                let mut sink = Sink::new(self.isa, &mut grown, bounds, &fault);
                old.inspect(|old| sink.copy(&self.view(old), 0, old.shape.entries()));
                Arc::new(grown)
            }
        };
        let (view, slice) = (self.view(rows), shape.entries() / len);
        let own = Arc::get_mut(&mut buffer).expect("no other handle is left");
        for (row, id) in ids.iter().enumerate() {
            let mut sink = Sink::new(self.isa, own, bounds, &fault);
            sink.take(*id as usize * slice);
            sink.copy(&view, row * slice, slice);
        }
        Ok(Tensor { shape, bounds, buffer })
    }

    fn linear(
        &self,
        terms: &[(i128, &Integers)],
        constant: i128,
        bits: Bits,
        output: &Output,
    ) -> Result<Integers> {
        entrywise::linear(self, terms, constant, bits, output)
    }

    fn einsum(&self, left: &Integers, right: &Integers, output: &Output) -> Result<Integers> {
        let special = matmul::with_weight(self, left, right, output)
            .or_else(|| attention::with_cache(self, left, right, output));
        special.unwrap_or_else(|| einsum::of_any_axes(self, left, right, output))
    }

    fn routed(&self, spread: Spread<Self>, weight: &Integers, output: &Output) -> Result<Integers> {
        routed::routed(self, spread, weight, output)
    }

    fn delta_rule(
        &self,
        rule: &DeltaRule<Self>,
        outputs: &Solution<Output>,
    ) -> Result<Solution<Integers>> {
        delta_rule::delta_rule(self, rule, outputs)
    }

    fn reduce(&self, reduction: Reduction, tensor: &Integers, output: &Output) -> Result<Integers> {
        reduce::reduce(self, reduction, tensor, output)
    }

    fn first_zero(&self, tensor: &Integers, output: &Output) -> Result<Integers> {
        reduce::first_zero(self, tensor, output)
    }

    fn map(&self, function: Function, tensor: &Integers, output: &Output) -> Result<Integers> {
        entrywise::map(self, function, tensor, output)
    }

    fn look_up(
        &self,
        table: &Integers,
        lowest: i64,
        keys: &Integers,
        output: &Output,
    ) -> Result<Integers> {
        entrywise::look_up(self, table, lowest, keys, output)
    }

    fn gather(&self, source: &Integers, ids: &[u32], output: &Output) -> Result<Integers> {
        let (view, slice) = (self.view(source), output.shape.entries() / ids.len());
        self.produce(output, |mut sink| {
            for &id in ids {
                match id {
                    NO_SLICE => sink.write(&vec![0i64; slice], false),
                    _ => sink.copy(&view, id as usize * slice, slice),
                }
            }
        })
    }

    fn indicator(&self, comparison: Comparison, ids: &[u32], output: &Output) -> Result<Integers> {
        self.produce_runs(output, 1, |start, mut out: &mut [i64], _| {
            for ([row, first, ..], len) in runs(&output.shape, start..start + out.len()) {
                let (run, id) = (out.split_off_mut(..len).expect("runs fit"), ids[row] as usize);
                for (out, column) in run.iter_mut().zip(first..) {
                    *out = i64::from(match comparison {
                        Comparison::Equal => column == id,
                        Comparison::Below => column < id,
                    });
                }
            }
        })
    }

    fn count(&self, columns: &[(&Integers, i64)], output: &Output) -> Result<Integers> {
        count::count(self, columns, output)
    }
}
