//! What any store must do, and then what is SQLite's own.

use std::time::Duration;

use rusqlite::Connection;
use tempfile::TempDir;

use super::*;
use crate::Error;

const DAY: Duration = Duration::from_secs(86_400);

fn open(folder: &TempDir) -> Sqlite {
    Sqlite::open(folder.path(), DAY).unwrap()
}

/// Each job is an id, or an id and the one that it continues, as in `b<a`.
fn store_with(jobs: &[&str]) -> (TempDir, Sqlite) {
    let folder = TempDir::new().unwrap();
    let store = open(&folder);
    store.add(&Vec::from_iter(jobs.iter().map(|id| job(id))), DAY).unwrap();
    (folder, store)
}

fn job(ids: &str) -> NewJob {
    let mut ids = ids.split('<').map(String::from);
    NewJob { id: ids.next().unwrap(), model: "m".into(), answer: "{}".into(), earlier: ids.next() }
}

fn server(owner: &str, lease: Duration) -> Claimant {
    Claimant { owner: owner.into(), models: vec!["m".into()], lease }
}

fn next(store: &dyn Store, claimant: &Claimant, wanted: Wanted) -> Option<String> {
    store.claim(claimant, wanted).unwrap().map(|claim| claim.id)
}

#[track_caller]
fn prove(store: &dyn Store, id: &str, proof: &[u8], keep: Duration) -> Claim {
    let one = server("prover", DAY);
    let claim = store.claim(&one, Wanted::Any).unwrap().unwrap();
    assert_eq!(claim.id, id);
    store.finish(&one, id, proof, keep).unwrap();
    claim
}

fn status(store: &dyn Store, id: &str) -> Status {
    store.status(id).unwrap().unwrap()
}

#[track_caller]
fn stored(store: &dyn Store, id: &str) -> StoredProof {
    let Status::Proved(proof) = status(store, id) else { panic!("{id} has no proof") };
    proof
}

fn bytes(store: &dyn Store, id: &str) -> Option<Vec<u8>> {
    let mut all = Vec::new();
    read_proof(store, &stored(store, id), |piece| all.extend(piece)).unwrap().then_some(all)
}

fn long_proof() -> Vec<u8> {
    (0..2 * PIECE_BYTES + 1).map(|index| (index % 251) as u8).collect()
}

const UNASKED: Status = Status::Unproved { is_asked: false };

#[test]
fn asked_for_jobs_go_first_and_each_to_one_server_that_has_its_key() {
    let (_folder, store) = store_with(&["a", "b", "c"]);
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

#[test]
fn a_lapsed_claim_passes_to_another_server_and_a_renewed_one_does_not() {
    let (_folder, store) = store_with(&["a"]);
    let (slow, other) = (server("slow", Duration::ZERO), server("other", DAY));
    next(&store, &slow, Wanted::Any).unwrap();
    store.reap(&slow).unwrap();
    store.renew(&server("slow", DAY)).unwrap();
    store.reap(&other).unwrap();
    assert_eq!(next(&store, &other, Wanted::Any), None);

    store.renew(&slow).unwrap();
    store.reap(&other).unwrap();
    next(&store, &other, Wanted::Any).unwrap();
    store.finish(&slow, "a", b"late", DAY).unwrap();
    store.release(&slow, "a", Setback::Failed).unwrap();
    store.finish(&other, "a", b"proof", DAY).unwrap();
    assert_eq!(bytes(&store, "a").unwrap(), b"proof");
}

#[test]
fn orderly_stops_and_interruptions_count_for_nothing() {
    let (_folder, store) = store_with(&["a", "b"]);
    for run in 0..2 * ATTEMPTS {
        let one = server(&run.to_string(), Duration::ZERO);
        assert!(store.reap(&one).unwrap().is_empty());
        assert_eq!(next(&store, &one, Wanted::Any).unwrap(), "a");
        assert!(!store.release(&one, "a", Setback::Interrupted).unwrap());
        assert_eq!(next(&store, &one, Wanted::Any).unwrap(), "a");
        store.retire(&one).unwrap();
    }
}

#[test]
fn a_job_that_crashes_five_servers_sits_out_a_run_and_the_next_start_tries_it_again() {
    let (folder, store) = store_with(&["a"]);
    drop(store);
    let tries = (0..9).map(|run| {
        let (store, one) = (open(&folder), server(&run.to_string(), DAY));
        store.resume(&one).unwrap();
        let set_aside = store.reap(&one).unwrap();
        assert_eq!(set_aside == ["a"], status(&store, "a") == Status::Failed);
        if next(&store, &one, Wanted::Any).is_some() { '+' } else { '-' }
    });
    assert_eq!(String::from_iter(tries), "+++++-+-+");
}

#[test]
fn a_job_that_fails_five_times_or_lacks_memory_is_kept_for_the_next_start() {
    let ((_folder, store), one) = (store_with(&["large", "faulty"]), server("one", DAY));
    store.connection().execute("UPDATE jobs SET postponements = 99", []).unwrap();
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

#[test]
fn an_expiry_frees_a_jobs_prompt_and_proof_and_later_its_id() {
    let (_folder, store) = store_with(&["brief", "lasting", "old"]);
    store.add(&[job("unproved")], Duration::ZERO).unwrap();
    prove(&store, "brief", &long_proof(), Duration::ZERO);
    prove(&store, "lasting", b"proof", DAY);
    store.connection().execute("UPDATE jobs SET expires = 0 WHERE id = 'old'", []).unwrap();
    assert_eq!(next(&store, &server("one", DAY), Wanted::Any), None);
    for _ in 0..2 {
        assert!(["brief", "unproved"].iter().all(|id| status(&store, id) == Status::Expired));
        store.sweep().unwrap();
    }
    assert_eq!(store.status("old").unwrap(), None);
    assert_eq!(bytes(&store, "lasting").unwrap(), b"proof");
    let left = "SELECT (SELECT count(*) FROM pieces), count(answer) FROM jobs";
    let left: (u32, u32) = store.connection().query_row(left, [], |row| row.try_into()).unwrap();
    assert_eq!(left, (1, 1));
}

#[test]
fn a_job_is_proved_after_the_one_that_it_continues_whose_proof_then_lasts_as_long() {
    let (_folder, store) = store_with(&["other", "a", "b<a", "c<b"]);
    store.ask("b").unwrap();
    let one = server("one", DAY);
    assert_eq!(next(&store, &one, Wanted::Asked).unwrap(), "a");
    assert_eq!(next(&store, &one, Wanted::Asked), None);
    store.finish(&one, "a", b"first", DAY).unwrap();
    assert_eq!(prove(&store, "b", b"second", DAY).earlier, Some(stored(&store, "a")));
    prove(&store, "other", b"proof", DAY);
    prove(&store, "c", b"third", 2 * DAY);
    let ends = "SELECT count(DISTINCT expires) FROM jobs WHERE id != 'other'";
    assert_eq!(store.connection().query_row(ends, [], |row| row.get(0)), Ok(1));
}

#[test]
fn a_job_whose_past_has_expired_or_is_another_models_is_proved_alone() {
    let (_folder, store) = store_with(&[]);
    store.add(&[job("old")], Duration::ZERO).unwrap();
    let foreign = NewJob { model: "n".into(), ..job("foreign") };
    store.add(&[foreign, job("a<old"), job("b<foreign")], DAY).unwrap();
    assert!(["a", "b"].iter().all(|id| prove(&store, id, b"proof", DAY).earlier.is_none()));
}

#[test]
fn a_damaged_proof_is_found_and_made_again_with_those_that_continue_it() {
    for damage in [
        "UPDATE pieces SET bytes = x'00' WHERE position = 2",
        "DELETE FROM pieces WHERE position = 1",
        "UPDATE jobs SET proof_bytes = proof_bytes + 1 WHERE id = 'b'",
    ] {
        let (_folder, store) = store_with(&["a", "b<a", "c<b"]);
        prove(&store, "a", b"first", DAY);
        prove(&store, "b", &long_proof(), DAY);
        prove(&store, "c", b"third", DAY);
        assert!(bytes(&store, "b") == Some(long_proof()));
        store.connection().execute(damage, []).unwrap();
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

#[test]
fn a_full_disk_is_an_outage_until_there_is_room() {
    let (_folder, store) = store_with(&["a"]);
    let one = server("one", DAY);
    next(&store, &one, Wanted::Any).unwrap();
    let store = std::sync::Arc::new(store);
    let allow = |pages| store.connection().pragma_update(None, "max_page_count", pages).unwrap();
    let watched = Watched::new(store.clone());
    allow(1);
    let finish = |store: &dyn Store| store.finish(&one, "a", &long_proof(), DAY);
    assert!(matches!(watched.call(finish), Err(Fault::Unavailable(_))));
    watched.recover();
    assert!(!watched.is_healthy());

    let make_room = || {
        allow(10_000);
        watched.recover();
        assert!(!watched.is_healthy(), "the proof is not yet stored");
        true
    };
    watched.insist(finish, make_room).unwrap();
    watched.recover();
    assert!(watched.is_healthy() && bytes(&*store, "a") == Some(long_proof()));
}

#[test]
fn a_folder_of_a_later_schema_is_refused_and_left_alone() {
    let (folder, store) = store_with(&["a"]);
    store.connection().pragma_update(None, "user_version", schema::VERSION + 1).unwrap();
    drop(store);
    assert!(matches!(Sqlite::open(folder.path(), DAY), Err(Error::DataOfLaterRelease(_))));
}

/// As the first release wrote them.
const RELEASED: &str = r#"
    CREATE TABLE model (id TEXT NOT NULL);
    CREATE TABLE jobs (id TEXT PRIMARY KEY, job TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE outcomes (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, proof BLOB);
    CREATE INDEX by_expiry ON outcomes (expires);
    CREATE INDEX proofs_by_expiry ON outcomes (expires) WHERE proof IS NOT NULL;
    INSERT INTO model VALUES ('m');
    INSERT INTO jobs VALUES ('z', 'first', 5), ('a', 'second', 0);
    INSERT INTO outcomes VALUES
        ('short', unixepoch() + 999, x'01'), ('failed', unixepoch() + 999, NULL),
        ('swept', unixepoch() - 1, NULL), ('unswept', unixepoch() - 1, x'02');
"#;

#[test]
fn the_first_releases_folder_opens_whole_even_if_its_migration_is_cut_off() {
    for is_cut_off in [false, true] {
        let folder = TempDir::new().unwrap();
        let mut released = Connection::open(folder.path().join("jobs.sqlite")).unwrap();
        released.execute_batch(RELEASED).unwrap();
        let long = "INSERT INTO outcomes VALUES ('long', unixepoch() + 999, ?1)";
        released.execute(long, [long_proof()]).unwrap();
        if is_cut_off {
            let cut = "CREATE TRIGGER cut BEFORE DELETE ON outcomes WHEN old.id = 'long'
                       BEGIN SELECT raise(ABORT, 'cut'); END";
            released.execute_batch(cut).unwrap();
            assert_eq!(schema::migrate(&mut released, DAY).unwrap_err().to_string(), "cut");
            released.execute_batch("DROP TRIGGER cut").unwrap();
        }
        drop(released);

        drop(open(&folder));
        let store = open(&folder);
        store.check().and_then(|()| store.resume(&server("one", DAY))).unwrap();
        store.sweep().unwrap();
        assert_eq!(schema::version(&store.connection()), Ok(schema::VERSION));
        assert!(
            bytes(&store, "short") == Some(vec![1]) && bytes(&store, "long") == Some(long_proof())
        );
        let statuses = ["failed", "swept", "unswept"].map(|id| status(&store, id));
        assert_eq!(statuses, [Status::Failed, Status::Expired, Status::Expired]);
        assert_eq!(
            ["z", "a"].map(|id| prove(&store, id, b"proof", DAY).answer),
            ["first", "second"]
        );
    }
}
