//! What is PostgreSQL's own.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;

use super::*;
use crate::Error;
use crate::store::Watched;

#[test]
fn servers_that_start_together_claim_each_job_once() {
    let Some(cluster) = Cluster::start() else { return };
    let work = |number: usize| {
        let (store, own) = (open(&Data::Postgres(cluster.url())), server(&number.to_string(), DAY));
        store.add(&Vec::from_iter((0..30).map(|at| job(&format!("{number}-{at}")))), DAY).unwrap();
        Vec::from_iter(std::iter::from_fn(|| next(&store, &own, Wanted::Any)))
    };
    let claimed = thread::scope(|scope| {
        [0, 1, 2, 3].map(|number| scope.spawn(move || work(number))).map(|own| own.join().unwrap())
    });
    assert_eq!((claimed.concat().len(), BTreeSet::from_iter(claimed.concat()).len()), (120, 120));
}

#[test]
fn a_crash_of_the_database_is_an_outage_that_loses_nothing() {
    let Some(cluster) = Cluster::start() else { return };
    let store = Arc::new(store_with(&Data::Postgres(cluster.url()), &["a", "b"]));
    prove(&store, "a", &long_proof(), DAY);
    let watched = Watched::new(Arc::clone(&store));
    cluster.crash();
    assert!(watched.call(|store| store.status("a")).is_err() && !watched.is_healthy());
    cluster.resume();
    while !watched.is_healthy() {
        watched.recover();
    }
    assert!(bytes(&store, "a") == Some(long_proof()) && status(&store, "b") == UNASKED);
}

#[test]
fn an_unfit_database_is_refused_by_its_cause_and_no_error_shows_the_password() {
    let Some(cluster) = Cluster::start() else { return };
    let url = cluster.url().replace("test@", "test:hunter2@");
    let refusal = |url: String| Store::open(&Data::Postgres(url), DAY).err().unwrap().to_string();
    let mut client = ::postgres::Client::connect(&url, ::postgres::NoTls).unwrap();
    client.batch_execute("CREATE DATABASE postgres1 ENCODING LATIN1 TEMPLATE template0").unwrap();
    for (end, cause) in
        [("1", "UTF8"), ("2", "does not exist"), ("?sslmode=require", "TLS"), ("?x=y", "`x`")]
    {
        let refusal = refusal(format!("{url}{end}"));
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
    let data = Data::Postgres(url);
    run(&open(&data), "UPDATE version SET number = number + 1");
    assert!(matches!(Store::open(&data, DAY), Err(Error::DataOfLaterRelease(_))));
}

#[test]
fn a_connection_is_encrypted_where_it_can_be_and_verify_full_refuses_a_strangers_certificate() {
    let Some(cluster) = Cluster::start() else { return };
    let (folder, programs) =
        (cluster.folder.path().join("data"), std::env::var("SWORN_TEST_POSTGRES").unwrap());
    let request =
        "req -x509 -nodes -newkey rsa:2048 -subj /CN=stranger -keyout server.key -out server.crt";
    let mut openssl = Command::new(format!("{programs}/openssl"));
    assert!(
        openssl
            .args(request.split(' '))
            .current_dir(&folder)
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    let owner = std::os::unix::fs::MetadataExt::uid(&folder.metadata().unwrap());
    std::os::unix::fs::chown(folder.join("server.key"), Some(owner), None).unwrap();
    std::fs::write(folder.join("postgresql.auto.conf"), "ssl = on").unwrap();
    cluster.crash();
    cluster.resume();

    let with =
        |mode| Store::open(&Data::Postgres(format!("{}?sslmode={mode}", cluster.url())), DAY);
    let encrypted = "SELECT count(*) FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()";
    assert_eq!(
        ["disable", "prefer", "require"].map(|mode| run(&with(mode).unwrap(), encrypted)[0]),
        [0, 1, 1]
    );
    assert!(with("verify-full").err().unwrap().to_string().contains("certificate"));
}
