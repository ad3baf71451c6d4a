//! A key is read whole or refused.

use std::fs::File;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_backend::Weight;
use sworn_verifier::{Decoding, FormatError};

use super::every_operation;
use super::support::{Device, FAMILIES, Model, SEEDED, generate, layout, request, try_generate};
use crate::{Blinding, Error, Key, KeyWriter, Prover};

fn open(file: &[u8]) -> crate::Result<Key> {
    Key::from_bytes(file.to_vec().into())
}

#[test]
fn a_key_gives_back_its_weights() {
    let model = Model::tiny(FAMILIES[0], 1);
    let key = model.key(Blinding::Hiding(SEEDED));
    for (stage, weights) in model.weights.iter().enumerate() {
        assert!(
            key.weights(stage).iter().map(Weight::entries).eq(weights.iter().map(Weight::entries))
        );
    }
    assert!(!key.is_public() && model.key(Blinding::Public).is_public());
}

#[test]
fn any_damage_to_a_key_is_noticed() {
    let file = every_operation::model().key_file(Blinding::Hiding(SEEDED));
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        for error in [open(&damaged).err(), open(&file[..at]).err()] {
            let is_start = matches!(error, Some(Error::Format(_))) && at < 12;
            assert!(is_start || matches!(error, Some(Error::DamagedKey)), "{at}: {error:?}");
        }
    }
}

#[test]
fn a_key_from_a_newer_version_says_to_upgrade() {
    let mut file = every_operation::model().key_file(Blinding::Public);
    file[8] += 1;
    let error = open(&file).err().unwrap();
    assert!(matches!(error, Error::Format(FormatError::UnknownVersion { found: 3, known: 2 })));
    assert!(error.to_string().contains("upgrade"));
}

#[test]
fn a_forged_key_with_a_right_checksum_never_panics() {
    let file = Model::tiny(FAMILIES[0], 1).key_file(Blinding::Hiding(SEEDED));
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let refused = (0..2000).filter(|_| {
        let mut body = file[..file.len() - 32].to_vec();
        // The lengths and offsets are near the end.
        let reach = [200, body.len()][random.random_range(0..2)];
        let at = body.len() - random.random_range(1..=reach);
        match random.random_range(0..4) {
            0 => drop(body.remove(at)),
            1 => body[at] = 0xff,
            _ => body[at] = random.random(),
        }
        body.extend(blake3::hash(&body).as_bytes());
        open(&body).is_err()
    });
    assert!(refused.count() > 500);
}

#[test]
fn a_weight_of_another_shape_is_refused() {
    let (model, device) = (every_operation::model(), Device::new());
    let misfits = [
        Weight::wide(vec![0; 34]),
        Weight::scaled(vec![0; 35], vec![1; 5]),
        Weight::scaled(vec![0; 35], vec![0; 7]),
    ];
    for weight in misfits {
        let writer = KeyWriter::new(&device, &model.program, Blinding::Public, Vec::new());
        let error = writer.unwrap().push(&weight).unwrap_err();
        assert!(matches!(error, Error::WeightShape { slot: 0, .. }), "{error}");
    }
}

/// A prover on a key's file, that file, and the bytes of another key of the same size.
fn live() -> (Prover<Device>, tempfile::NamedTempFile, Vec<u8>) {
    let [old, new] =
        [1, 2].map(|seed| Model::tiny(FAMILIES[0], seed).key_file(Blinding::Hiding(SEEDED)));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, old).unwrap();
    let key = Key::open(&File::open(&file).unwrap()).unwrap();
    (Prover::load(Device::new(), key.into()).unwrap(), file, new)
}

#[test]
fn no_token_or_proof_leaves_from_a_key_that_was_written_over() {
    let (mut prover, file, new) = live();
    let (statement, published) =
        (generate(&mut prover, 3, 2), prover.key().commitment_bytes().to_vec());
    let (old, modified) =
        (std::fs::read(&file).unwrap(), file.as_file().metadata().unwrap().modified().unwrap());
    // As `cp -p` would, were the times equal.
    let write = |bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        file.as_file().set_modified(modified).unwrap();
    };
    let mut tokens = 0;
    let generated = prover.generate(request(&prover, 3, 5, Decoding::Greedy), |_| {
        tokens += 1;
        write(&new);
    });
    assert!(matches!(generated, Err(Error::ChangedKey)) && tokens == 1);
    assert_eq!(prover.key().commitment_bytes(), published);
    write(&old);
    let proved = prover.prove(&statement, &layout(prover.program()), SEEDED);
    assert!(matches!(proved, Err(Error::ChangedKey)));
}

#[test]
fn a_key_that_was_cut_short_or_edited_in_place_is_an_error() {
    let edits: [fn(&File); 2] =
        [|file| file.set_len(0).unwrap(), |file| file.set_modified(std::time::UNIX_EPOCH).unwrap()];
    for edit in edits {
        let (mut prover, file, _) = live();
        edit(file.as_file());
        assert!(matches!(try_generate(&mut prover, 3, 2), Err(Error::ChangedKey)));
    }
}

#[test]
fn a_key_that_is_replaced_by_renaming_goes_on_answering() {
    let (mut prover, file, new) = live();
    let (before, other) = (generate(&mut prover, 3, 4), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&other, new).unwrap();
    other.persist(&file).unwrap();
    assert_eq!(generate(&mut prover, 3, 4), before);
}
