//! Ties the verifier's time and memory to the size of its files.
//!
//! A few bytes of a program can describe a huge public tensor, or thousands of claims on one. So
//! the work that no message pays for is counted from the plan before the protocol runs, in field
//! products or as many times 2.5 bytes. Sworn's own programs use a small part of what they may.

use std::collections::{BTreeSet, HashMap};

use sworn_math::{Axis, Band, Dim, Shape, Tiling, variables_for};
use sworn_program::circuit::{Source, TableId, Wire};

use crate::plan::{Cube, Keys, Outline, Part, Segment, Stack};
use crate::{Commitment, Instance, Rejection};

const FREE: u64 = 1 << 26;
const FOR_EACH_BYTE: u64 = 64;
/// Lowering and tiling one tensor.
const TENSOR: u64 = 1024;
/// Handling one claim, and keeping one point.
const CLAIM: u64 = 256;
const POINT: u64 = 768;
/// Each committed row that a claim reaches, and each term of the opening.
const ROW: u64 = 16;
const TERM: u64 = 512;
/// The words that the inner product's last message has at least.
const LEAST_FOLDED: u64 = 512;

/// What a proof of so many bytes may cost.
pub fn allowance(commitment: &Commitment, proof_bytes: u64) -> u64 {
    let bytes = 32 * commitment.row_count() as u64 + proof_bytes;
    bytes.saturating_mul(FOR_EACH_BYTE).saturating_add(FREE)
}

/// What the proof costs. Counting stops once that passes the allowance.
pub fn cost(outline: &Outline, allowance: u64) -> Result<u64, Rejection> {
    Meter { left: allowance, points: 0, is_ahead: false }.run(outline).map(|left| allowance - left)
}

/// For a prover, before it starts: passes only if the proof will be within its allowance.
pub fn check_ahead(outline: &Outline) -> Result<(), Rejection> {
    Meter { left: least_allowance(outline), points: 0, is_ahead: true }.run(outline).map(drop)
}

/// It counts only the bytes of rows, of the trees' rounds and of the vectors that end the segments.
pub fn least_allowance(outline: &Outline) -> u64 {
    let mut words = 0;
    for plan in outline.plans() {
        words += plan.shared().iter().map(|(_, tiling)| tiling.count()).sum::<u64>();
        for segment in (0..plan.layout.segments.len()).filter_map(|index| plan.segment(index)) {
            let rows =
                segment.witness(Part::Whole).map(|(all, tiling)| all.len() as u64 * tiling.count());
            let trees =
                segment.trees().into_iter().map(|tree| tree.variables * (tree.variables + 4));
            words += rows.sum::<u64>() + trees.sum::<usize>() as u64 + LEAST_FOLDED;
        }
    }
    allowance(outline.commitment, 32 * words)
}

/// Stands for an evaluation point. Claims on one tensor at one point merge.
type PointName = u64;

struct Meter {
    left: u64,
    /// How many have been named.
    points: PointName,
    /// Whether the allowance has yet to count the sumchecks on earlier passages.
    is_ahead: bool,
}

impl Meter {
    /// Returns what is left.
    fn run(mut self, outline: &Outline) -> Result<u64, Rejection> {
        for plan in outline.plans() {
            for segment in (0..plan.layout.segments.len()).filter_map(|index| plan.segment(index)) {
                self.segment(&segment)?;
            }
        }
        Ok(self.left)
    }

    fn charge(&mut self, count: usize, each: u64) -> Result<(), Rejection> {
        let left = self.left.checked_sub((count as u64).saturating_mul(each));
        left.map(|left| self.left = left).ok_or(Rejection::TooMuchWork)
    }

    fn new_point(&mut self) -> PointName {
        self.points += 1;
        self.points
    }

    fn segment(&mut self, segment: &Segment) -> Result<(), Rejection> {
        self.charge(1 << segment.plan.width_bits(), 4)?;
        for tensor in segment.stacks.iter().flat_map(|stack| &stack.circuit.tensors) {
            let pieces = if tensor.shape.is_pairs() { Cube::MOST_PIECES } else { 1 };
            // Tiling a window passes over its rows.
            self.charge(pieces, TENSOR + windowed_rows(&tensor.shape))?;
        }
        let no_claims = |stack: &Stack| vec![BTreeSet::new(); stack.circuit.tensors.len()];
        let mut claims: Vec<_> = segment.stacks.iter().map(no_claims).collect();
        for tree in segment.trees() {
            // A tree's columns of one shape end at one point.
            let mut points = HashMap::new();
            for column in &tree.columns {
                self.charge(1, of_ones(&column.cube.whole))?;
                let (stack, lookup) = match column.keys {
                    Keys::Lookup { stack, lookup } => (stack, lookup),
                    Keys::Table(table) => {
                        self.charge(1, of_table(segment, table))?;
                        self.charge(1, of_opening(&segment.counts_tiling(table), 1, false))?;
                        continue;
                    }
                };
                let place = (stack, &column.cube.tiling, column.cube.start);
                let point = *points.entry(place).or_insert_with(|| self.new_point());
                for wire in [lookup.x].into_iter().chain(lookup.y).chain(lookup.flag) {
                    claims[stack][wire].insert(point);
                }
            }
        }
        segment
            .stacks
            .iter()
            .zip(claims)
            .try_for_each(|(stack, claims)| self.walk(segment, stack, claims))
    }

    /// Follows the protocol's walk, with names for its points.
    fn walk(
        &mut self,
        segment: &Segment,
        stack: &Stack,
        mut claims: Vec<BTreeSet<PointName>>,
    ) -> Result<(), Rejection> {
        for wire in &stack.circuit.zeros {
            claims[*wire].insert(self.new_point());
        }
        for (wire, tensor) in stack.circuit.tensors.iter().enumerate().rev() {
            let points = std::mem::take(&mut claims[wire]);
            if points.is_empty() {
                continue;
            }
            if let (true, Source::Earlier { of, horizon, .. }) = (self.is_ahead, &tensor.source) {
                // Each claim has a sumcheck for each passage: a value, and two words a round.
                let shape = |passage| segment.plan.imported_shape(passage, stack.stages[0], *of);
                let slices =
                    segment.plan.imports(*horizon).map(|passage| shape(passage).dims[0].len);
                let words = slices.map(|slices| 1 + 2 * variables_for(slices));
                self.left += (points.len() * words.sum::<usize>()) as u64 * 32 * FOR_EACH_BYTE;
            }
            let sumchecks = match tensor.source {
                Source::Product(left, right) => segment.product_cubes(stack, [left, right]).len(),
                _ => 1,
            };
            let (operands, count) = (tensor.source.operands(), points.len() * sumchecks);
            self.charge(count, CLAIM + POINT * operands.len() as u64)?;
            self.charge(points.len(), of_claim(segment, stack, wire))?;
            for operand in operands {
                let spreads =
                    tensor.shape.is_pairs() && !stack.circuit.tensors[operand].shape.is_pairs();
                if matches!(tensor.source, Source::Linear { .. }) && !spreads {
                    claims[operand].extend(&points);
                } else {
                    claims[operand].extend((0..count).map(|_| self.new_point()));
                }
            }
        }
        Ok(())
    }
}

/// What one claim on a tensor costs, beside handing it on.
fn of_claim(segment: &Segment, stack: &Stack, wire: Wire) -> u64 {
    let (plan, copies) = (&segment.plan, stack.stages.len());
    let tensor = &stack.circuit.tensors[wire];
    let entries = tensor.shape.size();
    let len = |shape: &Shape, axis: usize| shape.dims[axis].len as u64;
    let (shape, shape_of) = (&tensor.shape, |wire: Wire| &stack.circuit.tensors[wire].shape);
    match tensor.source {
        Source::Input
        | Source::Weight(_)
        | Source::Secret
        | Source::Span
        | Source::Hint(_)
        | Source::Private { .. } => {
            let is_irregular = stack.circuit.is_packed || stack.circuit.has_chunks;
            of_opening(&segment.row_tiling(stack, wire), copies, is_irregular)
        }
        Source::Constant(_) | Source::Public { .. } | Source::Rotation(_) | Source::Ids => {
            2 * entries
        }
        Source::Triangle => 4 * len(shape, 1),
        Source::Chosen
        | Source::BelowChosen
        | Source::Best
        | Source::BelowBest
        | Source::Rows(_) => 32 * len(shape, 0),
        Source::NoiseLead { .. } | Source::Projection { .. } => of_hashed(shape),
        Source::ChanceFactors => of_hashed(shape) + of_request(plan.instance),
        Source::ChanceOffsets => 32 * entries + of_request(plan.instance),
        Source::Allowed => {
            let (Some(constraint), Ok(lexicon)) =
                (plan.instance.rule.constraint, plan.commitment.lexicon())
            else {
                return u64::MAX;
            };
            let bytes = |id: u32| lexicon.spelling.bytes(id).len() as u64;
            let spelt: u64 = (0..lexicon.vocabulary as u32).map(bytes).sum();
            let walked: u64 = plan.instance.tokens.iter().copied().map(bytes).sum();
            let states = len(shape, 0).min(constraint.states().len() as u64);
            states * (len(shape, 1) / 4 + spelt / 64) + 2 * len(shape, 1) + walked / 16
        }
        Source::Linear { ref terms, .. } => (1 + 2 * terms.len() as u64) * of_ones(shape),
        Source::Product(left, right) if stack.makes_pairs([left, right]) => {
            8 * len(shape_of(right), 0)
        }
        Source::Gather(x, _) => 2 * len(shape, 0) + 4 * len(shape_of(x), 0),
        Source::Pick(x, picks) => {
            let (from, rest) = shape_of(x).dims.split_at(picks.operand_axes());
            let slices = |dims: &[Dim]| dims.iter().map(|dim| dim.len as u64).product::<u64>();
            let picked = slices(&shape.dims[..shape.rank() - rest.len()]);
            4 * (plan.lengths().rows as u64 + picked + slices(from))
        }
        Source::Earlier { of, horizon, .. } => {
            let import = |passage| {
                let shape = plan.imported_shape(passage, stack.stages[0], of);
                let tiling = Tiling::new(&shape, plan.before[passage].row_bits);
                TENSOR + 4 * len(&shape, 0) + of_opening(&tiling, copies, false)
            };
            plan.imports(horizon).map(import).sum::<u64>() + 4 * len(shape, 0)
        }
        Source::Product(..) | Source::Sum(_) | Source::View(_) | Source::Joined(_) => 0,
    }
}

/// An entry is a few bytes of a hash, and a product with a small integer.
fn of_hashed(shape: &Shape) -> u64 {
    shape.size() / 4 + 2 * shape.size() / shape.dims[0].len as u64
}

/// Hashing all that a draw depends on.
fn of_request(Instance { tokens, rule, texts, .. }: Instance) -> u64 {
    let states = rule.constraint.map_or(&[][..], |constraint| constraint.states());
    let spans = rule.prefix.into_iter().chain(rule.span);
    let spans = spans.map(|span| span.rows.len() + span.secret_rows.len()).sum::<usize>();
    (tokens.len()
        + spans
        + 32 * texts.len()
        + states.iter().map(|state| 1 + state.next.len()).sum::<usize>()) as u64
}

/// Evaluating the tensor of ones.
fn of_ones(shape: &Shape) -> u64 {
    shape.position(Axis::EARLIER).map_or(0, |position| 4 * shape.dims[position].len as u64)
}

fn of_table(segment: &Segment, table: TableId) -> u64 {
    match table {
        TableId::Range { .. } => 0,
        TableId::Function(table) => {
            segment.plan.program().graph().tables[table].values.len() as u64
        }
        TableId::Decay { decay, .. } => 1 << decay.short_bits(),
    }
}

/// A claim on committed tensors. Each way that their edges can cut a tile makes a term.
fn of_opening(tiling: &Tiling, copies: usize, is_irregular: bool) -> u64 {
    let (shape, tiles) = (&tiling.shape, tiling.count());
    // An axis that its tiles do not fill gives two extents.
    let extents = |axes: usize| {
        let dims = shape.dims.iter().zip(&tiling.bits).take(axes);
        1 << dims.filter(|(dim, bits)| dim.len >> **bits > 0 && dim.len % (1 << **bits) > 0).count()
    };
    let rows = (32 + ROW * tiles).saturating_mul(copies as u64);
    let of_whole_tiles = rows.saturating_add(POINT + tiles.min(extents(shape.rank())) * TERM);
    let ([.., height, width], true) = (&tiling.bits[..], shape.is_pairs()) else {
        return of_whole_tiles;
    };

    // The diagonal, and a window's edge, each cut a few tiles of a strip, and later strips alike.
    let (tall, wide) = (1 << height.saturating_sub(*width), 1 << width.saturating_sub(*height));
    let strips = (shape.rows().div_ceil(1 << height) as u64).min(2 * wide + 2);
    let edges = if windowed_rows(shape) > 0 { 2 } else { 1 };
    // The edges of a pack's texts, or of chunks, can cut each tile of a matrix in a way of its own.
    let of_matrix =
        if is_irregular { tiling.count_in_matrix() } else { edges * (tall + 1) * strips };
    let cuts = tiles.min(extents(shape.rank() - 2) * of_matrix);
    // Each tile on a window's edge is cut row by row.
    let of_cuts = cuts * (TERM + (4 << height) + (4 << width)) + tall * windowed_rows(shape);
    of_whole_tiles.saturating_add(of_cuts)
}

/// The rows of pairs from which a window takes any, and else 0.
fn windowed_rows(shape: &Shape) -> u64 {
    if shape.band == Band::default() { 0 } else { shape.rows() as u64 }
}
