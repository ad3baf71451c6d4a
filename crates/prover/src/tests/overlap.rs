//! Proofs that are made together are those that are made one by one.

use sworn_verifier::Statement;

use super::support::{FAMILIES, Model, SEEDED, generate, prove, verdict};
use crate::{Error, Interrupt};

#[test]
fn proofs_on_several_threads_are_those_made_alone_and_each_failure_is_its_own() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let mut statements = [3, 9, 5, 4].map(|prompt| generate(&mut prover, prompt, 2)).to_vec();
    let earlier = prove(&mut prover, &statements[1]);
    let earlier = prover.key().recall(&earlier).unwrap();
    let request = Statement::request(statements[1].model_id, statements[1].tokens.clone(), 2);
    let request = Statement { past: earlier.past_of(request.prompt()), ..request };
    statements.push(prover.generate(request, |_| ()).unwrap());
    statements[2].tokens[0] = u32::MAX;

    let texts = Vec::from_iter(statements.iter().map(|own| (own, own.past.map(|_| &earlier))));
    let alone = prover.prove_on_threads(&texts, 1, SEEDED);
    let together = prover.prove_on_threads(&texts, 3, SEEDED);
    assert_eq!(Vec::from_iter(together.iter().map(Result::is_ok)), [true, true, false, true, true]);
    for (together, alone) in together.iter().zip(&alone) {
        assert!(
            together.as_ref().map_err(Error::to_string) == alone.as_ref().map_err(Error::to_string)
        );
    }
    assert_eq!(verdict(&prover, together[3].as_ref().unwrap()).as_ref(), Ok(&statements[3]));
}

#[test]
fn an_interrupt_stops_the_proofs_on_every_thread() {
    let mut prover = Model::tiny(FAMILIES[1], 1).prover();
    let statement = generate(&mut prover, 3, 2);
    let interrupt = Interrupt::default();
    interrupt.raise();
    interrupt.watch();
    let proofs = prover.prove_on_threads(&[(&statement, None); 2], 2, SEEDED);
    assert!(matches!(proofs[..], [Err(Error::Interrupted(_)), Err(Error::Interrupted(_))]));
}
