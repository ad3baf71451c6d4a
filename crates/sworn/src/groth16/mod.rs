//! Groth16 with the files of circom and snarkjs, on BN254 and BLS12-381, and the computation of the
//! Coda/Mina SNARK challenge. It has nothing to do with proofs of a language model's answers.
//!
//! A key loads once and serves any number of proofs, from any thread:
//!
//! ```no_run
//! # fn main() -> sworn::Result<()> {
//! use sworn::groth16::{ProvingKey, Witness};
//!
//! let key = ProvingKey::open("circuit.zkey", &sworn::Device::cpu())?;
//! for path in ["first.wtns", "second.wtns"] {
//!     let (proof, public) = key.prove(&Witness::open(path)?)?;
//!     key.verifying_key().verify(&public, &proof)?;
//!     println!("{}{}", proof.to_json(), public.to_json());
//! }
//! # Ok(())
//! # }
//! ```

mod challenge;
pub(crate) mod device;
mod prove;
pub(crate) mod save;
mod verify;

use std::fmt::Display;
use std::path::Path;

pub use challenge::{ChallengeCurve, ChallengeParameters};
pub use prove::{ProvingKey, Witness};
pub use verify::{Proof, PublicSignals, VerifyingKey};

use sworn_groth16::Mapped;

use crate::{Cause, Error, Rejection, Result};

fn read_mapped<T>(
    path: &Path,
    read: impl FnOnce(&Mapped) -> sworn_groth16::Result<T>,
) -> Result<T> {
    let file =
        sworn_groth16::map(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
    read(&file).map_err(about(path.display()))
}

/// Names the file or the bytes that an error speaks of.
fn about(what: impl Display) -> impl Fn(sworn_groth16::Error) -> Error {
    use sworn_groth16::Error::{Malformed, OtherCircuit, Rejected, Unsatisfied};
    move |cause| {
        let unusable = |cause: Cause| Error::Groth16 { what: what.to_string(), cause };
        match cause {
            Malformed(_) | OtherCircuit(_) | Unsatisfied => unusable(cause.into()),
            Rejected(_) => Rejection::Invalid(unusable(cause.into()).into()).into(),
            _ => Error::prover(cause),
        }
    }
}
