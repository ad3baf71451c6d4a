//! Tables, and all the rounds on them: `round`, `finish` and `next_level` are checked here.

use sworn_backend::{Algebra, FieldTensor, LeafColumn, Operand, Tensor, TileWeights};
use sworn_math::field::ZERO;
use sworn_math::{Scalar, Shape, Tiling};

use crate::compare::{Outcome, agree};
use crate::inputs::{Input, KINDS, Kind, Source};
use crate::shapes::{TILED, shape, tiling};

/// A value, after the name of the message that it is a part of.
type Message = (String, Scalar);

/// Runs a whole sumcheck. As in a proof, each round's point is the last one's less its top.
fn run_rounds<B: Algebra>(
    backend: &B,
    mut tables: B::Tables,
    variables: usize,
    source: &mut Source,
    messages: &mut Vec<Message>,
) {
    let (point, mut challenge) = (source.scalars(variables), None);
    for left in (0..variables).rev() {
        let sums = backend.round(&mut tables, challenge, &point[..left]).unwrap();
        let parts =
            [("h(0)", Some(sums.at_zero)), ("h(1)", sums.at_one), ("X²", Some(sums.quadratic))];
        for (name, value) in parts {
            let round = variables - left;
            messages
                .extend(value.map(|value| (format!("{name} of round {round}/{variables}"), value)));
        }
        challenge = Some(source.scalar());
    }
    for (number, column) in backend.finish(tables, challenge).unwrap().into_iter().enumerate() {
        let name = format!("column {number} after {variables} rounds");
        messages.extend(column.into_iter().map(|value| (name.clone(), value)));
    }
}

#[derive(Debug)]
enum Factor {
    Integers(Input),
    Fields(Shape),
}

enum Uploaded<B: Algebra> {
    Integers(Tensor<B>),
    Fields(FieldTensor<B>),
}

fn product_messages<B: Algebra>(
    backend: &B,
    factors: &[Factor],
    tiling: &Tiling,
) -> Outcome<Message> {
    let mut source = Source::default();
    let upload = |factor: &Factor| match factor {
        Factor::Integers(input) => Uploaded::Integers(input.on(backend)),
        Factor::Fields(shape) => Uploaded::Fields(
            backend.upload_fields(&source.scalars(shape.entries()), shape).unwrap(),
        ),
    };
    let uploaded: Vec<_> = factors.iter().map(upload).collect();
    let operands = uploaded.as_chunks::<2>().0.iter().map(|pair| {
        pair.each_ref().map(|factor| match factor {
            Uploaded::Integers(tensor) => Operand::Integers(tensor),
            Uploaded::Fields(tensor) => Operand::Fields(tensor),
        })
    });
    let (operands, weights) =
        (operands.collect::<Vec<_>>(), source.scalars(tiling.tiles() * factors.len() / 2));
    let tables = backend.product_tables(&operands, tiling, &TileWeights::listed(&weights)).unwrap();
    let mut messages = Vec::new();
    run_rounds(backend, tables, tiling.tile_bits(), &mut source, &mut messages);
    Outcome::of(messages)
}

pub fn product_tables<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let mut check = |text: &str, other_order: &str, tile_bits: usize, turn: usize| {
        let tiling = tiling(&shape(text), tile_bits, turn);
        let factor = |at: usize| {
            let text = if (at + turn).is_multiple_of(3) { other_order } else { text };
            let kind = source.pick(&KINDS);
            // The bits of `turn` run through all four pairings of integers and field elements.
            match turn >> 1 >> (at % 3) & 1 {
                0 => Factor::Integers(source.input(text, kind)),
                _ => Factor::Fields(shape(text)),
            }
        };
        let factors: Vec<_> = (0..2 * (1 + turn % 3)).map(factor).collect();
        agree!(backend, format!("{factors:?} in tiles of {:?} bits", tiling.bits), |device| {
            product_messages(device, &factors, &tiling)
        });
    };
    for tile_bits in 0..=12 {
        for (turn, text) in TILED.into_iter().enumerate() {
            let other_order = match text {
                "t9 h3 g2 d10" => "t9 d10 h3 g2",
                "h2 g2 t34 e34" => "g2 h2 t34 e34",
                "h2 g2 t19 e67 ~40" => "g2 h2 t19 e67 ~40",
                "o70 d130" => "d130 o70",
                same => same,
            };
            if tile_bits >= 3 || shape(text).entries() < 1000 {
                check(text, other_order, tile_bits, turn + 3 * tile_bits);
            }
        }
    }
    check("", "", 4, 2);
    check("t40 d1536", "t40 d1536", 12, 0);
    check("h2 t130 e200 ~100", "h2 t130 e200 ~100", 10, 0);
    check("x32768", "x32768", 15, 6);
}

#[derive(Debug)]
struct Column {
    tiling: Tiling,
    /// x, y and the counts.
    parts: [Option<Input>; 3],
    has_at_zero: bool,
}

fn tree_messages<B: Algebra>(backend: &B, columns: &[Column]) -> Outcome<Message> {
    let mut source = Source::default();
    let upload = |part: &Option<Input>| part.as_ref().map(|input| input.on(backend));
    let tensors: Vec<_> =
        columns.iter().map(|column| column.parts.each_ref().map(upload)).collect();
    let leaves = columns.iter().zip(&tensors).map(|(column, [x, y, counts])| LeafColumn {
        tiling: &column.tiling,
        base: source.scalar(),
        at_zero: if column.has_at_zero { source.scalar() } else { ZERO },
        x: x.as_ref(),
        y: y.as_ref(),
        counts: counts.as_ref(),
    });
    let leaves: Vec<_> = leaves.collect();
    let (mut tree, roots) = backend.fraction_tree(&leaves, source.scalar()).unwrap();
    // The tree must keep what it needs of its columns.
    drop(tensors);
    let mut messages: Vec<_> = roots.concat().into_iter().map(|at| ("root".into(), at)).collect();
    for variables in 0..columns[0].tiling.tile_bits() {
        let (lambda, weights) = (source.scalar(), source.scalars(roots.len()));
        let tables = backend.next_level(&mut tree, lambda, &TileWeights::listed(&weights)).unwrap();
        run_rounds(backend, tables, variables, &mut source, &mut messages);
    }
    Outcome::of(messages)
}

/// A column is its shape, and which of x, y, the counts (c) and `at_zero` (z) it has.
fn tree_checker<B: Algebra>(backend: &B) -> impl FnMut(&[(&str, &str)], &[Kind], usize) {
    let mut source = Source::default();
    move |columns, kinds, tile_bits| {
        let column = |&(text, present): &(&str, &str)| Column {
            tiling: Tiling::exact(&shape(text), tile_bits),
            parts: ['x', 'y', 'c'].map(|part| {
                let kind = source.pick(kinds);
                present.contains(part).then(|| source.input(text, kind))
            }),
            has_at_zero: present.contains('z'),
        };
        let columns: Vec<_> = columns.iter().map(column).collect();
        agree!(backend, format!("{columns:?}"), |device| tree_messages(device, &columns));
    }
}

pub fn fraction_tree<B: Algebra>(backend: &B) {
    let mut check = tree_checker(backend);
    let usual =
        [Kind::Signed(16), Kind::Signed(32), Kind::Hot(17), Kind::Loose(70, 12), Kind::Lowest(32)];
    let mixed = [
        ("t5 d12", "x"),
        ("d301", "c"),
        ("h3 t13 e13", "xy"),
        ("d1", "x"),
        ("d128", "yc"),
        ("t9 h3 g2 d10", "xyc"),
        ("t4 d64", "x"),
        ("h2 t6 e6", ""),
        ("h3 t5 e30", "x"),
        ("h2 t21 e21 ~5", "xy"),
        ("t17 e31 /4", "c"),
        ("h2 t1 e19 ~7", "x"),
    ];
    for tile_bits in 1..=12 {
        check(&mixed, if tile_bits % 3 == 0 { &KINDS } else { &usual }, tile_bits);
        check(&mixed[tile_bits % mixed.len()..][..1], &usual, tile_bits);
    }
    check(
        &[("t33 d1536", "x"), ("t16 d768", "xy"), ("h4 t70 e70", "x"), ("r8192", "c")],
        &usual,
        11,
    );
    check(&[("t8 d512", "x"); 5], &KINDS, 10);
    // Some tiles of these are whole.
    check(&[("t130 e200 ~100", "xy"), ("h2 t33 e200", "x"), ("t160 e160 /70", "")], &usual, 10);

    let flagged = [
        ("h3 t13 e13", "xyz"),
        ("d301", "ycz"),
        ("t5 d12", "xz"),
        ("t4 d64", "xy"),
        ("t9 h3 g2 d10", "xycz"),
        ("d70", "z"),
        ("h2 t9 e30 ~11", "xyz"),
    ];
    // Zeros are rare, common or nearly all, in integers of one word and of several.
    let zeros = [
        [Kind::Natural(8), Kind::Hot(31), Kind::Sparse(24)],
        [Kind::Natural(32), Kind::Hot(17), Kind::Natural(2)],
        [Kind::Hot(64), Kind::Loose(128, 3), Kind::Sparse(100)],
    ];
    for tile_bits in 1..=11 {
        check(&flagged, &zeros[tile_bits % 3], tile_bits);
    }
    check(
        &[("t32 d512", "xyz"), ("h2 t70 e70", "xyz"), ("r4096", "ycz")],
        &[Kind::Natural(10)],
        12,
    );
    check(&[("t4 d300", "xycz")], &[Kind::Hot(128)], 10);
}

/// A GPU has other kernels for long tiles whose integers are narrow.
pub fn fraction_tree_of_keys<B: Algebra>(backend: &B) {
    let mut check = tree_checker(backend);
    // Each kind of those, whole and padded, beside a tile that is of none.
    let long = [("t9 d1024", "x"), ("d70", "c"), ("t9 d1024", "xyz"), ("t8 d1024", "xz")];
    let narrow = [Kind::Signed(8), Kind::Natural(2), Kind::Signed(16), Kind::Hot(24)];
    check(&long, &narrow, 13);
    check(&[("t16 d1024", "x"), ("t16 d1024", "xyz")], &[Kind::Natural(10)], 14);
    // One tile of each of these is whole.
    check(&[("t64 e384", "x")], &narrow, 13);
    check(&[("t64 e384 ~260", "x"), ("t64 e384 ~260", "xyz")], &narrow, 13);
    // The widest integers of a kind, and the next.
    for (present, bits) in [("x", 24), ("x", 25), ("xyz", 31), ("xy", 32)] {
        check(&[("t8 d1024", present)], &[Kind::Signed(bits)], 13);
    }
    // The greatest products of one word, and of two.
    for bits in [15, 16, 24] {
        check(&[("t8 d1024", "x")], &[Kind::Highest(bits)], 13);
    }
}
