//! The one way for a message to reach the verifier, and for a challenge to leave it.

mod hidden;
mod masking;
mod products;
mod reader;
mod requests;
mod transcript;

pub use hidden::Hidden;
pub(crate) use masking::Masking;
pub(crate) use reader::ProofReader;
pub use requests::{Clear, Elements, Secrets, Sum, Summand, Weighed};
use sworn_math::{Encoding, Scalar};
pub use transcript::Transcript;

/// A source of the prover's messages, which hashes each one before the next challenge.
///
/// A request says what the message should be. The verifier ignores it; the prover answers it.
pub trait Channel {
    type Error;

    fn elements(&mut self, request: Elements, count: usize) -> Result<Vec<Encoding>, Self::Error>;

    /// Each value plus the next unused pad.
    fn masked(&mut self, request: Secrets, count: usize) -> Result<Vec<Scalar>, Self::Error>;

    fn clear(&mut self, request: Clear, count: usize) -> Result<Vec<Scalar>, Self::Error>;

    /// Says which sum the next rounds are about. Nothing is sent.
    fn begin(&mut self, sum: Sum) -> Result<(), Self::Error>;

    /// A public value that only the final equation needs. No message depends on it, so a prover
    /// does not compute it.
    fn checked_against(&self, value: impl FnOnce() -> Scalar) -> Scalar {
        value()
    }

    fn challenge(&mut self) -> Scalar;
}
