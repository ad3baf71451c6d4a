//! The CPU's fast paths write the plain back end's bytes. The CUDA crate checks its own likewise.

use sworn_backend::Algebra;
use sworn_backend::plain::Plain;
use sworn_cpu::Cpu;
use sworn_verifier::{Layout, Statement};

use super::support::{MAIN_FAMILIES, Model, SEEDED, generate, thrifty_layout};
use crate::{Blinding, Prover};

fn proof(backend: impl Algebra, model: &Model, statement: &Statement) -> Vec<u8> {
    let mut prover = Prover::load(backend, model.key(Blinding::Hiding(SEEDED))).unwrap();
    let layout = Layout { segments: vec![3, 1], cuts: vec![4], ..thrifty_layout(&model.program) };
    let proof = prover.prove(statement, &layout, SEEDED).unwrap();
    assert_eq!(sworn_verifier::verify(prover.key().commitment(), &proof).as_ref(), Ok(statement));
    proof
}

#[test]
fn one_seed_and_one_layout_give_one_proof() {
    for config in MAIN_FAMILIES {
        let model = Model::tiny(config, 1);
        let statement = generate(&mut model.prover(), 4, 2);
        let plain = proof(Plain::default(), &model, &statement);
        assert!(proof(Cpu::portable(), &model, &statement) == plain);
        assert!(proof(Cpu::new(), &model, &statement) == plain);
    }
}
