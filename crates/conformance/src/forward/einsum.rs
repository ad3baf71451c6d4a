//! Products. Operand widths leave room for the sum, so that no order of adding overflows.

use sworn_backend::Forward;

use super::agree_at_all_widths;
use crate::inputs::Kind::{self, Highest, Hot, Loose, Lowest, Natural, Scaled, Signed, Wide};
use crate::inputs::Source;
use crate::shapes::shape;

/// `left * right -> output`, for each pair of kinds.
fn check<B: Forward>(backend: &B, source: &mut Source, formula: &str, kinds: &[(Kind, Kind)]) {
    let (operands, result) = formula.split_once("->").unwrap();
    let (left, right) = operands.split_once('*').unwrap();
    for &(left_kind, right_kind) in kinds {
        let (left, right) = (source.input(left, left_kind), source.input(right, right_kind));
        let case = format!("{left:?} * {right:?} ->{result}");
        agree_at_all_widths!(backend, case, shape(result), |device, output| {
            device.einsum(&left.on(device), &right.on(device), output)
        });
    }
}

const MIXED: [(Kind, Kind); 10] = [
    (Signed(16), Signed(16)),
    (Signed(24), Signed(24)),
    (Natural(50), Signed(24)),
    (Lowest(32), Lowest(32)),
    (Signed(64), Signed(50)),
    (Signed(110), Signed(8)),
    (Hot(12), Signed(100)),
    (Loose(120, 20), Loose(70, 13)),
    (Scaled(1), Wide(60)),
    (Wide(40), Scaled(2)),
];

/// Forms outside the trait's table.
pub fn einsum<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for formula in [
        "* ->",
        "d77 * d77 ->",
        "t5 d131 * t5 d131 -> t5",
        "t5 h3 d13 * d13 -> t5 h3",
        "a7 * b9 -> b9 a7",
        "a7 k19 * k19 b9 -> a7 b9",
        "k19 a7 * b9 k19 -> b9 a7",
        "o9 d33 * t5 d33 -> t5 o9",
        "t5 v41 * v41 d13 -> t5 d13",
        "t5 h3 d7 * o9 d7 h3 -> t5 o9",
        "t5 h3 d7 * h3 o9 d7 -> t5 o9 h3",
        "c3 a4 k5 l2 * l2 c3 b6 k5 -> b6 c3 a4",
        "h3 t6 e9 * h3 t6 e9 -> t6 h3",
        "h3 t6 e9 * h3 t6 e9 -> t6 e9",
        "h3 t6 e6 * g2 h3 -> g2 t6 e6",
        "e9 h3 d7 * t6 d7 h3 -> h3 t6 e9",
        "e9 d7 h3 * h3 t6 e9 -> t6 h3 d7",
        "t6 * e6 -> t6 e6",
        "t6 * e9 -> t6 e9 ~3",
        "t1 * e9 -> t1 e9 ~3",
        "t3 d3 * e9 d3 -> t3 e9 ~3",
        "h3 t6 e9 ~3 * h3 t6 e9 ~3 -> t6 h3",
        "h3 t6 e9 ~3 * h3 t6 e9 ~3 -> t6",
        "h3 t6 e9 /2 * h3 t6 e9 /2 -> t6 e9 /2",
        "h3 t6 e9 ~3 * h3 t6 e9 ~3 -> h3",
        "h3 t6 e9 ~3 * t6 h3 d5 -> e9 h3 d5",
        "h3 t9 e20 /4 * g2 h3 -> g2 t9 e20 /4",
        "e9 d7 h3 * h3 t6 e9 ~4 -> t6 d7",
        "t9 e24 ~9 * e24 -> t9",
    ] {
        check(backend, &mut source, formula, &MIXED);
    }
}

pub fn einsum_weight<B: Forward>(backend: &B) {
    let mut source = Source::default();
    let lefts = [Signed(9), Signed(16), Signed(20), Signed(33), Signed(64), Signed(85)]
        .into_iter()
        .chain([Lowest(16), Highest(48), Hot(25), Loose(110, 41), Loose(128, 70), Scaled(1)]);
    let with = |right| lefts.clone().map(|left| (left, right)).collect::<Vec<_>>();
    for rows in [1, 5, 70] {
        let formula = format!("t{rows} d37 * o19 d37 -> t{rows} o19");
        check(backend, &mut source, &formula, &with(Scaled(1)));
        check(backend, &mut source, &formula, &[(Signed(110), Signed(9)), (Signed(40), Wide(64))]);
        let formula = format!("t{rows} h3 d8 * a2 b5 h3 d8 -> t{rows} a2 b5");
        check(backend, &mut source, &formula, &with(Scaled(2)));
        check(backend, &mut source, &formula, &[(Signed(20), Scaled(1))]);
    }
    let few = [(Signed(20), Scaled(1)), (Signed(80), Scaled(1))];
    check(backend, &mut source, "t70 d192 * o136 d192 -> t70 o136", &few);
    check(backend, &mut source, "t1 d768 * o515 d768 -> t1 o515", &few);
    // So few tiles of so many terms that a GPU shares out the terms.
    check(backend, &mut source, "t6 d1096 * a2 o35 d1096 -> t6 a2 o35", &few);
    check(backend, &mut source, "t5 d4104 * o9 d4104 -> t5 o9", &few);
    // Long enough to overflow a 32-bit sum of byte products.
    let extremes = [(Lowest(16), Scaled(1)), (Highest(64), Scaled(1)), (Lowest(32), Lowest(16))];
    check(backend, &mut source, "t2 d140001 * o2 d140001 -> t2 o2", &extremes);
}

pub fn einsum_attention<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for (t, e, band, h, g, d) in [
        (1, 1, "", 1, 1, 3),
        (1, 45, "", 3, 2, 64),
        (5, 5, "", 3, 2, 10),
        (5, 23, "", 2, 1, 16),
        (70, 70, "", 2, 2, 20),
        (6, 200, "", 1, 2, 9),
        (1, 45, "~20", 2, 2, 64),
        (1, 45, "~20", 3, 2, 5),
        (3, 45, "~1", 2, 2, 64),
        (7, 150, "~11", 1, 2, 64),
        (7, 300, "~11", 1, 1, 8),
        (70, 210, "~75", 1, 1, 9),
        (200, 200, "~21", 1, 1, 8),
        (150, 150, "/30", 2, 1, 8),
    ] {
        let (rows, keys) = (format!("t{t} h{h} g{g} d{d}"), format!("e{e} h{h} d{d}"));
        let pairs = format!("h{h} g{g} t{t} e{e} {band}");
        let kinds = if t >= 70 { &MIXED[..6] } else { &MIXED };
        check(backend, &mut source, &format!("{rows} * {keys} -> {pairs}"), kinds);
        check(backend, &mut source, &format!("{pairs} * {keys} -> {rows}"), kinds);
    }
    let (rows, keys, pairs) = ("t5 h3 a2 f6", "e9 h3 a2 f6", "h3 t5 e9");
    check(backend, &mut source, &format!("{rows} * {keys} -> {pairs}"), &MIXED);
    check(backend, &mut source, &format!("{pairs} * {keys} -> {rows}"), &MIXED);
}

pub fn einsum_entrywise<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for (rows, band) in [(1, ""), (5, ""), (70, ""), (1, "~2"), (20, "/3")] {
        let (plain, pairs) =
            (format!("t{rows} h3 d37"), format!("h3 t{rows} e{} {band}", rows + 2));
        for (left, right) in [
            (&plain, plain.clone()),
            (&plain, format!("t{rows}")),
            (&plain, format!("t{rows} h3")),
            (&plain, "d37 h3".into()),
            (&plain, String::new()),
            (&pairs, pairs.clone()),
            (&pairs, format!("t{rows} h3")),
            (&pairs, format!("e{} h3", rows + 2)),
        ] {
            check(backend, &mut source, &format!("{left} * {right} -> {left}"), &MIXED);
        }
    }
    check(backend, &mut source, "t33 d3072 * t33 d3072 -> t33 d3072", &MIXED[1..3]);
}

pub fn einsum_rope<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for t in [1, 5, 70] {
        let formula = format!("t{t} h3 g2 b2 f9 * t{t} a2 b2 f9 -> t{t} h3 g2 a2 f9");
        check(backend, &mut source, &formula, &MIXED);
        check(backend, &mut source, &formula, &[(Signed(110), Signed(16))]);
    }
}
