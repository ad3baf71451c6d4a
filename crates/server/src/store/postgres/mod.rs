//! The store in PostgreSQL, which any number of servers share.

mod tls;

use std::error::Error as _;
use std::time::Duration;

use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, GenericClient};
use r2d2_postgres::PostgresConnectionManager;
use r2d2_postgres::r2d2::{self, CustomizeConnection, NopErrorHandler, Pool};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::database::{Access, Database, Row, Session, Value, Work, tables};
use super::{Fault, Result};
use crate::Error;

pub(super) const VERSION: i32 = 1;
const NOW: &str = "CAST(floor(1000 * extract(epoch FROM statement_timestamp())) AS BIGINT)";
/// "sworn" in ASCII.
const TAKE_TURN: &str = "SELECT pg_advisory_xact_lock(495908778606)";
/// A server that stalls within a transaction must not hold up the others.
const SETTINGS: &str = "
    SET search_path = sworn;
    SET synchronous_commit = on;
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '30s';
    SET idle_in_transaction_session_timeout = '10s';
";
const CONNECTIONS: u32 = 8;
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Postgres(Pool<PostgresConnectionManager<MakeRustlsConnect>>);

impl Postgres {
    /// No error repeats the URL, which may have a password.
    pub fn open(url: &str) -> std::result::Result<Self, Error> {
        let unusable = |cause: postgres::Error| Error::Database(in_words(&cause));
        let (url, tls) = tls::read(url).map_err(|cause| Error::Database(cause.to_string()))?;
        let mut config: Config = url.parse().map_err(unusable)?;
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        config.application_name("sworn").connect_timeout(PATIENCE);
        config.tcp_user_timeout(2 * PATIENCE).keepalives_idle(PATIENCE);

        let mut client = config.connect(tls.clone()).map_err(unusable)?;
        let encoding = client.query_one("SHOW server_encoding", &[]).map_err(unusable)?;
        if !["UTF8", "SQL_ASCII"].contains(&encoding.get(0)) {
            return Err(Error::Database(
                "it cannot hold every text; create it with the encoding UTF8".into(),
            ));
        }
        if migrate(&mut client).map_err(unusable)? > VERSION {
            return Err(Error::DataOfLaterRelease("the database".into()));
        }
        let pool = Pool::builder()
            .max_size(CONNECTIONS)
            .min_idle(Some(0))
            .connection_timeout(PATIENCE)
            .connection_customizer(Box::new(Settings))
            .error_handler(Box::new(NopErrorHandler));
        Ok(Self(pool.build_unchecked(PostgresConnectionManager::new(config, tls))))
    }
}

/// Returns the schema's version. Servers may start together.
fn migrate(client: &mut Client) -> std::result::Result<i32, postgres::Error> {
    client.batch_execute(SETTINGS)?;
    let mut change = client.transaction()?;
    change.batch_execute(TAKE_TURN)?;
    let has = |found: postgres::Row| found.get::<_, bool>(0);
    // To create a schema takes a right even if it exists.
    if !has(change
        .query_one("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'sworn')", &[])?)
    {
        change.batch_execute("CREATE SCHEMA sworn")?;
    }
    let version = "SELECT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('sworn', 'version'))";
    if !has(change.query_one(version, &[])?) {
        change.batch_execute(&tables("BYTEA", ", rowid BIGSERIAL"))?;
        change.batch_execute(&format!("CREATE TABLE version AS SELECT {VERSION} AS number"))?;
    }
    let version = change.query_one("SELECT number FROM version", &[])?.get(0);
    change.commit().map(|()| version)
}

#[derive(Debug)]
struct Settings;

impl CustomizeConnection<Client, postgres::Error> for Settings {
    fn on_acquire(&self, client: &mut Client) -> std::result::Result<(), postgres::Error> {
        client.batch_execute(SETTINGS)
    }
}

impl Database for Postgres {
    fn transact(&self, access: Access, work: Work) -> Result<()> {
        let mut client = self.0.get()?;
        if access == Access::Read {
            return work(&mut Statements(&mut *client));
        }
        let mut change = client.transaction()?;
        if access == Access::Exclusive {
            change.batch_execute(TAKE_TURN)?;
        }
        work(&mut Statements(&mut change))?;
        Ok(change.commit()?)
    }
}

struct Statements<'a, C>(&'a mut C);

impl<C: GenericClient> Session for Statements<'_, C> {
    fn query(&mut self, statement: &str, values: &[Value]) -> Result<Vec<Row>> {
        let values: Vec<_> = values.iter().map(typed).collect();
        let rows = self.0.query_typed(&statement.replace("NOW", NOW), &values)?;
        let read = |row: &postgres::Row| {
            (0..row.len()).map(|at| value(row, at)).collect::<Result<_>>().map(Row)
        };
        rows.iter().map(read).collect()
    }
}

fn typed(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Integer(number) => (number, Type::INT8),
        Value::Real(number) => (number, Type::FLOAT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Blob(bytes) => (bytes, Type::BYTEA),
        Value::Null => (&None::<&str>, Type::TEXT),
    }
}

fn value(row: &postgres::Row, at: usize) -> Result<Value> {
    Ok(match *row.columns()[at].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(at)?.into(),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(at)?.into(),
        _ => row.try_get::<_, Option<String>>(at)?.into(),
    })
}

/// A server's own message comes without its detail, which can quote a row and so a prompt.
fn in_words(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<postgres::Error> for Fault {
    fn from(cause: postgres::Error) -> Self {
        match cause.code() {
            Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => {
                Self::Damaged(in_words(&cause).into())
            }
            _ => Self::Unavailable(in_words(&cause).into()),
        }
    }
}

impl From<r2d2::Error> for Fault {
    fn from(cause: r2d2::Error) -> Self {
        Self::Unavailable(cause.into())
    }
}
