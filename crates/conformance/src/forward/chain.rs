//! Chains, against their operations one at a time.

use sworn_backend::{
    Action, Bits, Forward, Function, Label, Link, Output, Reduction, Start, Tensor,
};
use sworn_math::{Interval, Shape};

use super::stores::{reaches, slots};
use crate::compare::{agree, integers};
use crate::inputs::{Input, Kind, Source, all_on, signed};
use crate::shapes::shape;

/// A start's operation, its operands, its result, and the axes of some operands of links.
const STARTS: [(&str, [&str; 2], &str, [&str; 3]); 8] = [
    ("tensor", ["t5 h3 d7", "d7"], "t5 h3 d7", ["t5", "h3 d7", "t5 d7"]),
    ("tensor", ["h2 t4 e9", "e9"], "h2 t4 e9", ["h2 t4 e9", "t4 h2", "h2"]),
    ("einsum", ["t1 d64", "o40 d64"], "t1 o40", ["t1 o40", "o40", "t1"]),
    ("einsum", ["t9 d1024", "o70 d1024"], "t9 o70", ["t9 o70", "o70", "t9"]),
    ("einsum", ["t9 d64", "o70 d64"], "t9 o70", ["t9 o70", "o70", "t9"]),
    ("einsum", ["t3 h2 d50", "t3 d50"], "t3 h2", ["t3 h2", "h2", "t3"]),
    ("sums", ["t216 h2 g4", "e50 h2 d8"], "t4 h2 g4 d8", ["t4 h2 g4", "d8", "g4"]),
    ("runs", ["t216 h2 g4", "h2"], "t4 h2 g4", ["t4 h2 g4", "t4", "g4"]),
];

fn output(shape: &Shape, node: usize, bounds: Interval) -> Output {
    Output { shape: shape.clone(), bounds, label: Label { stage: 1, node: node as u32 } }
}

/// Two runs of links, with every action between them. `tight` names a result that has narrow bounds.
fn links<B: Forward>(all: &[Tensor<B>], shape: &Shape, tight: usize, run: usize) -> Vec<Link<B>> {
    let [first, second, third, table] = [2, 3, 4, 5].map(|at| all[at].clone());
    let others = vec![(1 << 20, first), (-3, second)];
    let actions = match run {
        0 => vec![
            Action::Linear {
                factor: -5,
                others,
                constant: 77,
                bits: Bits { shift: 3, width: None },
            },
            Action::Times(third),
            Action::bits(9, Bits { shift: 20, width: Some(7) }),
            Action::LookUp { table, lowest: 10 },
            Action::Map(Function::Divide { divisor: 7 }),
        ],
        _ => vec![
            Action::bits(1, Bits { shift: 0, width: Some(40) }),
            Action::bits(1 - (tight == 9) as i128 * (1 << 39), Bits::default()),
            Action::Map(Function::InverseRoot { numerator: 1 << 100 }),
            Action::Map(Function::Reciprocal { numerator: 1 << 90 }),
            Action::Times(third),
        ],
    };
    let bounds = |node| signed(if node == tight { 3 } else { 100 });
    let link = |(action, node)| Link { action, output: output(shape, node, bounds(node)) };
    actions.into_iter().zip(1..).map(link).collect()
}

pub fn chain<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for (operation, [left, right], result, operands) in STARTS {
        let right_kind = if right.starts_with('o') { Kind::Scaled(1) } else { Kind::Signed(24) };
        let mut inputs: Vec<Input> =
            vec![source.input(left, Kind::Signed(24)), source.input(right, right_kind)];
        inputs.extend(operands.map(|axes| source.input(axes, Kind::Signed(20))));
        inputs.push(source.input("o100", Kind::Signed(30)));
        let (slots, result) = (slots(&mut source), shape(result));
        // Bounds that fail at the start, in the middle and at the end; none; and a root of no x ≥ 1.
        for (run, tight) in [(0, 0), (0, 2), (0, 5), (0, 8), (1, 8), (1, 9)] {
            let case = format!("{operation} of {:?}, run {run}, tight at {tight}", &inputs[..2]);
            let found = agree!(backend, case, |device| {
                let (all, reaches) = (all_on(&inputs, device), reaches(device, &slots));
                let first = output(&result, 0, signed(if tight == 0 { 3 } else { 70 }));
                let start = match operation {
                    "tensor" => Start::Tensor(&all[0]),
                    "einsum" => Start::Einsum([&all[0], &all[1]], first),
                    "sums" => Start::SumsOfStore([&all[0], &all[1]], &reaches, first),
                    _ => Start::ReduceRuns(Reduction::Sum, &all[0], &reaches, first),
                };
                integers(device, device.chain(start, &links(&all, &result, tight, run)))
            });
            let is_faultless = tight == 8 || tight == 0 && operation == "tensor";
            assert_eq!(found.fault.is_none(), is_faultless, "{case}");
        }
    }
}
