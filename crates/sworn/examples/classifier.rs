//! Proves the class that a ReLU network with secret weights gives to a picture.
//!
//! `cargo run --release --package sworn --example classifier`

use sworn::Device;
use sworn::operators::{Builder, Commitment, Key, Program, Prover, verify};

const CLASSES: [&str; 2] = ["a horizontal bar", "a vertical bar"];
/// A weight of this size stands for 1.
const ONE: i64 = 1000;

/// Both sides know the network's shape.
fn network() -> sworn::Result<Program> {
    let mut builder = Builder::new();
    let pixels = builder.public_input("pixels", &[1, 9], 9)?;
    let first = builder.weight("first", &[9, 6], 16)?;
    let bias = builder.weight("bias", &[6], 24)?;
    let second = builder.weight("second", &[6, 2], 16)?;

    let sums = builder.matmul(pixels, first)?;
    let sums = builder.add(sums, bias)?;
    let hidden = builder.relu(sums, ONE as u64)?;
    let scores = builder.matmul(hidden, second)?;
    let class = builder.argmax(scores)?;
    builder.output("class", class)?;
    Ok(builder.finish()?)
}

/// Each hidden unit fires when one row, or one column, of the 3 × 3 picture is bright.
fn commit_to_weights() -> sworn::Result<Key> {
    let is_on_line = |pixel, unit| unit == pixel / 3 || unit == 3 + pixel % 3;
    let first: Vec<_> = (0..9 * 6).map(|at| ONE * i64::from(is_on_line(at / 6, at % 6))).collect();
    let second: Vec<_> = (0..6 * 2).map(|at| ONE * i64::from(at / 6 == at % 2)).collect();
    let weights = [("first", &first[..]), ("bias", &[-400 * ONE; 6]), ("second", &second)];
    Key::ephemeral(&network()?, &weights, &Device::cpu())
}

fn proven_class(pixels: [i64; 9]) -> sworn::Result<&'static str> {
    let key = commit_to_weights()?;
    let published = key.commitment().as_bytes().to_vec();
    let (_, proof) = Prover::new(key, Device::cpu())?.prove(&[("pixels", &pixels)], None)?;

    let commitment = Commitment::from_bytes(&published)?;
    let statement = verify(&commitment, &proof)?;
    assert!(commitment.is_of(&network()?) && statement.values["pixels"] == pixels);
    Ok(CLASSES[statement.values["class"][0] as usize])
}

fn main() -> sworn::Result<()> {
    let pixels = [12, 240, 30, 0, 255, 41, 8, 201, 0];
    println!("Proved: the committed network calls {pixels:?} {}.", proven_class(pixels)?);
    Ok(())
}

#[test]
fn each_bar_gets_its_class() {
    assert_eq!(proven_class([0, 0, 0, 9, 0, 0, 255, 230, 250]).unwrap(), CLASSES[0]);
    assert_eq!(proven_class([0, 0, 250, 9, 0, 222, 0, 30, 250]).unwrap(), CLASSES[1]);
}
