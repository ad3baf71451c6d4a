//! A .zkey file: the header and the verifying part, the matrices, and five vectors of points.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;
use ark_ff::Field;

use super::container::{Container, Reader, is_modulus};
use super::verify::Verifier;
use super::{CircomCurve, coefficients};
use crate::encoding::{self, point_bytes};
use crate::error::{ensure, malformed};
use crate::{Backend, Domain, Group, Quotient, Result, Source, parallel};

type Fq<E> = <<<E as crate::Curve>::G1 as ark_ec::CurveConfig>::BaseField as Field>::BasePrimeField;

pub struct Zkey<E: CircomCurve, B: Backend> {
    pub backend: B,
    pub signals: usize,
    pub domain: Domain<E::Fr>,
    pub verifier: Verifier<E>,
    pub beta_1: Affine<E::G1>,
    pub delta_1: Affine<E::G1>,
    pub matrices: B::Matrices<E::Fr>,
    pub a: B::Bases<E::G1>,
    pub b1: B::Bases<E::G1>,
    pub b2: B::Bases<E::G2>,
    /// For the private signals.
    pub c: B::Bases<E::G1>,
    pub h: B::Bases<E::G1>,
}

pub fn open(file: &[u8]) -> Result<Container<'_>> {
    let container = Container::read(file, "zkey")?;
    let protocol = match Reader(container.section(1)?).u32()? {
        1 => return Ok(container),
        2 => "PLONK",
        10 => "FFLONK",
        _ => "an unknown protocol",
    };
    Err(malformed!("it is a key for {protocol}; make one with `snarkjs groth16 setup`"))
}

pub fn is_on<E: CircomCurve>(container: &Container) -> Result<bool> {
    let mut header = Reader(container.section(2)?);
    Ok(is_modulus::<Fq<E>>(header.modulus()?) && is_modulus::<E::Fr>(header.modulus()?))
}

impl<E: CircomCurve, B: Backend> Zkey<E, B> {
    /// The container is the file's, and the key must be on this curve.
    pub fn read(file: &dyn Source, container: &Container, backend: B) -> Result<Self> {
        let header = &mut Reader(container.section(2)?);
        let _moduli = (header.modulus()?, header.modulus()?);
        let (signals, public, size) = (header.u32()?, header.u32()?, header.u32()?);
        ensure!(public < signals, "it claims {public} public signals among {signals} in all");
        let domain = Domain::interleaved::<E>(size.into())?;
        let (alpha, beta_1) = (point(header, "alpha")?, point(header, "beta")?);
        let (beta, gamma) = (point(header, "beta")?, point(header, "gamma")?);
        let (delta_1, delta) = (point(header, "delta")?, point(header, "delta")?);

        // Every size is checked before anything is allocated.
        let (g1, g2) = (point_bytes::<E::G1>(), point_bytes::<E::G2>());
        let inputs = container.records(3, public + 1, g1)?;
        let coefficients = container.section(4)?;
        let (a, b1) = (container.records(5, signals, g1)?, container.records(6, signals, g1)?);
        let b2 = container.records(7, signals, g2)?;
        let c = container.records(8, signals - public - 1, g1)?;
        let h = container.records(9, size, g1)?;
        // The sides are made beside the witness, which then leaves its place to a spare.
        let scalars = Quotient::MOST_VECTORS * domain.size + signals.saturating_sub(size) as usize;
        let _room = backend.reserve::<E::Fr>(scalars)?;
        let verifier =
            Verifier::new(alpha, [beta, gamma, delta], encoding::points(file, inputs, "IC")?)?;
        let in_g1 = |bytes, name, first| backend.bases(encoding::points(file, bytes, name)?, first);
        let bases = || -> Result<_> {
            let (a, b1) = (in_g1(a, "A", 0)?, in_g1(b1, "B1", 0)?);
            let b2 = backend.bases(encoding::points(file, b2, "B2")?, 0)?;
            Ok((a, b1, b2, in_g1(c, "C", public as usize + 1)?, in_g1(h, "H", 0)?))
        };
        // One thread reads the coefficients.
        let (bases, matrices) =
            parallel::meanwhile(bases, || coefficients::read(file, coefficients, size, signals));
        let (matrices, (a, b1, b2, c, h)) = (matrices?, bases?);
        Ok(Self {
            signals: signals as usize,
            domain,
            verifier,
            beta_1,
            delta_1,
            matrices: backend.matrices(matrices)?,
            a,
            b1,
            b2,
            c,
            h,
            backend: backend.clone(),
        })
    }
}

/// At infinity, delta would blind nothing.
fn point<G: Group>(header: &mut Reader, name: &str) -> Result<Affine<G>> {
    let point = encoding::point(header.bytes(point_bytes::<G>())?).filter(|point| !point.is_zero());
    point.ok_or_else(|| malformed!("{name} is at infinity or off the curve; the file is damaged"))
}
