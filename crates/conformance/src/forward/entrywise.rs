//! Operations that read each entry once.

use sworn_backend::{Bits, Comparison, Forward, Function, Reduction};
use sworn_math::Interval;

use super::agree_at_all_widths;
use crate::compare::{agree, integers};
use crate::inputs::{Input, KINDS, Kind, Source, all_on, output, signed};
use crate::shapes::shape;

/// Kinds that leave room for factors and sums within 128 bits.
fn roomy_kinds() -> [Kind; KINDS.len()] {
    KINDS.map(|kind| if matches!(kind, Kind::Signed(128)) { Kind::Signed(100) } else { kind })
}

pub fn linear<B: Forward>(backend: &B) {
    let cases: [(&str, &[&str]); 16] = [
        ("", &[]),
        ("", &["", ""]),
        ("t3 d5", &[]),
        ("d1", &["d1"]),
        ("t5 d13", &["t5 d13", "d13", "t5", ""]),
        ("t1 d768", &["t1 d768", "d768"]),
        ("t4 h3 g2 d9", &["t4 d9 g2 h3", "g2 h3", "t4 g2", "d9 h3"]),
        ("a2 b3 c2 d3 f2 g5", &["g5 f2 d3 c2 b3 a2", "b3 f2"]),
        ("h3 g2 t7 e7", &["h3 g2 t7 e7", "g2 h3 t7 e7", "t7 h3 g2", "e7 h3", "t7 e7", "g2"]),
        ("h3 t4 e21", &["h3 t4 e21", "t4 h3", "e21", "t4 e21"]),
        ("h3 t30 e41 ~6", &["h3 t30 e41 ~6", "t30 h3", "t30 e41 ~6", "e41 h3"]),
        ("h2 g2 t37 e37 /2", &["g2 h2 t37 e37 /2", "t37 g2", "h2"]),
        ("h3 t1 e21 ~5", &["h3 t1 e21 ~5", "t1 h3"]),
        ("t1 e21 ~5", &["t1 e21 ~5", "e21"]),
        ("t3 d11", &["t3 d11"; 8]),
        ("t37 d1103", &["t37 d1103", "t37"]),
    ];
    let windows = [(0, None), (7, None), (0, Some(12)), (13, Some(16)), (70, None), (3, Some(90))];
    let mut source = Source::default();
    for (text, term_shapes) in cases {
        for (turn, (shift, width)) in windows.into_iter().enumerate() {
            let narrow = [Kind::Signed(16), Kind::Signed(32), Kind::Scaled(1), Kind::Loose(90, 20)];
            let kinds = if turn % 2 == 0 { &roomy_kinds()[..] } else { &narrow };
            let terms = term_shapes.iter().map(|text| {
                let kind = source.pick(kinds);
                source.input(text, kind)
            });
            let terms: Vec<_> = terms.collect();
            let factors = terms.iter().map(|term| {
                let widest = source.integer(signed(124 - term.bounds.signed_bits()));
                source.pick(&[1, -1, -4096, 77, widest])
            });
            let factors: Vec<_> = factors.collect();
            let constant_bits = source.pick(&[1, 20, 100]);
            let (constant, bits) = (source.integer(signed(constant_bits)), Bits { shift, width });
            let case = format!("[{text}] = {bits:?} of {constant} + {factors:?} · {terms:?}");
            agree_at_all_widths!(backend, case, shape(text), |device, output| {
                let terms = all_on(&terms, device);
                let terms: Vec<_> = factors.iter().copied().zip(&terms).collect();
                device.linear(&terms, constant, bits, output)
            });
        }
    }
}

const RUNS: [&str; 11] = [
    "d1",
    "d77",
    "t5 d13",
    "t3 h4 d1031",
    "t9 e9",
    "h3 g2 t7 e7",
    "h2 t1 e40",
    "h3 t35 e70",
    "h2 t1 e40 ~9",
    "h3 t35 e70 ~8",
    "h2 t40 e40 /5",
];

pub fn reduce<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for text in RUNS {
        for kind in roomy_kinds() {
            let input = source.input(text, kind);
            let last = input.shape.dims[input.shape.rank() - 1].axis;
            for reduction in [Reduction::Sum, Reduction::Max] {
                let shape = input.shape.filter(|axis| axis != last);
                let case = format!("{reduction:?} of {input:?}");
                agree_at_all_widths!(backend, case, shape, |device, output| {
                    device.reduce(reduction, &input.on(device), output)
                });
            }
        }
    }
}

pub fn first_zero<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for text in RUNS {
        for kind in KINDS.into_iter().chain([Kind::Signed(7)]) {
            let input = source.input(text, kind);
            agree_at_all_widths!(backend, format!("{input:?}"), &input.shape, |device, output| {
                device.first_zero(&input.on(device), output)
            });
        }
    }
}

pub fn map<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for parameter in [1, 768, (1 << 62) + 5, 3 << 100, i128::MAX] {
        let functions = [
            Function::Divide { divisor: parameter },
            Function::Reciprocal { numerator: parameter },
            Function::InverseRoot { numerator: parameter },
        ];
        let mut inputs: Vec<_> = KINDS.iter().map(|&kind| source.input("t7 h9", kind)).collect();
        for bits in [3, 16, 32, 64, 128] {
            let bounds = Interval::new(1, signed(bits).high);
            let values = (0..300).map(|_| source.integer(bounds)).collect();
            inputs.push(Input::exactly("t100 h3", values, bounds));
            inputs.push(Input::exactly("", vec![bounds.high], bounds));
        }
        for (function, input) in functions.iter().flat_map(|f| inputs.iter().map(move |x| (f, x))) {
            let case = format!("{function:?} of {input:?}");
            agree_at_all_widths!(backend, case, &input.shape, |device, output| {
                device.map(*function, &input.on(device), output)
            });
        }
    }
}

pub fn look_up<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for (turn, kind) in KINDS.into_iter().enumerate() {
        let table = source.input(if turn % 5 == 4 { "r1" } else { "r301" }, kind);
        for (text, kind) in [("", Kind::Signed(9)), ("h3 t20 e31", Kind::Signed(10))]
            .into_iter()
            .chain([("t9 d4001", Kind::Loose(40, 9)), ("t5 d13", KINDS[(turn + 3) % KINDS.len()])])
        {
            let (keys, lowest) = (source.input(text, kind), source.pick(&[0, -150, 17, i64::MIN]));
            let case = format!("{table:?} from {lowest} at {keys:?}");
            agree_at_all_widths!(backend, case, &keys.shape, |device, output| {
                device.look_up(&table.on(device), lowest, &keys.on(device), output)
            });
        }
    }
}

pub fn indicator<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for (rows, len) in [(1, 1), (5, 13), (33, 2003)] {
        let mut ids: Vec<_> = (0..rows).map(|_| source.below(len) as u32).collect();
        (ids[0], ids[rows / 2]) = (0, len as u32 - 1);
        for comparison in [Comparison::Equal, Comparison::Below] {
            let (case, shape) =
                (format!("{comparison:?} {ids:?}"), shape(&format!("t{rows} v{len}")));
            agree_at_all_widths!(backend, case, shape, |device, output| {
                device.indicator(comparison, &ids, output)
            });
        }
    }
}

pub fn count<B: Forward>(backend: &B) {
    let mut source = Source::default();
    let mut keys: Vec<_> = KINDS.iter().map(|&kind| source.input("t9 d131", kind)).collect();
    keys.push(source.input("h3 t20 e20", Kind::Signed(9)));
    keys.push(source.input("t70 d2048", Kind::Hot(12)));
    keys.push(source.input("", Kind::Natural(2)));
    for rows in [1, 300, 1 << 16] {
        let shape = shape(&format!("r{rows}"));
        let lowest: Vec<_> = keys.iter().map(|_| source.pick(&[0, -1, -128, -32768, 5])).collect();
        agree_at_all_widths!(backend, format!("{rows} rows"), &shape, |device, output| {
            let keys = all_on(&keys, device);
            device.count(&keys.iter().zip(lowest.iter().copied()).collect::<Vec<_>>(), output)
        });
        agree!(backend, "no columns", |device| {
            integers(device, device.count(&[], &output(&shape, signed(16))))
        });
    }
}

pub fn thresholds<B: Forward>(backend: &B) {
    let mut source = Source::default();
    for (len, bits) in [(1, 8), (7, 3), (70, 32), (2100, 55), (513, 64), (30, 100)] {
        let (matrix, rows) = (format!("t3 v{len}"), crate::shapes::shape("t3"));
        let keys = source.input(&matrix, Kind::Signed(bits));
        for heaviest in [None, Some(1), Some(i32::MAX.into())] {
            let bounds = Interval::new(0, heaviest.unwrap_or(1));
            let draw =
                |at| if heaviest.is_none() || at % len == 0 { 1 } else { source.integer(bounds) };
            let weights = Input::exactly(&matrix, (0..3 * len).map(draw).collect(), bounds);
            let total = |row: usize| weights.values[row * len..][..len].iter().sum::<i128>();
            let goals = Input::exactly(
                "t3",
                vec![1, total(1) / 3 + 1, total(2)],
                Interval::new(0, 1 << 50),
            );
            let of_row = |row: usize| {
                let own =
                    || (row * len..).take(len).map(|at| (keys.values[at], weights.values[at]));
                let up_to =
                    |key| own().filter(|other| other.0 <= key).map(|other| other.1).sum::<i128>();
                own()
                    .map(|(key, _)| key)
                    .filter(|key| up_to(*key) >= goals.values[row])
                    .min()
                    .unwrap()
            };
            let (weights, all) =
                (heaviest.map(|_| weights.on(backend)), crate::inputs::output(&rows, keys.bounds));
            let found =
                backend.thresholds(&keys.on(backend), weights.as_ref(), &goals.on(backend), &all);
            let found = crate::compare::integers(backend, found);
            assert_eq!(
                (found.fault, found.values),
                (None, [0, 1, 2].map(of_row).into()),
                "{keys:?}"
            );
        }
    }
}
