//! The SNARK challenge's files.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use sworn_groth16::challenge::{Parameters, load_mnt4, load_mnt6};
use sworn_groth16::synthetic::{ChallengeFiles, Values, challenge_mnt4, challenge_mnt6};
use sworn_groth16::{Device, Result, Source};

use crate::support::{assert_fails, devices, fastest};

type Loader = fn(&dyn Source, Device) -> Result<Box<dyn Parameters>>;

fn compute(load: Loader, files: &ChallengeFiles, device: Device) -> Result<Vec<u8>> {
    load(&files.parameters, device)?.compute(&files.input)
}

#[test]
fn outputs_equal_those_of_libsnark() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/groth16");
    if !folder.is_dir() {
        // Written directly, so that the test harness does not hide it.
        let note = b"skipped: the challenge's samples are not in ../shared/groth16\n";
        return io::stderr().write_all(note).unwrap();
    }
    for (curve, load) in [("MNT4753", load_mnt4 as Loader), ("MNT6753", load_mnt6)] {
        let read = |name| fs::read(folder.join(format!("{curve}-{name}"))).unwrap();
        let [parameters, input, output] = ["parameters", "input", "output"].map(read);
        let files = ChallengeFiles { parameters, input, output };
        for device in devices() {
            let output = compute(load, &files, device.clone()).unwrap();
            assert!(output == files.output, "{curve} on {device:?}");
        }
    }
}

/// The challenge's own GPU prover fails where m + 1 or m − 1 is a multiple of 32.
#[test]
fn any_m_goes_with_any_domain() {
    for (size, m) in [(1, 1), (2, 31), (64, 2), (8, 33)] {
        let files = challenge_mnt4(size, m, Values::Uniform).unwrap();
        assert!(compute(load_mnt4, &files, fastest()).unwrap() == files.output, "{size}, {m}");
    }
    for (size, m) in [(5, 1), (20, 33), (50, 3), (400, 65)] {
        let files = challenge_mnt6(size, m, Values::Bits).unwrap();
        assert!(compute(load_mnt6, &files, fastest()).unwrap() == files.output, "{size}, {m}");
    }
}

fn edited(edit: impl FnOnce(&mut ChallengeFiles)) -> Result<bool> {
    let mut files = challenge_mnt4(2, 2, Values::Uniform).unwrap();
    edit(&mut files);
    Ok(compute(load_mnt4, &files, fastest())? == files.output)
}

#[test]
fn what_the_reference_ignores_is_ignored() {
    assert!(edited(|files| files.input.extend([7; 100])).unwrap());
    // A[m] has y = 0, so its x does not count.
    assert!(edited(|files| files.parameters[16 + 2 * 192] = 1).unwrap());
}

#[test]
fn an_output_at_infinity_is_all_zeros() {
    assert!(
        edited(|files| [&mut files.input, &mut files.output].iter_mut().for_each(|f| f.fill(0)))
            .unwrap()
    );
}

#[test]
fn damaged_files_are_refused_with_the_cause() {
    assert_fails(edited(|files| files.parameters.truncate(15)), "too short");
    assert_fails(edited(|files| files.parameters.truncate(1000)), "truncated");
    assert_fails(edited(|files| files.parameters[..16].fill(0xff)), "truncated");
    assert_fails(edited(|files| files.parameters[16 + 192] ^= 1), "point 1 of A is not on the");
    assert_fails(edited(|files| files.input.truncate(959)), "truncated");
    assert_fails(edited(|files| files.input[4 * 96 + 95] = 0xff), "entry 1 of ca is not under");
    let no_variables = [vec![0; 16], vec![0; 192 + 384]].concat();
    assert_fails(load_mnt4(&no_variables, fastest()), "m is 0");
    let files = challenge_mnt6(2, 2, Values::Uniform).unwrap();
    assert_fails(compute(load_mnt4, &files, fastest()), "that of parameters for MNT6753");
}
