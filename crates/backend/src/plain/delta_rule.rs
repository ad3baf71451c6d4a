//! Each entry of a delta rule, straight from its equation.

use super::Plain;
use crate::{DeltaRule, HeadSizes, NO_SLICE, Output, Solution, Stretch, Tensor};

/// `None` is a faulty entry, and counts as zero from then on.
type Entries = Vec<Option<i128>>;

/// One row of a head's chunk.
struct Written {
    key: Vec<i128>,
    stamp: i128,
    update: Vec<i128>,
}

pub(super) fn solve(rule: &DeltaRule<Plain>, outputs: &Solution<Output>) -> Solution<Entries> {
    let zeros = |output: &Output| vec![Some(0); output.shape.entries()];
    let mut solution = Solution {
        result: zeros(&outputs.result),
        clocks: zeros(&outputs.clocks),
        stamps: zeros(&outputs.stamps),
        updates: zeros(&outputs.updates),
        states: outputs.states.as_ref().map(zeros),
    };
    let HeadSizes { key_heads, group, .. } = rule.sizes();
    for (number, stretch) in rule.course.stretches().iter().enumerate() {
        (0..key_heads * group)
            .for_each(|head| run(rule, (number, stretch), head, outputs, &mut solution));
    }
    solution
}

fn run(
    rule: &DeltaRule<Plain>,
    (number, stretch): (usize, &Stretch),
    head: usize,
    outputs: &Solution<Output>,
    solution: &mut Solution<Entries>,
) {
    let (HeadSizes { key_heads, group, channels, width }, course) = (rule.sizes(), rule.course);
    let (heads, state_len) = (key_heads * group, channels * width);
    let run_of = |x: &Tensor<Plain>, run: usize, len: usize| x.buffer[run * len..][..len].to_vec();
    let of_key = |x, slice: usize| run_of(x, slice * key_heads + head / group, channels);
    let stored = |store: Option<&Tensor<Plain>>, slot: u32, len| match slot {
        NO_SLICE => vec![0; len],
        _ => run_of(store.expect("a slot names it"), slot as usize * heads + head, len),
    };
    let own = |all: &Entries, slice: u32, len: usize| -> Vec<i128> {
        all[(slice as usize * heads + head) * len..][..len].iter().map(|x| x.unwrap_or(0)).collect()
    };
    let (mut clock, state) = match (stretch.follows, &solution.states) {
        (NO_SLICE, _) | (_, None) => (
            stored(rule.earlier.clocks, course.clock_slots[number], 1)[0],
            stored(rule.earlier.states, course.state_slots[number], state_len),
        ),
        (slice, Some(states)) => {
            (own(&solution.clocks, stretch.row - 1, 1)[0], own(states, slice, state_len))
        }
    };
    let earlier = (0..stretch.open as usize).map(|at| {
        let slot = course.open_slots[number * course.chunk + at];
        Written {
            key: of_key(rule.earlier_keys.expect("a slot names it"), slot as usize),
            stamp: stored(rule.earlier.stamps, slot, 1)[0],
            update: stored(rule.earlier.updates, slot, width),
        }
    });
    let mut open: Vec<_> = earlier.collect();

    let weight = |gap: i128| {
        let row = usize::try_from(gap - i128::from(rule.lowest)).ok();
        row.and_then(|row| rule.table.buffer.get(row)).copied()
    };
    // Entry o of γ·Sᵀx + Σ δ·(k·x)·w.
    let recall = |open: &[Written], x: &[i128], tick: i128, o: usize| {
        let read: i128 = x.iter().enumerate().map(|(d, x)| x * state[d * width + o]).sum();
        open.iter().try_fold((weight(tick)? * read) << rule.key_bits, |sum, earlier| {
            let overlap: i128 = earlier.key.iter().zip(x).map(|(key, x)| key * x).sum();
            Some(sum + weight(tick - earlier.stamp)? * overlap * earlier.update[o])
        })
    };
    let nearest = |x: i128, bits: u32| (x + (1 << bits) / 2) >> bits;
    let within = |output: &Output, x: Option<i128>| x.filter(|x| output.bounds.contains(*x));
    let bits = rule.dropped_bits();
    for row in stretch.row..stretch.row + stretch.len {
        let at = row as usize * heads + head;
        let time = clock + rule.fading.buffer[at];
        let [tick, stamp] =
            [time, time - rule.damping.buffer[at]].map(|x| nearest(x, rule.clock_bits));
        let ends = stretch.makes != NO_SLICE && row + 1 == stretch.row + stretch.len;
        solution.clocks[at] = within(
            &outputs.clocks,
            Some(if ends { time - (tick << rule.clock_bits) } else { time }),
        );
        (clock, solution.stamps[at]) = (solution.clocks[at].unwrap_or(0), Some(stamp));

        let [query, key] = [rule.queries, rule.keys].map(|x| of_key(x, row as usize));
        for (o, value) in run_of(rule.values, at, width).into_iter().enumerate() {
            let update = recall(&open, &key, tick, o).map(|known| nearest(value - known, bits));
            solution.updates[at * width + o] = within(&outputs.updates, update);
        }
        open.push(Written { key, stamp, update: own(&solution.updates, row, width) });
        for o in 0..width {
            solution.result[at * width + o] =
                recall(&open, &query, tick, o).map(|x| nearest(x, bits));
        }
        let Some((states, output)) = solution.states.as_mut().zip(outputs.states.as_ref()) else {
            continue;
        };
        for entry in (0..state_len).filter(|_| ends) {
            let unit = Vec::from_iter((0..channels).map(|d| i128::from(d == entry / width)));
            let next =
                recall(&open, &unit, tick, entry % width).map(|x| nearest(x, bits - rule.key_bits));
            states[(stretch.makes as usize * heads + head) * state_len + entry] =
                within(output, next);
        }
    }
}
