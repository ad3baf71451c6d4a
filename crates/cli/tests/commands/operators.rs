//! Tensor programs through the library, and `matmul-bm`.

use sworn::operators::{self, Builder, Commitment, Key, Program, Prover};
use sworn::{CommitOptions, Device, Error};

use crate::support::Folder;

const WEIGHTS: [(&str, &[i64]); 2] = [("b", &[1, -1]), ("w", &[3, 5])];

/// y = x·w + b + secret, in 8 bits.
fn program() -> Program {
    let mut builder = Builder::new();
    let secret = builder.private_input("secret", &[2], 8).unwrap();
    let [w, b] = ["w", "b"].map(|name| builder.weight(name, &[2], 4).unwrap());
    let x = builder.public_input("x", &[2], 8).unwrap();
    let product = builder.multiply(x, w).unwrap();
    let sum = builder.add(product, b).and_then(|sum| builder.add(sum, secret)).unwrap();
    let y = builder.narrow(sum, 8).unwrap();
    builder.output("y", y).unwrap();
    builder.finish().unwrap()
}

#[test]
fn a_saved_key_proves_for_its_own_commitment_alone() {
    let (folder, cpu) = (Folder::committed(), Device::cpu());
    let commit = |name| {
        operators::commit(&program(), &WEIGHTS, folder.path(name), &CommitOptions::default(), &cpu)
    };
    let (own, other) = (commit("own").unwrap(), commit("other").unwrap());
    assert!(matches!(commit("own"), Err(Error::Exists(_))));

    let mut prover =
        Prover::new(Key::open(folder.path("own.key")).unwrap(), Device::cpu()).unwrap();
    let (statement, proof) =
        prover.prove(&[("x", &[2, -4]), ("secret", &[100, 1])], Some("n")).unwrap();
    assert_eq!(statement.values, [("x".into(), vec![2, -4]), ("y".into(), vec![107, -20])].into());
    assert_eq!(statement.nonce.as_deref(), Some("n"));
    let opened = Commitment::open(folder.path("own.commitment")).unwrap();
    assert_eq!((opened.id(), operators::verify(&opened, &proof).unwrap()), (own.id(), statement));
    assert!(matches!(operators::verify(&other, &proof), Err(Error::Rejected(_))));
    assert!(matches!(operators::verify(&own, &proof[..proof.len() - 1]), Err(Error::Rejected(_))));

    let mut builder = Builder::new();
    builder.public_input("x", &[2], 8).and_then(|x| builder.output("y", x)).unwrap();
    assert!(own.is_of(&program()) && !own.is_of(&builder.finish().unwrap()));

    let of_model = Key::open(folder.path("m.key")).err().unwrap();
    assert!(of_model.to_string().contains("it is of a language model"));
    folder.run("generate own.key --prompt-ids 1").fails("it is of a tensor program");
}

#[test]
fn values_that_do_not_fit_are_named() {
    let problem = |error| match error {
        Some(Error::Values { name, problem, .. }) => (name, format!("{problem:?}")),
        other => panic!("{other:?}"),
    };
    let too_wide = Key::ephemeral(&program(), &[WEIGHTS[0], ("w", &[7, 8])], &Device::cpu());
    assert_eq!(problem(too_wide.err()), ("w".into(), "OutOfRange { index: 1 }".into()));

    let key = Key::ephemeral(&program(), &WEIGHTS, &Device::cpu()).unwrap();
    let mut prover = Prover::new(key, Device::cpu()).unwrap();
    let x = ("x", &[0, 0][..]);
    let mistakes = [
        (vec![x], "secret", "Count(0)"),
        (vec![("secret", &[0, 0][..]), x, x], "x", "Count(2)"),
        (vec![x, ("y", &[0, 0])], "y", "Unknown"),
        (vec![x, ("secret", &[0])], "secret", "Length { expected: 2, found: 1 }"),
        (vec![x, ("secret", &[-129, 0])], "secret", "OutOfRange { index: 0 }"),
    ];
    for (inputs, name, expected) in mistakes {
        assert_eq!(problem(prover.prove(&inputs, None).err()), (name.into(), expected.into()));
    }
    let error = prover.prove(&[x, ("secret", &[127, 0])], None).unwrap_err();
    assert!(error.to_string().starts_with("`add` in the program left its"), "{error}");
    prover.prove(&[x, ("secret", &[126, 0])], None).unwrap();
}

#[test]
fn matmul_bm_proves_products_of_any_int32_and_names_a_bad_file() {
    let folder = Folder::empty();
    let entries = [i32::MIN, i32::MAX, -1, 0, 77, i32::MIN, i32::MIN].into_iter().cycle();
    for (skipped, (name, len)) in [("a", 5 * 6), ("b", 6 * 3)].into_iter().enumerate() {
        for number in 0..3 {
            let bytes = entries.clone().skip(skipped + number).take(len).flat_map(i32::to_le_bytes);
            folder.write(&format!("{name}{number}.bin"), bytes.collect::<Vec<_>>());
        }
    }
    let printed = folder.run("matmul-bm a b 3 5 6 3").succeeds();
    let seconds = printed.strip_prefix("Matmul sumcheck time: ").unwrap().strip_suffix(" s\n");
    assert!(seconds.unwrap().parse::<f64>().is_ok());
    assert!(folder.run("matmul-bm a b 1 15 2 9 --json").json()["sumcheck_seconds"].is_f64());

    folder.run("matmul-bm a b 4 5 6 3").fails("cannot read a3.bin");
    folder
        .run("matmul-bm a b 3 5 6 2")
        .fails("b0.bin has 72 bytes, and 6 × 2 int32 values have 48");
    folder.run("matmul-bm a b 3 1048576 1048576 3").fails("a0.bin has 120 bytes");
    folder.run("matmul-bm a b 0 5 6 3").fails("<NUM>");
}
