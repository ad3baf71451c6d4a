//! Choices of experts, and products that follow them.

use sworn_backend::{Algebra, Forward, Spread};
use sworn_math::Interval;

use super::agree_at_all_widths;
use crate::compare::{agree, fields, integers};
use crate::inputs::Kind::{self, Hot, Loose, Lowest, Natural, Scaled, Signed, Wide};
use crate::inputs::{Input, KINDS, Source, output};
use crate::shapes::shape;

pub fn top_k<B: Forward>(backend: &B) {
    let mut source = Source::default();
    let cases = [("t1", 1, 1), ("t5", 2, 7), ("t3", 8, 128), ("t4 g3", 2, 33), ("t70", 5, 5)];
    for (runs, choices, places) in cases {
        for kind in [Signed(20), Signed(50), Signed(128), Natural(2), Lowest(32), Hot(12)] {
            let x = source.input(&format!("{runs} p{places}"), kind);
            let output =
                output(&shape(&format!("{runs} c{choices} p{places}")), Interval::new(0, 1));
            let found = agree!(backend, format!("{choices} of {x:?}"), |device| {
                integers(device, device.top_k(&x.on(device), &output))
            });
            for (run, selector) in
                x.values.chunks(places).zip(found.values.chunks(choices * places))
            {
                let mut left = Vec::from_iter(0..places);
                for choice in selector.chunks(places) {
                    let most = left.iter().map(|place| run[*place]).max().unwrap();
                    let best = left.remove(left.iter().position(|at| run[*at] == most).unwrap());
                    assert!(choice.iter().copied().eq((0..places).map(|at| (at == best).into())));
                }
            }
        }
    }
}

/// Rows, choices, experts, and how many of the experts are ever chosen.
const SELECTORS: [[usize; 4]; 8] = [
    [1, 1, 1, 1],
    [1, 3, 9, 9],
    [6, 2, 37, 37],
    [50, 2, 3, 3],
    [67, 3, 4, 1],
    [330, 2, 2, 1],
    [33, 3, 37, 35],
    [21, 2, 2, 1],
];

/// A selector, and both forms of x.
fn spreads(
    source: &mut Source,
    sizes: [usize; 4],
    terms: usize,
    kind: Kind,
) -> (Input, [Input; 2]) {
    let [rows, choices, experts, chosen] = sizes;
    let routes: Vec<_> = (0..rows * choices).map(|_| experts - 1 - source.below(chosen)).collect();
    let values = routes.iter().flat_map(|route| (0..experts).map(move |at| (at == *route).into()));
    let text = format!("t{rows} c{choices} x{experts}");
    let forms = [format!("t{rows} d{terms}"), format!("t{rows} c{choices} d{terms}")];
    let selector = Input::exactly(&text, values.collect(), Interval::new(0, 1));
    (selector, forms.map(|form| source.input(&form, kind)))
}

pub fn routed<B: Forward>(backend: &B) {
    let mut source = Source::default();
    let cases = [
        (9, 16, Signed(20), Scaled(1)),
        (67, 8, Loose(120, 70), Scaled(1)),
        (3, 72, Signed(50), Signed(16)),
        (130, 8, Signed(30), Scaled(1)),
        (5, 7, Signed(30), Scaled(1)),
        (2, 8, Signed(30), Wide(40)),
    ];
    for sizes @ [rows, choices, experts, _] in SELECTORS {
        for (columns, terms, of_x, of_weight) in cases {
            let (selector, [shared, own]) = spreads(&mut source, sizes, terms, of_x);
            let weight = source.input(&format!("x{experts} o{columns} d{terms}"), of_weight);
            let each = format!("t{rows} c{choices} o{columns}");
            for (x, result) in [(&shared, &each), (&own, &format!("t{rows} o{columns}"))] {
                let case = format!("{selector:?} * {x:?} * {weight:?} -> {result}");
                agree_at_all_widths!(backend, case, shape(result), |device, output| {
                    let spread = Spread { selector: &selector.on(device), x: &x.on(device) };
                    device.routed(spread, &weight.on(device), output)
                });
            }
        }
    }
}

pub fn contract_spreads<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let narrow = SELECTORS.into_iter().cycle().zip(KINDS).map(|(sizes, kind)| (sizes, 11, kind));
    for (sizes, terms, kind) in narrow.chain([([3, 2, 3, 3], 1100, Signed(40))]) {
        let copies = [(); 2].map(|()| spreads(&mut source, sizes, terms, kind));
        let weights = source.scalars(sizes[0] * sizes[1]);
        for form in 0..2 {
            agree!(backend, format!("{:?} * {:?}", copies[0].0, copies[0].1[form]), |device| {
                let tensors = copies.each_ref().map(|(s, x)| [s.on(device), x[form].on(device)]);
                let spreads = tensors.each_ref().map(|[selector, x]| Spread { selector, x });
                fields(device, &device.contract_spreads(&spreads, &weights).unwrap())
            });
        }
    }
}
