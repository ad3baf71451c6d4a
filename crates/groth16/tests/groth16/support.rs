//! What several tests need.

use std::fmt::Debug;
use std::sync::LazyLock;

use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use sworn_groth16::circom::{Proof, ProvingKey, PublicSignals, Witness, load_proving_key};
use sworn_groth16::synthetic::{self, CircomFiles, Shape, Values};
use sworn_groth16::{Cpu, Device, Error, Gpu, Result};

pub type Maker = fn(Shape) -> Result<CircomFiles>;

pub const MAKERS: [Maker; 2] = [synthetic::circom_bn254, synthetic::circom_bls12_381];
pub const SMALL: Shape = Shape { size: 16, public: 2, values: Values::Uniform };

pub fn gpu() -> Option<Gpu> {
    static GPU: LazyLock<Option<Gpu>> = LazyLock::new(|| sworn_cuda::for_tests(Gpu::open()));
    GPU.clone()
}

/// The plainest comes first.
pub fn devices() -> Vec<Device> {
    let cpus = Cpu::all().into_iter().map(Device::Cpu);
    let gpus = gpu().into_iter().flat_map(|gpu| [gpu.clone().with_halvings(3), gpu]);
    cpus.chain(gpus.map(Device::Gpu)).collect()
}

pub fn fastest() -> Device {
    devices().pop().unwrap()
}

pub fn rng() -> StdRng {
    StdRng::seed_from_u64(6)
}

pub fn load(zkey: &[u8]) -> Result<Box<dyn ProvingKey>> {
    load_proving_key(&zkey, fastest())
}

pub fn prove(zkey: &[u8], wtns: &[u8]) -> Result<(Proof, PublicSignals)> {
    load(zkey)?.prove(&Witness::read(wtns)?)
}

/// An error, and no rejection.
#[track_caller]
pub fn assert_fails<T>(result: Result<T>, cause: &str) {
    let error = result.err().unwrap_or_else(|| panic!("wanted the error `{cause}`"));
    let is_as_expected = !matches!(error, Error::Rejected(_)) && error.to_string().contains(cause);
    assert!(is_as_expected, "wanted `{cause}`: {error:?}");
}

#[track_caller]
pub fn assert_rejects(result: Result<impl Debug>, cause: &str) {
    let is_as_expected = matches!(&result, Err(Error::Rejected(why)) if why.contains(cause));
    assert!(is_as_expected, "wanted the rejection `{cause}`: {result:?}");
}
