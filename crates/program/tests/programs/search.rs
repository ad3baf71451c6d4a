//! Finds every way to satisfy a circuit over a prime field small enough to try each element.

use std::collections::BTreeSet;

use sworn_math::{Index, Shape};
use sworn_program::circuit::{Circuit, Source, TableId, Wire};
use sworn_program::version1::noise;
use sworn_program::{NodeId, Table};

pub struct Search<'a> {
    pub modulus: i128,
    pub circuit: &'a Circuit<'a>,
    pub tables: &'a [Table],
    /// Later nodes are left out.
    pub last_node: NodeId,
    pub input: &'a [i128],
    pub chosen_token: usize,
}

type Assignment = Vec<Vec<i128>>;

/// Every vector of field elements of this length.
pub fn vectors(modulus: i128, len: usize) -> impl Iterator<Item = Vec<i128>> {
    (0..modulus.pow(len as u32)).map(move |number| {
        (0..len as u32).map(|place| number / modulus.pow(place) % modulus).collect()
    })
}

impl Search<'_> {
    /// The values of nodes 1 to the last, for each choice of hints that meets all relations.
    pub fn outputs(&self) -> BTreeSet<Assignment> {
        let mut found = BTreeSet::new();
        self.extend(&mut Vec::new(), &mut found);
        found
    }

    fn extend(&self, values: &mut Assignment, found: &mut BTreeSet<Assignment>) {
        let next = self.circuit.tensors.get(values.len());
        let Some(tensor) = next.filter(|tensor| tensor.node <= self.last_node) else {
            let results = &self.circuit.results[1..=self.last_node];
            found.insert(results.iter().map(|wire| values[*wire].clone()).collect());
            return;
        };
        let candidates: Vec<Vec<i128>> = match tensor.source {
            Source::Hint(_) => vectors(self.modulus, tensor.shape.entries()).collect(),
            Source::Input => vec![self.input.to_vec()],
            Source::Earlier { own: Some(x), .. } | Source::Gather(x, _) => vec![values[x].clone()],
            ref source => {
                let entry = |index| self.entry(source, &tensor.shape, &index, values);
                let entries = tensor.shape.indices().map(entry);
                vec![entries.map(|entry| entry.rem_euclid(self.modulus)).collect()]
            }
        };
        for candidate in candidates {
            values.push(candidate);
            if self.newest_relations_hold(values) {
                self.extend(values, found);
            }
            values.pop();
        }
    }

    fn entry(&self, source: &Source, shape: &Shape, index: &Index, values: &Assignment) -> i128 {
        let shape_of = |wire: Wire| &self.circuit.tensors[wire].shape;
        let sum_of_products = |wires: &[Wire]| -> i128 {
            let summed = shape_of(wires[0]).filter(|axis| !shape.has(axis));
            let at = |wire: &Wire, inner: &Index| {
                let own = shape_of(*wire);
                let (outer, inner) = (own.project(shape, index), own.project(&summed, inner));
                let offset = own.offset(&std::array::from_fn(|axis| outer[axis] + inner[axis]));
                offset.map_or(0, |offset| values[*wire][offset])
            };
            let product = |inner| wires.iter().map(|wire| at(wire, &inner)).product::<i128>();
            summed.indices().map(product).sum()
        };
        match *source {
            Source::Linear { ref terms, constant } => {
                let terms = terms.iter().map(|(factor, term)| factor * sum_of_products(&[*term]));
                constant + terms.sum::<i128>()
            }
            Source::Product(left, right) => sum_of_products(&[left, right]),
            Source::Sum(x) => sum_of_products(&[x]),
            Source::Constant(ref values) => values[shape.offset(index).unwrap()].into(),
            Source::Chosen => (index[1] == self.chosen_token).into(),
            Source::BelowChosen => (index[1] < self.chosen_token).into(),
            Source::Ids => index[0] as i128,
            Source::NoiseLead { seed } => {
                noise::leads(seed, 1, shape.dims[1].len, self.chosen_token as u32)[index[1]].into()
            }
            _ => unreachable!("the toy circuits have no {source:?}"),
        }
    }

    fn newest_relations_hold(&self, values: &Assignment) -> bool {
        let newest = values.len() - 1;
        let mut lookups =
            self.circuit.lookups.iter().filter(|lookup| lookup.y.unwrap_or(lookup.x) == newest);
        let all_are_found = lookups.all(|lookup| {
            values[lookup.x].iter().enumerate().all(|(at, x)| {
                let row = (x - i128::from(lookup.lowest)).rem_euclid(self.modulus);
                match lookup.table {
                    TableId::Range { bits } => row >> bits == 0,
                    TableId::Decay { .. } => {
                        unreachable!("no toy field has room for a top's range")
                    }
                    TableId::Function(table) => {
                        let table = &self.tables[table];
                        let y = i128::from(table.row(row as usize)).rem_euclid(self.modulus);
                        row >> table.bits == 0 && values[newest][at] == y
                    }
                }
            })
        });
        let is_zero = values[newest].iter().all(|value| *value == 0);
        all_are_found && (is_zero || !self.circuit.zeros.contains(&newest))
    }
}
