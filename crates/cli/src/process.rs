//! The ways that the process can end without returning from `main`.

use std::io::{self, Write};
use std::panic;
use std::process;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::error::FAILED;
use crate::escape;

type Stop = Box<dyn Fn() -> bool + Send + Sync>;

static ORDERLY_STOP: OnceLock<Stop> = OnceLock::new();

/// From now on SIGINT and SIGTERM call `stop`, and end the process only if it returns false.
pub fn stop_in_order(stop: impl Fn() -> bool + Send + Sync + 'static) {
    let _ = ORDERLY_STOP.set(Box::new(stop));
}

/// Files are written atomically, so a sudden end has nothing to clean up, only to explain.
pub fn explain_sudden_ends(main: impl FnOnce() -> u8 + panic::UnwindSafe) -> u8 {
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    let last_panic = || LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    // A panic that the library turns into an error prints nothing.
    panic::set_hook(Box::new(move |panic| *last_panic() = panic.to_string().replace('\n', " ")));
    #[cfg(unix)]
    explain_signals();
    panic::catch_unwind(main).unwrap_or_else(|_| {
        fail(format_args!("this is a bug in Sworn: it {}", escape::visible(&last_panic(), &[])))
    })
}

#[cfg(unix)]
fn explain_signals() {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::low_level::{emulate_default_handler, signal_name};

    // While SIGXFSZ is caught, a write past the limit on file sizes fails like any other.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };
    // If no thread can start, neither can rayon's, and that is reported.
    let _ = std::thread::Builder::new().spawn(move || {
        let is_handled = || ORDERLY_STOP.get().is_some_and(|stop| stop());
        if let Some(signal) = signals.forever().find(|signal| *signal != SIGXFSZ && !is_handled()) {
            report(format_args!("stopped by {}", signal_name(signal).unwrap_or("a signal")));
            // Dying of the signal lets a calling script stop too.
            let _ = emulate_default_handler(signal);
        }
    });
}

/// Neither allocates nor waits for the progress line, which it overwrites.
fn report(message: std::fmt::Arguments) {
    let clear = if io::IsTerminal::is_terminal(&io::stderr()) { "\r\x1b[2K" } else { "" };
    let _ = writeln!(io::stderr(), "{clear}error: {message}");
}

pub fn fail(message: std::fmt::Arguments) -> ! {
    report(message);
    process::exit(FAILED.into())
}
