//! Products with the experts that each row has chosen.

use sworn_backend::{Link, Output, Result, Spread, Tensor};

use super::{MOST_TERMS, PairsIn, Plan, tiles, vector};
use crate::Cuda;
use crate::forward::chain::{follow, sum_and_follow};
use crate::tensor::{Precision, Routes, Storage};

/// Up to this many choices for each expert, tiles would be mostly padding.
const FEW: usize = 4;

pub fn routed(
    cuda: &Cuda,
    spread: Spread<Cuda>,
    weight: &Tensor<Cuda>,
    output: &Output,
    links: &[Link<Cuda>],
) -> Result<Tensor<Cuda>> {
    let terms = spread.terms();
    let is_fast = super::can_read_in_place(weight, terms)
        && terms <= MOST_TERMS
        && spread.x.buffer.storage != Storage::Scaled
        && Routes::can_hold(spread);
    if !is_fast {
        return follow(cuda, spread.times_each_expert(cuda, weight, output)?, links);
    }
    let is_vector = spread.choices() <= FEW * spread.experts();
    let routes = Routes::find(cuda, spread, !is_vector)?;
    let (&[row, choice, _], &[_, column, term]) =
        (&spread.selector.shape.dims[..], &weight.shape.dims[..])
    else {
        unreachable!("a selector and a weight of experts have three axes")
    };
    let plan = Plan {
        left: spread.x,
        right: weight,
        matrices: vec![],
        rows: vec![row, choice],
        columns: vec![column],
        terms: vec![term],
        pairs_in: PairsIn::Neither,
        pairs: None,
        reads_weight: true,
        routes: Some(&routes),
    };
    let multiply = |output: &Output, links| {
        if is_vector {
            return cuda.produce_through(output, Precision::I128, links, |target, chain| {
                vector::multiply(cuda, &plan, target, chain, &output.shape)
            });
        }
        let fill = |target| tiles::multiply(cuda, &plan, target, &output.shape);
        follow(cuda, cuda.produce(output, Precision::I128, fill)?, links)
    };
    if output.shape.has(choice.axis) {
        return multiply(output, links);
    }
    let each = spread.each_choice([choice, row, column].into_iter().collect(), output.label);
    sum_and_follow(cuda, &multiply(&each, &[])?, output, links)
}
