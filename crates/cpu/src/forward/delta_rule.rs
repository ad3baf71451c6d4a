//! The gated delta rule. Each head goes through its stretches on one thread.
//!
//! All of its work adds multiples of 32-bit vectors. The factors have up to 63 bits, so they are cut
//! into limbs whose products add up in 64-bit lanes.

use rayon::prelude::*;
use sworn_backend::{DeltaRule, HeadSizes, NO_SLICE, Output, Result, Solution, Stretch};

use crate::Cpu;
use crate::simd::Isa;
use crate::tensor::Integers;

/// With a sign, 32 bits of an entry and a chunk's 2^8 terms, a limb's sum has 62 bits.
const LIMB_BITS: u32 = 21;
const LIMBS: usize = 3;

/// One head's entries, for each row or each new state. They are as wide as the results may be.
struct Entries {
    solution: Solution<Vec<i128>>,
    /// Whether a gap had no row in the table, which is a fault.
    is_off_table: bool,
}

pub fn delta_rule(
    cpu: &Cpu,
    rule: &DeltaRule<Cpu>,
    outputs: &Solution<Output>,
) -> Result<Solution<Integers>> {
    let heads = rule.sizes().key_heads * rule.sizes().group;
    let of_head = |head| Head::new(cpu, rule, head, outputs).solve();
    let all: Vec<_> = (0..heads).into_par_iter().map(of_head).collect();
    let is_off_table = all.iter().any(|head| head.is_off_table);

    type Part = fn(&Solution<Vec<i128>>) -> &[i128];
    let parts: Solution<Part> = Solution {
        result: |own| &own.result,
        clocks: |own| &own.clocks,
        stamps: |own| &own.stamps,
        updates: |own| &own.updates,
        states: Some(|own| own.states.as_deref().unwrap_or_default()),
    };
    outputs.filled(parts, |part, output| {
        let slices = output.shape.dims[0].len;
        let len = output.shape.entries() / slices / heads;
        cpu.produce(output, |mut sink| {
            for slice in 0..slices {
                all.iter().for_each(|head| {
                    sink.write(&part(&head.solution)[slice * len..][..len], is_off_table)
                });
            }
        })
    })
}

struct Head<'a> {
    cpu: &'a Cpu,
    rule: &'a DeltaRule<'a, Cpu>,
    sizes: HeadSizes,
    head: usize,
    entries: Entries,
    /// At the chunk's start.
    state: Vec<i32>,
    /// Of the chunk's rows so far.
    keys: Vec<i32>,
    stamps: Vec<i128>,
    updates: Vec<i32>,
}

impl<'a> Head<'a> {
    fn new(
        cpu: &'a Cpu,
        rule: &'a DeltaRule<Cpu>,
        head: usize,
        outputs: &Solution<Output>,
    ) -> Self {
        let sizes = rule.sizes();
        let zeros = |all: &Output| vec![0; all.shape.entries() / (sizes.key_heads * sizes.group)];
        let solution = Solution {
            result: zeros(&outputs.result),
            clocks: zeros(&outputs.clocks),
            stamps: zeros(&outputs.stamps),
            updates: zeros(&outputs.updates),
            states: outputs.states.as_ref().map(zeros),
        };
        let (entries, (state, keys, stamps, updates)) =
            (Entries { solution, is_off_table: false }, Default::default());
        Self { cpu, rule, sizes, head, entries, state, keys, stamps, updates }
    }

    fn solve(mut self) -> Entries {
        for (number, stretch) in self.rule.course.stretches().iter().enumerate() {
            let mut clock = self.resume(number, stretch);
            for row in stretch.row..stretch.row + stretch.len {
                let is_last = row + 1 == stretch.row + stretch.len;
                clock =
                    self.step(row as usize, clock, if is_last { stretch.makes } else { NO_SLICE });
            }
        }
        self.entries
    }

    /// Loads the state and the chunk's earlier rows, and returns the clock.
    fn resume(&mut self, number: usize, stretch: &Stretch) -> i128 {
        let (DeltaRule { course, earlier, .. }, own) = (self.rule, &self.entries.solution);
        let (width, state_len) = (self.sizes.width, self.sizes.channels * self.sizes.width);
        (self.keys, self.stamps, self.updates) = Default::default();
        if let Some(states) = own.states.as_ref().filter(|_| stretch.follows != NO_SLICE) {
            self.state = narrow(&states[stretch.follows as usize * state_len..][..state_len]);
            return own.clocks[stretch.row as usize - 1];
        }
        for &slot in &course.open_slots[number * course.chunk..][..stretch.open as usize] {
            self.keys.extend(
                self.key_of(self.rule.earlier_keys.expect("a slot names it"), slot as usize),
            );
            self.stamps.extend(self.stored(earlier.stamps, slot, 1));
            self.updates.extend(narrow(&self.stored(earlier.updates, slot, width)));
        }
        self.state = narrow(&self.stored(earlier.states, course.state_slots[number], state_len));
        self.stored(earlier.clocks, course.clock_slots[number], 1)[0]
    }

    /// Returns the clock that the row leaves. `makes` is the slice of its state, if it ends a chunk.
    fn step(&mut self, row: usize, clock: i128, makes: u32) -> i128 {
        let (rule, HeadSizes { channels, width, .. }) = (self.rule, self.sizes);
        let [fading, damping] = [rule.fading, rule.damping].map(|x| self.read(x, row, 1)[0]);
        let time = clock + fading;
        let [tick, stamp] = [time, time - damping].map(|x| nearest(x, rule.clock_bits));
        let [query, key] = [rule.queries, rule.keys].map(|x| self.key_of(x, row));
        self.stamps.push(stamp);
        let retained = self.weight(tick);
        let weights =
            Vec::from_iter((0..self.stamps.len()).map(|j| self.weight(tick - self.stamps[j])));

        let (bits, values) = (rule.dropped_bits(), self.read(rule.values, row, width));
        let known = values.into_iter().zip(self.recall(&key, retained, &weights));
        let update: Vec<_> = known.map(|(value, known)| nearest(value - known, bits)).collect();
        self.keys.extend(key);
        self.updates.extend(narrow(&update));
        let result = self.recall(&query, retained, &weights).into_iter().map(|x| nearest(x, bits));
        let own = &mut self.entries.solution;
        own.result[row * width..][..width].copy_from_slice(&Vec::from_iter(result));
        own.updates[row * width..][..width].copy_from_slice(&update);
        (own.clocks[row], own.stamps[row]) = (time, stamp);

        if let Some(states) = own.states.as_mut().filter(|_| makes != NO_SLICE) {
            own.clocks[row] -= tick << rule.clock_bits;
            let next = states[makes as usize * channels * width..].chunks_mut(width);
            for (d, (next, before)) in next.zip(self.state.chunks(width)).enumerate() {
                let factors = self.keys.chunks(channels).zip(&weights);
                let factors = factors.map(|(key, weight)| i64::from(key[d]) * weight);
                let written = combination(self.cpu.isa, factors, &self.updates, width);
                for ((next, before), written) in next.iter_mut().zip(before).zip(written) {
                    let kept = i128::from(retained * i64::from(*before)) << rule.key_bits;
                    *next = nearest(kept + written, bits - rule.key_bits);
                }
            }
        }
        own.clocks[row]
    }

    /// γ·Sᵀx + Σ δ·(k·x)·w over the rows that have an update so far.
    fn recall(&self, x: &[i32], retained: i64, weights: &[i64]) -> Vec<i128> {
        let (isa, width) = (self.cpu.isa, self.sizes.width);
        let shares = isa.for_integers::<i64>().vectorised(
            #[inline(always)]
            || {
                let mut shares = Vec::new();
                for (key, weight) in self.keys.chunks(x.len()).zip(weights) {
                    let products =
                        key.iter().zip(x).map(|(key, x)| i64::from(*key) * i64::from(*x));
                    shares.push(weight * products.sum::<i64>());
                }
                shares
            },
        );
        let read = combination(isa, x.iter().map(|x| (*x).into()), &self.state, width);
        let sums = combination(isa, shares.into_iter(), &self.updates, width).into_iter().zip(read);
        sums.map(|(sum, read)| sum + ((read * i128::from(retained)) << self.rule.key_bits))
            .collect()
    }

    fn weight(&mut self, gap: i128) -> i64 {
        let (row, mut weight) = (gap - i128::from(self.rule.lowest), [0]);
        match (0..self.rule.table.shape.entries() as i128).contains(&row) {
            true => self.cpu.view(self.rule.table).read(row as usize, &mut weight),
            false => self.entries.is_off_table = true,
        }
        weight[0]
    }

    fn key_of(&self, tensor: &Integers, slice: usize) -> Vec<i32> {
        let HeadSizes { key_heads, group, channels, .. } = self.sizes;
        let mut key = vec![0; channels];
        self.cpu.view(tensor).read((slice * key_heads + self.head / group) * channels, &mut key);
        narrow(&key)
    }

    /// The head's `len` entries of a slice.
    fn read(&self, tensor: &Integers, slice: usize, len: usize) -> Vec<i128> {
        let (heads, mut entries) = (self.sizes.key_heads * self.sizes.group, vec![0; len]);
        self.cpu.view(tensor).read((slice * heads + self.head) * len, &mut entries);
        entries
    }

    fn stored(&self, store: Option<&Integers>, slot: u32, len: usize) -> Vec<i128> {
        match slot {
            NO_SLICE => vec![0; len],
            _ => self.read(store.expect("a slot names it"), slot as usize, len),
        }
    }
}

/// Σ factor·vector, over vectors of this width that lie end to end.
fn combination(
    isa: Isa,
    factors: impl Iterator<Item = i64>,
    vectors: &[i32],
    width: usize,
) -> Vec<i128> {
    let mut sums = vec![0i64; LIMBS * width];
    isa.for_integers::<i64>().vectorised(
        #[inline(always)]
        || {
            for (mut rest, vector) in factors.zip(vectors.chunks(width)) {
                for sums in sums.chunks_mut(width) {
                    if rest == 0 {
                        break;
                    }
                    // Signed, so that a small factor has no higher limb.
                    let limb = (rest << (64 - LIMB_BITS) >> (64 - LIMB_BITS)) as i32;
                    rest = (rest - i64::from(limb)) >> LIMB_BITS;
                    for (sum, entry) in sums.iter_mut().zip(vector) {
                        *sum = sum.wrapping_add(i64::from(limb).wrapping_mul(i64::from(*entry)));
                    }
                }
            }
        },
    );
    let limbs = |o: usize| sums[o..].iter().step_by(width).rev().map(|limb| i128::from(*limb));
    (0..width).map(|o| limbs(o).fold(0, |high, limb| (high << LIMB_BITS) + limb)).collect()
}

fn nearest(x: i128, bits: u32) -> i128 {
    (x + (1 << bits) / 2) >> bits
}

/// An entry that does not fit is a fault where it is stored.
fn narrow(entries: &[i128]) -> Vec<i32> {
    entries.iter().map(|entry| *entry as i32).collect()
}
