//! `sworn groth16`. The arithmetic and the formats are tested in `sworn-groth16`.

use std::fs::{self, File};

use serde_json::json;
use sworn::Device;
use sworn::groth16::{Proof, ProvingKey, PublicSignals, VerifyingKey, Witness};
use sworn::internal::ProofFiles;
use sworn_groth16::synthetic::{self, ChallengeFiles, Shape, Values};

use crate::support::Folder;

const KEY: &str = "circuit_final.zkey";
const PROVE: &str = "groth16 prove circuit_final.zkey witness.wtns";

/// With snarkjs's default names.
fn circuit(public: usize) -> Folder {
    let files =
        synthetic::circom_bn254(Shape { size: 8, public, values: Values::Uniform }).unwrap();
    let folder = Folder::empty();
    folder.write(KEY, files.zkey);
    folder.write("witness.wtns", files.wtns);
    let key = ProvingKey::open(folder.path(KEY), &Device::cpu()).unwrap();
    folder.write("verification_key.json", key.verifying_key().to_json());
    folder
}

fn challenge(files: ChallengeFiles) -> Folder {
    let folder = Folder::empty();
    folder.write("params", files.parameters);
    folder.write("input", files.input);
    folder.write("wanted", files.output);
    folder
}

#[test]
fn a_proof_verifies_until_a_signal_changes() {
    let folder = circuit(2);
    let proved = folder.run(&format!("{PROVE} a.json b.json --json")).json();
    let verify = "groth16 verify verification_key.json b.json a.json";
    let verified = folder.run(&format!("{verify} --json")).json();
    assert_eq!(verified, json!({ "verified": true, "public": proved["public"] }));
    assert_eq!(proved["public"].as_array().unwrap().len(), 2);
    folder.edit_json("b.json", |public| public[1] = json!("1"));
    folder.run(verify).rejects("does not hold");
}

#[test]
fn no_public_signal_is_an_empty_list_under_the_default_name() {
    let folder = circuit(0);
    folder.run("groth16 prove").succeeds();
    assert_eq!(folder.read("public.json"), b"[]\n");
    assert!(folder.run("groth16 verify").succeeds().starts_with("Verified"));
}

#[test]
fn a_bad_proof_is_a_rejection_and_a_bad_key_is_an_error() {
    let folder = circuit(1);
    folder.run("groth16 verify").fails("cannot read public.json");
    folder.run("groth16 prove").succeeds();
    let verify = |files: &str| folder.run(&format!("groth16 verify {files}"));
    verify("verification_key.json proof.json public.json").rejects("proof.json cannot be used");
    verify("verification_key.json public.json witness.wtns").rejects("not a Groth16 proof");
    verify("circuit_final.zkey").fails("snarkjs zkey export verificationkey");
    verify("proof.json").fails("proof.json cannot be used: it is not a verification key");
    File::create(folder.path("huge")).unwrap().set_len(1 << 30).unwrap();
    verify("huge").fails("the limit for a verification key");
    verify("verification_key.json huge").rejects("the limit for a list of public signals");
    verify("verification_key.json public.json huge").rejects("the limit for a Groth16 proof");
}

#[test]
fn a_failed_proof_names_the_cause_and_changes_no_file() {
    let folder = circuit(1);
    folder.run("groth16 prove").succeeds();
    folder.write("cut.zkey", &folder.read(KEY)[..2000]);
    folder.write("false.wtns", circuit(2).read("witness.wtns"));
    folder.write("empty", "");
    fs::create_dir(folder.path("folder")).unwrap();
    let before = folder.files();
    let prove = |files: &str| folder.run(&format!("groth16 prove {files}"));
    prove("cut.zkey").fails("cut.zkey cannot be used: it is truncated");
    prove("empty").fails("empty cannot be used: it is not a .zkey file");
    prove("folder").fails("cannot read folder");
    prove("circuit_final.zkey false.wtns").fails("does not satisfy");
    prove("witness.wtns circuit_final.zkey").fails("it is a .zkey file, and a .wtns is needed");

    let prove_to = |files: &str| folder.run(&format!("{PROVE} {files}"));
    prove_to("proof.json missing/public.json").fails("cannot write missing/public.json");
    prove_to("circuit_final.zkey").fails("it is a .zkey file, which a proof never replaces");
    prove_to("proof.json witness.wtns").fails("it is a .wtns file, which a proof never replaces");
    prove_to("new.json folder/../new.json").fails("also named as another");
    folder.limited(&["-f 0"], PROVE).fails("cannot write proof.json");
    assert!(folder.files() == before);
}

#[test]
fn only_force_replaces_a_file_that_is_no_older_result() {
    let folder = circuit(1);
    folder.write("input.json", r#"{"a": "3"}"#);
    let before = folder.files();
    folder.run(&format!("{PROVE} verification_key.json")).fails("is no Groth16 proof");
    folder.run(&format!("{PROVE} proof.json input.json")).fails("is no list of public signals");
    folder.run(&format!("{PROVE} witness.wtns --force")).fails("never replaces");
    assert!(folder.files() == before);
    folder.run(&format!("{PROVE} proof.json input.json --force")).succeeds();
    folder.run(&format!("{PROVE} proof.json input.json")).succeeds();
    folder.run("groth16 verify verification_key.json input.json").succeeds();

    let folder = challenge(synthetic::challenge_mnt4(4, 3, Values::Uniform).unwrap());
    let (compute, output) = ("groth16 MNT4753 compute params input out", folder.read("wanted"));
    folder.write("out", "a".repeat(output.len()));
    folder.run(compute).fails("replace it by force (--force)");
    folder.run_with(compute, &["--force"]).succeeds();
    folder.run(compute).succeeds();
    assert!(folder.read("out") == output);
}

#[test]
fn a_file_that_appears_during_the_work_is_not_replaced() {
    let folder = circuit(1);
    let files = ProofFiles::create(&folder.path("a"), &folder.path("b"), false).unwrap();
    let key = ProvingKey::open(folder.path(KEY), &Device::cpu()).unwrap();
    let (proof, public) = key.prove(&Witness::open(folder.path("witness.wtns")).unwrap()).unwrap();
    folder.write("a", "notes");
    assert!(matches!(files.write(&proof, &public), Err(sworn::Error::Occupied { .. })));
    assert_eq!(folder.read("a"), b"notes");
}

#[test]
fn a_key_without_a_contribution_draws_a_warning() {
    let folder = circuit(1);
    assert!(!folder.run("groth16 prove").stderr.contains("forge"));
    folder.edit_json("verification_key.json", |key| key["vk_delta_2"] = key["vk_gamma_2"].clone());
    folder.run("groth16 verify").rejects("anyone can forge proofs");
}

#[test]
fn a_loaded_key_outlives_its_file_and_takes_bytes() {
    let folder = circuit(1);
    let key = ProvingKey::open(folder.path(KEY), &Device::cpu()).unwrap();
    folder.write(KEY, "");
    let witness = Witness::from_bytes(&folder.read("witness.wtns")).unwrap();
    let verifier = VerifyingKey::from_json(&key.verifying_key().to_json()).unwrap();
    let (proof, public) = key.prove(&witness).unwrap();
    assert_ne!(key.prove(&witness).unwrap().0, proof);
    let proof = Proof::from_json(&proof.to_json()).unwrap();
    verifier.verify(&PublicSignals::from_json(&public.to_json()).unwrap(), &proof).unwrap();
    let verdict = verifier.verify(&PublicSignals::from_json("[1]").unwrap(), &proof);
    assert!(matches!(verdict, Err(sworn::Error::Rejected(_))));
}

#[test]
fn compute_writes_the_output_and_prints_each_phase() {
    let mnt4 = synthetic::challenge_mnt4(4, 3, Values::Uniform).unwrap();
    let mnt6 = synthetic::challenge_mnt6(10, 3, Values::Uniform).unwrap();
    for (curve, folder) in [("MNT4753", challenge(mnt4)), ("MNT6753", challenge(mnt6))] {
        let printed = folder.run(&format!("groth16 {curve} compute params input out")).succeeds();
        assert!(folder.read("out") == folder.read("wanted"));
        let phases: Vec<_> = printed.lines().map(|line| line.split_once(':').unwrap().0).collect();
        let wanted = "load parameters,load input,A,B1,B2,L,quotient,T,output,total";
        assert_eq!(phases.join(","), wanted);
    }
}

#[test]
fn preprocess_and_a_failed_computation_change_no_file() {
    let folder = challenge(synthetic::challenge_mnt4(4, 3, Values::Uniform).unwrap());
    let before = folder.files();
    let run = |line: &str| folder.run(&format!("groth16 {line}"));
    run("MNT4753 preprocess params").succeeds();
    run("MNT6753 preprocess params").fails("that of parameters for MNT4753");
    run("MNT4753 preprocess input").fails("input cannot be used");
    run("MNT4753 compute params wanted input").fails("input exists and is no output");
    run("MNT4753 compute params wanted out").fails("wanted cannot be used: it has 768 bytes");
    run("MNT4753 compute params input ./input").fails("also named as another");
    run("MNT4753 compute params input params").fails("also named as another");
    assert!(folder.files() == before);
}

#[test]
fn bench_does_each_work_on_each_curve() {
    let folder = Folder::empty();
    for curve in ["BN254", "BLS12-381", "MNT4753", "MNT6753"] {
        for work in ["proof", "msm", "ntt"] {
            let line = format!("groth16 bench --curve {curve} --work {work} --size 2^3 --runs 2");
            let report = folder.run(&format!("{line} --json")).json();
            assert_eq!((&report["curve"], &report["size"]), (&json!(curve), &json!(8)));
            assert_eq!(report["runs"].as_array().unwrap().len(), 2);
        }
    }
    assert!(folder.run("groth16 bench --size 32 --bits").succeeds().contains("3 of 3 results"));
    folder.run("groth16 bench --size 20").fails("its domain has 20 points");
    folder.run("groth16 bench --size 2^99").fails("from 2 to 2^26");
}
