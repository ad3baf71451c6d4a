//! A prover that cheats. It has no sanity checks, so it is always the verifier that rejects.
//!
//! [`forgery`] changes a witness and recomputes all that follows. [`liar`] changes messages.

mod experts;
mod forgery;
mod fractions;
mod gumbel;
mod hidden_tokens;
mod liar;
mod masks;
mod messages;
mod operators;
mod packs;
mod padding;
mod pasts;
mod recurrence;
mod sampling;
mod scores;
mod statements;
mod witnesses;
