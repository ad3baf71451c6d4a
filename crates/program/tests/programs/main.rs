//! What an owner who writes the program can and cannot do with it.

mod constraints;
mod decoding;
mod loading;
mod lowering;
mod recurrence;
mod sampling;
mod search;
mod tensors;
mod toy;
mod uniqueness;
