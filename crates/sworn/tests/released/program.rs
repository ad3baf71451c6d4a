//! The tensor program of the stored files, and its inputs.

use sworn::operators::{self, Builder, Program, Softmax};

pub const X: (&str, &[i64]) = ("x", &[1, -2, 3, 7, 0, -1]);
pub const K: (&str, &[i64]) = ("k", &[1, 0, 2, -1, 1, 3, 1, -8, 1]);

/// It has every operator, so that `is_of` goes on knowing programs that were committed.
pub fn program() -> Result<Program, operators::BuildError> {
    let mut builder = Builder::new();
    let x = builder.public_input("x", &[2, 3], 4)?;
    let k = builder.private_input("k", &[3, 3], 4)?;
    let w = builder.weight("w", &[3, 2], 6)?;
    let w = builder.narrow(w, 6)?;
    let softmax = Softmax::new(4.0);
    let causal = builder.causal_attention([x, k, w], &softmax)?;
    let digits = operators::Digits::new(&[2, 10, 10, 3], 1, 1, &[50, 300]);
    let whole = builder.attention([x, k, w], &Softmax::with_digits(20.0, digits))?;
    let product = builder.matmul(x, w)?;
    let (relu, rescaled) = (builder.relu(product, 10)?, builder.rescale(product, 4)?);
    let shares = builder.softmax(rescaled, &softmax, 100)?;
    let best = builder.argmax(rescaled)?;
    let best = builder.lookup(best, 0, &[3, 5])?;
    let mut y = builder.multiply(causal, best)?;
    for term in [whole, relu, builder.affine(shares, 2, 1)?] {
        y = builder.add(y, term)?;
    }
    builder.output("y", y)?;
    builder.finish()
}
