//! One attention head, with the scales and the digits that zkLLM uses.

use sworn::Device;
use sworn::operators::{Builder, Digits, Key, Program, Prover, Softmax, verify};

use crate::{Result, median, seconds, uniform};

/// An entry of this size stands for 1.
const ONE: i64 = 1 << 16;

/// Q, K and V are private, so each proof commits to them. The output is public.
fn program(tokens: usize, d: usize) -> sworn::Result<Program> {
    let digits = Digits::new(&[1 << 8, 1 << 20, 1 << 20], 1, 0, &[1 << 18, 1 << 22]);
    let mut builder = Builder::new();
    let [q, k, v] = ["q", "k", "v"].map(|name| builder.private_input(name, &[tokens, d], 20));
    let y = builder.attention([q?, k?, v?], &Softmax::with_digits((ONE * ONE) as f64, digits))?;
    builder.output("y", y)?;
    Ok(builder.finish()?)
}

pub fn run(device: Device, tokens: usize, d: usize) -> Result<()> {
    // A sum of three uniform entries in ±1 is close to a standard normal one.
    let normal = |parts: [i64; 3]| parts.iter().map(|part| part % ONE).sum();
    let [q, k, v] = [(); 3].map(|()| Vec::from_iter(uniform(tokens * d).into_iter().map(normal)));
    let inputs = [("q", &q[..]), ("k", &k), ("v", &v)];

    let key = Key::ephemeral(&program(tokens, d)?, &[], &device)?;
    let (mut prover, mut proof) = (Prover::new(key, device)?, Vec::new());
    let mut prove =
        || seconds(|| Ok(prover.prove_unchecked(&inputs, None).map(|(_, own)| proof = own)?));
    let (first, proving) = (prove()?, median(prove)?);
    let verifying = median(|| seconds(|| Ok(verify(prover.commitment(), &proof).map(drop)?)))?;
    let [first, proving, verifying] = [first, proving, verifying].map(|seconds| seconds * 1e3);
    println!(
        "attention, {tokens} × {tokens}, d = {d}: commit and prove {proving:.1} ms (the first \
         time {first:.1} ms), verify {verifying:.1} ms, {} KiB",
        proof.len() >> 10
    );
    Ok(())
}
