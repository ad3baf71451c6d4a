//! The kernels and the coefficients for one kind of tile at one level.

use super::forms::{Forms, Fraction, Leaf, Summand};
use crate::runtime::DeviceArray;

/// The twin of `Nodes` in `sumcheck/keys/nodes.cuh`, and the names of its kernels.
pub struct Nodes {
    pub store: &'static str,
    pub gram: &'static str,
    /// The blocks of that kernel that share some positions.
    pub tasks: usize,
    pub fraction: fn(&Leaf) -> Fraction,
}

pub const RANGES: Nodes =
    Nodes { gram: "gram_of_ranges", store: "store_ranges", tasks: 1, fraction: Leaf::unit };
pub const LOOKUPS: Nodes =
    Nodes { gram: "gram_of_lookups", store: "store_lookups", tasks: 4, fraction: Leaf::unit };
pub const PADDED: Nodes =
    Nodes { gram: "gram_of_padded", store: "store_padded", tasks: 7, fraction: Leaf::padded };
pub const RANGE_PARENTS: Nodes = Nodes {
    gram: "gram_of_range_parents",
    store: "store_range_parents",
    tasks: 4,
    fraction: Leaf::parent,
};

/// A group of tiles at one level, with coefficients for each of the tree's leaves.
pub struct Part {
    pub group: usize,
    pub nodes: Nodes,
    pub summands: DeviceArray<Summand>,
    pub forms: DeviceArray<Forms>,
}
