//! How bytes pass between JavaScript and this module.
//!
//! For one call the host asks for a buffer for each file, and for a last one for the call's JSON.
//! It fills them, runs `call`, and reads the JSON of the outcome.

use std::cell::RefCell;

use serde_json::json;

use crate::calls::Store;

#[derive(Default)]
struct State {
    inputs: Vec<Vec<u8>>,
    output: String,
    store: Store,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

#[unsafe(no_mangle)]
extern "C" fn input(len: usize) -> *mut u8 {
    STATE.with_borrow_mut(|state| {
        let mut buffer = vec![0; len];
        let start = buffer.as_mut_ptr();
        state.inputs.push(buffer);
        start
    })
}

/// The length of the outcome.
#[unsafe(no_mangle)]
extern "C" fn call() -> usize {
    STATE.with_borrow_mut(|state| {
        let mut files = std::mem::take(&mut state.inputs);
        let json = files.pop().unwrap_or_default();
        grow_ahead(&files);
        let outcome = match state.store.run(&json, files) {
            Ok(value) => json!({ "value": value }),
            Err(failure) => json!({ "error": crate::errors::describe(&failure) }),
        };
        state.output = outcome.to_string();
        state.output.len()
    })
}

/// The allocator grows the memory a page at a time, and each growth may have the host collect its
/// garbage. A file so large is of a model that needs thousands of pages, so those are taken at once,
/// and left free and untouched.
fn grow_ahead(files: &[Vec<u8>]) {
    if files.iter().all(|file| file.len() < 1 << 20) {
        return;
    }
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(128 << 20).ok();
    std::hint::black_box(room);
}

#[unsafe(no_mangle)]
extern "C" fn output() -> *const u8 {
    STATE.with_borrow(|state| state.output.as_ptr())
}

/// The seeds of hash tables. No verdict depends on them.
#[cfg(any(target_family = "wasm", clippy))]
#[unsafe(no_mangle)]
unsafe fn __getrandom_v03_custom(start: *mut u8, len: usize) -> Result<(), getrandom::Error> {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        fn random(start: *mut u8, len: usize);
    }
    // SAFETY: getrandom passes a buffer of that length, and the host writes nothing but that.
    unsafe { random(start, len) };
    Ok(())
}
