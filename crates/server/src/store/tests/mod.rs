//! What any store must do.

mod cluster;
mod postgres;
mod sqlite;

use std::time::Duration;

use cluster::Cluster;
use tempfile::TempDir;

use super::{
    ATTEMPTS, Access, Claim, Claimant, Data, NewJob, PIECE_BYTES, Setback, Status, Store,
    StoredProof, Wanted,
};

const DAY: Duration = Duration::from_secs(86_400);

fn open(data: &Data) -> Store {
    Store::open(data, DAY).unwrap()
}

fn run(store: &Store, statement: &str) -> Vec<i64> {
    let rows = store.query(Access::Exclusive, statement, &[]).unwrap();
    rows.iter().flat_map(|row| (0..row.0.len()).map(|at| row.get(at).unwrap())).collect()
}

/// Each job is an id, or an id and the one that it continues, as in `b<a`.
fn store_with(data: &Data, jobs: &[&str]) -> Store {
    let store = open(data);
    ["jobs", "pieces"].iter().for_each(|table| drop(run(&store, &format!("DELETE FROM {table}"))));
    store.add(&Vec::from_iter(jobs.iter().map(|id| job(id))), DAY).unwrap();
    store
}

fn job(ids: &str) -> NewJob {
    let mut ids = ids.split('<').map(String::from);
    NewJob { id: ids.next().unwrap(), model: "m".into(), answer: "{}".into(), earlier: ids.next() }
}

fn server(owner: &str, lease: Duration) -> Claimant {
    Claimant { owner: owner.into(), models: vec!["m".into()], lease }
}

fn next(store: &Store, claimant: &Claimant, wanted: Wanted) -> Option<String> {
    store.claim(claimant, wanted).unwrap().map(|claim| claim.id)
}

#[track_caller]
fn prove(store: &Store, id: &str, proof: &[u8], keep: Duration) -> Claim {
    let one = server("prover", DAY);
    let claim = store.claim(&one, Wanted::Any).unwrap().unwrap();
    assert_eq!(claim.id, id);
    store.finish(&one, id, proof, keep).unwrap();
    claim
}

fn status(store: &Store, id: &str) -> Status {
    store.status(id).unwrap().unwrap()
}

#[track_caller]
fn stored(store: &Store, id: &str) -> StoredProof {
    let Status::Proved(proof) = status(store, id) else { panic!("{id} has no proof") };
    proof
}

fn bytes(store: &Store, id: &str) -> Option<Vec<u8>> {
    let mut all = Vec::new();
    store.read_proof(&stored(store, id), |piece| all.extend(piece)).unwrap().then_some(all)
}

fn long_proof() -> Vec<u8> {
    (0..2 * PIECE_BYTES + 1).map(|index| (index % 251) as u8).collect()
}

const UNASKED: Status = Status::Unproved { is_asked: false };

macro_rules! for_both_databases {
    ($($name:ident,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn sqlite() {
                let folder = TempDir::new().unwrap();
                $name(&Data::Folder(folder.path().into()));
            }

            #[test]
            fn postgres() {
                Cluster::start().inspect(|cluster| $name(&Data::Postgres(cluster.url())));
            }
        }
    )*};
}

for_both_databases! {
    asked_for_jobs_go_first_and_each_to_one_server_that_has_its_key,
    a_lapsed_claim_passes_to_another_server_and_a_renewed_one_does_not,
    orderly_stops_and_interruptions_count_for_nothing,
    a_job_that_crashes_five_servers_sits_out_a_run_and_the_next_start_tries_it_again,
    a_job_that_fails_five_times_or_lacks_memory_is_kept_for_the_next_start,
    an_expiry_frees_a_jobs_prompt_and_proof_and_later_its_id,
    a_job_is_proved_after_the_one_that_it_continues_whose_proof_then_lasts_as_long,
    a_job_whose_past_has_expired_or_is_another_models_is_proved_alone,
    a_damaged_proof_is_found_and_made_again_with_those_that_continue_it,
}

fn asked_for_jobs_go_first_and_each_to_one_server_that_has_its_key(data: &Data) {
    let store = store_with(data, &["a", "b", "c"]);
    let [one, other] = ["one", "other"].map(|owner| server(owner, DAY));
    let stranger = Claimant { models: vec!["n".into()], ..server("stranger", DAY) };
    assert_eq!(next(&store, &one, Wanted::Asked), None);
    store.ask("c").unwrap();
    let backlog = store.backlog().unwrap();
    assert_eq!((backlog.unproved, backlog.asked), (3, 1));
    assert_eq!(next(&store, &stranger, Wanted::Any), None);
    assert_eq!([&one, &stranger].map(|claimant| store.resume(claimant).unwrap()), [0, 3]);
    let turns = [&one, &other, &one, &other].map(|claimant| next(&store, claimant, Wanted::Any));
    assert_eq!(turns.each_ref().map(Option::as_deref), [Some("c"), Some("a"), Some("b"), None]);
}

fn a_lapsed_claim_passes_to_another_server_and_a_renewed_one_does_not(data: &Data) {
    let store = store_with(data, &["a"]);
    let (slow, other) = (server("slow", Duration::ZERO), server("other", DAY));
    next(&store, &slow, Wanted::Any).unwrap();
    store.renew(&server("slow", DAY), "a").unwrap();
    store.reap().unwrap();
    assert_eq!(next(&store, &other, Wanted::Any), None);

    store.renew(&slow, "a").unwrap();
    store.renew(&other, "a").unwrap();
    store.reap().unwrap();
    next(&store, &other, Wanted::Any).unwrap();
    store.finish(&slow, "a", b"late", DAY).unwrap();
    store.release(&slow, "a", Setback::Failed).unwrap();
    store.finish(&other, "a", b"proof", DAY).unwrap();
    assert_eq!(bytes(&store, "a").unwrap(), b"proof");
}

fn orderly_stops_and_interruptions_count_for_nothing(data: &Data) {
    let store = store_with(data, &["a", "b"]);
    for run in 0..2 * ATTEMPTS {
        let one = server(&run.to_string(), Duration::ZERO);
        assert!(store.reap().unwrap().is_empty());
        assert_eq!(next(&store, &one, Wanted::Any).unwrap(), "a");
        assert!(!store.release(&one, "a", Setback::Interrupted).unwrap());
        assert_eq!(next(&store, &one, Wanted::Any).unwrap(), "a");
        store.retire(&one).unwrap();
    }
}

fn a_job_that_crashes_five_servers_sits_out_a_run_and_the_next_start_tries_it_again(data: &Data) {
    drop(store_with(data, &["a"]));
    let tries = (0..9).map(|run| {
        let (store, one) = (open(data), server(&run.to_string(), Duration::ZERO));
        store.resume(&one).unwrap();
        let set_aside = store.reap().unwrap();
        assert_eq!(set_aside == ["a"], status(&store, "a") == Status::Failed);
        if next(&store, &one, Wanted::Any).is_some() { '+' } else { '-' }
    });
    assert_eq!(String::from_iter(tries), "+++++-+-+");
}

fn a_job_that_fails_five_times_or_lacks_memory_is_kept_for_the_next_start(data: &Data) {
    let (store, one) = (store_with(data, &["large", "faulty"]), server("one", DAY));
    run(&store, "UPDATE jobs SET postponements = 99");
    next(&store, &one, Wanted::Any).unwrap();
    assert!(!store.release(&one, "large", Setback::TooLittleMemory).unwrap());
    for attempt in 1..=ATTEMPTS {
        assert_eq!(next(&store, &one, Wanted::Any).unwrap(), "faulty");
        assert_eq!(store.release(&one, "faulty", Setback::Failed).unwrap(), attempt == ATTEMPTS);
    }
    assert_eq!(next(&store, &one, Wanted::Any), None);
    assert_eq!([status(&store, "large"), status(&store, "faulty")], [UNASKED, Status::Failed]);

    store.resume(&one).unwrap();
    prove(&store, "large", b"proof", DAY);
    prove(&store, "faulty", b"proof", DAY);
}

fn an_expiry_frees_a_jobs_prompt_and_proof_and_later_its_id(data: &Data) {
    let store = store_with(data, &["brief", "lasting", "old"]);
    store.add(&[job("unproved")], Duration::ZERO).unwrap();
    prove(&store, "brief", &long_proof(), Duration::ZERO);
    prove(&store, "lasting", b"proof", DAY);
    run(&store, "UPDATE jobs SET expires = 0 WHERE id = 'old'");
    assert_eq!(next(&store, &server("one", DAY), Wanted::Any), None);
    for _ in 0..2 {
        assert!(["brief", "unproved"].iter().all(|id| status(&store, id) == Status::Expired));
        let answers = ["brief", "lasting", "unknown"].map(|id| store.answer(id).unwrap());
        assert_eq!(answers, [None, Some("{}".into()), None]);
        store.sweep().unwrap();
    }
    assert_eq!(store.status("old").unwrap(), None);
    assert_eq!(bytes(&store, "lasting").unwrap(), b"proof");
    let left = "SELECT (SELECT count(*) FROM pieces), count(answer) FROM jobs";
    assert_eq!(run(&store, left), [1, 1]);
}

fn a_job_is_proved_after_the_one_that_it_continues_whose_proof_then_lasts_as_long(data: &Data) {
    let store = store_with(data, &["other", "a", "b<a", "c<b"]);
    store.ask("b").unwrap();
    let one = server("one", DAY);
    assert_eq!(next(&store, &one, Wanted::Asked).unwrap(), "a");
    assert_eq!(next(&store, &one, Wanted::Asked), None);
    store.finish(&one, "a", b"first", DAY).unwrap();
    assert_eq!(prove(&store, "b", b"second", DAY).earlier, Some(stored(&store, "a")));
    prove(&store, "other", b"proof", DAY);
    prove(&store, "c", b"third", 2 * DAY);
    let ends = "SELECT count(DISTINCT expires) FROM jobs WHERE id != 'other'";
    assert_eq!(run(&store, ends), [1]);
}

fn a_job_whose_past_has_expired_or_is_another_models_is_proved_alone(data: &Data) {
    let store = store_with(data, &[]);
    store.add(&[job("old")], Duration::ZERO).unwrap();
    let foreign = NewJob { model: "n".into(), ..job("foreign") };
    store.add(&[foreign, job("a<old"), job("b<foreign")], DAY).unwrap();
    assert!(["a", "b"].iter().all(|id| prove(&store, id, b"proof", DAY).earlier.is_none()));
}

fn a_damaged_proof_is_found_and_made_again_with_those_that_continue_it(data: &Data) {
    for damage in [
        "UPDATE pieces SET bytes = substr(bytes, 2) WHERE position = 2",
        "DELETE FROM pieces WHERE position = 1",
        "UPDATE jobs SET proof_bytes = proof_bytes + 1 WHERE id = 'b'",
    ] {
        let store = store_with(data, &["a", "b<a", "c<b"]);
        prove(&store, "a", b"first", DAY);
        prove(&store, "b", &long_proof(), DAY);
        prove(&store, "c", b"third", DAY);
        assert!(bytes(&store, "b") == Some(long_proof()));
        run(&store, damage);
        assert_eq!(bytes(&store, "b"), None);

        let damaged = stored(&store, "b");
        assert!(store.discard(&damaged, DAY).unwrap());
        assert_eq!(prove(&store, "b", b"again", DAY).answer, "{}");
        assert_eq!(status(&store, "c"), UNASKED);
        // Whoever still has the old proof in hand can neither read nor discard the new one.
        assert!(
            store.piece(&damaged, 0).unwrap().is_none() && !store.discard(&damaged, DAY).unwrap()
        );
        assert_eq!(
            [bytes(&store, "a").unwrap(), bytes(&store, "b").unwrap()],
            [b"first", b"again"]
        );
    }
}
