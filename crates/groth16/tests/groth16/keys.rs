//! Proofs from circom's keys and witnesses, and the ways those files go wrong.

use std::collections::HashSet;
use std::io::{Seek, SeekFrom, Write};

use ark_bn254::Fr;
use ark_ff::{BigInteger, Field, PrimeField};
use serde_json::Value;
use sworn_groth16::circom::{Witness, load_proving_key, load_verifying_key};
use sworn_groth16::synthetic::{CircomFiles, Shape, Values, circom_bls12_381, circom_bn254};

use crate::support::{MAKERS, SMALL, assert_fails, devices, fastest, load, prove};

/// Where a BN254 key's header has its counts, and where its points follow.
const COUNTS: usize = 2 * (4 + 32);
const POINTS: usize = COUNTS + 12;

type Sections = Vec<(u32, Vec<u8>)>;

fn with_sections(file: &[u8], edit: impl FnOnce(&mut Sections)) -> Vec<u8> {
    let (mut sections, mut rest) = (Vec::new(), &file[12..]);
    while let Some(header) = rest.split_off(..12) {
        let size = u64::from_le_bytes(header[4..].try_into().unwrap()) as usize;
        let id = u32::from_le_bytes(header[..4].try_into().unwrap());
        sections.push((id, rest.split_off(..size).unwrap().to_vec()));
    }
    edit(&mut sections);
    let mut file = [&file[..8], &(sections.len() as u32).to_le_bytes()].concat();
    for (id, bytes) in sections {
        file.extend([&id.to_le_bytes()[..], &(bytes.len() as u64).to_le_bytes(), &bytes].concat());
    }
    file
}

fn with_section(file: &[u8], id: usize, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    with_sections(file, |sections| edit(&mut sections[id - 1].1))
}

fn small() -> CircomFiles {
    circom_bn254(SMALL).unwrap()
}

#[test]
fn proofs_verify_for_every_shape_of_circuit() {
    let shapes = [(2, 0), (2, 1), (16, 15), (64, 0), (256, 3)];
    for (make, (size, public)) in MAKERS.into_iter().flat_map(|make| shapes.map(|s| (make, s))) {
        let both = [Values::Uniform, Values::Bits].into_iter().cycle();
        for (device, values) in devices().into_iter().zip(both) {
            let files = make(Shape { size, public, values }).unwrap();
            let key = load_proving_key(&files.zkey, device).unwrap();
            let (proof, signals) = key.prove(&Witness::read(&files.wtns).unwrap()).unwrap();
            let verifier = load_verifying_key(key.verifying_key().to_json().as_bytes()).unwrap();
            verifier.verify(&signals, &proof).unwrap();
            assert_eq!(signals.decimals().len(), public);
            assert_eq!(signals.to_json() == "[]\n", public == 0);
        }
    }
}

#[test]
fn one_key_gives_a_hundred_proofs_from_two_threads_with_no_point_in_common() {
    let files = small();
    let (key, witness) = (load(&files.zkey).unwrap(), Witness::read(&files.wtns).unwrap());
    let fifty = || (0..50).map(|_| key.prove(&witness).unwrap().0.to_json()).collect::<Vec<_>>();
    let (first, second) = rayon::join(fifty, fifty);
    let points = first.iter().chain(&second).flat_map(|json| {
        let proof: Value = serde_json::from_str(json).unwrap();
        ["pi_a", "pi_b", "pi_c"].map(|name| proof[name].to_string())
    });
    assert_eq!(points.collect::<HashSet<_>>().len(), 300);
}

#[test]
fn a_witness_from_another_circuit_gives_no_proof() {
    let zkey = small().zkey;
    let larger = circom_bn254(Shape { size: 32, ..SMALL }).unwrap();
    assert_fails(prove(&zkey, &larger.wtns), "it has 32 values, and the key's circuit has 16");
    let other_curve = circom_bls12_381(SMALL).unwrap();
    assert_fails(prove(&zkey, &other_curve.wtns), "it is on BLS12-381, and the key is on BN254");
    let same_size = circom_bn254(Shape { values: Values::Bits, ..SMALL }).unwrap();
    assert_fails(prove(&zkey, &same_size.wtns), "does not satisfy");
}

#[test]
fn a_witness_that_fails_one_constraint_gives_no_proof() {
    for files in MAKERS.map(|make| make(SMALL).unwrap()) {
        for signal in [2, 7, 15] {
            let wtns = with_section(&files.wtns, 2, |values| values[32 * signal] ^= 1);
            assert_fails(prove(&files.zkey, &wtns), "does not satisfy");
        }
    }
}

#[test]
fn a_malformed_witness_is_refused_with_the_cause() {
    let CircomFiles { zkey, wtns } = small();
    let edited = |id, edit: fn(&mut Vec<u8>)| Witness::read(&with_section(&wtns, id, edit));
    assert_fails(edited(2, |values| values[0] = 2), "not the constant 1");
    assert_fails(edited(2, |values| values[5 * 32 + 31] = 0xff), "value 5 is not under");
    assert_fails(edited(2, |values| values.truncate(64)), "section 2 has 64 bytes");
    assert_fails(edited(1, |header| header[4] ^= 2), "its prime is not");
    assert_fails(Witness::read(&zkey), "it is a .zkey file, and a .wtns is needed");
    assert_fails(Witness::read(b"[\"1\"]"), "it is not a .wtns file");
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let CircomFiles { zkey, wtns } = small();
    (4..zkey.len()).for_each(|length| assert_fails(load(&zkey[..length]), "truncated"));
    (4..wtns.len()).for_each(|length| assert_fails(Witness::read(&wtns[..length]), "truncated"));
}

#[test]
fn sections_and_coefficients_may_come_in_any_order() {
    let CircomFiles { zkey, wtns } = small();
    let shuffled = with_sections(&zkey, |sections| {
        sections[3].1[4..].as_chunks_mut::<44>().0.reverse();
        sections.reverse();
        sections.insert(3, (77, vec![1; 5]));
    });
    let wtns = with_sections(&wtns, |sections| sections.reverse());
    let (proof, public) = prove(&shuffled, &wtns).unwrap();
    load(&zkey).unwrap().verifying_key().verify(&public, &proof).unwrap();
}

/// The added entries cancel, but only if each counts once with its own factor. Their factors have
/// one lowest word, so they meet among the recent ones.
#[test]
fn long_rows_and_similar_factors_are_evaluated_exactly() {
    let CircomFiles { zkey, wtns } = small();
    let zkey = with_section(&zkey, 4, |section| {
        for (matrix, constraint, pairs) in [(0, 0, 30), (1, 0, 33), (0, 3, 100), (1, 15, 70)] {
            for sign in [Fr::ONE, -Fr::ONE] {
                for at in 0..pairs {
                    let factor = sign * Fr::from(u128::from(at + 1) << 64);
                    section.extend([matrix, constraint, at % 16].map(u32::to_le_bytes).concat());
                    section.extend(factor.into_bigint().to_bytes_le());
                }
            }
        }
        let count = section.len() as u32 / 44;
        section[..4].copy_from_slice(&count.to_le_bytes());
    });
    for device in devices() {
        load_proving_key(&zkey, device).unwrap().prove(&Witness::read(&wtns).unwrap()).unwrap();
    }
}

#[test]
fn the_first_damage_is_named_in_a_section_that_is_read_in_parts() {
    let zkey = circom_bn254(Shape { size: 1 << 14, ..SMALL }).unwrap().zkey;
    let off_curve_then_unreduced = |first: usize, second: usize| {
        load(&with_section(&zkey, 7, |points| {
            points[128 * first] ^= 1;
            points[128 * second + 31] = 0xff;
        }))
    };
    assert_fails(off_curve_then_unreduced(8191, 8192), "point 8191 of B2");
    assert_fails(off_curve_then_unreduced(9000, 9001), "point 9000 of B2");
    assert_fails(off_curve_then_unreduced(9001, 9000), "point 9000 of B2");
    let zkey = with_section(&zkey, 4, |matrices| matrices[4 + 44 * 50_000] = 2);
    assert_fails(load(&zkey), "coefficient 50000 is out of range");
}

/// The large section is a hole in the file, and comes before all that is read.
#[cfg(all(unix, target_pointer_width = "64"))]
#[test]
fn a_section_may_be_over_4_gib() {
    let (CircomFiles { zkey, wtns }, size) = (small(), (1_u64 << 32) + 5);
    let zkey = with_sections(&zkey, |sections| {
        sections.rotate_right(1);
        sections[0].1.clear();
    });
    let mut file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    file.write_all(&[&zkey[..16], &size.to_le_bytes()].concat()).unwrap();
    file.seek(SeekFrom::Current(size as i64)).unwrap();
    file.write_all(&zkey[24..]).unwrap();
    // The second time, it reads pages that the first has released.
    let (file, witness) = (sworn_groth16::map(file.path()).unwrap(), Witness::read(&wtns).unwrap());
    for _ in 0..2 {
        load_proving_key(&file, fastest()).unwrap().prove(&witness).unwrap();
    }
}

#[test]
fn a_malformed_key_is_refused_with_the_cause() {
    let zkey = small().zkey;
    let edited = |id, edit: fn(&mut Vec<u8>)| load(&with_section(&zkey, id, edit));
    assert_fails(edited(1, |protocol| protocol[0] = 2), "a key for PLONK");
    assert_fails(edited(2, |header| header[4] ^= 2), "its curve is not");
    assert_fails(edited(2, |header| header[COUNTS..][..4].fill(0xff)), "section 5 has");
    assert_fails(edited(2, |header| header[COUNTS + 4] = 16), "16 public signals among 16");
    assert_fails(edited(2, |header| header[COUNTS + 8] = 17), "its domain has 17 points");
    assert_fails(edited(2, |header| header[COUNTS + 8] = 32), "section 9 has");
    assert_fails(edited(2, |header| header[POINTS] ^= 1), "alpha is at infinity or off");
    assert_fails(edited(2, |header| header[POINTS + 384..][..64].fill(0)), "delta is at infinity");
    assert_fails(edited(4, |matrices| matrices[0] += 1), "section 4 does not hold");
    // The first coefficient's matrix, constraint, signal and value.
    for (at, byte) in [(4, 2), (8, 16), (12, 16), (47, 0xff)] {
        let zkey = with_section(&zkey, 4, |matrices| matrices[at] = byte);
        assert_fails(load(&zkey), "coefficient 0 is out of range");
    }
    for (id, name) in [(3, "IC"), (5, "A"), (6, "B1"), (7, "B2"), (8, "C"), (9, "H")] {
        let zkey = with_section(&zkey, id, |points| points[if id == 7 { 64 } else { 32 }] ^= 1);
        assert_fails(load(&zkey), &format!("point 0 of {name} is not on the curve"));
    }
    assert_fails(load(&with_sections(&zkey, |all| drop(all.remove(6)))), "no section 7");
    assert_fails(load(&with_sections(&zkey, |all| all.push(all[4].clone()))), "section 5 twice");
    assert_fails(load(&[b"zkey\x03", &zkey[5..]].concat()), "version is 3");
    assert_fails(load(&[&zkey[..8], &[0xff; 4]].concat()), "sections; the file is damaged");
}

#[test]
fn a_key_whose_points_are_misplaced_gives_no_proof() {
    let CircomFiles { zkey, wtns } = small();
    for id in 5..=9 {
        let zkey = with_section(&zkey, id, |points| points.rotate_left(128));
        let key = load(&zkey).unwrap();
        assert_fails(key.prove(&Witness::read(&wtns).unwrap()), "fails the key's own check");
    }
}
