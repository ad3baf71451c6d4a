//! The relations of a [`DeltaRule`], in the letters of that module.
//!
//! Its result and all that it carries are hints, so the recurrence is checked and never solved. Each
//! relation fixes one hint from its row's operands, from hints of that row that are fixed already, and
//! from hints of earlier rows. So by induction along the text they have one solution.

use sworn_math::{Axis, Dim, Interval, Shape};

use super::Lowering;
use crate::circuit::{CHUNK_AXIS, Hint, Recipe, Source, WITHIN_AXIS, Wire};
use crate::graph::rounding_offset;
use crate::{Carry, ChunkPicks, DeltaRule, Horizon, Picks, Range, Remembered};

/// The tensors that the three sums have in common.
struct Weighed {
    chunk: usize,
    key_bits: u32,
    /// G and γ, for each row.
    ticks: Wire,
    retained: Wire,
    /// δ, for each pair.
    weights: Wire,
    earlier_keys: Wire,
    earlier_stamps: Wire,
    earlier_updates: Wire,
    /// None before the first chunk of any text has ended.
    earlier_states: Option<Wire>,
    /// The state before each chunk that reads one.
    read_states: Option<Wire>,
}

impl Lowering<'_> {
    pub(super) fn delta_rule(&mut self, rule: &DeltaRule, shape: Shape) -> Wire {
        let [queries, keys, values, fading, damping] =
            rule.operands().map(|node| self.circuit.results[node]);
        for (operands, range) in [
            (&[queries, keys][..], DeltaRule::KEY_RANGE),
            (&[values], DeltaRule::VALUE_RANGE),
            (&[fading, damping], DeltaRule::TIME_RANGE),
        ] {
            operands.iter().for_each(|operand| self.limit(*operand, range.interval()));
        }
        self.circuit.delta_operands = Some([queries, keys, values, fading, damping]);
        self.circuit.remembered.insert(Remembered::Node(rule.keys), keys);
        let result = self.push(shape, Source::Hint(Hint { of: values, recipe: Recipe::DeltaRule }));
        self.limit(result, rule.range.interval());
        let [Some(clocks), Some(stamps), Some(updates), states] =
            Carry::ALL.map(|carry| self.carried(rule, carry, result))
        else {
            unreachable!("a pass has a row")
        };
        if self.is_for_values {
            return result;
        }
        self.circuit.has_chunks = true;

        let [
            Some(earlier_keys),
            Some(earlier_clocks),
            Some(earlier_stamps),
            Some(earlier_updates),
            earlier_states,
        ] = rule.lookbacks().map(|(of, horizon)| self.earlier(of, horizon))
        else {
            unreachable!("a pass has a row")
        };
        let ticks = self.keep_time(rule, [fading, damping], [earlier_clocks, clocks, stamps]);
        let gaps = Source::Linear { terms: vec![(1, ticks), (-1, earlier_stamps)], constant: 0 };
        let gaps = self.push(self.chunk_pairs(rule.chunk, ticks), gaps);
        let reading = self.positions.reading_chunks(rule.chunk);
        let weighed = Weighed {
            chunk: rule.chunk,
            key_bits: rule.key_bits,
            ticks,
            retained: self.weight_at(ticks, rule),
            weights: self.weight_at(gaps, rule),
            earlier_keys,
            earlier_stamps,
            earlier_updates,
            earlier_states,
            read_states: earlier_states.filter(|_| reading > 0).map(|all| {
                self.in_chunks(all, rule.chunk, ChunkPicks::ReadingStates, &[(CHUNK_AXIS, reading)])
            }),
        };

        // Pairs have j = t too, so an update's own term δ_tt·(k_t·k_t)·w_t is added back. Its two
        // weights are one row of the table, so it cancels whatever w_t is.
        let own_gap = self.linear(&[(1, ticks), (-1, stamps)], 0);
        let own_weight = self.weight_at(own_gap, rule);
        let squares = self.push(self.reduced(keys), Source::Product(keys, keys));
        let own_weight = self.entrywise_product(own_weight, squares);
        let own_term = self.entrywise_product(updates, own_weight);
        let recalled =
            self.recall(&weighed, keys).into_iter().map(|(factor, term)| (-factor, term));
        let terms: Vec<_> = [(1, values), (1, own_term)].into_iter().chain(recalled).collect();
        self.rounds_to(&terms, updates, rule.dropped_bits());
        self.bound(updates, rule.range);

        let recalled = self.recall(&weighed, queries);
        self.rounds_to(&recalled, result, rule.dropped_bits());
        self.bound(result, rule.range);

        if let Some(states) = states {
            let terms = self.next_states(rule, &weighed, self.shape(states));
            self.rounds_to(&terms, states, rule.dropped_bits() - rule.key_bits);
            self.bound(states, rule.range);
        }
        result
    }

    /// None for the states of a pass that ends no chunk.
    fn carried(&mut self, rule: &DeltaRule, carry: Carry, result: Wire) -> Option<Wire> {
        let (of, horizon) = rule.lookbacks()[1 + carry as usize];
        let len = Some(self.positions.made(horizon)).filter(|len| *len > 0)?;
        let shape = self.program.shape_of_slices(self.stage, of, len);
        let wire =
            self.push(shape, Source::Hint(Hint { of: result, recipe: Recipe::Carry(carry) }));
        self.limit(wire, rule.range_of(carry).interval());
        self.circuit.remembered.insert(of, wire);
        Some(wire)
    }

    /// Fixes the clocks and the stamps, and returns the ticks. The table bounds the ticks and the
    /// stamps, and a clock needs no bound, since an equation gives it.
    fn keep_time(
        &mut self,
        rule: &DeltaRule,
        [fading, damping]: [Wire; 2],
        [earlier_clocks, clocks, stamps]: [Wire; 3],
    ) -> Wire {
        let (bits, rows) = (rule.clock_bits, [(Axis::TOKEN, self.lengths.rows)]);
        let before = self.pick(earlier_clocks, Picks::Previous, &rows);
        let time = self.linear(&[(1, fading), (1, before)], 0);
        let ticks = self.shift(time, bits, rounding_offset(bits, true));
        let spent = self.in_chunks(ticks, rule.chunk, ChunkPicks::IfLast, &rows);
        let difference = self.linear(&[(1, clocks), (-1, time), (1 << bits, spent)], 0);
        self.circuit.zeros.push(difference);
        self.rounds_to(&[(1, time), (-1, damping)], stamps, bits);
        ticks
    }

    /// The terms of γ_t·Sᵀx_t + Σ_(j≤t) δ_tj·(k_j·x_t)·w_j.
    fn recall(&mut self, weighed: &Weighed, x: Wire) -> Vec<(i128, Wire)> {
        let Weighed { chunk, weights, earlier_keys, earlier_updates, .. } = *weighed;
        let pairs = self.shape(weights);
        let group = pairs.dims[1].axis;
        let overlaps =
            self.push(pairs.filter(|axis| axis != group), Source::Product(x, earlier_keys));
        let shares = self.entrywise_product(weights, overlaps);
        let rows = pairs.rows_in_place_of_columns(&self.shape(earlier_updates));
        let mut terms =
            vec![(1, self.push(rows.clone(), Source::Product(shares, earlier_updates)))];

        if let Some(states) = weighed.read_states {
            let leading = [(CHUNK_AXIS, self.shape(states).dims[0].len), (WITHIN_AXIS, chunk)];
            let x = self.in_chunks(x, chunk, ChunkPicks::ReadingRows, &leading);
            let read =
                self.push(with_leading(&leading, &rows.dims[1..]), Source::Product(x, states));
            let leading = [(Axis::TOKEN, self.lengths.rows)];
            let read = self.in_chunks(read, chunk, ChunkPicks::RowsOfReading, &leading);
            terms.push((1 << weighed.key_bits, self.entrywise_product(read, weighed.retained)));
        }
        terms
    }

    /// The terms of γ_t·S + Σ_j δ_tj·k_j·w_jᵀ, at the last row t of each chunk that ends.
    fn next_states(
        &mut self,
        rule: &DeltaRule,
        weighed: &Weighed,
        shape: Shape,
    ) -> Vec<(i128, Wire)> {
        let leading = [(CHUNK_AXIS, shape.dims[0].len), (WITHIN_AXIS, rule.chunk)];
        let [stamps, keys, updates] =
            [weighed.earlier_stamps, weighed.earlier_keys, weighed.earlier_updates]
                .map(|x| self.in_chunks(x, rule.chunk, ChunkPicks::EndingRows, &leading));
        let [ticks, retained] = [weighed.ticks, weighed.retained]
            .map(|x| self.in_chunks(x, rule.chunk, ChunkPicks::LastRows, &leading[..1]));
        let gaps = self.linear(&[(-1, stamps), (1, ticks)], 0);
        let weights = self.weight_at(gaps, rule);
        let faded_keys =
            self.push(with_leading(&leading, &shape.dims[1..4]), Source::Product(keys, weights));
        let written = self.push(shape, Source::Product(faded_keys, updates));

        let all = weighed.earlier_states.expect("the pass makes a state");
        let before = self.in_chunks(all, rule.chunk, ChunkPicks::EndingStates, &leading[..1]);
        vec![(1, written), (1 << rule.key_bits, self.entrywise_product(before, retained))]
    }

    /// `[h, g, TOKEN, EARLIER]`, where each row reaches those of its chunk.
    fn chunk_pairs(&self, chunk: usize, of_heads: Wire) -> Shape {
        let (positions, rows) = (&self.positions, self.lengths.rows);
        let columns = positions.held(Horizon::Chunk(chunk)) + rows;
        let matrix = Shape::new([(Axis::TOKEN, rows), (Axis::EARLIER, columns)]);
        let pairs: Shape =
            self.shape(of_heads).dims[1..].iter().copied().chain(matrix.dims).collect();
        pairs.with_band(positions.band(chunk))
    }

    fn weight_at(&mut self, gaps: Wire, rule: &DeltaRule) -> Wire {
        self.limit(gaps, self.program.graph().tables[rule.table].inputs());
        self.table(gaps, rule.table)
    }

    /// Shows that y is the sum of the terms over 2^bits, to the nearest. The caller must bound y.
    fn rounds_to(&mut self, terms: &[(i128, Wire)], y: Wire, bits: u32) {
        let terms = [terms, &[(-1 << bits, y)]].concat();
        let remainder = self.linear(&terms, rounding_offset(bits, true));
        self.range(remainder, Range::unsigned(bits));
    }

    fn bound(&mut self, y: Wire, range: Range) {
        self.bound_quotient(y, range, Interval::ALL);
    }

    fn in_chunks(
        &mut self,
        x: Wire,
        chunk: usize,
        picks: ChunkPicks,
        leading: &[(Axis, usize)],
    ) -> Wire {
        self.pick(x, Picks::Chunks(chunk, picks), leading)
    }

    /// `leading` has the axes that number the picked slices.
    pub(super) fn pick(&mut self, x: Wire, picks: Picks, leading: &[(Axis, usize)]) -> Wire {
        let shape = with_leading(leading, &self.shape(x).dims[picks.operand_axes()..]);
        self.push(shape, Source::Pick(x, picks))
    }
}

fn with_leading(leading: &[(Axis, usize)], rest: &[Dim]) -> Shape {
    Shape::new(leading.iter().copied().chain(rest.iter().map(|dim| (dim.axis, dim.len))))
}
