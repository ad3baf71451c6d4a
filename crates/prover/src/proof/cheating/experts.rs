//! An owner has no say in which experts a row meets, or in their shares.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sworn_program::circuit::Recipe;
use sworn_verifier::{Rejection, Statement};

use super::forgery::{Forgery, Target};
use super::witnesses::{find, hint};
use crate::Prover;
use crate::tests::every_operation::with_experts;
use crate::tests::support::{self, Device, generate};

const REJECTED: Result<(), Rejection> = Err(Rejection::Relations);
const STAGE: usize = 1;
const EXPERTS: usize = 7;
const CHOICES: usize = 3;

struct Case {
    prover: Prover<Device>,
    statement: Statement,
}

impl Case {
    fn new() -> Self {
        let mut prover = with_experts().prover();
        let statement = generate(&mut prover, 6, 1);
        Self { prover, statement }
    }

    fn forgery(&self) -> Forgery<'_> {
        Forgery::new(&self.prover, &self.statement)
    }

    /// For each row, the experts from best to worst, with their scores.
    fn rankings(&self) -> Vec<Vec<(usize, i128)>> {
        let circuit = self.forgery().circuit(STAGE);
        let scores = hint(&circuit, find(&circuit, |recipe| recipe == Recipe::TopK)).unwrap().of;
        let rank = |row: &[i128]| {
            let mut ranking = Vec::from_iter(row.iter().copied().enumerate());
            ranking.sort_by_key(|(_, score)| Reverse(*score));
            ranking
        };
        self.forgery().entries(STAGE, scores).chunks(EXPERTS).map(rank).collect()
    }

    /// With one row's choices taken from these ranks. All that follows from them is computed honestly.
    fn choosing(&self, row: usize, ranks: [usize; CHOICES]) -> Result<(), Rejection> {
        let wire = find(&self.forgery().circuit(STAGE), |recipe| recipe == Recipe::TopK);
        let ranking = self.rankings().swap_remove(row);
        let edit = |selector: &mut [i128]| {
            for (choice, rank) in selector.chunks_mut(EXPERTS).skip(row * CHOICES).zip(ranks) {
                choice.fill(0);
                choice[ranking[rank].0] = 1;
            }
        };
        let forgery = self.forgery().edit(Target::Tensor { stage: STAGE, wire }, edit);
        forgery.with_its_own_last_token().verdict()
    }

    /// A row in which the experts of this rank and the next have equal scores, or unequal ones.
    fn row_where(&self, rank: usize, is_tied: bool) -> usize {
        let fits = |row: &Vec<(usize, i128)>| (row[rank].1 == row[rank + 1].1) == is_tied;
        self.rankings().iter().position(fits).expect("the text has such a row")
    }
}

#[test]
fn the_next_best_expert_is_rejected() {
    let case = Case::new();
    let row = case.row_where(2, false);
    assert_eq!(case.choosing(row, [0, 1, 2]), Ok(()));
    assert_eq!(case.choosing(row, [0, 1, 3]), REJECTED);
    assert_eq!(case.choosing(row, [1, 2, 3]), REJECTED);
}

#[test]
fn a_repeated_expert_is_rejected() {
    let case = Case::new();
    for ranks in [[0, 0, 1], [0, 1, 1], [0, 0, 0]] {
        assert_eq!(case.choosing(0, ranks), REJECTED);
    }
}

#[test]
fn the_best_experts_in_another_order_are_rejected() {
    let case = Case::new();
    assert_eq!(case.choosing(case.row_where(0, false), [1, 0, 2]), REJECTED);
    assert_eq!(case.choosing(case.row_where(1, false), [0, 2, 1]), REJECTED);
}

#[test]
fn a_tie_that_goes_to_the_higher_expert_is_rejected() {
    let case = Case::new();
    assert_eq!(case.choosing(case.row_where(2, true), [0, 1, 3]), REJECTED);
    assert_eq!(case.choosing(case.row_where(0, true), [1, 0, 2]), REJECTED);
}

#[test]
fn a_share_moved_from_one_expert_to_another_is_rejected() {
    let case = Case::new();
    let wire = find(&case.forgery().circuit(STAGE), |recipe| matches!(recipe, Recipe::Decay(_)));
    let forgery = case.forgery().edit(Target::Tensor { stage: STAGE, wire }, |shares| {
        (shares[0], shares[1]) = (shares[0] - 1, shares[1] + 1);
    });
    assert_eq!(forgery.with_its_own_last_token().verdict(), REJECTED);
}

#[test]
fn a_proofs_size_does_not_depend_on_the_routes() {
    let mut case = Case::new();
    let (mut routes, mut sizes) = (BTreeSet::new(), BTreeSet::new());
    for prompt in [[0; 6], [4; 6], [0, 1, 2, 3, 4, 5]] {
        let request = Statement::request(case.statement.model_id, prompt.into(), 1);
        case.statement = case.prover.generate(request, |_| ()).unwrap();
        let chosen = |ranking: &Vec<(usize, i128)>| [0, 1, 2].map(|rank| ranking[rank].0);
        routes.insert(Vec::from_iter(case.rankings().iter().map(chosen)));
        sizes.insert(support::prove(&mut case.prover, &case.statement).len());
    }
    assert_eq!((routes.len(), sizes.len()), (3, 1));
}
