//! What only a GPU meets: little memory, and sizes that take many blocks and passes.

use sworn_groth16::bench::{self, Setting};
use sworn_groth16::challenge::load_mnt6;
use sworn_groth16::circom::{Witness, load_proving_key};
use sworn_groth16::synthetic::{Shape, Values, challenge_mnt6, circom_bn254};
use sworn_groth16::{CurveName, Device, Gpu};

use crate::support::{assert_fails, gpu};

const CURVES: [CurveName; 4] =
    [CurveName::Bn254, CurveName::Bls12_381, CurveName::Mnt4, CurveName::Mnt6];

/// Its sums try to halve their terms, and go on without where that does not fit.
fn with_memory(bytes: usize) -> Device {
    let gpu = Gpu::open().unwrap().with_halvings(2);
    gpu.limit_memory(bytes as u64);
    Device::Gpu(gpu)
}

#[test]
fn a_key_larger_than_the_memory_is_summed_in_chunks() {
    let Some(_) = gpu() else { return };
    let files = circom_bn254(Shape { size: 1 << 15, public: 1, values: Values::Uniform }).unwrap();
    let witness = Witness::read(&files.wtns).unwrap();
    // Its points take 12 MiB. With the second limit some of them stay on the device, and with the
    // third its matrices too.
    for mebibytes in [8, 14, 32] {
        let key = load_proving_key(&files.zkey, with_memory(mebibytes << 20)).unwrap();
        key.prove(&witness).unwrap();
    }
    assert_fails(load_proving_key(&files.zkey, with_memory(1 << 20)), "is out of memory");

    let files = challenge_mnt6(1600, 100_000, Values::Bits).unwrap();
    let parameters = load_mnt6(&files.parameters, with_memory(files.parameters.len() * 3 / 4));
    assert!(parameters.unwrap().compute(&files.input).unwrap() == files.output);
}

/// Each benchmark checks its result against known logarithms, or at a random point.
#[test]
fn long_sums_and_transforms_are_right() {
    let Some(gpu) = gpu() else { return };
    let setting =
        |curve, size, values| Setting { curve, size, values, device: Device::Gpu(gpu.clone()) };
    for curve in CURVES {
        for values in [Values::Uniform, Values::Bits] {
            bench::msm(setting(curve, 100_003, values)).unwrap()().unwrap();
            bench::proof(setting(curve, 1 << 12, values)).unwrap()().unwrap();
        }
        let size = if let CurveName::Mnt6 = curve { 25 << 13 } else { 1 << 17 };
        bench::ntt(setting(curve, size, Values::Uniform)).unwrap()().unwrap();
    }
}

/// Its 2^26 terms and more are halved in two slices.
#[test]
fn a_sum_of_several_slices_is_right() {
    let Some(gpu) = gpu() else { return };
    let (curve, values, device) =
        (CurveName::Bn254, Values::Uniform, Device::Gpu(gpu.with_halvings(5)));
    bench::msm(Setting { curve, size: 4_500_003, values, device }).unwrap()().unwrap();
}

/// Each has passed the key's own check.
#[test]
fn a_large_key_gives_a_hundred_proofs_in_a_row() {
    let Some(gpu) = gpu() else { return };
    let files = circom_bn254(Shape { size: 1 << 19, public: 3, values: Values::Uniform }).unwrap();
    let key = load_proving_key(&files.zkey, Device::Gpu(gpu)).unwrap();
    let witness = Witness::read(&files.wtns).unwrap();
    for _ in 0..100 {
        let (proof, public) = key.prove(&witness).unwrap();
        key.verifying_key().verify(&public, &proof).unwrap();
    }
}
