//! The process itself: its memory, and the ways it can end without returning from `main`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::panic;
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::error::FAILED;
use crate::escape;

/// Files are written atomically, so a sudden end has nothing to clean up, only to explain.
pub fn explain_sudden_ends(main: impl FnOnce() -> u8 + panic::UnwindSafe) -> u8 {
    static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
    let last_panic = || LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    // A panic that the library turns into an error prints nothing.
    panic::set_hook(Box::new(move |panic| *last_panic() = panic.to_string().replace('\n', " ")));
    IS_COMMAND.store(true, Ordering::Relaxed);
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
        if let Some(signal) = signals.forever().find(|signal| *signal != SIGXFSZ) {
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

/// The system's allocator, which fails with a message and Sworn's exit code in place of an abort.
struct Explained;

/// The Python package has this allocator too, and there only the command may end the process.
static IS_COMMAND: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Explained = Explained;

fn granted(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() && IS_COMMAND.load(Ordering::Relaxed) {
        fail(format_args!(
            "out of memory: the system refused {bytes} more bytes; free some memory, or prove \
             with a lower --max-memory"
        ));
    }
    memory
}

// SAFETY: each call goes to `System` unchanged, and `granted` does not unwind.
unsafe impl GlobalAlloc for Explained {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The largest resident size so far, mapped files included.
#[cfg(unix)]
pub fn peak_bytes() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    getrusage(UsageWho::RUSAGE_SELF).ok().map(|usage| usage.max_rss() as u64 * unit)
}

#[cfg(not(unix))]
pub fn peak_bytes() -> Option<u64> {
    None
}
