//! What the proof of a tensor program claims.

use serde::{Deserialize, Serialize};
use sworn_program::circuit::Lengths;
use sworn_program::{Flow, Rule};

use super::statement::{check_model_and_nonce, require};
use super::{Instance, Kind, Provable};
use crate::{Commitment, ModelId, Rejection};

/// Some private inputs in their ranges, with these public inputs, give these outputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TensorStatement {
    pub model_id: ModelId,
    /// The entries of each public input and each output, in the order of their nodes.
    pub public: Vec<i64>,
    pub nonce: Option<String>,
}

impl TensorStatement {
    /// The most that a proof's header may have. An entry takes up to ten.
    pub fn header_bytes(commitment: &Commitment) -> u64 {
        4096 + 10 * commitment.program().public_entries() as u64
    }
}

impl Provable for TensorStatement {
    const KIND: Kind = Kind { name: "proof of a tensor program", magic: *b"SWORNTEN" };

    type Version1 = Self;

    fn check(&self, commitment: &Commitment) -> Result<(), Rejection> {
        check_model_and_nonce(commitment, self.model_id, self.nonce.as_deref())?;
        let program = commitment.program();
        require(!program.graph().is_model(), "the commitment is of a language model")?;
        require(
            self.public.len() == program.public_entries(),
            "it has too few or too many values",
        )?;
        // An output may be any i64.
        program.ports().into_iter().filter(|port| port.flow == Flow::PublicInput).try_for_each(
            |port| {
                let mut entries = self.public[port.entries].iter();
                let is_in_range = entries.all(|entry| port.interval.contains((*entry).into()));
                require(is_in_range, "a public input is outside its range")
            },
        )
    }

    fn instance(&self) -> Instance<'_> {
        Instance { public: &self.public, ..Instance::new(&[], Lengths::NONE, Rule::GREEDY) }
    }
}
