//! Proofs of your own program over tensors of integers, by the protocol that proves a model.
//!
//! Build a [`Program`], commit to its weights once, then prove it for any inputs:
//!
//! ```
//! # #[cfg(feature = "prover")]
//! # fn main() -> sworn::Result<()> {
//! use sworn::Device;
//! use sworn::operators::{Builder, Commitment, Key, Prover, verify};
//!
//! let mut builder = Builder::new();
//! let x = builder.public_input("x", &[1, 3], 16)?;
//! let w = builder.weight("w", &[3, 2], 16)?;
//! let product = builder.matmul(x, w)?;
//! let y = builder.relu(product, 1000)?;
//! builder.output("y", y)?;
//! let program = builder.finish()?;
//!
//! let key = Key::ephemeral(&program, &[("w", &[500, -500, 250, -250, 0, 7])], &Device::cpu())?;
//! let published = key.commitment().as_bytes().to_vec();
//! let (_, proof) = Prover::new(key, Device::cpu())?.prove(&[("x", &[3, 4, 5])], None)?;
//!
//! let commitment = Commitment::from_bytes(&published)?;
//! assert!(commitment.is_of(&program));
//! let statement = verify(&commitment, &proof)?;
//! assert_eq!(statement.values["x"], [3, 4, 5]);
//! assert_eq!(statement.values["y"], [3, 0]);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "prover"))]
//! # fn main() {}
//! ```
//!
//! Attention over a stack of two heads, with hidden inputs and no weights:
//!
//! ```
//! # #[cfg(feature = "prover")]
//! # fn main() -> sworn::Result<()> {
//! use sworn::Device;
//! use sworn::operators::{Builder, Key, Prover, Softmax, verify};
//!
//! let mut builder = Builder::new();
//! let [q, k, v] = ["q", "k", "v"].map(|name| builder.private_input(name, &[2, 2, 1], 12));
//! let y = builder.causal_attention([q?, k?, v?], &Softmax::new(256.0 * 256.0))?;
//! builder.output("y", y)?;
//!
//! let key = Key::ephemeral(&builder.finish()?, &[], &Device::cpu())?;
//! let mut prover = Prover::new(key, Device::cpu())?;
//! let (q, k, v) = ([256; 4], [0, 0, 0, 256], [10, 30, 0, 1000]);
//! let (_, proof) = prover.prove(&[("q", &q), ("k", &k), ("v", &v)], None)?;
//! assert_eq!(verify(prover.commitment(), &proof)?.values["y"], [10, 20, 0, 731]);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "prover"))]
//! # fn main() {}
//! ```

#[cfg(feature = "prover")]
mod prove;
mod verify;

pub use sworn_operators::{BuildError, Builder, Digits, Program, Softmax, Tensor};
pub use verify::{Commitment, Statement, open_proof, verify};

#[cfg(feature = "prover")]
pub use self::prove::{Key, Prover, commit};

/// Why the values that were given for a tensor cannot be used. It never shows a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum ValueError {
    #[error("is not one of those that the program takes here")]
    Unknown,
    #[error("must be given once, and was given {0} times")]
    Count(usize),
    #[error("has {found} entries, and its shape has {expected}")]
    #[non_exhaustive]
    Length { expected: usize, found: usize },
    #[error("has an entry outside its declared width, at index {index}")]
    #[non_exhaustive]
    OutOfRange { index: usize },
}
