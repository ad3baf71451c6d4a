//! What is SQLite's own.

use rusqlite::Connection;

use super::*;
use crate::Error;
use crate::store::sqlite::schema;
use crate::store::{Fault, Watched};

fn data(folder: &TempDir) -> Data {
    Data::Folder(folder.path().into())
}

#[test]
fn a_full_disk_is_an_outage_until_there_is_room() {
    let folder = TempDir::new().unwrap();
    let store = store_with(&data(&folder), &["a"]);
    let one = server("one", DAY);
    next(&store, &one, Wanted::Any).unwrap();
    let store = std::sync::Arc::new(store);
    let allow = |pages| run(&store, &format!("PRAGMA max_page_count = {pages}"));
    let watched = Watched::new(store.clone());
    allow(1);
    let finish = |store: &Store| store.finish(&one, "a", &long_proof(), DAY);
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
    assert!(watched.is_healthy() && bytes(&store, "a") == Some(long_proof()));
}

#[test]
fn a_folder_of_a_later_schema_is_refused_and_left_alone() {
    let folder = TempDir::new().unwrap();
    run(&open(&data(&folder)), &format!("PRAGMA user_version = {}", schema::VERSION + 1));
    assert!(matches!(Store::open(&data(&folder), DAY), Err(Error::DataOfLaterRelease(_))));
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
            assert!(schema::migrate(&mut released, DAY).unwrap_err().to_string().ends_with("cut"));
            released.execute_batch("DROP TRIGGER cut").unwrap();
        }
        drop(released);

        drop(open(&data(&folder)));
        let store = open(&data(&folder));
        store.check().and_then(|()| store.resume(&server("one", DAY))).unwrap();
        store.sweep().unwrap();
        assert_eq!(run(&store, "PRAGMA user_version"), [i64::from(schema::VERSION)]);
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
