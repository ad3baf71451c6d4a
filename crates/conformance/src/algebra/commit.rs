//! Pedersen commitments.

use curve25519_dalek::ristretto::RistrettoPoint;
use sworn_backend::plain::Plain;
use sworn_backend::{Algebra, Halves};
use sworn_math::field::{self, ONE, ZERO};
use sworn_math::{Encoding, Scalar, Tiling};

use crate::compare::{Outcome, agree};
use crate::inputs::{Input, KINDS, Kind, Source, all_on};
use crate::shapes::{TILED, tiling};

/// Not a power of two, like the prover's list.
const GENERATORS: usize = (1 << 12) + 37;

fn points(source: &mut Source) -> (Vec<Encoding>, Encoding) {
    let mut point = || {
        let bytes = std::array::from_fn(|_| source.below(256) as u8);
        RistrettoPoint::from_uniform_bytes(&bytes).compress().0
    };
    ((0..GENERATORS).map(|_| point()).collect(), point())
}

fn tile_commitments<B: Algebra>(
    backend: &B,
    generators: &B::Generators,
    (inputs, tilings): (&[Input], &[Tiling]),
    blinders: &[Scalar],
) -> Outcome<Encoding> {
    let tensors = all_on(inputs, backend);
    let tensors: Vec<_> = tensors.iter().zip(tilings).collect();
    Outcome::of(backend.commit_tiles(generators, &tensors, blinders).unwrap())
}

pub fn commit_tiles<B: Algebra>(backend: &B) {
    let (plain, mut source) = (Plain::default(), Source::default());
    let (points, blinding) = points(&mut source);
    let plain_generators = plain.generators(&points, &blinding).unwrap();
    let generators = backend.generators(&points, &blinding).unwrap();
    let mut check = |cases: &[(&str, Kind, usize)]| {
        let inputs: Vec<_> =
            cases.iter().map(|&(text, kind, _)| source.input(text, kind)).collect();
        let cut =
            |(input, case): (&Input, &(_, _, usize))| tiling(&input.shape, case.2, source.below(2));
        let tilings: Vec<_> = inputs.iter().zip(cases).map(cut).collect();
        let tiles = tilings.iter().map(Tiling::tiles).sum();
        let blinder = |tile| if tile % 5 == 1 { ZERO } else { source.scalar() };
        let blinders: Vec<_> = (0..tiles).map(blinder).collect();
        let bits: Vec<_> = tilings.iter().map(|tiling| &tiling.bits).collect();
        tile_commitments(backend, &generators, (&inputs, &tilings), &blinders).assert_is(
            &tile_commitments(&plain, &plain_generators, (&inputs, &tilings), &blinders),
            &format!("{inputs:?} in tiles of {bits:?} bits"),
        );
    };
    for tile_bits in 0..=12 {
        let shapes = if tile_bits < 4 { &["d1", "t3 d7", "h2 t5 e5"][..] } else { &TILED };
        let kind = |turn: usize| KINDS[(turn + tile_bits) % KINDS.len()];
        let cases = shapes.iter().enumerate().map(|(turn, &text)| (text, kind(turn), tile_bits));
        check(&cases.collect::<Vec<_>>());
    }
    check(&KINDS.map(|kind| ("t9 d500", kind, 12)));
    check(&[("", Kind::Signed(20), 0), ("t5 d12", Kind::Hot(9), 3), ("d301", Kind::Wide(64), 9)]);
    check(&[("o150 d384", Kind::Scaled(1), 12), ("t40 d768", Kind::Hot(16), 11)]);
    check(&[("d4096", Kind::Lowest(128), 12), ("d4096", Kind::Highest(16), 12)]);
    check(&[]);
}

pub fn commit_vectors<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let (points, blinding) = points(&mut source);
    let mut vectors = vec![(vec![], ZERO), (vec![], ONE), (vec![ZERO; 70], ZERO)];
    vectors.push((vec![-ONE; 300], -ONE));
    vectors.push(((0..256).map(field::power_of_two).collect(), source.scalar()));
    vectors.push(((0..256).map(|bits| field::power_of_two(bits) - ONE).collect(), ZERO));
    for len in [1, 2, 33, 1000, GENERATORS] {
        vectors.push((source.scalars(len), source.scalar()));
        let half_zero = (0..len).map(|at| if at & 16 == 0 { source.scalar() } else { ZERO });
        vectors.push((half_zero.collect(), source.scalar()));
    }
    let vectors: Vec<_> = vectors.iter().map(|(values, blinder)| (&values[..], *blinder)).collect();
    agree!(backend, "vectors of many lengths", |device| {
        let generators = device.generators(&points, &blinding).unwrap();
        let commit = |vectors| device.commit_vectors(&generators, vectors).unwrap();
        Outcome::of([commit(&vectors), commit(&vectors[vectors.len() - 1..]), commit(&[])].concat())
    });
}

pub fn commit_halves<B: Algebra>(backend: &B) {
    let mut source = Source::default();
    let (points, blinding) = points(&mut source);
    let sizes = [(1, 1), (7, 1), (300, 4), (301, 4), (GENERATORS, 64)];
    let cases =
        sizes.map(|(len, run)| (len, source.scalars(len.div_ceil(run)), source.scalars(run)));
    agree!(backend, "halves of many lengths", |device| {
        let generators = device.generators(&points, &blinding).unwrap();
        let commit = |(len, values, multiples): &(usize, Vec<Scalar>, Vec<Scalar>)| {
            device.commit_halves(&generators, Halves { values, multiples, len: *len }).unwrap()
        };
        Outcome::of(cases.iter().flat_map(commit).collect())
    });
}
