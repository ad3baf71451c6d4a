//! An interrupt stops the work, and leaves the prover fit for more.

use sworn_verifier::Decoding;
use sworn_verifier::channel::Transcript;
use sworn_verifier::plan::Outline;

use super::support::{Device, FAMILIES, Model, SEEDED, generate, layout, prove, request, verdict};
use crate::proof::{History, Job};
use crate::{Blinding, Error, Interrupt, KeyWriter};

fn raise() {
    let interrupt = Interrupt::default();
    interrupt.raise();
    interrupt.watch();
}

#[test]
fn an_interrupt_stops_a_generation_a_proof_and_a_commitment() {
    let model = Model::tiny(FAMILIES[0], 1);
    let (mut prover, layout) = (model.prover(), layout(&model.program));
    let statement = generate(&mut prover, 3, 2);
    let key = prover.key.clone();
    let outline = Outline::new(key.commitment(), &statement, &layout, &[]).unwrap();
    let (_, notes) = key.header(&statement, &layout, vec![], SEEDED).unwrap();
    let mut job = Job { private: &[], history: History::alone(notes), randomness: SEEDED };
    let plan = outline.plans().next().unwrap();
    let begun = prover.begin(&plan, 0..1, None, &mut job).unwrap();

    let generated = prover.generate(request(&prover, 3, 2, Decoding::Greedy), |_| raise());
    assert!(matches!(generated, Err(Error::Interrupted(_))));
    let proved = prover.finish(&plan, &Transcript::new(&[]), begun, &mut job);
    assert!(matches!(proved, Err(Error::Interrupted(_))));
    let device = Device::new();
    let mut writer = KeyWriter::new(&device, &model.program, Blinding::Public, vec![]).unwrap();
    assert!(matches!(writer.push(&model.weights[0][0]), Err(Error::Interrupted(_))));

    Interrupt::default().watch();
    let proof = prove(&mut prover, &statement);
    assert_eq!(verdict(&prover, &proof), Ok(statement));
}
