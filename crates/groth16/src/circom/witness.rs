//! A .wtns file: every signal's value, as a plain integer.

use super::container::{Container, Reader, is_modulus};
use super::{CircomCurve, Integer};
use crate::error::{ensure, malformed};
use crate::{Bls12_381, Bn254, Error, Result, encoding};

pub struct Witness {
    curve: &'static str,
    values: Vec<Integer>,
}

impl Witness {
    pub fn read(file: &[u8]) -> Result<Self> {
        let container = Container::read(file, "wtns")?;
        let mut header = Reader(container.section(1)?);
        let (modulus, count) = (header.modulus()?, header.u32()?);
        let values = container.records(2, count, modulus.len())?;
        if is_modulus::<ark_bn254::Fr>(modulus) {
            Self::new::<Bn254>(values)
        } else if is_modulus::<ark_bls12_381::Fr>(modulus) {
            Self::new::<Bls12_381>(values)
        } else {
            Err(malformed!("its prime is not that of BN254 or BLS12-381"))
        }
    }

    fn new<E: CircomCurve>(bytes: &[u8]) -> Result<Self> {
        let values = encoding::records(bytes, size_of::<Integer>(), encoding::integer::<E::Fr>)
            .map_err(|at| malformed!("its value {at} is not under the modulus"))?;
        ensure!(values.first() == Some(&Integer::one()), "its first value is not the constant 1");
        Ok(Self { curve: E::NAME, values })
    }

    pub(super) fn integers<E: CircomCurve>(&self, signals: usize) -> Result<&[Integer]> {
        let (curve, count) = (self.curve, self.values.len());
        let difference = if curve != E::NAME {
            format!("it is on {curve}, and the key is on {}", E::NAME)
        } else if count != signals {
            format!("it has {count} values, and the key's circuit has {signals} signals")
        } else {
            return Ok(&self.values);
        };
        Err(Error::OtherCircuit(difference))
    }
}
