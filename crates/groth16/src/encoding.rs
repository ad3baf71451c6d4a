//! Numbers and points in binary files: little-endian, with a point as x and then y, each in
//! Montgomery form and lowest coefficient first. Infinity is all zeros.

use std::sync::atomic::{AtomicUsize, Ordering};

use ark_ec::short_weierstrass::Affine;
use ark_ff::{BigInteger, Field, PrimeField, Zero};

use crate::error::malformed;
use crate::source::PART_BYTES;
use crate::{Cpu, Group, Prime, Result, Source, parallel};

pub fn element_bytes<F: Field>() -> usize {
    8 * <F::BasePrimeField as PrimeField>::BigInt::NUM_LIMBS * F::extension_degree() as usize
}

pub fn point_bytes<G: Group>() -> usize {
    2 * element_bytes::<G::BaseField>()
}

/// Nothing, if it is not under the modulus.
pub fn integer<F: PrimeField>(bytes: &[u8]) -> Option<F::BigInt> {
    let mut integer = F::BigInt::default();
    for (word, bytes) in integer.as_mut().iter_mut().zip(bytes.as_chunks().0) {
        *word = u64::from_le_bytes(*bytes);
    }
    (integer < F::MODULUS).then_some(integer)
}

/// A coordinate in a prime field or an extension.
pub trait Element: Field {
    /// Nothing, if a coefficient is not under the modulus.
    fn read(bytes: &[u8]) -> Option<Self>;

    fn write(&self, file: &mut Vec<u8>);

    /// Fills them with what `write` writes.
    fn store(&self, words: &mut [u64]);
}

impl<P: Prime, F: Field<BasePrimeField = P>> Element for F {
    fn read(bytes: &[u8]) -> Option<Self> {
        let parts = bytes.chunks_exact(element_bytes::<P>()).map_while(integer::<P>);
        F::from_base_prime_field_elems(parts.map(P::from_montgomery))
    }

    fn write(&self, file: &mut Vec<u8>) {
        self.to_base_prime_field_elements().for_each(|part| write_integer(file, part.montgomery()));
    }

    fn store(&self, words: &mut [u64]) {
        let places = words.chunks_exact_mut(P::BigInt::NUM_LIMBS);
        for (place, part) in places.zip(self.to_base_prime_field_elements()) {
            place.copy_from_slice(part.montgomery().as_ref());
        }
    }
}

/// Nothing, if a coordinate is not reduced. As in the challenge, y = 0 means infinity whatever x
/// is: no point of odd order has it.
fn unchecked_point<G: Group>(bytes: &[u8]) -> Option<Affine<G>> {
    let (x, y) = bytes.split_at(bytes.len() / 2);
    let y = G::BaseField::read(y)?;
    if y.is_zero() {
        return Some(Affine::identity());
    }
    Some(Affine::new_unchecked(Element::read(x)?, y))
}

/// Nothing, if it is not on the curve.
pub fn point<G: Group>(bytes: &[u8]) -> Option<Affine<G>> {
    unchecked_point(bytes).filter(Affine::is_on_curve)
}

/// Reads and checks a part of `file`, and releases it.
pub fn points<G: Group>(file: &dyn Source, bytes: &[u8], name: &str) -> Result<Vec<Affine<G>>> {
    let (cpu, size, first_invalid) =
        (Cpu::detect(), point_bytes::<G>(), AtomicUsize::new(usize::MAX));
    let mut points = parallel::map(bytes.len() / size, |_| Affine::identity());
    parallel::chunks(&mut points, PART_BYTES / size, |first, points| {
        // A wrong file is refused without reading the rest.
        if first > first_invalid.load(Ordering::Relaxed) {
            return;
        }
        let part = &bytes[first * size..][..points.len() * size];
        let read = part.chunks_exact(size).map_while(unchecked_point).zip(&mut *points);
        let reduced = read.map(|(point, place)| *place = point).count();
        let valid = G::first_off_curve(cpu, &points[..reduced]).unwrap_or(reduced);
        if valid < points.len() {
            first_invalid.fetch_min(first + valid, Ordering::Relaxed);
        }
        file.release(part);
    });
    match first_invalid.into_inner() {
        usize::MAX => Ok(points),
        at => Err(malformed!("point {at} of {name} is not on the curve; the file is damaged")),
    }
}

/// Reads records of one size in parallel, or gives the index of the first that is invalid.
pub fn records<T: Default + Send>(
    bytes: &[u8],
    size: usize,
    read: impl Fn(&[u8]) -> Option<T> + Sync,
) -> std::result::Result<Vec<T>, usize> {
    let first_invalid = AtomicUsize::new(usize::MAX);
    let read = |at| {
        let record = &bytes[at * size..][..size];
        // A wrong file is refused without reading the rest.
        let value = (at < first_invalid.load(Ordering::Relaxed)).then(|| read(record)).flatten();
        value.unwrap_or_else(|| {
            first_invalid.fetch_min(at, Ordering::Relaxed);
            T::default()
        })
    };
    let values = parallel::map(bytes.len() / size, read);
    match first_invalid.into_inner() {
        usize::MAX => Ok(values),
        at => Err(at),
    }
}

pub fn write_integer(file: &mut Vec<u8>, integer: impl BigInteger) {
    integer.as_ref().iter().for_each(|word| file.extend(word.to_le_bytes()));
}

pub fn write_points<G: Group>(file: &mut Vec<u8>, points: &[Affine<G>]) {
    file.reserve(points.len() * point_bytes::<G>());
    for point in points {
        point.x.write(file);
        point.y.write(file);
    }
}
