//! A PostgreSQL server of a test's own, on loopback.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

pub struct Cluster {
    programs: PathBuf,
    pub folder: TempDir,
    port: u16,
}

impl Cluster {
    /// None, with a notice, unless `SWORN_TEST_POSTGRES` names the folder of its programs.
    pub fn start() -> Option<Self> {
        let Some(programs) = std::env::var_os("SWORN_TEST_POSTGRES") else {
            // The harness would hide an `eprintln!`.
            _ = writeln!(std::io::stderr(), "skipping PostgreSQL: SWORN_TEST_POSTGRES is not set");
            return None;
        };
        let folder = TempDir::new().unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Self { programs: programs.into(), folder, port };
        let options =
            ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--username=test"];
        assert!(cluster.run("initdb", &options));
        cluster.resume();
        Some(cluster)
    }

    pub fn url(&self) -> String {
        format!("postgres://test@127.0.0.1:{}/postgres", self.port)
    }

    /// As a power cut would.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]);
    }

    pub fn resume(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k '' -c fsync=off", self.port);
        assert!(self.run("pg_ctl", &["start", "--log=log", "-o", &options]));
    }

    fn run(&self, program: &str, options: &[&str]) -> bool {
        let mut command = Command::new(self.programs.join(program));
        if self.folder.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.folder).env_clear().env("PGDATA", "data").stdout(Stdio::null());
        command.args(options).status().unwrap().success()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}
