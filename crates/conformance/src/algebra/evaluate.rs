//! Weighted sums.

use sworn_backend::Algebra;
use sworn_math::field::{ONE, ZERO};
use sworn_math::{Cut, Scalar, Tiling};

use crate::compare::{Outcome, agree, fields};
use crate::inputs::{Input, KINDS, Kind, Source, all_on};
use crate::shapes::{TILED, axis, shape, tiling};

pub fn download_sum<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    for (text, terms) in [("", 1), ("d7", 3), ("h2 t5 e5", 20), ("t9 d1031", 4)] {
        let shape = shape(text);
        let mut term = |turn| {
            let factor = if turn < 3 { [ONE, -ONE, ZERO][turn] } else { source.scalar() };
            (factor, source.scalars(shape.entries()))
        };
        let (factors, values): (Vec<_>, Vec<_>) = (0..terms).map(&mut term).unzip();
        agree!(backend, format!("{terms} of [{text}]"), |device| {
            let upload = |values: &Vec<Scalar>| device.upload_fields(values, &shape).unwrap();
            let tensors: Vec<_> = values.iter().map(upload).collect();
            let terms: Vec<_> = factors.iter().copied().zip(&tensors).collect();
            Outcome::of(device.download_sum(&terms).unwrap())
        });
    }
}

pub fn contract<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let mut check = |text: &str, summed: &str, kinds: &[Kind]| {
        let inputs: Vec<_> = kinds.iter().map(|&kind| source.input(text, kind)).collect();
        let shape = shape(text);
        let len = |name| shape.dims[shape.position(axis(name)).unwrap()].len;
        let weights: Vec<_> =
            summed.chars().map(|name| (axis(name), source.scalars(len(name)))).collect();
        agree!(backend, format!("{inputs:?} along {summed:?}"), |device| {
            let tensors = all_on(&inputs, device);
            fields(device, &device.contract(&tensors.iter().collect::<Vec<_>>(), &weights).unwrap())
        });
    };
    // Every subset of the axes, named last first.
    let boxes = ["", "d77", "t5 d13", "t6 h3 g2 d10", "e7 h3 d5"];
    let pairs = [
        "t9 e9",
        "h3 g2 t11 e11",
        "h2 t4 e19",
        "h2 t1 e9",
        "h2 g2 t13 e30 ~5",
        "t1 e9 ~4",
        "t21 e21 /3",
    ];
    for text in boxes.into_iter().chain(pairs) {
        let names: Vec<_> = text.chars().filter(char::is_ascii_lowercase).rev().collect();
        for subset in 0..1 << names.len() {
            let chosen = names.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
            check(text, &chosen.map(|(_, name)| name).collect::<String>(), &KINDS);
        }
    }
    for summed in ["o", "d", "od"] {
        check("o301 d200", summed, &[Kind::Scaled(1), Kind::Scaled(1), Kind::Signed(32)]);
        check("o9000 d3", summed, &[Kind::Lowest(16), Kind::Highest(64)]);
        check("o3 d9000", summed, &[Kind::Lowest(32), Kind::Scaled(1), Kind::Lowest(128)]);
    }
    // Results that lie side by side, in runs of each length.
    for (text, summed) in
        [("o301 d64", "o"), ("a2 o70 d384", "o"), ("a3 o50 d256", "ao"), ("o99 d48", "o")]
    {
        check(text, summed, &KINDS);
        check(text, summed, &[Kind::Scaled(1), Kind::Scaled(1)]);
    }
    check("o17000 d64", "o", &[Kind::Lowest(16), Kind::Highest(32), Kind::Lowest(64)]);
    for summed in ["ab", "hd", "b", "bh", "a"] {
        check("a3 b40 h5 d48", summed, &[Kind::Scaled(2), Kind::Scaled(1)]);
    }
    for summed in ["t", "e", "te", "h"] {
        check("h3 t70 e70", summed, &[Kind::Natural(50), Kind::Hot(17)]);
    }
    for summed in ["t", "e", "te", "h", "gt", "ge"] {
        check("h3 g2 t150 e400 ~37", summed, &[Kind::Natural(50), Kind::Hot(17)]);
        check("h2 g2 t200 e200 /40", summed, &[Kind::Signed(16), Kind::Signed(100)]);
        check("h2 g2 t3 e2500 ~2101", summed, &[Kind::Lowest(32)]);
    }
}

pub fn running_sums<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    for (text, slices) in [
        ("t1 e1", &["d5"][..]),
        ("t13 e13", &["", "h3 d7", "h3 d7"]),
        ("h2 t70 e70", &["d200", "d200"]),
        ("h2 t5 e70", &["", "d33"]),
        ("t1 e9 ~4", &["d5"]),
        ("t40 e40 ~7", &["h3 d7", "d130"]),
        ("h2 t33 e50 /5", &["", "d9"]),
    ] {
        let pairs = shape(text);
        let rows = pairs.columns();
        let shapes: Vec<_> =
            slices.iter().map(|slice| shape(&format!("e{rows} {slice}"))).collect();
        let values: Vec<_> = shapes.iter().map(|shape| source.scalars(shape.entries())).collect();
        let weights = source.scalars(rows);
        agree!(backend, format!("{slices:?} for [{text}]"), |device| {
            let upload = |at: usize| device.upload_fields(&values[at], &shapes[at]).unwrap();
            let tensors = (0..shapes.len()).map(upload).collect();
            fields(device, &device.running_sums(tensors, &weights, &pairs).unwrap())
        });
    }
}

fn check_tiles<B: Algebra>(
    backend: &B,
    inputs: &[Input],
    tiling: &Tiling,
    numbers: &[usize],
    row_bits: usize,
) {
    let mut source = Source::default();
    let factors = source.scalars(inputs.len());
    let tiles: Vec<_> = numbers.iter().map(|tile| (*tile, source.scalar())).collect();
    let row = shape(&format!("x{}", 1 << row_bits));
    agree!(backend, format!("{inputs:?} in tiles of {:?} bits", tiling.bits), |device| {
        let tensors = all_on(inputs, device);
        let tensors: Vec<_> = factors.iter().copied().zip(&tensors).collect();
        fields(device, &[device.sum_tiles(&tensors, tiling, &tiles, &row).unwrap()])
    });
}

pub fn sum_tiles<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let mut check = |text: &str, kinds: &[Kind], tile_bits: usize, turn: usize| {
        let inputs: Vec<Input> = kinds.iter().map(|&kind| source.input(text, kind)).collect();
        let tiling: Tiling = tiling(&shape(text), tile_bits, turn);
        let mut numbers: Vec<_> = (0..tiling.tiles()).collect();
        if turn % 3 == 2 {
            numbers.retain(|_| source.below(3) > 0);
            numbers.reverse();
        }
        check_tiles(backend, &inputs, &tiling, &numbers, tile_bits + turn % 2);
    };
    for tile_bits in 0..=12 {
        for (turn, text) in TILED.into_iter().enumerate() {
            let kinds =
                (0..1 + turn % 3).map(|at| KINDS[(tile_bits + 2 * turn + at) % KINDS.len()]);
            check(text, &kinds.collect::<Vec<_>>(), tile_bits, turn + tile_bits);
        }
    }
    check("", &[Kind::Signed(20), Kind::Wide(64)], 3, 0);
    check("t33 d96", &KINDS, 8, 0);
    check("h2 t70 e200 ~90", &KINDS, 9, 0);
    check("o301 d384", &[Kind::Scaled(1), Kind::Scaled(1)], 11, 1);
    check("o1001 d192", &KINDS, 9, 0);
    check("a3 o211 d256", &[Kind::Scaled(1), Kind::Scaled(2), Kind::Signed(32)], 10, 2);
    check("a3 b40 h5 d48", &[Kind::Scaled(2), Kind::Scaled(1)], 10, 0);
    check("o9000 d16", &[Kind::Lowest(32), Kind::Highest(16)], 4, 0);

    // An opening takes the tiles of pairs that no edge cuts by themselves.
    for text in ["h3 t71 e201", "h3 t71 e201 ~170"] {
        let inputs = [16, 32, 64].map(|bits| source.input(text, Kind::Signed(bits)));
        let tiling = Tiling { shape: shape(text), bits: vec![1, 1, 6] };
        let is_whole = |at: &_| tiling.cut(at).is_whole() && tiling.extent(at)[2] == 64;
        let whole = tiling.origins().enumerate().filter(|(_, origin)| is_whole(origin));
        let numbers: Vec<_> = whole.map(|(number, _)| number).collect();
        assert!(numbers.len() >= 64);
        check_tiles(backend, &inputs, &tiling, &numbers, 8);
    }
}

pub fn outer_product<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let cases: [&[usize]; 8] =
        [&[], &[1], &[8], &[4, 4], &[16, 2], &[2, 1, 32], &[2, 4, 2, 1, 8, 8], &[4, 32, 64]];
    for lens in cases {
        let factors: Vec<_> = lens.iter().map(|&len| source.scalars(len)).collect();
        let diagonals = [None, Some(0), Some(3), Some(-2), Some(-100), Some(100)];
        let firsts = [vec![], vec![0, 1, 1], (0..32).map(|row| 1 + row * 3 / 2).collect()];
        let cuts = firsts
            .iter()
            .flat_map(|firsts| diagonals.map(|diagonal| Cut { firsts: firsts.clone(), diagonal }));
        for (turn, cut) in cuts.take(if lens.len() < 2 { 1 } else { usize::MAX }).enumerate() {
            let row = shape(&format!("x{}", lens.iter().product::<usize>() << ((turn + 1) % 2)));
            agree!(backend, format!("factors of {lens:?} with {cut:?}"), |device| {
                fields(device, &[device.outer_product(&factors, &cut, &row).unwrap()])
            });
        }
    }
}
