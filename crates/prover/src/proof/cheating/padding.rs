//! A commitment can hold anything on generators that no entry uses. It must count for nothing.

use curve25519_dalek::RistrettoPoint;
use curve25519_dalek::ristretto::CompressedRistretto;
use sworn_math::{Axis, Encoding, Index, Scalar, Shape, Tiling};
use sworn_program::circuit::Recipe;
use sworn_verifier::channel::{Channel, Elements, Sum, Summand};
use sworn_verifier::plan::{Committed, Part};
use sworn_verifier::protocol::OpeningTerm;
use sworn_verifier::{Rejection, generators};

use super::forgery::{Forgery, Target, upload};
use super::liar::{Honest, Lie};
use super::witnesses::find;
use crate::proof::opening::Opening;
use crate::tests::every_operation;
use crate::tests::support::generate;

fn add(point: &mut Encoding, other: RistrettoPoint) {
    *point = (CompressedRistretto(*point).decompress().unwrap() + other).compress().0;
}

/// Commits a 1 at each chosen position of a tensor's rows, and opens the rows with them in.
struct Stowaways<F> {
    tensor: Committed,
    /// It sees the index of each position that has no entry, or `None` past the tile's end.
    is_chosen: F,
    /// Each one's tile and position.
    chosen: Vec<(usize, usize)>,
    /// The terms of the opening that read the tensor.
    terms: Vec<usize>,
}

impl<F: Fn(Option<Index>) -> bool> Stowaways<F> {
    fn new(tensor: Committed, is_chosen: F) -> Self {
        Self { tensor, is_chosen, chosen: vec![], terms: vec![] }
    }

    fn commit(&mut self, honest: &Honest, rows: &mut [Encoding]) {
        let width = 1 << honest.segment.plan.width_bits();
        let mut tensors = honest.segment.witness(Part::Whole).flat_map(|(tensors, tiling)| {
            tensors.into_iter().map(move |tensor| (tensor, tiling.clone()))
        });
        let mut first_row = 0;
        let (_, tiling) = tensors
            .find(|(tensor, tiling)| {
                first_row += if *tensor == self.tensor { 0 } else { tiling.tiles() };
                *tensor == self.tensor
            })
            .unwrap();
        for (tile, origin) in tiling.origins().enumerate() {
            for (position, generator) in generators::vector(width).into_iter().enumerate() {
                let index =
                    (position >> tiling.tile_bits() == 0).then(|| tiling.index(&origin, position));
                let is_entry = index.is_some_and(|index| tiling.shape.offset(&index).is_some());
                if !is_entry && (self.is_chosen)(index) {
                    add(&mut rows[first_row + tile], generator);
                    self.chosen.push((tile, position));
                }
            }
        }
        assert!(!self.chosen.is_empty());
    }
}

impl<F: Fn(Option<Index>) -> bool> Lie for Stowaways<F> {
    fn elements(&mut self, honest: &mut Honest, request: Elements, count: usize) -> Vec<Encoding> {
        match request {
            Elements::Witness(_) => {
                let mut rows = honest.elements(request, count).unwrap();
                self.commit(honest, &mut rows);
                rows
            }
            Elements::Mask { form, term_factors, rows, pad_factors } => {
                let repeated = self.terms.iter().map(|term| &term_factors[*term]);
                let term_factors: &Vec<Scalar> =
                    &term_factors.iter().chain(repeated).copied().collect();
                honest
                    .elements(Elements::Mask { form, term_factors, rows, pad_factors }, count)
                    .unwrap()
            }
            _ => honest.elements(request, count).unwrap(),
        }
    }

    /// Each term on the tensor gets a twin, on a matrix that holds the stowaways alone.
    fn begin(&mut self, honest: &mut Honest, sum: Sum) {
        let Summand::Opening { terms } = sum.of else { return honest.begin(sum).unwrap() };
        let name = Committed::Boundary { stage: usize::MAX };
        let (width, tiles) = (1 << sum.z.len(), 1 << 8);
        let shape = Shape::new([(Axis(2), tiles), (Axis(3), width)]);
        let mut entries = vec![0; shape.entries()];
        self.chosen.iter().for_each(|(tile, position)| entries[tile * width + position] = 1);
        let matrix = upload(honest.prover, &entries, shape.clone());

        let mut all = terms.to_vec();
        for (number, term) in terms.iter().enumerate() {
            for (_, factor) in term.tensors.iter().filter(|(tensor, _)| *tensor == self.tensor) {
                let tiling = Tiling { shape: shape.clone(), bits: vec![0, sum.z.len()] };
                all.push(OpeningTerm { tiling, tensors: vec![(name, *factor)], ..term.clone() });
                self.terms.push(number);
            }
        }
        let tensor =
            |tensor| if tensor == name { &matrix } else { honest.witness.committed(tensor) };
        let opening = Opening::new(&*honest.prover.backend, &all, sum.z, tensor).unwrap();
        honest.opening = Some(opening);
    }
}

#[test]
fn values_on_unused_generators_and_in_partial_rows_change_nothing() {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 7, 1);
    let mut forgery = Forgery::new(&prover, &statement);
    let circuit = forgery.circuit(2);
    let of_pairs = find(&circuit, |recipe| recipe == Recipe::FirstZero);
    let of_rows = find(&circuit, |recipe| matches!(recipe, Recipe::Divide { .. }));
    for row_bits in [3, 4, 7] {
        forgery.layout.row_bits = row_bits;
        for wire in [of_pairs, of_rows] {
            let mut lie = Stowaways::new(Committed::Hint { stage: 2, wire }, |_| true);
            assert_eq!(forgery.verdict_with(&mut lie), Ok(()), "{row_bits} bits, tensor {wire}");
        }
    }
}

/// A maximum that is too high is attained nowhere, but the gap is zero where there is no entry.
#[test]
fn attainment_at_a_masked_pair_or_past_the_last_row_is_rejected() {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 7, 1);
    for (row, column) in [(2, 3), (6, 7)] {
        let forgery = Forgery::new(&prover, &statement);
        let circuit = forgery.circuit(2);
        let [max, wire] = [Recipe::Max, Recipe::FirstZero]
            .map(|wanted| find(&circuit, |recipe| recipe == wanted));
        let forgery = forgery.edit(Target::Tensor { stage: 2, wire: max }, |max| max[row] += 1);
        let is_chosen = |index: Option<Index>| index.is_some_and(|at| at[..2] == [row, column]);
        let mut lie = Stowaways::new(Committed::Hint { stage: 2, wire }, is_chosen);
        assert_eq!(
            forgery.with_its_own_last_token().verdict_with(&mut lie),
            Err(Rejection::Relations)
        );
    }
}

/// Commits part of the first pad only with the second block, when its message has long been sent.
struct LatePad {
    blocks: usize,
}

impl Lie for LatePad {
    fn elements(&mut self, honest: &mut Honest, request: Elements, count: usize) -> Vec<Encoding> {
        let is_pads = matches!(request, Elements::Pads);
        let mut points = honest.elements(request, count).unwrap();
        if is_pads {
            let first_pad = 1 << honest.segment.plan.width_bits();
            let generator = generators::vector(first_pad + 1)[first_pad];
            if let Some(part) = [-generator, generator].get(self.blocks) {
                add(&mut points[0], *part);
            }
            self.blocks += 1;
        }
        points
    }
}

#[test]
fn a_later_block_of_pads_cannot_alter_an_earlier_one() {
    let mut prover = every_operation::model().prover();
    let statement = generate(&mut prover, 4, 1);
    let mut lie = LatePad { blocks: 0 };
    assert_eq!(Forgery::new(&prover, &statement).verdict_with(&mut lie), Err(Rejection::Openings));
    assert!(lie.blocks >= 2);
}
