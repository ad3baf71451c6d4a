//! Lets tests run where there is no GPU.

use std::io::Write;
use std::sync::Once;

/// For tests: the GPU that was opened, or else `None` and one notice that they are skipped.
///
/// # Panics
///
/// If it was not opened and `SWORN_REQUIRE_GPU` is set, to anything but nothing or 0.
pub fn for_tests<T>(opened: Result<T, impl std::fmt::Display>) -> Option<T> {
    static NOTICE: Once = Once::new();
    let say = |error: &_| {
        let required = std::env::var_os("SWORN_REQUIRE_GPU").unwrap_or_default();
        assert!(required.is_empty() || required == "0", "SWORN_REQUIRE_GPU is set, but {error}");
        // The harness would hide an `eprintln!`.
        NOTICE.call_once(|| _ = writeln!(std::io::stderr(), "skipping GPU tests: {error}"));
    };
    opened.inspect_err(say).ok()
}
