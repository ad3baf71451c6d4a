//! A small program with each operation in it. The verifier keeps a proof of it as a fixture.

use sworn_backend::Weight;
use sworn_math::Axis;
use sworn_program::{Decay, DeltaRule, Graph, Op, Program, Range, Rotation, RowId, Stage, Table};

use super::support::Model;

const TOKEN: Axis = Axis::TOKEN;
const WIDTH: Axis = Axis(2);
const VOCABULARY: Axis = Axis(3);
const POSITION: Axis = Axis(4);
const TO: Axis = Axis(5);
const FROM: Axis = Axis(6);
const FREQUENCY: Axis = Axis(7);

pub fn model() -> Model {
    with_block(block())
}

/// Its pairs have a fixed axis, so they can be cut into pieces.
pub fn with_pairs_for_each_channel() -> Model {
    let mut owned = Stage::default();
    let (stage, pairs) = (&mut owned, [WIDTH, TOKEN, Axis::EARLIER]);
    let input = stage.push("input", Op::Input);
    let earlier = stage.push("earlier", Op::Earlier(input));
    let products = einsum(stage, input, earlier, &pairs);
    let squares = einsum(stage, input, input, &[TOKEN]);
    let sums = linear(stage, &[(4, products), (1, squares)], 3, &pairs);
    let small = shift(stage, sums, 10, Range::signed(9));
    let squared = einsum(stage, small, small, &pairs);
    let of_row = stage.push("of the row", Op::Sum(input));
    let repeated = linear(stage, &[(1, squared), (1, of_row)], 0, &pairs);
    let totals = stage.push("totals", Op::Sum(repeated));
    let mixed = linear(stage, &[(1, totals), (256, input)], 0, &[TOKEN, WIDTH]);
    shift(stage, mixed, 9, Range::signed(8));
    with_block(owned)
}

/// With what format 2 adds: a decay, a window, a table with a slope, and exports.
pub fn that_can_continue() -> Model {
    let mut owned = Stage { window: Some(4), ..Stage::default() };
    let (stage, row) = (&mut owned, [TOKEN, WIDTH]);
    let input = stage.push("input", Op::Input);
    let gains = weight(stage, &[WIDTH]);
    let scaled = einsum(stage, input, gains, &row);
    let key = shift(stage, scaled, 3, Range::signed(9));
    let keys = stage.push("keys", Op::Earlier(key));
    let x = einsum(stage, input, keys, &[TOKEN, Axis::EARLIER]);
    let decay = Decay { rate: 3 << 28, value_bits: 5 };
    let shares = stage.push("shares", Op::Decay { x, dropped_bits: 6, index_bits: 10, decay });
    let mixed = einsum(stage, shares, keys, &row);
    let x = shift(stage, mixed, 7, Range::signed(8));
    let bent = stage.push("bent", Op::Table { x, table: 1 });
    let sum = linear(stage, &[(1, bent), (-3, input)], 0, &row);
    shift(stage, sum, 2, Range::signed(8));
    with_block(owned)
}

/// Three of seven experts, by scores so coarse that many tie, with shares and their top.
pub fn with_experts() -> Model {
    let (expert, choice, hidden) = (VOCABULARY, FREQUENCY, TO);
    let mut owned = Stage::default();
    let (stage, row) = (&mut owned, [TOKEN, WIDTH]);
    let input = stage.push("input", Op::Input);
    let router = weight(stage, &[expert, WIDTH]);
    let exact = einsum(stage, input, router, &[TOKEN, expert]);
    let scores = shift(stage, exact, 7, Range::signed(6));
    let selector = stage.push("selector", Op::TopK { x: scores, choices: choice, bits: 6 });
    let x = einsum(stage, selector, scores, &[TOKEN, choice]);
    let decay = Decay { rate: 3 << 28, value_bits: 3 };
    let shares = stage.push("shares", Op::Decay { x, dropped_bits: 0, index_bits: 6, decay });
    let top = stage.push("top", Op::Top(shares));

    let spread = einsum(stage, selector, input, &[TOKEN, choice, expert, WIDTH]);
    let up = weight(stage, &[expert, hidden, WIDTH]);
    let each = einsum(stage, spread, up, &[TOKEN, choice, hidden]);
    let each = einsum(stage, each, shares, &[TOKEN, choice, hidden]);
    let spread = einsum(stage, selector, each, &[TOKEN, expert, hidden]);
    let down = weight(stage, &[expert, WIDTH, hidden]);
    let mixed = einsum(stage, spread, down, &row);
    let sum = linear(stage, &[(1, mixed), (500, top), (4096, input)], 0, &row);
    shift(stage, sum, 13, Range::signed(8));
    with_block(owned)
}

/// More quotients than one sum takes, one of them longer than a projection, and one of pairs.
pub fn with_many_quotients() -> Model {
    let mut owned = Stage::default();
    let (stage, range) = (&mut owned, Range::signed(20));
    let input = stage.push("input", Op::Input);
    let long = linear(stage, &[(3, input)], 0, &[TOKEN, WIDTH, VOCABULARY, POSITION]);
    let long = shift(stage, long, 1, range);
    let total = (0..2).fold(long, |x, _| stage.push("total", Op::Sum(x)));
    let pairs = linear(stage, &[(1, input)], 0, &[WIDTH, TOKEN, Axis::EARLIER]);
    shift(stage, pairs, 1, range);
    let last = (0..8).fold(total, |x, _| shift(stage, x, 1, range));
    shift(stage, last, 1, Range::signed(8));
    with_block(owned)
}

/// A filter of two taps, and a delta rule with chunks of three.
pub fn with_a_delta_rule() -> Model {
    let (group, channel, tap) = (TO, FREQUENCY, FROM);
    let mut owned = Stage::default();
    let (stage, row) = (&mut owned, [TOKEN, WIDTH]);
    let input = stage.push("input", Op::Input);
    let x = shift(stage, input, 1, Range::signed(8));
    let recent = stage.push("recent", Op::Recent { x, taps: tap });
    let filter = weight(stage, &[tap, WIDTH, channel]);
    let filtered = einsum(stage, recent, filter, &[TOKEN, WIDTH, channel]);
    let [queries, keys] = [5, 7].map(|bits| shift(stage, filtered, bits, Range::signed(6)));
    let (gains, of_values) = (weight(stage, &[WIDTH, group, FROM]), [TOKEN, WIDTH, group, FROM]);
    let gained = einsum(stage, input, gains, &of_values);
    let values = linear(stage, &[(100, gained)], 0, &of_values);
    let squares = einsum(stage, input, input, &row);
    let rate = shift(stage, squares, 10, Range::unsigned(5));
    let [fading, damping] = [(1, 1), (2, 3)].map(|(factor, constant)| {
        linear(stage, &[(factor, rate)], constant, &[TOKEN, WIDTH, group])
    });
    let rule = DeltaRule {
        queries,
        keys,
        values,
        fading,
        damping,
        table: 0,
        chunk: 3,
        key_bits: 3,
        weight_bits: 5,
        clock_bits: 2,
        range: Range::signed(10),
    };
    let result = stage.push("delta rule", Op::DeltaRule(rule));
    let total = (0..2).fold(result, |x, _| stage.push("total", Op::Sum(x)));
    let sum = linear(stage, &[(1, total), (3, input)], 0, &row);
    shift(stage, sum, 2, Range::signed(8));
    with_block(owned)
}

fn with_block(block: Stage) -> Model {
    let graph = Graph {
        vocabulary: 7,
        context: 12,
        axes: vec![5, 7, 12, 2, 2, 3],
        width: WIDTH,
        tables: vec![
            Table::new(0, 6, |gap| (40 - 3 * gap).clamp(1, 34)),
            Table::with_slope(-128, 8, 2, |x| (2 * x).max(x.abs().min(3) - 3)),
        ],
        kinds: vec![embedding(), block, head()],
        stages: vec![0, 1, 1, 1, 2],
        logit_gap_bits: 14,
        logit_fraction_bits: 16,
    };
    Model::new(Program::load(graph).unwrap(), |stage, slot, entries| {
        let entry = |at: usize| ((at * at + 5 * at + 3 * stage + slot) % 13) as i64 - 6;
        Weight::wide((0..entries).map(entry).collect())
    })
}

fn einsum(stage: &mut Stage, left: usize, right: usize, axes: &[Axis]) -> usize {
    stage.push("product", Op::Einsum { left, right, axes: axes.to_vec() })
}

fn weight(stage: &mut Stage, axes: &[Axis]) -> usize {
    stage.push("weight", Op::Weight { axes: axes.to_vec() })
}

fn linear(stage: &mut Stage, terms: &[(i128, usize)], constant: i128, axes: &[Axis]) -> usize {
    stage.push("sum", Op::Linear { terms: terms.to_vec(), constant, axes: axes.to_vec() })
}

fn shift(stage: &mut Stage, x: usize, bits: u32, result: Range) -> usize {
    stage.push("shift", Op::Shift { x, bits, nearest: result.signed, result })
}

fn embedding() -> Stage {
    let mut stage = Stage::default();
    let terms = [(VOCABULARY, RowId::Token), (POSITION, RowId::Position)].map(|(axis, by)| {
        let table = weight(&mut stage, &[axis, WIDTH]);
        (3, stage.push("embedded", Op::Embed { table, by }))
    });
    let sum = linear(&mut stage, &terms, 1, &[TOKEN, WIDTH]);
    shift(&mut stage, sum, 0, Range::signed(8));
    stage
}

fn block() -> Stage {
    let mut owned = Stage::default();
    let stage = &mut owned;
    let (row, pairs) = ([TOKEN, WIDTH], [TOKEN, Axis::EARLIER]);
    let input = stage.push("input", Op::Input);
    let matrix = weight(stage, &[FROM, FREQUENCY, WIDTH]);
    let plain = einsum(stage, input, matrix, &[TOKEN, FROM, FREQUENCY]);
    let (axes, frequencies) = ([TO, FROM, FREQUENCY], vec![1 << 61, 3 << 58, 5 << 55]);
    let turns = stage.push("turns", Op::Rotation(Rotation { axes, frequencies, fraction_bits: 6 }));
    let turned = einsum(stage, plain, turns, &[TOKEN, TO, FREQUENCY]);
    let keys = stage.push("keys", Op::Earlier(turned));
    let scores = einsum(stage, turned, keys, &pairs);
    let gap = stage.push("gap", Op::BelowMax { x: scores, bits: 36 });
    let index = shift(stage, gap, 30, Range::unsigned(6));
    let shares = stage.push("shares", Op::Table { x: index, table: 0 });
    let values = stage.push("values", Op::Earlier(input));
    let mixed = einsum(stage, shares, values, &row);
    let x = stage.push("total", Op::Sum(shares));
    let reciprocal = Op::Reciprocal { x, numerator: 1 << 12, x_bits: 9, result_bits: 8 };
    let reciprocal = stage.push("reciprocal", reciprocal);
    let mean = einsum(stage, mixed, reciprocal, &row);

    let squares = einsum(stage, input, input, &[TOKEN]);
    let x = linear(stage, &[(1, squares)], 1, &[TOKEN]);
    let root = Op::InverseRoot { x, numerator: 1 << 16, x_bits: 17, result_bits: 9 };
    let root = stage.push("root", root);
    let offsets = Op::Constant { axes: vec![WIDTH], values: vec![900, -7, 0, 4000, -2500] };
    let offsets = stage.push("offsets", offsets);
    let x = linear(stage, &[(1, mean), (9, offsets), (-50, root), (2000, input)], 5, &row);
    let part = stage.push("part", Op::Divide { x, divisor: 1000, result: Range::signed(11) });
    shift(stage, part, 3, Range::signed(8));
    owned
}

fn head() -> Stage {
    let mut stage = Stage::default();
    let input = stage.push("input", Op::Input);
    let matrix = weight(&mut stage, &[VOCABULARY, WIDTH]);
    einsum(&mut stage, input, matrix, &[TOKEN, VOCABULARY]);
    stage
}
