//! Weighted sums of integers and of field elements.

mod contract;
mod dot;
mod row_sum;
mod spread;
mod tiles;
mod vectors;
mod words;

pub use contract::contract;
pub use spread::contract_spread;
pub use tiles::sum_tiles;
pub use vectors::{outer_product, reached_sums, running_sums, weighted_sum};
