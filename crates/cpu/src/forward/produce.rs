//! Allocates an operation's result, has it filled, and records its fault.

use std::sync::atomic::AtomicBool;

use sworn_backend::{Output, Result};

use crate::tensor::{Buffer, Integers, RUN, Sink, Word};
use crate::{Cpu, parallel};

/// About how long a task takes.
const TASK_NANOS: usize = 10_000;

impl Cpu {
    pub(super) fn produce(&self, output: &Output, fill: impl FnOnce(Sink)) -> Result<Integers> {
        let mut buffer = Buffer::new(&self.pool, output.bounds, output.shape.entries())?;
        let has_fault = AtomicBool::new(false);
        fill(Sink::new(self.isa, &mut buffer, output.bounds, &has_fault));
        if has_fault.into_inner() {
            let mut fault = self.fault.lock().expect("no thread panicked with the fault");
            *fault = Some(fault.map_or(output.label, |first| first.min(output.label)));
        }
        Ok(output.tensor(buffer))
    }

    /// `fill(start, entries, overflow)` computes up to [`RUN`] entries, each in about `nanos`.
    pub(super) fn produce_runs<W: Word>(
        &self,
        output: &Output,
        nanos: usize,
        fill: impl Fn(usize, &mut [W], &mut bool) + Sync,
    ) -> Result<Integers> {
        let (len, task_len) = (output.shape.entries(), (TASK_NANOS / nanos).next_power_of_two());
        self.produce(output, |mut sink| {
            let tasks = (0..len).step_by(task_len).map(|start| {
                let end = len.min(start + task_len);
                (start..end, sink.take(end - start))
            });
            parallel::for_each(parallel::workers_for(len * nanos), tasks, |(task, mut sink)| {
                let mut entries = [W::default(); RUN];
                for start in task.clone().step_by(RUN) {
                    let (entries, mut overflow) =
                        (&mut entries[..RUN.min(task.end - start)], false);
                    fill(start, entries, &mut overflow);
                    sink.write(entries, overflow);
                }
            });
        })
    }
}
