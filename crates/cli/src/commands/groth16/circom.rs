//! `sworn groth16 prove` and `verify`. Their arguments and defaults are snarkjs's.

use std::path::PathBuf;

use serde_json::json;
use sworn::groth16::{Proof, ProvingKey, PublicSignals, VerifyingKey, Witness};
use sworn::internal::ProofFiles;

use crate::error::Result;
use crate::options::machine::DeviceOption;
use crate::output::{Lines, Output};
use crate::phases::{by_name, time};

#[derive(clap::Args)]
pub struct ProveOptions {
    /// The proving key
    #[arg(value_name = "CIRCUIT.zkey", default_value = "circuit_final.zkey")]
    key: PathBuf,
    /// The value of each signal
    #[arg(value_name = "WITNESS.wtns", default_value = "witness.wtns")]
    witness: PathBuf,
    /// Where to write the proof
    #[arg(value_name = "PROOF.json", default_value = "proof.json")]
    proof: PathBuf,
    /// Where to write the public signals
    #[arg(value_name = "PUBLIC.json", default_value = "public.json")]
    public: PathBuf,
    /// Replace files that are no proof and no public signals
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(clap::Args)]
pub struct VerifyOptions {
    /// What `snarkjs zkey export verificationkey` wrote
    #[arg(value_name = "VERIFICATION_KEY.json", default_value = "verification_key.json")]
    key: PathBuf,
    /// The public signals
    #[arg(value_name = "PUBLIC.json", default_value = "public.json")]
    public: PathBuf,
    /// The proof to check
    #[arg(value_name = "PROOF.json", default_value = "proof.json")]
    proof: PathBuf,
}

pub fn prove(options: ProveOptions, output: Output) -> Result<()> {
    let device = options.device.open()?;
    let files = ProofFiles::create(&options.proof, &options.public, options.force)?;
    let timed = time(|| {
        // The witness is the smaller file, so its faults show first.
        let witness = Witness::open(&options.witness)?;
        ProvingKey::open(&options.key, &device)?.prove(&witness)
    })?;
    let (proof, public) = &timed.value;
    files.write(proof, public)?;

    let (proof_path, public_path) = (options.proof.display(), options.public.display());
    let sentence = format!("Proved in {:.2} s: {proof_path} and {public_path}.", timed.seconds);
    let json = json!({
        "public": public.decimals(),
        "seconds": timed.seconds,
        "phases": by_name(&timed.phases),
        "device": device.name(),
    });
    Ok(output.either(&json, &Lines::default().sentence(sentence))?)
}

pub fn verify(options: VerifyOptions, output: Output) -> Result<()> {
    let key = VerifyingKey::open(&options.key)?;
    let public = PublicSignals::open(&options.public)?;
    key.verify(&public, &Proof::open(&options.proof)?)?;
    let verdict = "Verified: the proof holds for this key and these public signals.";
    let json = json!({ "verified": true, "public": public.decimals() });
    Ok(output.either(&json, &Lines::default().sentence(verdict))?)
}
