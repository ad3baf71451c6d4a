//! Each of the verifier's checks, on both curves.

use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ec::{AffineRepr, CurveConfig, CurveGroup};
use ark_ff::{BigInteger, Field, PrimeField};
use serde_json::{Value, json};
use sworn_groth16::circom::{Proof, PublicSignals, Witness, load_verifying_key};
use sworn_groth16::{Bls12_381, Bn254, Curve, Result};

use crate::support::{MAKERS, SMALL, assert_fails, assert_rejects, load};

const FALSE: &str = "does not hold";

#[derive(Clone)]
struct Files {
    key: Value,
    public: Value,
    proof: Value,
}

impl Files {
    /// On BN254, and on BLS12-381.
    fn honest() -> [Self; 2] {
        MAKERS.map(|make| {
            let files = make(SMALL).unwrap();
            let key = load(&files.zkey).unwrap();
            let (proof, public) = key.prove(&Witness::read(&files.wtns).unwrap()).unwrap();
            let texts = [key.verifying_key().to_json(), public.to_json(), proof.to_json()];
            let [key, public, proof] = texts.map(|text| text.parse().unwrap());
            Self { key, public, proof }
        })
    }

    fn texts(&self) -> [String; 3] {
        [&self.key, &self.public, &self.proof].map(|value| format!("{value:#}"))
    }

    fn with(&self, edit: impl FnOnce(&mut Self)) -> Result<()> {
        let mut files = self.clone();
        edit(&mut files);
        verify(files.texts())
    }
}

fn verify([key, public, proof]: [impl AsRef<[u8]>; 3]) -> Result<()> {
    let (key, public) =
        (load_verifying_key(key.as_ref())?, PublicSignals::from_json(public.as_ref())?);
    key.verify(&public, &Proof::from_json(proof.as_ref())?)
}

fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

/// The same element, written as another integer.
fn add_modulus<F: PrimeField>(value: &mut Value) {
    let mut integer = value.as_str().unwrap().parse::<F>().ok().unwrap().into_bigint();
    assert!(!integer.add_with_carry(&F::MODULUS));
    *value = integer.to_string().into();
}

fn to_json<G: SWCurveConfig>(point: Affine<G>) -> Value {
    let coordinate = |value: G::BaseField| {
        let parts = value.to_base_prime_field_elements().map(|part| part.into_bigint().to_string());
        let parts: Vec<_> = parts.collect();
        if parts.len() == 1 { json!(parts[0]) } else { json!(parts) }
    };
    [point.x, point.y, G::BaseField::ONE].map(coordinate).into_iter().collect()
}

/// On the curve, with an order that divides the cofactor.
fn outside_subgroup<G: SWCurveConfig>() -> Affine<G> {
    let point = (1_u8..).find_map(|x| Affine::<G>::get_point_from_x_unchecked(x.into(), true));
    let order = <G as CurveConfig>::ScalarField::MODULUS;
    let point = ark_ec::scalar_mul::double_and_add_affine(&point.unwrap(), order).into_affine();
    assert!(!point.is_zero());
    point
}

#[test]
fn a_changed_signal_or_point_is_rejected() {
    for files in Files::honest() {
        files.with(|_| ()).unwrap();
        assert_rejects(files.with(|f| f.public[0] = json!("5")), FALSE);
        assert_rejects(files.with(|f| f.public[1] = json!("0")), FALSE);
        assert_rejects(files.with(|f| list(&mut f.public).reverse()), FALSE);
        assert_rejects(files.with(|f| f.proof["pi_a"] = f.key["vk_alpha_1"].clone()), FALSE);
        assert_rejects(files.with(|f| f.proof["pi_b"] = f.key["vk_beta_2"].clone()), FALSE);
        assert_rejects(files.with(|f| f.proof["pi_c"] = f.proof["pi_a"].clone()), FALSE);
        let infinity = json!({
            "pi_a": [0, 1, 0], "pi_b": [[0, 0], [1, 0], [0, 0]], "pi_c": [0, 1, 0],
        });
        assert_rejects(files.with(|f| f.proof = infinity), FALSE);
    }
}

#[test]
fn too_few_or_too_many_public_signals_are_rejected() {
    for files in Files::honest() {
        assert_rejects(
            files.with(|f| list(&mut f.public).truncate(1)),
            "is 1, and the key takes 2",
        );
        assert_rejects(files.with(|f| list(&mut f.public).push(json!("0"))), "is 3, and the key");
    }
}

fn check_moduli<Fr: PrimeField, Fq: PrimeField>(files: &Files) {
    const OVER: &str = "is not under the modulus";
    assert_rejects(files.with(|f| add_modulus::<Fr>(&mut f.public[1])), OVER);
    assert_rejects(files.with(|f| f.public[0] = Fr::MODULUS.to_string().into()), OVER);
    assert_rejects(files.with(|f| add_modulus::<Fq>(&mut f.proof["pi_a"][0])), OVER);
    assert_rejects(files.with(|f| add_modulus::<Fq>(&mut f.proof["pi_b"][1][1])), OVER);
    // The true signal plus 2^256 and plus 2^384, which a reader that wraps would take for it.
    let signal = files.public[0].as_str().unwrap().parse::<Fr>().ok().unwrap().into_bigint();
    let digits: String = signal.to_bytes_be().iter().map(|byte| format!("{byte:02x}")).collect();
    files.with(|f| f.public[0] = format!("0x{digits}").into()).unwrap();
    for width in [64, 96] {
        assert_rejects(files.with(|f| f.public[0] = format!("0x1{digits:0>width$}").into()), OVER);
    }
}

#[test]
fn a_number_at_or_over_its_modulus_is_rejected() {
    let [bn254, bls12_381] = Files::honest();
    check_moduli::<ark_bn254::Fr, ark_bn254::Fq>(&bn254);
    check_moduli::<ark_bls12_381::Fr, ark_bls12_381::Fq>(&bls12_381);
}

#[test]
fn a_point_off_the_curve_is_rejected() {
    for files in Files::honest() {
        for name in ["pi_a", "pi_b", "pi_c"] {
            let swapped = files.with(|f| list(&mut f.proof[name]).swap(0, 1));
            assert_rejects(swapped, &format!("{name} is not on the curve"));
            let scaled = files.with(|f| f.proof[name][2] = f.proof[name][0].clone());
            assert_rejects(scaled, &format!("{name} is neither"));
        }
    }
}

/// In G1 a pairing does not see the part outside the subgroup, so only this check rejects it.
#[test]
fn a_point_outside_the_subgroup_is_rejected() {
    const OUTSIDE: &str = "is outside the subgroup";
    let [bn254, bls12_381] = Files::honest();
    let moved = |point: &mut Value| {
        let [x, y] = [0, 1].map(|at| point[at].as_str().unwrap().parse().unwrap());
        let own = Affine::<<Bls12_381 as Curve>::G1>::new_unchecked(x, y);
        *point = to_json((own + outside_subgroup()).into_affine());
    };
    assert_rejects(bls12_381.with(|f| moved(&mut f.proof["pi_a"])), OUTSIDE);
    assert_rejects(bls12_381.with(|f| moved(&mut f.proof["pi_c"])), OUTSIDE);
    assert_fails(bls12_381.with(|f| moved(&mut f.key["vk_alpha_1"])), OUTSIDE);
    assert_fails(bls12_381.with(|f| moved(&mut f.key["IC"][2])), OUTSIDE);

    let on_bn254 = to_json(outside_subgroup::<<Bn254 as Curve>::G2>());
    let on_bls12_381 = to_json(outside_subgroup::<<Bls12_381 as Curve>::G2>());
    for (files, point) in [(bn254, on_bn254), (bls12_381, on_bls12_381)] {
        assert_rejects(files.with(|f| f.proof["pi_b"] = point.clone()), OUTSIDE);
        for name in ["vk_beta_2", "vk_gamma_2", "vk_delta_2"] {
            assert_fails(files.with(|f| f.key[name] = point.clone()), OUTSIDE);
        }
    }
}

#[test]
fn the_label_groth_means_groth16_in_a_proof_and_in_a_key() {
    let [files, _] = Files::honest();
    files.with(|f| f.proof["protocol"] = json!("groth")).unwrap();
    files.with(|f| f.key["protocol"] = json!("groth")).unwrap();
}

#[test]
fn what_is_no_proof_for_this_key_is_rejected() {
    let [files, other] = Files::honest();
    assert_rejects(files.with(|f| f.proof = other.proof), "another curve");
    assert_rejects(files.with(|f| f.proof["protocol"] = json!("plonk")), "another protocol");
    assert_rejects(files.with(|f| f.proof = f.public.clone()), "not a Groth16 proof");
    assert_rejects(files.with(|f| f.public = f.proof.clone()), "not a list of public signals");
    for signal in [json!("-1"), json!(""), json!("0x"), json!(1.5), json!(null), json!(["1"])] {
        assert_rejects(files.with(|f| f.public[0] = signal), "expected a whole number");
    }
}

#[test]
fn a_malformed_key_is_an_error_and_no_rejection() {
    let [files, _] = Files::honest();
    assert_fails(files.with(|f| f.key = f.proof.clone()), "not a verification key");
    assert_fails(files.with(|f| f.key = json!({ "protocol": "plonk" })), "another protocol");
    assert_fails(files.with(|f| f.key["curve"] = json!("pallas")), "its curve is not");
    assert_fails(files.with(|f| f.key["nPublic"] = json!(3)), "nPublic is 3 and IC has 3");
    assert_fails(files.with(|f| list(&mut f.key["IC"][1]).swap(0, 1)), "not on the curve");
    assert_fails(files.with(|f| f.key["vk_alpha_1"] = json!([0, 1, 0])), "at infinity");
    for name in ["vk_beta_2", "vk_gamma_2", "vk_delta_2"] {
        assert_fails(files.with(|f| f.key[name] = json!([[0, 0], [1, 0], [0, 0]])), "at infinity");
    }
}

#[test]
fn files_verify_as_editors_and_other_provers_write_them() {
    let [files, _] = Files::honest();
    verify(files.texts().map(|text| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))))
        .unwrap();
    let [key, public, proof] = files.texts();
    verify([&key, &public.replace('"', ""), &proof]).unwrap();
    let unlabelled = files.with(|f| {
        f.proof.as_object_mut().unwrap().retain(|name, _| name.starts_with("pi_"));
        list(&mut f.proof["pi_a"]).pop();
    });
    unlabelled.unwrap();
    let utf16 = "\u{feff}".encode_utf16().chain(key.encode_utf16()).flat_map(u16::to_le_bytes);
    assert_fails(load_verifying_key(&utf16.collect::<Vec<_>>()), "UTF-16");
}
