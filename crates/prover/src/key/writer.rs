//! Commits to weights one at a time, and writes the key as it goes.

use std::io::Write;

use sworn_backend::{Algebra, Label, Output, Weight};
use sworn_math::{Encoding, Shape, Tiling};
use sworn_program::{Program, Range, SECRET_BITS};
use sworn_verifier::format::push_section;
use sworn_verifier::{Commitment, Description};
use zeroize::Zeroizing;

use super::secrets::Secrets;
use super::{ALIGNMENT, Key, fits, sizes};
use crate::generators::prepare_generators;
use crate::{Error, Interrupt, Randomness, Result};

#[derive(Clone, Copy)]
pub enum Blinding {
    Hiding(Randomness),
    /// No blinders, so that anyone with the weights can recompute the commitment.
    Public,
}

pub struct KeyWriter<'a, B: Algebra, W> {
    backend: &'a B,
    program: &'a Program,
    generators: B::Generators,
    row_bits: usize,
    secrets: Secrets,
    /// The stage, slot and shape of each weight that is still to come.
    remaining: std::vec::IntoIter<(usize, usize, Shape)>,
    rows: Vec<Encoding>,
    multiplier_counts: Vec<u8>,
    file: HashedFile<W>,
}

impl<'a, B: Algebra, W: Write> KeyWriter<'a, B, W> {
    pub fn new(backend: &'a B, program: &'a Program, blinding: Blinding, file: W) -> Result<Self> {
        let row_bits = sizes::row_bits(program);
        let (randomness, is_hiding) = match blinding {
            Blinding::Hiding(randomness) => (randomness, true),
            Blinding::Public => (Randomness::System, false),
        };
        let weights = (0..program.stages()).flat_map(|stage| {
            let shapes = program.weight_shapes(stage).into_iter().enumerate();
            shapes.map(move |(slot, shape)| (stage, slot, shape))
        });
        let mut file = HashedFile { file, hasher: Zeroizing::default() };
        file.write(&Key::KIND.start())?;
        Ok(Self {
            backend,
            program,
            generators: prepare_generators(backend, 1 << row_bits)?,
            row_bits,
            secrets: Secrets { seed: randomness.seed(usize::MAX)?, is_hiding },
            remaining: weights.collect::<Vec<_>>().into_iter(),
            rows: Vec::new(),
            multiplier_counts: Vec::new(),
            file,
        })
    }

    /// The stage and slot of the weight that [`push`](Self::push) takes next.
    pub fn next_weight(&self) -> Option<(usize, usize)> {
        self.remaining.as_slice().first().map(|(stage, slot, _)| (*stage, *slot))
    }

    pub fn push(&mut self, weight: &Weight) -> Result<()> {
        Interrupt::check()?;
        let (stage, slot, shape) = self.remaining.next().expect("the program has another weight");
        if !fits(weight, &shape) {
            return Err(Error::WeightShape { stage: self.program.stage_name(stage), slot });
        }
        tracing::info_span!("commit rows").in_scope(|| {
            let tiling = Tiling::new(&shape, self.row_bits);
            let tensor = self.backend.upload_weight(weight, &shape)?;
            let blinders = self.secrets.weight_blinders(stage, slot, tiling.tiles());
            let rows =
                self.backend.commit_tiles(&self.generators, &[(&tensor, &tiling)], &blinders);
            rows.map(|rows| self.rows.extend(rows))
        })?;

        let _span = tracing::info_span!("write key").entered();
        let multipliers = match weight {
            Weight::Scaled { values, multipliers } => {
                self.file.write_aligned(values)?;
                self.file.write_aligned(multipliers)?;
                multipliers.len() / size_of::<i32>()
            }
            Weight::Wide { values } => self.file.write_aligned(values).map(|()| 0)?,
        };
        self.multiplier_counts.extend((multipliers as u32).to_le_bytes());
        Ok(())
    }

    /// Ends the key, and returns the commitment's file.
    pub fn finish(mut self, description: &Description) -> Result<Vec<u8>> {
        assert!(self.next_weight().is_none(), "every weight has been pushed");
        Interrupt::check()?;
        if self.program.has_secret() {
            self.commit_secret()?;
        }
        let commitment = Commitment::encode(description, self.program, self.row_bits, &self.rows);
        Commitment::from_bytes(&commitment)?;

        let offset = self.file.hasher.count();
        let mut section = Vec::new();
        push_section(&mut section, &commitment);
        self.file.write(&section)?;
        let mut seed = Zeroizing::new(Vec::with_capacity(64));
        push_section(&mut seed, &*self.secrets.seed);
        seed.extend(u32::from(self.secrets.is_hiding).to_le_bytes());
        self.file.write(&seed)?;
        self.file.write(&self.multiplier_counts)?;
        self.file.write(&offset.to_le_bytes())?;
        let checksum = self.file.hasher.finalize();
        self.file.write(checksum.as_bytes())?;
        self.file.file.flush()?;
        Ok(commitment)
    }

    fn commit_secret(&mut self) -> Result<()> {
        let tiling = Commitment::secret_tiling(self.row_bits);
        let bounds = Range::unsigned(SECRET_BITS).interval();
        let output = Output { shape: tiling.shape.clone(), bounds, label: Label::default() };
        let secret = self.backend.upload(&self.secrets.secret(), &output)?;
        let blinders = self.secrets.secret_blinders(tiling.tiles());
        self.rows.extend(self.backend.commit_tiles(
            &self.generators,
            &[(&secret, &tiling)],
            &blinders,
        )?);
        Ok(())
    }
}

struct HashedFile<W> {
    file: W,
    hasher: Zeroizing<blake3::Hasher>,
}

impl<W: Write> HashedFile<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.hasher.update_rayon(bytes);
        Ok(self.file.write_all(bytes)?)
    }

    fn write_aligned(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.hasher.count() as usize;
        self.write(&[0; ALIGNMENT][..written.next_multiple_of(ALIGNMENT) - written])?;
        self.write(bytes)
    }
}
