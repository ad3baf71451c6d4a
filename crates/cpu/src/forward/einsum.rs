//! Products over any axes, entry by entry.

use sworn_backend::{Output, Result};
use sworn_math::{Axis, Dim, Index, Interval, MAX_RANK, Shape};

use super::entrywise::Broadcast;
use crate::Cpu;
use crate::tensor::{Integer, Integers, RUN, Strides, Word, runs};

/// Sums of up to this many terms are taken for a whole run of results at once.
const FEW_TERMS: usize = 8;

pub fn of_any_axes(
    cpu: &Cpu,
    left: &Integers,
    right: &Integers,
    output: &Output,
) -> Result<Integers> {
    let summed = left.shape.filter(|axis| !output.shape.has(axis));
    let terms = summed.entries();
    let sums = left.bounds.times(right.bounds).times(Interval::new(1, terms as i128));
    let is_ragged = summed.has(Axis::TOKEN) || summed.has(Axis::EARLIER);
    let run = match (terms <= FEW_TERMS && !is_ragged, sums.is_within(i64::RANGE)) {
        (true, true) => term_by_term::<i64>,
        (true, false) => term_by_term::<i128>,
        (false, true) => sum_by_sum::<i64>,
        (false, false) => sum_by_sum::<i128>,
    };
    run(cpu, [left, right], &summed, output)
}

fn term_by_term<W: Word>(
    cpu: &Cpu,
    operands: [&Integers; 2],
    summed: &Shape,
    output: &Output,
) -> Result<Integers> {
    let [left, right] = operands.map(|operand| Broadcast::new(cpu, operand, &output.shape));
    let strides = operands.map(|operand| Strides::new(&operand.shape, &summed.dims));
    let shifts: Vec<_> =
        summed.indices().map(|index| strides.each_ref().map(|own| own.offset(&index))).collect();
    cpu.produce_runs(output, 3 * shifts.len(), |start, sums: &mut [W], overflow| {
        let [a, b] = &mut [[W::default(); RUN]; 2];
        sums.fill(W::default());
        for [left_shift, right_shift] in &shifts {
            left.read(start, *left_shift, &mut a[..sums.len()]);
            right.read(start, *right_shift, &mut b[..sums.len()]);
            *overflow |= cpu.isa.for_integers::<W>().vectorised(
                #[inline(always)]
                || {
                    let mut overflow = false;
                    for ((sum, a), b) in sums.iter_mut().zip(&*a).zip(&*b) {
                        sum.add_product(*a, *b, &mut overflow);
                    }
                    overflow
                },
            );
        }
    })
}

fn sum_by_sum<W: Word>(
    cpu: &Cpu,
    operands: [&Integers; 2],
    summed: &Shape,
    output: &Output,
) -> Result<Integers> {
    // The operands are read along `inner`, which must be evenly spaced in both.
    let inner = summed.position(Axis::EARLIER).map(|at| summed.dims[at]);
    let inner = inner.or(summed.dims.last().copied().filter(|dim| dim.axis != Axis::TOKEN));
    let outer = summed.filter(|axis| inner.is_none_or(|inner| inner.axis != axis));
    let axes: Vec<Dim> =
        output.shape.dims.iter().chain(&outer.dims).copied().chain(inner).collect();
    let (rank, inner_at) = (output.shape.rank(), output.shape.rank() + outer.rank());
    let outer: Vec<Index> = outer.indices().collect();

    let position = |axis| axes.iter().position(|dim| dim.axis == axis);
    let pairs = operands.iter().find(|operand| operand.shape.is_pairs()).and_then(|operand| {
        Some((position(Axis::TOKEN)?, position(Axis::EARLIER)?, &operand.shape))
    });
    let along_inner = |index: &[usize]| match pairs {
        Some((i, j, pairs)) if j == inner_at => pairs.reach(index[i]),
        Some((i, j, pairs)) if !pairs.reach(index[i]).contains(&index[j]) => 0..0,
        _ => 0..inner.map_or(1, |dim| dim.len),
    };

    let operands = operands.map(|operand| (cpu.view(operand), Strides::new(&operand.shape, &axes)));
    cpu.produce_runs(output, 20 + 3 * summed.entries(), |start, sums: &mut [W], overflow| {
        let mut values = [[W::default(); RUN]; 2];
        for (sum, at) in sums.iter_mut().zip(start..) {
            let (own, _) = runs(&output.shape, at..at + 1).next().expect("the entry exists");
            let mut index = [0; 2 * MAX_RANK];
            index[..rank].copy_from_slice(&own[..rank]);
            *sum = W::default();
            for outer in &outer {
                index[rank..][..MAX_RANK].copy_from_slice(outer);
                let run = along_inner(&index);
                for first in run.clone().step_by(RUN) {
                    let len = RUN.min(run.end - first);
                    index[inner_at] = first;
                    for ((view, strides), values) in operands.iter().zip(&mut values) {
                        let stride = inner.map_or(0, |_| strides.along(inner_at));
                        view.read_strided(strides.offset(&index), stride, &mut values[..len]);
                    }
                    for (a, b) in values[0][..len].iter().zip(&values[1]) {
                        sum.add_product(*a, *b, overflow);
                    }
                }
            }
        }
    })
}
