//! The files and the computation of the Coda/Mina SNARK challenge: the costly core of a proof.
//!
//! A = Σ w[i]·A[i], B = Σ w[i]·B2[i], and C = Σ w[i+2]·L[i] + Σ h[i]·T[i] + r·Σ w[i]·B1[i], where h
//! is the quotient of the three sides of the constraints, which the input holds.

use ark_ec::CurveGroup;
use tracing::info_span;

use crate::encoding::{self, element_bytes, point_bytes};
use crate::error::{ensure, malformed};
use crate::{
    Backend, Curve, Device, Domain, Mnt4, Mnt6, Prime, Quotient, Result, Source, on_device,
};

pub trait Parameters: Send + Sync {
    /// From an INPUT file to its OUTPUT file.
    fn compute(&self, input: &[u8]) -> Result<Vec<u8>>;
}

pub fn load_mnt4(file: &dyn Source, device: Device) -> Result<Box<dyn Parameters>> {
    on_device!(device, backend => Ok(Box::new(Loaded::<Mnt4, _>::new(file, backend)?)))
}

pub fn load_mnt6(file: &dyn Source, device: Device) -> Result<Box<dyn Parameters>> {
    on_device!(device, backend => Ok(Box::new(Loaded::<Mnt6, _>::new(file, backend)?)))
}

struct Loaded<E: Curve, B: Backend> {
    backend: B,
    domain: Domain<E::Fr>,
    /// m + 1.
    variables: usize,
    a: B::Bases<E::G1>,
    b1: B::Bases<E::G1>,
    b2: B::Bases<E::G2>,
    l: B::Bases<E::G1>,
    t: B::Bases<E::G1>,
}

fn file_bytes<E: Curve>(d: u64, m: u64) -> u128 {
    let (d, m) = (u128::from(d), u128::from(m));
    16 + point_bytes::<E::G1>() as u128 * (3 * m + 1 + d) + point_bytes::<E::G2>() as u128 * (m + 1)
}

/// d and m, if the file has their size.
fn counts<E: Curve>(file: &[u8]) -> Result<(usize, usize)> {
    let [d, m, ..] = file.as_chunks().0 else {
        return Err(malformed!("it is too short to hold the challenge's parameters"));
    };
    let (d, m, found) = (u64::from_le_bytes(*d), u64::from_le_bytes(*m), file.len() as u128);
    let wanted = file_bytes::<E>(d, m);
    let sizes = [(Mnt4::NAME, file_bytes::<Mnt4>(d, m)), (Mnt6::NAME, file_bytes::<Mnt6>(d, m))];
    match sizes.into_iter().find(|(_, bytes)| *bytes == found) {
        Some((name, _)) => ensure!(name == E::NAME, "its size is that of parameters for {name}"),
        None => {
            return Err(malformed!(
                "it has {found} bytes, and parameters with d = {d} and m = {m} have {wanted}; it \
                 is truncated, or another kind of file"
            ));
        }
    }
    ensure!(m > 0, "m is 0, which leaves no room for the public input");
    Ok((d as usize, m as usize))
}

impl<E: Curve, B: Backend> Loaded<E, B> {
    fn new(file: &dyn Source, backend: B) -> Result<Self> {
        let _phase = info_span!("load parameters").entered();
        let (d, m) = counts::<E>(file.as_ref())?;
        let domain = Domain::new::<E>(d as u64 + 1)?;
        let (g1, g2) = (point_bytes::<E::G1>(), point_bytes::<E::G2>());
        let (a, rest) = file.as_ref()[16..].split_at((m + 1) * g1);
        let (b1, rest) = rest.split_at((m + 1) * g1);
        let (b2, rest) = rest.split_at((m + 1) * g2);
        let (l, t) = rest.split_at((m - 1) * g1);
        let _room = backend.reserve::<E::Fr>((m + 1).max(Quotient::MOST_VECTORS * domain.size))?;
        Ok(Self {
            domain,
            variables: m + 1,
            a: backend.bases(encoding::points(file, a, "A")?, 0)?,
            b1: backend.bases(encoding::points(file, b1, "B1")?, 0)?,
            b2: backend.bases(encoding::points(file, b2, "B2")?, 0)?,
            l: backend.bases(encoding::points(file, l, "L")?, 2)?,
            t: backend.bases(encoding::points(file, t, "T")?, 0)?,
            backend: backend.clone(),
        })
    }

    fn read(&self, mut file: &[u8]) -> Result<Input<E::Fr>> {
        let _phase = info_span!("load input").entered();
        let (n, size) = (self.domain.size, element_bytes::<E::Fr>());
        let (wanted, found) = (size * (self.variables + 3 * n + 1), file.len());
        ensure!(
            found >= wanted,
            "it has {found} bytes, and an input for these parameters has {wanted}; it is \
             truncated, or for other parameters"
        );
        if found > wanted {
            tracing::warn!("note: only the first {wanted} of the input's {found} bytes are used");
        }
        let mut next = |name: &str, count: usize| {
            let bytes = file.split_off(..count * size).expect("the size was checked");
            let read = |bytes: &[u8]| encoding::integer::<E::Fr>(bytes).map(E::Fr::from_montgomery);
            encoding::records(bytes, size, read).map_err(|at| {
                malformed!("entry {at} of {name} is not under the modulus; the file is damaged")
            })
        };
        Ok(Input {
            witness: next("w", self.variables)?,
            sides: [next("ca", n)?, next("cb", n)?, next("cc", n)?],
            r: next("r", 1)?[0],
        })
    }
}

struct Input<F> {
    witness: Vec<F>,
    sides: [Vec<F>; 3],
    r: F,
}

impl<E: Curve, B: Backend> Parameters for Loaded<E, B> {
    fn compute(&self, input: &[u8]) -> Result<Vec<u8>> {
        let (backend, Input { witness, sides, r }) = (&self.backend, self.read(input)?);
        let w =
            info_span!("load input").in_scope(|| backend.to_integers(backend.upload(witness)?))?;
        let a = info_span!("A").in_scope(|| backend.msm(&self.a, &w))?;
        let b1 = info_span!("B1").in_scope(|| backend.msm(&self.b1, &w))?;
        let b2 = info_span!("B2").in_scope(|| backend.msm(&self.b2, &w))?;
        let l = info_span!("L").in_scope(|| backend.msm(&self.l, &w))?;
        drop(w);
        let [ca, cb, cc] = info_span!("load input").in_scope(|| sides.map(|it| backend.upload(it)));
        let sides = [ca?, cb?, cc?];
        let h =
            backend.to_integers(Quotient::Coefficients.compute(backend, &self.domain, sides)?)?;
        let t = info_span!("T").in_scope(|| backend.msm(&self.t, &h))?;

        let _phase = info_span!("output").entered();
        let mut output = Vec::new();
        encoding::write_points(&mut output, &[a.into_affine()]);
        encoding::write_points(&mut output, &[b2.into_affine()]);
        encoding::write_points(&mut output, &[(l + t + b1 * r).into_affine()]);
        Ok(output)
    }
}
