//! Operations on whole runs along a tensor's last axis.

use sworn_backend::{Output, Reduction, Result};
use sworn_math::{Axis, Interval};

use crate::tensor::{Integer, Integers, RUN, Strides, Word, runs};
use crate::{Cpu, parallel};

pub fn reduce(
    cpu: &Cpu,
    reduction: Reduction,
    tensor: &Integers,
    output: &Output,
) -> Result<Integers> {
    let longest = tensor.shape.dims[tensor.shape.rank() - 1].len;
    let is_short = tensor.bounds.times(Interval::new(1, longest as i128)).is_within(i64::RANGE);
    let run = if is_short { reduce_in::<i64> } else { reduce_in::<i128> };
    run(cpu, reduction, tensor, longest, output)
}

fn reduce_in<W: Word>(
    cpu: &Cpu,
    reduction: Reduction,
    tensor: &Integers,
    longest: usize,
    output: &Output,
) -> Result<Integers> {
    let (shape, view) = (&output.shape, cpu.view(tensor));
    let strides = Strides::new(&tensor.shape, &shape.dims);
    let row_axis = shape.position(Axis::TOKEN).filter(|_| tensor.shape.is_pairs());
    cpu.produce_runs(output, 10 + longest, |start, results: &mut [W], overflow| {
        let mut values = [W::default(); RUN];
        for (result, at) in results.iter_mut().zip(start..) {
            let (index, _) = runs(shape, at..at + 1).next().expect("the entry exists");
            let len = row_axis.map_or(longest, |row| tensor.shape.reach(index[row]).len());
            let mut total = match reduction {
                Reduction::Sum => W::default(),
                Reduction::Max => W::wrap(W::RANGE.low),
            };
            for done in (0..len).step_by(RUN) {
                let values = &mut values[..RUN.min(len - done)];
                view.read(strides.offset(&index) + done, values);
                match reduction {
                    Reduction::Sum => {
                        values.iter().for_each(|x| total.add_product(*x, W::wrap(1), overflow));
                    }
                    Reduction::Max => total = values.iter().copied().fold(total, W::max),
                }
            }
            *result = total;
        }
    })
}

pub fn first_zero(cpu: &Cpu, tensor: &Integers, output: &Output) -> Result<Integers> {
    let (view, len) = (cpu.view(tensor), tensor.shape.entries());
    cpu.produce(output, |mut sink| {
        let tasks = runs(&tensor.shape, 0..len).scan(0, |end, (_, len)| {
            *end += len;
            Some((*end - len..*end, sink.take(len)))
        });
        let scratch = || ([0i128; RUN], [0i64; RUN]);
        let workers = parallel::workers_for(len);
        parallel::fold(workers, tasks, scratch, |(values, marks), (run, mut sink)| {
            let mut is_found = false;
            for start in run.clone().step_by(RUN) {
                let (len, mut first) = (RUN.min(run.end - start), None);
                if !is_found {
                    view.read(start, &mut values[..len]);
                    first = values[..len].iter().position(|value| *value == 0);
                    is_found = first.is_some();
                }
                first.into_iter().for_each(|at| marks[at] = 1);
                sink.write(&marks[..len], false);
                first.into_iter().for_each(|at| marks[at] = 0);
            }
        });
    })
}
