//! Which of a circuit's tensors to compute, and when each can be freed.

use sworn_program::circuit::{Circuit, Hint, Recipe, Source, Wire};

use super::SpreadWires;
use super::links::link_operands;

pub(crate) struct Schedule {
    pub early: Vec<Task>,
    /// Those that need the projection.
    pub late: Vec<Task>,
    /// The tensors that are left at the end.
    pub keeps: Vec<bool>,
}

/// One chain of the back end.
pub(crate) struct Task {
    pub wire: Wire,
    /// Each is made of the one before, entry by entry. Only the last is stored.
    pub links: Vec<Wire>,
    pub frees: Vec<Wire>,
}

impl Schedule {
    /// Keeps what a proof reads: commitments, lookup keys, and the columns of sumchecks.
    pub fn for_proof(circuit: &Circuit) -> Self {
        let keys = circuit.lookups.iter().map(|lookup| lookup.x);
        let read =
            circuit.tensors.iter().enumerate().flat_map(|(wire, tensor)| match &tensor.source {
                Source::Input
                | Source::Weight(_)
                | Source::Secret
                | Source::Span
                | Source::Hint(_)
                | Source::Private { .. } => {
                    vec![wire]
                }
                Source::Product(..) | Source::Gather(..) | Source::Pick(..) => {
                    read_by(circuit, wire)
                }
                Source::Linear { .. } if tensor.shape.is_pairs() => {
                    let terms = tensor.source.operands().into_iter();
                    terms.filter(|term| !circuit.tensors[*term].shape.is_pairs()).collect()
                }
                _ => vec![],
            });
        Self::keeping(circuit, keys.chain(read).chain([circuit.output()]))
    }

    /// Every node's result is computed too, so that all schedules meet the same range errors.
    /// A spread has none of its own.
    pub fn keeping(circuit: &Circuit, kept: impl IntoIterator<Item = Wire>) -> Self {
        let mut keeps = vec![false; circuit.tensors.len()];
        kept.into_iter().for_each(|wire| keeps[wire] = true);
        let mut is_needed_later = keeps.clone();
        let mut tasks = Vec::new();
        for (wire, tensor) in circuit.tensors.iter().enumerate().rev() {
            let is_result = circuit.results[tensor.node] == wire;
            if !is_needed_later[wire] && (!is_result || SpreadWires::of(circuit, wire).is_some()) {
                continue;
            }
            let mut frees = read_by(circuit, wire);
            frees.push(wire);
            frees.retain(|used| !std::mem::replace(&mut is_needed_later[*used], true));
            tasks.push(Task { wire, links: vec![], frees });
        }
        tasks.reverse();
        let late = tasks.split_off(tasks.partition_point(|task| task.wire < circuit.first_late));
        Self { early: tasks, late, keeps }
    }

    /// A tensor whose only reader can be its link begins a chain, which runs at that reader's turn.
    pub fn chained(mut self, circuit: &Circuit) -> Self {
        let reads = |wire: Wire| read_by(circuit, wire);
        let mut readers = vec![0; circuit.tensors.len()];
        let all = self.early.iter().chain(&self.late).flat_map(|task| reads(task.wire));
        all.for_each(|wire| readers[wire] += 1);

        let mut tasks = Vec::<Task>::new();
        for Task { wire, .. } in self.early {
            let is_private = |x: &Wire| readers[*x] == 1 && !self.keeps[*x];
            let before = link_operands(circuit, wire).into_iter().filter(is_private).max();
            let task = match tasks.iter().position(|task| Some(task.last()) == before) {
                Some(place) => {
                    let mut chain = tasks.remove(place);
                    chain.links.push(wire);
                    chain
                }
                None => Task { wire, links: vec![], frees: vec![] },
            };
            tasks.push(task);
        }
        let mut is_needed_later = self.keeps.clone();
        self.late.iter().flat_map(|task| reads(task.wire)).for_each(|x| is_needed_later[x] = true);
        for task in tasks.iter_mut().rev() {
            let wires = || task.links.iter().chain([&task.wire]).copied();
            let mut frees: Vec<_> = wires().flat_map(reads).chain(wires()).collect();
            frees.retain(|used| !std::mem::replace(&mut is_needed_later[*used], true));
            task.frees = frees;
        }
        self.early = tasks;
        self
    }
}

impl Task {
    /// The tensor that it stores.
    pub fn last(&self) -> Wire {
        self.links.last().copied().unwrap_or(self.wire)
    }
}

/// The tensors that an honest prover computes one from.
pub(crate) fn read_by(circuit: &Circuit, wire: Wire) -> Vec<Wire> {
    if let Some((SpreadWires { selector, x }, weight)) = SpreadWires::routed_at(circuit, wire) {
        return vec![selector, x, weight];
    }
    match &circuit.tensors[wire].source {
        Source::Hint(Hint { recipe: Recipe::DeltaRule, .. }) => {
            circuit.delta_operands.into_iter().flatten().collect()
        }
        Source::Hint(hint) => vec![hint.of],
        // It comes from the ids, so the outer product is never stored.
        Source::Joined(_) => vec![],
        source => source.operands(),
    }
}
