//! Fraction trees and sumcheck rounds.
//!
//! A round is one launch, which folds the tables with the last challenge, sums the next
//! polynomial, and writes it to host memory. Tables start as integers where they can, and become
//! field elements at their second fold. Most tiles of a tree are of [`keys`], which have
//! kernels of their own until their third fold. [`tables`] steps through those states.

mod columns;
mod constants;
mod formulas;
mod joined;
mod keys;
mod leaves;
mod levels;
mod products;
mod round;
mod stored;
mod tables;
mod tree;
mod unstored;
mod weights;

pub use tables::Tables;
pub use tree::Tree;
