//! Checkpoints in, programs and weights out.

mod adapters;
mod configurations;
mod families;
mod presets;
mod quantised;
mod spellings;
mod support;
mod vision;
