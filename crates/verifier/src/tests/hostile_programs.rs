//! A program that loads can still describe far more work than its files hold. It is refused early.

use sworn_math::{Axis, Tiling};
use sworn_program::{Graph, Op, Program, Range, Rotation, RowId, Stage};

use crate::plan::Outline;
use crate::{
    Commitment, Decoding, Description, FormatError, Header, Layout, Proof, Rejection, Sampling,
    Sections, Statement,
};

const TOKEN: Axis = Axis::TOKEN;
const ONE: Axis = Axis(2);
const TWO: Axis = Axis(3);
const OTHER_TWO: Axis = Axis(4);
const FREQUENCY: Axis = Axis(5);
const LONG: Axis = Axis(6);
const ROW: [Axis; 2] = [TOKEN, ONE];

struct Files {
    tokens: usize,
    blocks: usize,
    is_sampled: bool,
    row_bits: usize,
    /// Each of them is all zeros, which is a valid encoding of every message.
    segment_bytes: usize,
}

const SMALL: Files =
    Files { tokens: 3, blocks: 1, is_sampled: false, row_bits: 18, segment_bytes: 1 << 20 };

impl Files {
    /// `block` adds nodes, and returns a row tensor to hand on.
    fn graph(&self, block: impl Fn(&mut Stage) -> usize) -> Graph {
        let mut kinds = vec![Stage::default(); 3];
        let zeros = linear(&mut kinds[0], &[], &ROW);
        hand_on(&mut kinds[0], zeros);
        let output = block(&mut kinds[1]);
        hand_on(&mut kinds[1], output);
        linear(&mut kinds[2], &[], &ROW);
        kinds.splice(1..2, vec![kinds[1].clone(); self.blocks]);
        Graph {
            vocabulary: 1,
            context: 1 << 18,
            axes: vec![1, 2, 2, 512, 1 << 20],
            width: ONE,
            tables: vec![],
            stages: (0..kinds.len()).collect(),
            kinds,
            logit_gap_bits: 1,
            logit_fraction_bits: 16,
        }
    }

    fn commitment(&self, block: impl Fn(&mut Stage) -> usize) -> Commitment {
        let program = Program::load(self.graph(block)).unwrap();
        let shapes = (0..program.stages()).flat_map(|stage| program.weight_shapes(stage));
        let shapes = shapes.chain([Commitment::secret_tiling(5).shape]);
        let rows = vec![[0; 32]; shapes.map(|shape| Tiling::new(&shape, 5).tiles()).sum()];
        let file = Commitment::encode(&Description::default(), &program, 5, &rows);
        Commitment::from_bytes(&file).unwrap()
    }

    fn header(&self, commitment: &Commitment) -> Header<Statement> {
        let sampling =
            Sampling { temperature_millionths: 1000, seed: 0, top_k: None, top_p_millionths: None };
        let decoding = if self.is_sampled { Decoding::Sample(sampling) } else { Decoding::Greedy };
        let request = Statement::request(commitment.id(), vec![0], self.tokens - 1);
        let statement = Statement { tokens: vec![0; self.tokens], decoding, ..request };
        let layout = Layout::plain(vec![commitment.program().stages()], [self.row_bits, 8, 16, 40]);
        Header { statement, layout, memo: vec![] }
    }

    fn verdict(&self, block: impl Fn(&mut Stage) -> usize) -> Result<Statement, Rejection> {
        let commitment = self.commitment(block);
        let boundary = commitment.program().boundary_shape(self.tokens - 1);
        let tiles = Tiling::new(&boundary, self.row_bits).tiles();
        let boundaries = &vec![0; 32 * tiles * (self.blocks + 1)];
        let segments = vec![0; self.segment_bytes];
        let passages = vec![Sections { shared: boundaries, segments: vec![&segments] }];
        let proof = Proof { header: self.header(&commitment), passages };
        let verdict = crate::verify(&commitment, &proof.to_bytes());
        if verdict == REFUSED {
            // As the start of a longer file, these bytes could have a larger budget.
            assert_eq!(crate::screen::text(Some(&commitment), None, &proof.to_bytes()), Ok(()));
        }
        verdict
    }
}

/// Its context is long, and its committed rows are short.
pub fn plain_commitment() -> Commitment {
    SMALL.commitment(|stage| stage.push("", Op::Input))
}

pub fn windowed_commitment() -> Commitment {
    SMALL.commitment(|stage| {
        stage.window = Some(300);
        let pairs = linear(stage, &[], &[ONE, TOKEN, Axis::EARLIER]);
        hand_on(stage, pairs);
        stage.push("", Op::Input)
    })
}

fn linear(stage: &mut Stage, terms: &[usize], axes: &[Axis]) -> usize {
    let terms = terms.iter().map(|term| (1, *term)).collect();
    stage.push("", Op::Linear { terms, constant: 0, axes: axes.to_vec() })
}

fn hand_on(stage: &mut Stage, x: usize) -> usize {
    stage.push("", Op::Shift { x, bits: 1, nearest: false, result: Range::signed(1) })
}

/// Leads to 2^`doublings` claims on a row tensor, each at a point of its own.
fn claims_on(stage: &mut Stage, x: usize, doublings: usize) -> usize {
    let ones = linear(stage, &[], &[TOKEN]);
    let x = linear(stage, &[x], &ROW);
    (0..doublings).fold(x, |x, _| {
        let twins =
            [(); 2].map(|()| stage.push("", Op::Einsum { left: x, right: ones, axes: ROW.into() }));
        linear(stage, &twins, &ROW)
    })
}

const REFUSED: Result<Statement, Rejection> = Err(Rejection::TooMuchWork);

#[test]
fn a_plain_program_is_read_to_its_end() {
    let verdict = Files { row_bits: 8, ..SMALL }.verdict(|stage| {
        let input = stage.push("", Op::Input);
        claims_on(stage, input, 8)
    });
    assert_eq!(verdict, Err(FormatError::TrailingBytes.into()));
}

#[test]
fn a_huge_rotation_is_refused() {
    let verdict = Files { tokens: 1 << 18, ..SMALL }.verdict(|stage| {
        let (axes, frequencies) = ([TWO, OTHER_TWO, FREQUENCY], vec![1; 512]);
        let turns = stage.push("", Op::Rotation(Rotation { axes, frequencies, fraction_bits: 8 }));
        let sum = (0..3).fold(turns, |x, _| stage.push("", Op::Sum(x)));
        linear(stage, &[sum], &ROW)
    });
    assert_eq!(verdict, REFUSED);
}

#[test]
fn many_claims_on_a_long_axis_are_refused() {
    let verdict = Files { segment_bytes: 1 << 17, ..SMALL }.verdict(|stage| {
        let table = linear(stage, &[], &[LONG, ONE]);
        let picked = stage.push("", Op::Embed { table, by: RowId::Token });
        claims_on(stage, picked, 7)
    });
    assert_eq!(verdict, REFUSED);
}

/// The sum of 48·N embeddings.
fn embeddings<const N: usize>(stage: &mut Stage) -> usize {
    let table = linear(stage, &[], &[ONE]);
    let sums = [(); N].map(|()| {
        let sums = [(); 6].map(|()| {
            let picked = [(); 8].map(|()| stage.push("", Op::Embed { table, by: RowId::Token }));
            linear(stage, &picked, &ROW)
        });
        linear(stage, &sums, &ROW)
    });
    linear(stage, &sums, &ROW)
}

#[test]
fn many_claims_on_a_long_text_are_refused() {
    let files = Files { tokens: 1 << 18, blocks: 6, segment_bytes: 1 << 15, ..SMALL };
    assert_eq!(files.verdict(embeddings::<1>), REFUSED);
}

#[test]
fn a_program_with_too_many_claims_only_on_hidden_tokens_does_not_load() {
    let refusal = Program::load(SMALL.graph(embeddings::<8>)).map(drop).unwrap_err();
    assert!(refusal.to_string().contains("leads to too many claims"));
}

#[test]
fn many_claims_on_pairs_are_refused() {
    let verdict = Files { tokens: 1 << 18, segment_bytes: 1 << 18, ..SMALL }.verdict(|stage| {
        let zeros = linear(stage, &[], &[ONE]);
        let pairs = linear(stage, &[zeros; 8], &[ONE, TOKEN, Axis::EARLIER]);
        let sum = stage.push("", Op::Sum(pairs));
        claims_on(stage, sum, 6)
    });
    assert_eq!(verdict, REFUSED);
}

#[test]
fn many_claims_on_many_rows_are_refused() {
    let verdict = Files { row_bits: 8, ..SMALL }.verdict(|stage| {
        let right = stage.push("", Op::Weight { axes: vec![TWO, OTHER_TWO, LONG] });
        let left = linear(stage, &[], &[TOKEN, TWO, OTHER_TWO, LONG]);
        let sum = stage.push("", Op::Einsum { left, right, axes: vec![TOKEN] });
        claims_on(stage, sum, 8)
    });
    assert_eq!(verdict, REFUSED);
}

#[test]
fn a_program_of_countless_digits_is_refused() {
    let verdict = Files { blocks: 6, segment_bytes: 0, ..SMALL }.verdict(|stage| {
        let x = stage.push("", Op::Input);
        let wide = Op::Shift { x, bits: 120, nearest: false, result: Range::signed(120) };
        (0..500).map(|_| stage.push("", wide.clone())).max().unwrap()
    });
    assert_eq!(verdict, REFUSED);
}

#[test]
fn the_chances_of_a_quarter_million_draws_are_refused() {
    let files = Files { tokens: 1 << 18, is_sampled: true, ..SMALL };
    assert_eq!(files.verdict(|stage| stage.push("", Op::Input)), REFUSED);
}

/// It matters where words have 32 bits.
#[test]
fn a_plan_counts_past_32_bits() {
    let files = Files { tokens: 1 << 18, ..SMALL };
    let commitment = files.commitment(|stage| {
        let x = linear(stage, &[], &[FREQUENCY, TOKEN, Axis::EARLIER]);
        stage.push("", Op::Divide { x, divisor: 1 << 40, result: Range::signed(8) });
        stage.push("", Op::Input)
    });
    let Header { statement, layout, .. } = files.header(&commitment);
    let outline = Outline::new(&commitment, &statement, &layout, &[]).unwrap();
    let trees = outline.plans().next().unwrap().segment(0).unwrap().trees();
    let columns = trees.iter().flat_map(|tree| &tree.columns);
    let of_pairs = columns.map(|column| &column.cube.tiling.shape).filter(|shape| shape.is_pairs());
    // The remainder and its room have five digits each, and the quotient has one.
    let pairs = 512 * ((1 << 18) - 1) * (1 << 17);
    assert_eq!(of_pairs.map(|shape| shape.size()).sum::<u64>(), 11 * pairs);
    assert_eq!(trees.iter().map(|tree| tree.variables).max(), Some(41));
}
