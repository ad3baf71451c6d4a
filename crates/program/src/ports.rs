//! What a tensor program takes and gives.

use sworn_math::{Interval, Shape};

use crate::circuit::Lengths;
use crate::{NodeId, Op, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    PublicInput,
    PrivateInput,
    Output,
}

#[derive(Clone, Debug)]
pub struct Port<'p> {
    pub name: &'p str,
    pub node: NodeId,
    pub flow: Flow,
    pub shape: Shape,
    /// Holds every entry.
    pub interval: Interval,
    /// Its place among the private entries, or among the public ones: inputs and outputs alike.
    pub entries: std::ops::Range<usize>,
}

impl Port<'_> {
    pub fn is_public(&self) -> bool {
        self.flow != Flow::PrivateInput
    }
}

impl Program {
    /// In the order of their nodes. A model has none.
    pub fn ports(&self) -> Vec<Port<'_>> {
        let (mut public, mut private) = (0, 0);
        let ports = self.stage(0).nodes.iter().enumerate().filter_map(|(node, definition)| {
            let (flow, interval, end) = match definition.op {
                Op::Public { range, .. } => (Flow::PublicInput, range.interval(), &mut public),
                Op::Private { range, .. } => (Flow::PrivateInput, range.interval(), &mut private),
                Op::Output(_) => {
                    (Flow::Output, Interval::new(-1 << 63, (1 << 63) - 1), &mut public)
                }
                _ => return None,
            };
            let (shape, start) = (self.shape(0, node, Lengths::NONE), *end);
            *end = shape.entries().saturating_add(start);
            Some(Port { name: &definition.name, node, flow, shape, interval, entries: start..*end })
        });
        ports.collect()
    }

    /// How many entries the public inputs and the outputs have.
    pub fn public_entries(&self) -> usize {
        self.ports().iter().rfind(|port| port.is_public()).map_or(0, |port| port.entries.end)
    }
}
