//! `sworn.wasm`, which the TypeScript in `../sworn` wraps. `engine.ts` is the other side of `host`.

mod calls;
mod errors;
mod host;
