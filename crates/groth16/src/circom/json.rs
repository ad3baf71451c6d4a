//! snarkjs's JSON files. A point is [x, y, 1], or [0, 1, 0] at infinity.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;
use ark_ff::{AdditiveGroup, Field, PrimeField};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::number::Number;
use super::{CircomCurve, binary_kind};
use crate::error::{ensure, malformed};
use crate::{Error, Group, Result};

pub const PROTOCOL: &str = "groth16";

/// Some provers write "groth", which snarkjs takes too.
pub fn is_groth16(protocol: &str) -> bool {
    [PROTOCOL, "groth"].contains(&protocol)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(expecting = "an object with pi_a, pi_b and pi_c")]
pub struct Proof {
    pub(super) pi_a: Vec<Number>,
    pub(super) pi_b: Vec<[Number; 2]>,
    pub(super) pi_c: Vec<Number>,
    // Other provers leave these out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) curve: Option<String>,
}

impl Proof {
    pub(super) fn new<E: CircomCurve>(
        a: Affine<E::G1>,
        b: Affine<E::G2>,
        c: Affine<E::G1>,
    ) -> Self {
        let (protocol, curve) = (Some(PROTOCOL.into()), Some(E::JSON_NAMES[0].into()));
        Self {
            pi_a: coordinates(&a),
            pi_b: coordinates(&b),
            pi_c: coordinates(&c),
            protocol,
            curve,
        }
    }

    pub fn from_json(json: &[u8]) -> Result<Self> {
        read(json, "a Groth16 proof").map_err(Error::into_rejection)
    }

    pub fn to_json(&self) -> String {
        write(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicSignals(pub(super) Vec<Number>);

impl PublicSignals {
    pub fn from_json(json: &[u8]) -> Result<Self> {
        read(json, "a list of public signals").map(Self).map_err(Error::into_rejection)
    }

    pub fn to_json(&self) -> String {
        write(&self.0)
    }

    pub fn decimals(&self) -> Vec<String> {
        self.0.iter().map(Number::to_string).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct KeyFile {
    pub protocol: String,
    pub curve: String,
    #[serde(rename = "nPublic")]
    pub public_signals: usize,
    pub vk_alpha_1: Vec<Number>,
    pub vk_beta_2: Vec<[Number; 2]>,
    pub vk_gamma_2: Vec<[Number; 2]>,
    pub vk_delta_2: Vec<[Number; 2]>,
    #[serde(rename = "IC")]
    pub inputs: Vec<Vec<Number>>,
}

impl KeyFile {
    pub fn read(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Kind {
            protocol: String,
        }
        const WHAT: &str = "a verification key";
        ensure!(
            binary_kind(json) != Some("zkey"),
            "it is a proving key; `snarkjs zkey export verificationkey` makes the file for this"
        );
        let Kind { protocol } = read(json, WHAT)?;
        ensure!(is_groth16(&protocol), "it is for another protocol than Groth16");
        read(json, WHAT)
    }
}

fn read<T: DeserializeOwned>(json: &[u8], what: &str) -> Result<T> {
    let is_utf16 = json.starts_with(&[0xff, 0xfe]) || json.starts_with(&[0xfe, 0xff]);
    ensure!(!is_utf16, "it is UTF-16 text; save it as UTF-8");
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)).map_err(
        |cause| {
            malformed!(
                "it is not {what} in snarkjs's JSON: {cause:.200}",
                cause = cause.to_string()
            )
        },
    )
}

pub fn write(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("its keys are strings") + "\n"
}

/// One number in G1, and two in G2.
pub trait Coordinate {
    fn from_parts(parts: impl Iterator<Item = Number>) -> Self;

    fn parts(&self) -> &[Number];
}

impl Coordinate for Number {
    fn from_parts(mut parts: impl Iterator<Item = Number>) -> Self {
        parts.next().expect("the field has this degree")
    }

    fn parts(&self) -> &[Number] {
        std::slice::from_ref(self)
    }
}

impl Coordinate for [Number; 2] {
    fn from_parts(mut parts: impl Iterator<Item = Number>) -> Self {
        [Number::from_parts(&mut parts), Number::from_parts(parts)]
    }

    fn parts(&self) -> &[Number] {
        self
    }
}

pub fn coordinates<G: Group, C: Coordinate>(point: &Affine<G>) -> Vec<C> {
    let (zero, one) = (G::BaseField::ZERO, G::BaseField::ONE);
    let coordinate = |value: &G::BaseField| {
        let parts = value.to_base_prime_field_elements();
        C::from_parts(parts.map(|part| Number::new(&part.into_bigint())))
    };
    point.xy().map_or([zero, one, zero], |(x, y)| [x, y, one]).iter().map(coordinate).collect()
}

/// A point on the curve, which may be outside the subgroup. Like snarkjs, this takes [x, y] too,
/// and x = y = 0 for infinity.
pub fn point<G: Group, C: Coordinate>(coordinates: &[C], name: &str) -> Result<Affine<G>> {
    let values: Option<Vec<G::BaseField>> = coordinates.iter().take(4).map(element).collect();
    let values =
        values.ok_or_else(|| malformed!("a coordinate of {name} is not under the modulus"))?;
    let (zero, one) = (G::BaseField::ZERO, G::BaseField::ONE);
    let point = match values[..] {
        [x, y, ref z @ ..] if z.is_empty() || z == [one] => Affine::new_unchecked(x, y),
        _ if values == [zero, one, zero] => Affine::identity(),
        _ => return Err(malformed!("{name} is neither [x, y, 1] nor [0, 1, 0]")),
    };
    ensure!(point.is_on_curve(), "{name} is not on the curve");
    Ok(point)
}

fn element<F: Field>(coordinate: &impl Coordinate) -> Option<F> {
    let parts = coordinate.parts().iter().map_while(Number::under_modulus::<F::BasePrimeField>);
    F::from_base_prime_field_elems(parts.map_while(F::BasePrimeField::from_bigint))
}
