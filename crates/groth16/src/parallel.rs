//! Loops on rayon's threads. Rayon is called in one place with no type parameter, since each other
//! use would compile its scheduler again for every field and group.

use std::sync::Mutex;

use rayon::prelude::*;

/// For entries that cost a few products each.
const TASK_ENTRIES: usize = 1024;

#[inline(never)]
fn run(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(task);
}

/// `task` gets each chunk once, with the index of its first entry.
pub fn chunks<T: Send>(values: &mut [T], size: usize, task: impl Fn(usize, &mut [T]) + Sync) {
    let chunks: Vec<_> = values.chunks_mut(size).map(Mutex::new).collect();
    run(chunks.len(), &|at| task(at * size, &mut chunks[at].lock().expect("it has one user")));
}

/// For cheap entries.
pub fn map<T: Send>(count: usize, entry: impl Fn(usize) -> T + Sync) -> Vec<T> {
    map_in_tasks_of(TASK_ENTRIES, count, entry)
}

pub fn map_in_tasks_of<T: Send>(
    size: usize,
    count: usize,
    entry: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = Vec::with_capacity(count);
    chunks(&mut values.spare_capacity_mut()[..count], size, |first, places| {
        for (at, place) in (first..).zip(places) {
            place.write(entry(at));
        }
    });
    // SAFETY: `chunks` has returned, so each of these places was written.
    unsafe { values.set_len(count) };
    values
}

/// Runs `here` on this thread, and `elsewhere` on rayon's.
pub fn meanwhile<A, B: Send>(
    here: impl FnOnce() -> A,
    elsewhere: impl FnOnce() -> B + Send,
) -> (A, B) {
    let mut other = None;
    let own = rayon::in_place_scope(|scope| {
        scope.spawn(|_| other = Some(elsewhere()));
        here()
    });
    (own, other.expect("the scope has ended"))
}
