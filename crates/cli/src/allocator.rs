//! Explains the system's refusal of more memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::process::fail;

/// The system's allocator, which fails with a message and Sworn's exit code in place of an abort.
struct Explained;

/// The Python package has this allocator too, and there only the command may end the process.
static IS_COMMAND: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Explained = Explained;

pub fn explain_refusals() {
    IS_COMMAND.store(true, Ordering::Relaxed);
}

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
