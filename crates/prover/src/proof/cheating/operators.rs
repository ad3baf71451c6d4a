//! No operator of a tensor program can be proved to give another output.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sworn_operators::{BuildError, Builder, Digits, Softmax, Tensor};
use sworn_program::circuit::Source;
use sworn_program::interpreter;
use sworn_verifier::{Rejection, TensorStatement, verify_tensors};

use super::forgery::{Forgery, Target};
use super::liar::Truth;
use super::witnesses::{cheats, hint};
use crate::Prover;
use crate::tests::support::{Device, Model, SEEDED};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);

/// Each takes a private `[2, 3, 5]`, a public `[2, 5, 5]` and a weight `[2, 5, 5]`.
type Operator = fn(&mut Builder, [Tensor; 3]) -> Result<Tensor, BuildError>;

fn decimal() -> Softmax {
    Softmax::with_digits(20.0, Digits::new(&[2, 10, 10, 3], 1, 1, &[50, 300]))
}

const OPERATORS: [Operator; 9] = [
    |p, [x, a, w]| p.matmul(x, w).and_then(|y| p.matmul(y, a)),
    |p, [x, _, w]| p.matmul(x, w).and_then(|y| p.rescale(y, 16)).and_then(|y| p.narrow(y, 12)),
    |p, [x, a, _]| p.matmul(x, a).and_then(|y| p.relu(y, 1000)),
    |p, [_, a, w]| p.multiply(a, w).and_then(|y| p.add(y, w)).and_then(|y| p.relu(y, 1)),
    |p, [x, _, _]| p.lookup(x, -40, &Vec::from_iter((0..80).map(|row| row * row % 17))),
    |p, [x, _, _]| p.argmax(x),
    |p, [x, _, _]| p.softmax(x, &decimal(), 1000),
    |p, all| p.attention(all, &Softmax::new(50.0)),
    |p, all| p.causal_attention(all, &decimal()),
];

struct Case {
    model: Model,
    prover: Prover<Device>,
    statement: TensorStatement,
    private: Vec<i64>,
}

impl Case {
    fn new(operator: Operator) -> Self {
        let mut builder = Builder::new();
        let x = builder.private_input("x", &[2, 3, 5], 6).unwrap();
        let a = builder.public_input("a", &[2, 5, 5], 6).unwrap();
        let w = builder.weight("w", &[2, 5, 5], 4).unwrap();
        let y = operator(&mut builder, [x, a, w]).unwrap();
        builder.output("y", y).unwrap();
        let program = builder.finish().unwrap().loaded().clone();

        let mut random = ChaCha8Rng::seed_from_u64(1);
        let model = Model::with_small_weights(program, &mut random);
        let mut draw =
            |len, most: i64| (0..len).map(|_| random.random_range(-most..most)).collect();
        let (private, public): (Vec<_>, _) =
            (draw(30, 32), draw(model.program.public_entries(), 4));
        let mut prover = model.prover();
        let model_id = prover.key().commitment().id();
        let mut statement = TensorStatement { model_id, public, nonce: None };
        prover.write_outputs(&mut statement, &private).unwrap();
        Self { model, prover, statement, private }
    }

    fn forgery(&self) -> Forgery<'_, TensorStatement> {
        let mut forgery = Forgery::new(&self.prover, &self.statement);
        forgery.private = self.private.clone();
        forgery
    }

    fn verdict(&self, forgery: &Forgery<TensorStatement>) -> Result<(), Rejection> {
        verify_tensors(self.prover.key().commitment(), &forgery.proof(&mut Truth)).map(drop)
    }

    /// The forgery claims what its edited witness gives, so that only the edit itself is false.
    fn verdict_with_its_own_output(
        &self,
        mut forgery: Forgery<TensorStatement>,
    ) -> Result<(), Rejection> {
        let output = forgery.entries(0, forgery.circuit(0).output());
        forgery.statement.public.splice(50.., output.into_iter().map(|entry| entry as i64));
        self.verdict(&forgery)
    }
}

#[test]
fn each_operator_gives_the_interpreters_output_and_verifies() {
    for operator in OPERATORS {
        let Case { model, mut prover, statement, private } = Case::new(operator);
        let widen = |entries: &[i64]| entries.iter().map(|entry| i128::from(*entry)).collect();
        let (inputs, output) = statement.public.split_at(50);
        let given = vec![widen(&private), widen(inputs), model.weights[0][0].entries()];
        let nodes = interpreter::run(&model.program, &[given], &[], 0).unwrap().remove(0);
        assert_eq!(nodes.last().unwrap().entries, widen(output));

        let layout = prover.layout(&statement).unwrap();
        let proof = prover.prove_with(&statement, &private, &layout, SEEDED).unwrap();
        assert_eq!(verify_tensors(prover.key().commitment(), &proof), Ok(statement));
    }
}

#[test]
fn every_hint_of_every_operator_is_bound() {
    for (number, operator) in OPERATORS.into_iter().enumerate() {
        let case = Case::new(operator);
        assert_eq!(case.verdict_with_its_own_output(case.forgery()), Ok(()));
        let circuit = case.forgery().circuit(0);
        for wire in circuit.hints().filter(|wire| hint(&circuit, *wire).is_some()) {
            for (name, edits) in cheats(&circuit, wire) {
                let forgery = edits.into_iter().fold(case.forgery(), |forgery, (wire, edit)| {
                    forgery
                        .edit(Target::Tensor { stage: 0, wire }, move |all| all[1] = edit(all[1]))
                });
                let verdict = case.verdict_with_its_own_output(forgery);
                assert_eq!(verdict, REJECTED, "tensor {wire} of operator {number}, {name}");
            }
        }
    }
}

#[test]
fn another_output_or_public_input_is_rejected() {
    for operator in OPERATORS {
        let case = Case::new(operator);
        for at in [50, case.statement.public.len() - 1] {
            let mut forgery = case.forgery();
            forgery.statement.public[at] += 1;
            assert_eq!(case.verdict(&forgery), REJECTED);
        }
    }
    let case = Case::new(OPERATORS[0]);
    let circuit = case.forgery().circuit(0);
    let wire = circuit.tensors.iter().position(|x| matches!(x.source, Source::Public { .. }));
    let forgery =
        case.forgery().edit(Target::Tensor { stage: 0, wire: wire.unwrap() }, |a| a[3] += 1);
    assert_eq!(case.verdict_with_its_own_output(forgery), REJECTED);
}

#[test]
fn a_private_input_is_free_within_its_width_alone() {
    let case = Case::new(OPERATORS[0]);
    for (value, verdict) in [(-33, REJECTED), (-32, Ok(())), (31, Ok(())), (32, REJECTED)] {
        let mut forgery = case.forgery();
        forgery.private[4] = value;
        assert_eq!(case.verdict_with_its_own_output(forgery), verdict, "{value}");
    }
}

#[test]
fn a_query_cannot_see_a_later_key() {
    let case = Case::new(OPERATORS[8]);
    let circuit = case.forgery().circuit(0);
    let wire = circuit.tensors.iter().position(|x| matches!(x.source, Source::Triangle)).unwrap();
    let forgery = case.forgery().edit(Target::Tensor { stage: 0, wire }, |seen| seen[3] = 1);
    assert_eq!(case.verdict_with_its_own_output(forgery), REJECTED);
}
