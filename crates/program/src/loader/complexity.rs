//! Bounds the degree of a stage's expressions, and the claims that its relations lead to.

use super::{Checked, limits, require};
use crate::circuit::{Lengths, Source};
use crate::{Constraint, Decoding, Method, Program, Rule, Sampling, Span, Version};

pub(super) fn check(program: &Program, kind: usize) -> Checked {
    let stage = program.graph.stages.iter().position(|used| *used == kind);
    let stage = stage.expect("every kind is used");
    // The rules and the method with the most relations. Digits change neither a degree nor the number
    // of paths to a node, and a projection adds one path to some hints.
    let is_new = program.version > Version::One;
    let top_p_millionths = is_new.then_some(1);
    let sampling =
        Sampling { temperature_millionths: 1, seed: 0, top_k: Some(1), top_p_millionths };
    let any = Constraint::new(vec![], vec![]);
    let constraint = is_new.then_some(&any);
    let decodings =
        [Decoding::Sample(sampling)].into_iter().chain(is_new.then_some(Decoding::Greedy));
    let hidden = Span { start: 0, len: 1, rows: vec![], secret_rows: vec![], seed: None };
    let (span, is_scored) = (is_new.then_some(&hidden), is_new);
    decodings.map(Rule::of).try_for_each(|rule| {
        check_rule(program, stage, Rule { constraint, span, is_scored, ..rule })
    })
}

fn check_rule(program: &Program, stage: usize, rule: Rule) -> Checked {
    let method = Method { short_decays: true, ..Method::plain(u32::MAX) };
    // A delta rule has all its tensors where a chunk both reads a state and ends.
    let past = program.stage(stage).delta_rule().map_or(0, |rule| 2 * rule.chunk - 1);
    let circuit = program.lower(stage, Lengths { past, rows: 1, replies: 1 }, rule, method);

    let mut degrees = Vec::new();
    for tensor in &circuit.tensors {
        let operands = tensor.source.operands().into_iter().map(|operand| degrees[operand]);
        let degree = match tensor.source {
            Source::Product(..) => operands.sum(),
            _ => operands.max().unwrap_or(1),
        };
        require(degree <= limits::DEGREE, "has an expression of too high a degree")?;
        degrees.push(degree);
    }

    let mut paths = vec![0; circuit.tensors.len()];
    let looked_up = circuit
        .lookups
        .iter()
        .flat_map(|lookup| lookup.y.into_iter().chain(lookup.flag).chain([lookup.x]));
    looked_up.chain(circuit.zeros.iter().copied()).for_each(|wire| paths[wire] += 1);
    let mut total = 0;
    for (wire, tensor) in circuit.tensors.iter().enumerate().rev() {
        total += paths[wire];
        require(total <= limits::CLAIMS, "leads to too many claims")?;
        for operand in tensor.source.operands() {
            paths[operand] += paths[wire];
        }
    }
    if program.graph().is_model() {
        return Ok(());
    }

    // So that an honest proof stays within the verifier's budget, whatever its values.
    let reads = circuit.tensors.iter().zip(paths).map(|(tensor, paths)| match tensor.source {
        Source::Public { .. } | Source::Constant(_) => paths as u64 * tensor.shape.size(),
        Source::Triangle => paths as u64 * 2 * tensor.shape.dims[1].len as u64,
        _ => 0,
    });
    let allowed = limits::PUBLIC_ENTRIES + limits::PUBLIC_READS * program.public_entries();
    require(reads.sum::<u64>() <= allowed as u64, "reads its public tensors too often")
}
