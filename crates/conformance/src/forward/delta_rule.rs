//! The gated delta rule, for texts on both sides of a chunk's edge.

use sworn_backend::{Carried, Course, DeltaRule, Forward, NO_SLICE, Resumption, Solution};
use sworn_math::Interval;

use crate::compare::{Outcome, agree};
use crate::inputs::{Input, Kind, Source, all_on, output, signed};
use crate::shapes::shape;

const STORE: usize = 300;
const STATES: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Case {
    /// The lengths of h, g, d and o.
    axes: [usize; 4],
    chunk: usize,
    /// For each text, the rows of its chunk that are in the stores, and its own. The first is at its start.
    texts: &'static [(usize, usize)],
    /// With their signs, the widths of a key, of a weight, and of a stored update or state.
    widths: [u32; 3],
    /// Those of a key and of a weight.
    fractions: [u32; 2],
    table_rows: usize,
    range_bits: u32,
}

const USUAL: Case = Case {
    axes: [2, 3, 16, 8],
    chunk: 8,
    texts: &[(0, 19), (7, 1), (0, 8), (3, 4), (5, 12)],
    widths: [12, 21, 24],
    fractions: [14, 20],
    table_rows: 1 << 12,
    range_bits: 32,
};

pub fn delta_rule<B: Forward>(backend: &B) {
    let sound = [
        USUAL,
        Case { texts: &[(0, 1), (7, 1), (0, 1), (6, 1)], ..USUAL },
        Case { axes: [1, 2, 21, 131], chunk: 40, texts: &[(0, 1), (39, 1), (18, 1)], ..USUAL },
        Case { texts: &[(0, 7)], ..USUAL },
        Case { axes: [1, 1, 5, 131], chunk: 1, texts: &[(0, 3), (0, 2)], ..USUAL },
        Case {
            axes: [3, 1, 3, 1],
            chunk: 3,
            texts: &[(0, 10), (2, 2)],
            widths: [2, 3, 6],
            fractions: [2, 3],
            range_bits: 16,
            ..USUAL
        },
        Case {
            axes: [1, 2, 128, 5],
            chunk: 128,
            texts: &[(0, 131), (127, 2), (40, 70)],
            widths: [11, 21, 24],
            ..USUAL
        },
        Case {
            axes: [1, 1, 256, 2],
            chunk: 256,
            texts: &[(0, 1), (200, 60)],
            widths: [10, 21, 24],
            ..USUAL
        },
        // The widest operands, in steps so fine that nothing grows.
        Case {
            axes: [1, 2, 2, 3],
            chunk: 2,
            texts: &[(0, 1), (1, 1)],
            widths: [16, 24, 28],
            fractions: [15, 23],
            ..USUAL
        },
    ];
    let faulty = [Case { table_rows: 300, ..USUAL }, Case { range_bits: 20, ..USUAL }];
    let mut source = Source::default();
    for (case, is_faulty) in
        sound.map(|it| (it, false)).into_iter().chain(faulty.map(|it| (it, true)))
    {
        let (inputs, slots) = (
            inputs(&mut source, case),
            Vec::from_iter((0..512).map(|_| source.below(STORE) as u32)),
        );
        let found =
            agree!(backend, format!("{case:?}"), |device| solve(device, case, &inputs, &slots));
        assert_eq!(found.fault.is_some(), is_faulty, "{case:?}");
    }
}

/// The five operands, the table and the five stores.
fn inputs(source: &mut Source, case: Case) -> Vec<Input> {
    let (Case { axes: [h, g, d, o], widths: [key, weight, update], .. }, rows) = (case, rows(case));
    let value = (update + 2 * case.fractions[0] + case.fractions[1]).min(120);
    let [own, earlier] = [format!("t{rows}"), format!("e{STORE}")];
    [
        (format!("{own} h{h} d{d}"), Kind::Signed(key)),
        (format!("{own} h{h} d{d}"), Kind::Signed(key)),
        (format!("{own} h{h} g{g} o{o}"), Kind::Signed(value)),
        (format!("{own} h{h} g{g}"), Kind::Natural(9)),
        (format!("{own} h{h} g{g}"), Kind::Natural(13)),
        (format!("o{}", case.table_rows), Kind::Signed(weight)),
        (format!("{earlier} h{h} d{d}"), Kind::Signed(key)),
        (format!("{earlier} h{h} g{g}"), Kind::Loose(62, 10)),
        (format!("{earlier} h{h} g{g}"), Kind::Signed(7)),
        (format!("{earlier} h{h} g{g} o{o}"), Kind::Signed(update)),
        (format!("e{STATES} h{h} g{g} d{d} o{o}"), Kind::Signed(update)),
    ]
    .map(|(axes, kind)| source.input(&axes, kind))
    .into()
}

fn rows(case: Case) -> usize {
    case.texts.iter().map(|(_, rows)| rows).sum()
}

fn solve<B: Forward>(backend: &B, case: Case, inputs: &[Input], slots: &[u32]) -> Outcome<i128> {
    let text = |(number, &(open, rows)): (usize, &(usize, usize))| {
        let slot = |limit: usize| if number == 0 { NO_SLICE } else { slots[number] % limit as u32 };
        Resumption { rows, open: &slots[number..][..open], clock: slot(STORE), state: slot(STATES) }
    };
    let texts: Vec<_> = case.texts.iter().enumerate().map(text).collect();
    let course = &Course::new(backend, case.chunk, &texts, [STORE, STORE, STATES]).unwrap();
    let tensors = all_on(inputs, backend);
    let [
        queries,
        keys,
        values,
        fading,
        damping,
        table,
        earlier_keys,
        clocks,
        stamps,
        updates,
        states,
    ] = std::array::from_fn(|at| &tensors[at]);
    let [clocks, stamps, updates, states] = [clocks, stamps, updates, states].map(Some);
    let rule = DeltaRule {
        queries,
        keys,
        values,
        fading,
        damping,
        table,
        lowest: -100,
        key_bits: case.fractions[0],
        weight_bits: case.fractions[1],
        clock_bits: 4,
        course,
        earlier_keys: Some(earlier_keys),
        earlier: Carried { clocks, stamps, updates, states },
    };
    let ([h, g, d, o], range, endings) = (case.axes, signed(case.range_bits), course.endings());
    let of_heads = output(&fading.shape, Interval::new(-1 << 61, 1 << 61));
    let outputs = Solution {
        result: output(&values.shape, range),
        clocks: of_heads.clone(),
        stamps: of_heads,
        updates: output(&values.shape, range),
        states: (endings > 0)
            .then(|| output(&shape(&format!("t{endings} h{h} g{g} d{d} o{o}")), range)),
    };
    let Solution { result, clocks, stamps, updates, states } =
        backend.delta_rule(&rule, &outputs).unwrap();
    let all: Vec<_> = [clocks, stamps, updates, result].into_iter().chain(states).collect();
    let values = all.iter().flat_map(|tensor| backend.download(tensor).unwrap()).collect();
    let fault = backend.take_fault().unwrap();
    let shapes = all.into_iter().map(|tensor| tensor.shape).collect();
    Outcome { fault, shapes, values: if fault.is_none() { values } else { vec![] } }
}
