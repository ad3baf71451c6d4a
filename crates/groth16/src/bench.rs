//! Work of real size, made on the spot, whose result can be checked.

use std::time::Instant;

use ark_ec::short_weierstrass::SWCurveConfig;
use ark_ff::{AdditiveGroup, UniformRand};

use crate::circom::{Witness, load_proving_key};
use crate::synthetic::{self, ChallengeFiles, CircomFiles, Shape, Values, dot, fixed_rng};
use crate::{
    Backend, Bls12_381, Bn254, Cpu, Curve, CurveName, Device, Domain, Error, Mnt4, Mnt6, Result,
    challenge, on_device,
};

pub struct Setting {
    pub curve: CurveName,
    /// Of the domain and the witness, or of the sum. At least 2.
    pub size: usize,
    pub values: Values,
    pub device: Device,
}

/// Does the work once and checks it. The seconds that it returns are the work's alone.
pub type Job = Box<dyn Fn() -> Result<f64>>;

macro_rules! on_curve {
    ($function:ident($setting:ident)) => {
        on_device!($setting.device.clone(), backend => match $setting.curve {
            CurveName::Bn254 => $function::<Bn254>($setting, backend),
            CurveName::Bls12_381 => $function::<Bls12_381>($setting, backend),
            CurveName::Mnt4 => $function::<Mnt4>($setting, backend),
            CurveName::Mnt6 => $function::<Mnt6>($setting, backend),
        })
    };
}

/// From a witness or an input to the result, with the key loaded.
pub fn proof(Setting { curve, size, values, device }: Setting) -> Result<Job> {
    let shape = Shape { size, public: 1, values };
    match curve {
        CurveName::Bn254 => circom_proof(synthetic::circom_bn254(shape)?, device),
        CurveName::Bls12_381 => circom_proof(synthetic::circom_bls12_381(shape)?, device),
        CurveName::Mnt4 => {
            let files = synthetic::challenge_mnt4(size, size, values)?;
            Ok(challenge_proof(challenge::load_mnt4(&files.parameters, device)?, files))
        }
        CurveName::Mnt6 => {
            let files = synthetic::challenge_mnt6(size, size, values)?;
            Ok(challenge_proof(challenge::load_mnt6(&files.parameters, device)?, files))
        }
    }
}

/// One sum in G1, with its points and scalars loaded.
pub fn msm(setting: Setting) -> Result<Job> {
    on_curve!(msm_on(setting))
}

/// One forward transform in natural order, with its vector loaded.
pub fn ntt(setting: Setting) -> Result<Job> {
    on_curve!(ntt_on(setting))
}

fn circom_proof(files: CircomFiles, device: Device) -> Result<Job> {
    let (key, witness) = (load_proving_key(&files.zkey, device)?, Witness::read(&files.wtns)?);
    // The check is part of every proof.
    Ok(Box::new(move || match timed(|| key.prove(&witness), |_| true) {
        Err(Error::Unsatisfied) => Err(Error::WrongResult),
        seconds => seconds,
    }))
}

fn challenge_proof(loaded: Box<dyn challenge::Parameters>, files: ChallengeFiles) -> Job {
    let ChallengeFiles { input, output, .. } = files;
    Box::new(move || timed(|| loaded.compute(&input), |found| *found == output))
}

fn msm_on<E: Curve>(Setting { size, values, .. }: Setting, backend: impl Backend) -> Result<Job> {
    let rng = &mut fixed_rng();
    let (logarithms, scalars) = (synthetic::logarithms(size, rng), values.draw::<E::Fr>(size, rng));
    let wanted = E::G1::GENERATOR * dot(&logarithms, &scalars);
    let bases = backend.bases(Cpu::detect().multiples::<E::G1>(&logarithms), 0)?;
    Ok(Box::new(move || {
        // Anew for each run, or it would find the last one's sort.
        let scalars = backend.to_integers(backend.upload(scalars.clone())?)?;
        backend.wait()?;
        timed(|| backend.msm(&bases, &scalars), |found| *found == wanted)
    }))
}

/// The coefficients and the values must give one polynomial at a random point.
fn ntt_on<E: Curve>(Setting { size, values, .. }: Setting, backend: impl Backend) -> Result<Job> {
    let (domain, rng) = (Domain::new::<E>(size as u64)?, &mut fixed_rng());
    let (coefficients, at) = (values.draw::<E::Fr>(size, rng), E::Fr::rand(rng));
    let wanted = coefficients.iter().rev().fold(E::Fr::ZERO, |sum, next| sum * at + next);
    let basis = synthetic::lagrange(&domain, at);
    Ok(Box::new(move || {
        let mut vector = backend.upload(coefficients.clone())?;
        backend.wait()?;
        let transform = || backend.transform(&mut vector, domain.root, None).and(backend.wait());
        let seconds = timed(transform, |()| true)?;
        let is_right = dot(&backend.download(vector)?, &basis) == wanted;
        is_right.then_some(seconds).ok_or(Error::WrongResult)
    }))
}

fn timed<T>(work: impl FnOnce() -> Result<T>, is_right: impl FnOnce(&T) -> bool) -> Result<f64> {
    let start = Instant::now();
    let (result, seconds) = (work()?, start.elapsed().as_secs_f64());
    is_right(&result).then_some(seconds).ok_or(Error::WrongResult)
}
