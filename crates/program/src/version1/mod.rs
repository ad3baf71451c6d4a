//! What only commitments of version 1 need: their encoding of a program, and their way to sample.

pub(crate) mod gumbel;
pub mod noise;

use serde::{Deserialize, Serialize};
use sworn_math::Axis;

use crate::{Node, Stage};

/// A [`Graph`](crate::Graph) whose tables have no slope, and whose stages have no window.
#[derive(Serialize, Deserialize)]
pub struct Graph {
    vocabulary: usize,
    context: usize,
    axes: Vec<usize>,
    width: Axis,
    tables: Vec<Table>,
    kinds: Vec<Vec<Node>>,
    stages: Vec<usize>,
    logit_gap_bits: u32,
    logit_fraction_bits: u32,
}

#[derive(Serialize, Deserialize)]
struct Table {
    lowest: i32,
    bits: u32,
    first_stored: usize,
    values: Vec<i32>,
}

impl From<Graph> for crate::Graph {
    fn from(graph: Graph) -> Self {
        let table = |Table { lowest, bits, first_stored, values }| crate::Table {
            lowest,
            bits,
            first_stored,
            values,
            slope: 0,
        };
        Self {
            vocabulary: graph.vocabulary,
            context: graph.context,
            axes: graph.axes,
            width: graph.width,
            tables: graph.tables.into_iter().map(table).collect(),
            kinds: graph.kinds.into_iter().map(|nodes| Stage { nodes, window: None }).collect(),
            stages: graph.stages,
            logit_gap_bits: graph.logit_gap_bits,
            logit_fraction_bits: graph.logit_fraction_bits,
        }
    }
}
