//! The k largest entries of each run, in order, as k vectors with a single 1 each.
//!
//! Entry e has the *merit* ρ_e = 2^v·x_e − e, where v is the bits of a place, so no two are equal.
//! The prover commits to the selector s. With p_c = Σ_e s[c, e]·ρ_e and taken_e = Σ_c s[c, e],
//!
//! 0 ≤ p_c − p_(c+1) − 1 < 2^w  and  0 ≤ p_(k−1) − ρ_e − 1 + 2^w·taken_e < 2^w.
//!
//! So choice c is above every entry that is no earlier choice, by a positive integer far under the
//! field's order. Two entries cannot each be above the other, which leaves one selector. The steps
//! must be strict: an owner's x can be fractions whose merits tie.

use sworn_math::{Dim, Interval, Shape, variables_for};

use super::Lowering;
use crate::Range;
use crate::circuit::{Hint, Recipe, STEP_AXIS, Source, Wire};

impl Lowering<'_> {
    /// `shape` is the selector's.
    pub(super) fn top_k(&mut self, x: Wire, shape: Shape, bits: u32) -> Wire {
        let [choices, places] = *shape.dims.last_chunk().expect("a selector has both axes");
        let (runs, place_bits) = (self.reduced(x), variables_for(places.len) as u32);
        let along = |dim: Dim| -> Shape { runs.dims.iter().copied().chain([dim]).collect() };
        let range = Range::unsigned(bits + place_bits);
        self.limit(x, Range::signed(bits).interval());

        // s·s = s and Σ_e s = 1.
        let selector = self.push(shape, Source::Hint(Hint { of: x, recipe: Recipe::TopK }));
        self.limit(selector, Interval::new(0, 1));
        let square = self.entrywise_product(selector, selector);
        let stray = self.linear(&[(1, square), (-1, selector)], 0);
        self.circuit.zeros.push(stray);
        let count = self.sum(selector);
        self.equal(count, 1);

        let ids = self.push([places].into_iter().collect(), Source::Ids);
        let merits = self.linear(&[(1 << place_bits, x), (-1, ids)], 0);
        let picked = self.push(along(choices), Source::Product(selector, merits));
        if choices.len > 1 {
            let steps = Dim { axis: STEP_AXIS, len: choices.len - 1 };
            let differences = self.constant(&[steps, choices], |[step, choice]| {
                i64::from(choice == step) - i64::from(choice == step + 1)
            });
            let falls = self.push(along(steps), Source::Product(picked, differences));
            let room = self.linear(&[(1, falls)], -1);
            self.range(room, range);
        }

        let is_last = self.constant(&[choices], |[choice]| (choice + 1 == choices.len).into());
        let least = self.push(runs.clone(), Source::Product(picked, is_last));
        let ones = self.constant(&[choices], |_| 1);
        let taken = self.push(along(places), Source::Product(selector, ones));
        let room = self.linear(&[(-1, merits), (1, least), (1 << range.bits, taken)], -1);
        self.range(room, range);
        selector
    }

    fn constant<const N: usize>(
        &mut self,
        dims: &[Dim; N],
        entry: impl Fn([usize; N]) -> i64,
    ) -> Wire {
        let shape: Shape = dims.iter().copied().collect();
        let values = shape.indices().map(|index| entry(std::array::from_fn(|axis| index[axis])));
        let source = Source::Constant(values.collect());
        self.push(shape, source)
    }
}
