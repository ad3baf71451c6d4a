//! Commits to a tensor program's weights, and proves it.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use sworn_backend::Weight;
use sworn_math::Interval;
use sworn_program::Flow;
use sworn_prover::Blinding;
use sworn_verifier::{Description, TensorStatement};
use zeroize::Zeroizing;

use crate::commit::{key_in_memory, write_files};
use crate::key::read_key;
use crate::operators::{Commitment, Program, Statement, ValueError, verify};
use crate::prover::explain;
use crate::{CommitOptions, Device, Error, Result};
use sworn_engine::{Committed, Engine};

/// Each tensor's name, and its entries in row-major order.
type Named<'a> = &'a [(&'a str, &'a [i64])];

/// Writes `NAME.key`, which only its owner may read, and `NAME.commitment`.
pub fn commit(
    program: &Program,
    weights: &[(&str, &[i64])],
    name: impl AsRef<Path>,
    options: &CommitOptions,
    device: &Device,
) -> Result<Commitment> {
    let write = key_writer(program, weights, device)?;
    write_files(name.as_ref(), options, write, Commitment::from_bytes)
}

fn key_writer(
    program: &Program,
    given: Named,
    device: &Device,
) -> Result<impl FnOnce(Blinding, &mut dyn Write) -> Committed> {
    let declared = program.weights().iter().zip(program.loaded().weight_shapes(0));
    let declared =
        declared.map(|((name, range), shape)| (&**name, shape.entries(), range.interval()));
    let weights = in_declared_order(declared.collect(), given)?;
    Ok(move |blinding, key: &mut dyn Write| {
        let weight = |_, slot: usize| Ok(Weight::wide(weights[slot].to_vec()));
        device.0.commit(program.loaded(), &Description::default(), &weight, blinding, key)
    })
}

/// A tensor program's weights, the seed that hides them, and its commitment.
pub struct Key {
    inner: Arc<sworn_prover::Key>,
    commitment: Commitment,
}

debug_by_name!(Key);

impl Key {
    /// Maps a key's file, and checks every byte of it against its checksum.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(read_key(path.as_ref())?)
    }

    /// Commits without writing a file. The key cannot be saved.
    pub fn ephemeral(
        program: &Program,
        weights: &[(&str, &[i64])],
        device: &Device,
    ) -> Result<Self> {
        let write = key_writer(program, weights, device)?;
        let bytes = weights.iter().map(|(_, entries)| size_of_val(*entries)).sum();
        Self::new(key_in_memory(bytes, write)?)
    }

    fn new(inner: sworn_prover::Key) -> Result<Self> {
        let commitment = Commitment::from_bytes(inner.commitment_bytes())?;
        Ok(Self { inner: Arc::new(inner), commitment })
    }

    /// What to publish.
    pub fn commitment(&self) -> &Commitment {
        &self.commitment
    }
}

/// A tensor program's weights on a device.
pub struct Prover {
    key: Key,
    engine: Box<dyn Engine>,
    /// Room for the private inputs. A large buffer's first use costs more than its copy does.
    private: Zeroizing<Vec<i64>>,
}

debug_by_name!(Prover);

impl Prover {
    /// The weights go to the device on first use.
    pub fn new(key: Key, device: Device) -> Result<Self> {
        let engine = device.0.load(Arc::clone(&key.inner)).map_err(Error::prover)?;
        let ports = key.inner.commitment().program().ports();
        let hidden = ports.iter().filter(|port| !port.is_public()).map(|port| port.entries.len());
        Ok(Self { private: Zeroizing::new(vec![0; hidden.sum()]), key, engine })
    }

    /// What the proofs verify against.
    pub fn commitment(&self) -> &Commitment {
        self.key.commitment()
    }

    /// Runs the program on its public and private inputs, and returns the statement and its proof,
    /// which it has verified.
    pub fn prove(
        &mut self,
        inputs: &[(&str, &[i64])],
        nonce: Option<&str>,
    ) -> Result<(Statement, Vec<u8>)> {
        let (_, proof) = self.prove_unchecked(inputs, nonce)?;
        Ok((verify(self.commitment(), &proof).map_err(Error::faulty)?, proof))
    }

    /// The same with no check. After a fault of the hardware, a proof that does not verify can show
    /// secrets, so [`verify`] it before you hand it on.
    pub fn prove_unchecked(
        &mut self,
        inputs: &[(&str, &[i64])],
        nonce: Option<&str>,
    ) -> Result<(Statement, Vec<u8>)> {
        let program = self.key.inner.commitment().program();
        let mut ports = program.ports();
        ports.retain(|port| port.flow != Flow::Output);
        let declared = ports.iter().map(|port| (port.name, port.entries.len(), port.interval));
        let inputs = in_declared_order(declared.collect(), inputs)?;

        let mut public = vec![0; program.public_entries()];
        for (port, entries) in ports.into_iter().zip(inputs) {
            let all = if port.is_public() { &mut public } else { &mut *self.private };
            all[port.entries].copy_from_slice(entries);
        }
        let (model_id, nonce) = (self.commitment().id().0, nonce.map(String::from));
        let mut statement = TensorStatement { model_id, public, nonce };
        let proof = self.engine.prove_tensors(&mut statement, &self.private);
        self.private.fill(0);
        let proof = proof.map_err(|error| explain(error, u64::MAX))?;
        Ok((self.commitment().by_name(statement), proof))
    }
}

/// Each declaration is a name, a number of entries and their interval.
fn in_declared_order<'a>(
    declared: Vec<(&str, usize, Interval)>,
    given: Named<'a>,
) -> Result<Vec<&'a [i64]>> {
    let error = |name: &str, problem| Error::Values { name: name.into(), problem };
    let is_declared = |name| declared.iter().any(|(known, ..)| *known == name);
    if let Some((name, _)) = given.iter().find(|(name, _)| !is_declared(*name)) {
        return Err(error(name, ValueError::Unknown));
    }
    let find = |&(name, expected, interval): &(&str, usize, Interval)| {
        let matches: Vec<_> = given.iter().filter(|(other, _)| *other == name).collect();
        let [&(_, entries)] = matches[..] else {
            return Err(error(name, ValueError::Count(matches.len())));
        };
        if entries.len() != expected {
            return Err(error(name, ValueError::Length { expected, found: entries.len() }));
        }
        let is_outside = |entry: &i64| !interval.contains((*entry).into());
        let outside = entries.par_iter().with_min_len(1 << 16).position_first(is_outside);
        outside.map_or(Ok(entries), |index| Err(error(name, ValueError::OutOfRange { index })))
    };
    declared.iter().map(find).collect()
}
