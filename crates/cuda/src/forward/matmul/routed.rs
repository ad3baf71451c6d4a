//! Products with the experts that each row has chosen.

use sworn_backend::{Link, Output, Result, Spread, Tensor};

use super::{MOST_TERMS, PairsIn, Plan, tiles, vector};
use crate::Cuda;
use crate::forward::chain::{follow, sum_and_follow};
use crate::tensor::{Precision, Routes, Sorting, Storage};

/// Up to this many choices for each expert, tiles would be mostly padding.
const FEW: usize = 32;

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
        let routes = spread.routes(cuda)?;
        return follow(
            cuda,
            spread.times_each_expert(cuda, routes.as_deref(), weight, output)?,
            links,
        );
    }
    let sorting = match spread.choices().div_ceil(spread.experts()) {
        ..=1 if vector::kernel_name(spread.x).is_some() => None,
        ..=FEW => Some(Sorting::InRuns),
        _ => Some(Sorting::InTiles),
    };
    let routes = Routes::find(cuda, spread, sorting)?;
    let [row, choice, column, term] = spread.dims(weight);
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
        if sorting.is_none() {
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
