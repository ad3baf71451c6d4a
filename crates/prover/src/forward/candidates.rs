//! The highest rank that top-k and top-p let in, for each row of ranks.

use sworn_backend::{Algebra, Bits, Function, Output, Reduction, Result, Tensor};
use sworn_math::Interval;
use sworn_program::Softmax;

const MILLION: i128 = 1_000_000;

/// `table` is the short one of the softmax's decay.
pub(super) fn last<B: Algebra>(
    backend: &B,
    softmax: Softmax,
    [ranks, table]: [&Tensor<B>; 2],
    output: &Output,
) -> Result<Tensor<B>> {
    let of_rows = |high| Output { bounds: Interval::new(0, high), ..output.clone() };
    let of_ranks = |high| Output { shape: ranks.shape.clone(), ..of_rows(high) };
    let of_top_k = softmax.top_k().map(|count| {
        let goals = backend.linear(&[], count as i128, Bits::default(), &of_rows(count as i128))?;
        backend.thresholds(ranks, None, &goals, output)
    });
    let (of_top_k, top_p) = (of_top_k.transpose()?, softmax.top_p_millionths());
    let Some(top_p) = top_p.map(i128::from) else {
        return Ok(of_top_k.expect("a rule with candidates has a top-k or a top-p"));
    };

    let (shift, highest) = (softmax.row_shift(), ranks.bounds.high);
    let rows = backend.linear(
        &[(1, ranks)],
        0,
        Bits { shift, width: None },
        &of_ranks(highest >> shift),
    )?;
    let mut masses = backend.look_up(table, 0, &rows, &of_ranks(table.bounds.high))?;
    if let Some(threshold) = &of_top_k {
        // With every rank under 2^w, ⌊(threshold − rank + 2^w) / 2^w⌋ is 1 just up to the threshold.
        let bits = Bits { shift: highest.ilog2() + 1, width: None };
        let is_within =
            backend.linear(&[(-1, ranks), (1, threshold)], 1 << bits.shift, bits, &of_ranks(1))?;
        masses = backend.einsum(&masses, &is_within, &of_ranks(table.bounds.high))?;
    }

    // The goal is ⌈top-p·total⌉.
    let most = table.bounds.high * ranks.shape.dims[1].len as i128;
    let total = backend.reduce(Reduction::Sum, &masses, &of_rows(most))?;
    let scaled = backend.linear(
        &[(top_p, &total)],
        MILLION - 1,
        Bits::default(),
        &of_rows((most + 1) * MILLION),
    )?;
    let goals = backend.map(Function::Divide { divisor: MILLION }, &scaled, &of_rows(most))?;
    backend.thresholds(ranks, Some(&masses), &goals, output)
}
