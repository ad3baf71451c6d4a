//! Runs a tensor program.

use sworn_backend::Algebra;
use sworn_program::Flow;
use sworn_program::circuit::Lengths;
use sworn_verifier::{Provable, TensorStatement};

use crate::forward::{Pass, Schedule, kept};
use crate::{Prover, Result};

impl<B: Algebra> Prover<B> {
    /// Writes the outputs into a statement that has the public inputs, and any values in the
    /// outputs' places. `private` has every entry of the private inputs.
    pub fn write_outputs(
        &mut self,
        statement: &mut TensorStatement,
        private: &[i64],
    ) -> Result<()> {
        let _span = tracing::info_span!("evaluate").entered();
        statement.check(self.key.commitment())?;
        self.keep_weights(self.stages())?;
        let circuit = self.program().lower_for_values(0, Lengths::NONE, None);
        let mut outputs = self.program().ports();
        outputs.retain(|port| port.flow == Flow::Output);
        let schedule =
            Schedule::keeping(&circuit, outputs.iter().map(|port| circuit.results[port.node]));
        let mut pass = Pass::of_instance(self, statement.instance(), private, None);
        let tensors = pass.run(0, &circuit, &schedule, None)?;
        pass.finish()?;
        for port in outputs {
            let entries = self.backend.download(kept(&tensors, circuit.results[port.node]))?;
            for (place, entry) in statement.public[port.entries].iter_mut().zip(entries) {
                *place = entry.try_into().expect("an output's limits are those of 64 bits");
            }
        }
        Ok(())
    }
}
