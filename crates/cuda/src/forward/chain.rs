//! Links that a kernel applies to its own results: the twin of `kernels/forward/chain.cuh`.

use sworn_backend::{Action, Bits, Label, Link, Output, Result, Tensor};
use sworn_math::{Interval, Shape};

use super::functions::Kind;
use super::target::{ENTRY_THREADS, Target, encode};
use crate::Cuda;
use crate::runtime::{Grid, Kernel, constant};
use crate::tensor::{Divisor, Precision, Storage, TensorView, volume};

const FOLLOW: Kernel<Follow> = Kernel::overlapping("forward/chain.cu", "follow");
const MOST_STEPS: usize = constant!("forward/chain.cuh", MOST_LINKS);
/// A chain saves launches, but works in 128 bits. Past this size each operation's kernel is faster.
const MOST_ENTRIES: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
#[repr(u32)]
enum Act {
    #[default]
    Linear,
    Times,
    Map,
    LookUp,
}

/// A link with at most one operand.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Step {
    factor: i128,
    operand_factor: i128,
    constant: i128,
    mask: i128,
    low: i128,
    high: i128,
    operand: TensorView,
    inner: Divisor,
    len: Divisor,
    label: u64,
    action: Act,
    function: Kind,
    shift: u32,
    checks: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Chain {
    steps: [Step; MOST_STEPS],
    count: u32,
}

#[repr(C)]
struct Follow {
    target: Target,
    chain: Chain,
    source: TensorView,
    entries: u64,
    parts: u32,
}

impl Step {
    /// None unless the operand's axes are neighbours in the result, in their order.
    fn with(self, operand: &Tensor<Cuda>, shape: &Shape) -> Option<Self> {
        let (own, all) = (&operand.shape.dims[..], &shape.dims[..]);
        let inner = match shape.is_pairs() {
            true => (operand.shape == *shape).then_some(1)?,
            false => {
                volume(&all[(own.len()..=all.len()).find(|end| all[..*end].ends_with(own))?..])
            }
        };
        let (inner, len) = (Divisor::new(inner), Divisor::new(operand.shape.entries()));
        Some(Self { operand: TensorView::of(operand), inner, len, ..self })
    }

    /// Those of a link whose x has these bounds, if kernels can do it.
    fn all(Link { action, output }: &Link<Cuda>, x: Interval) -> Option<Vec<Self>> {
        let (Interval { low, high }, label) = (output.bounds, encode(output.label));
        let step = Self { factor: 1, mask: -1, low, high, label, ..Self::default() };
        Some(match action {
            Action::Linear { factor, others, constant, bits: Bits { shift, width } } => {
                let terms = others.iter().map(|(factor, other)| (factor, other.bounds));
                let terms = terms.chain([(factor, x)]).map(|(by, x)| x.times(Interval::point(*by)));
                let checks =
                    terms.fold(Interval::point(*constant), Interval::plus) == Interval::ALL;
                let part = Self { low: i128::MIN, high: i128::MAX, checks: checks.into(), ..step };
                let add = |(by, other): &(i128, _)| {
                    Self { operand_factor: *by, ..part }.with(other, &output.shape)
                };
                let mut steps = others.iter().map(add).collect::<Option<Vec<_>>>()?;
                let last = steps.pop().unwrap_or(part);
                let mask = width.map_or(-1, |width| !(-1 << width));
                steps.push(Self { low, high, mask, shift: (*shift).min(127), ..last });
                (steps[0].factor, steps[0].constant) = (*factor, *constant);
                steps
            }
            Action::Times(other) => {
                let checks = (x.times(other.bounds) == Interval::ALL).into();
                vec![Self { action: Act::Times, checks, ..step }.with(other, &output.shape)?]
            }
            Action::Map(function) => {
                let (function, constant) = Kind::of(*function);
                vec![Self { action: Act::Map, function, constant, ..step }]
            }
            Action::LookUp { table, lowest } => {
                let (operand, len) = (TensorView::of(table), Divisor::new(table.shape.entries()));
                vec![Self { action: Act::LookUp, operand, len, constant: (*lowest).into(), ..step }]
            }
        })
    }
}

impl Chain {
    /// With how many of the first links it has.
    fn after(first: &Output, links: &[Link<Cuda>]) -> (Self, usize) {
        let (mut chain, mut x) = (Self::default(), first.bounds);
        for (taken, link) in links.iter().enumerate() {
            assert_eq!(link.output.shape.entries(), first.shape.entries());
            let room = &mut chain.steps[chain.count as usize..];
            let fits =
                |steps: &Vec<_>| steps.len() <= room.len() && first.shape.entries() <= MOST_ENTRIES;
            let Some(steps) = Step::all(link, x).filter(fits) else { return (chain, taken) };
            room[..steps.len()].copy_from_slice(&steps);
            (chain.count, x) = (chain.count + steps.len() as u32, link.output.bounds);
        }
        (chain, links.len())
    }
}

impl Cuda {
    /// As [`produce`](Self::produce) and then the links, for kernels that store through a chain.
    pub(super) fn produce_through(
        &self,
        output: &Output,
        precision: Precision,
        links: &[Link<Self>],
        fill: impl FnOnce(Target, Chain) -> Result<()>,
    ) -> Result<Tensor<Self>> {
        let (chain, taken) = Chain::after(output, links);
        let last = links[..taken].last().map_or(output, |link| &link.output);
        let buffer = self.buffer(Storage::holding(last.bounds), output.shape.entries())?;
        fill(Target::new(self, &buffer, output, precision), chain)?;
        follow(self, last.tensor(buffer), &links[taken..])
    }
}

pub fn follow(cuda: &Cuda, x: Tensor<Cuda>, links: &[Link<Cuda>]) -> Result<Tensor<Cuda>> {
    let Some((first, rest)) = links.split_first() else { return Ok(x) };
    let same = Output { shape: x.shape.clone(), bounds: x.bounds, label: Label::LAST };
    match Chain::after(&same, links) {
        // One operation's own kernel is faster.
        (_, 0 | 1) => follow(cuda, first.apply(cuda, &x)?, rest),
        _ => sum_and_follow(cuda, &x, &same, links),
    }
}

/// The source is a stack of parts with the output's shape. Their sum cannot overflow.
pub fn sum_and_follow(
    cuda: &Cuda,
    source: &Tensor<Cuda>,
    output: &Output,
    links: &[Link<Cuda>],
) -> Result<Tensor<Cuda>> {
    let entries = output.shape.entries();
    let (parts, source) =
        ((source.shape.entries() / entries.max(1)) as u32, TensorView::of(source));
    cuda.produce_through(output, Precision::I128, links, |target, chain| {
        let follow = Follow { target, chain, source, entries: entries as u64, parts };
        // SAFETY: the source has each entry in each part, and a step reads within its operand's length.
        unsafe { cuda.launch(&FOLLOW, Grid::covering(entries, ENTRY_THREADS), &follow) }
    })
}
