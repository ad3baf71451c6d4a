//! `logits FOLDER N ID…` writes the integer model's logits after every Nth id, as little-endian `f64`.
//!
//! Its context is the text's length, so LongRoPE turns as it does in transformers.
//! `scripts/compare_families.py` runs it.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use sworn_cpu::Cpu;
use sworn_models::tensors::Checkpoint;
use sworn_models::{Architecture, Precision};
use sworn_prover::{Blinding, Key, KeyWriter, Prover};
use sworn_verifier::Description;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let mut next = || arguments.next().ok_or("usage: logits FOLDER N ID…");
    let (folder, every) = (PathBuf::from(next()?), next()?.parse()?);
    let ids = arguments.map(|id| id.parse()).collect::<Result<Vec<u32>, _>>()?;
    let config = fs::read_to_string(folder.join("config.json"))?;
    let architecture = Architecture::compile(&config, Some(ids.len()), Precision::STANDARD)?;
    let model = architecture.with_tensors(Checkpoint::open(&folder)?)?;

    let (device, mut key) = (Cpu::new(), Vec::new());
    let mut writer = KeyWriter::new(&device, model.program(), Blinding::Public, &mut key)?;
    while let Some((stage, slot)) = writer.next_weight() {
        writer.push(&model.weight(stage, slot)?)?;
    }
    writer.finish(&Description::default())?;
    let mut prover = Prover::load(device, Arc::new(Key::from_bytes(key.into())?))?;

    let step = 0.5f64.powi(model.program().graph().logit_fraction_bits as i32);
    for row in prover.logits(&ids.chunks_exact(every).collect::<Vec<_>>())? {
        let bytes = row.into_iter().flat_map(|logit| (logit as f64 * step).to_le_bytes());
        io::stdout().write_all(&bytes.collect::<Vec<_>>())?;
    }
    Ok(())
}
