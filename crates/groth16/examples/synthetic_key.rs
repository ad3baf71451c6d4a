//! Writes a BN254 key of 2^POWER signals with its witness and its verification key, for timing
//! other provers on. Anyone can forge proofs for it.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use sworn_groth16::circom::load_proving_key;
use sworn_groth16::synthetic::{Shape, Values, circom_bn254};
use sworn_groth16::{Cpu, Device};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, power, folder] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: synthetic_key POWER NEW_FOLDER".into());
    };
    let power = power.parse().ok().filter(|power: &u8| (1..=26).contains(power));
    let size = 1 << power.ok_or("POWER is from 1 to 26")?;
    let folder = Path::new(folder);
    fs::create_dir(folder)?;

    let files = circom_bn254(Shape { size, public: 1, values: Values::Uniform })?;
    let verifier = load_proving_key(&files.zkey, Device::Cpu(Cpu::detect()))?.verifying_key();
    fs::write(folder.join("verification_key.json"), verifier.to_json())?;
    fs::write(folder.join("circuit_final.zkey"), files.zkey)?;
    Ok(fs::write(folder.join("witness.wtns"), files.wtns)?)
}
