//! Merges all claims on committed rows, and all checks on the pads, into one inner product.
//!
//! The ledger's total is Σ_t ⟨c_t, u_t⟩, where c_t is public and u_t is a combination of rows. One
//! sumcheck over a row's variables leaves ⟨eq(ρ), Σ_t c_t(ρ)·u_t⟩, and the verifier can compute
//! the commitment to that sum.

use ark_ff::Field;
use indexmap::IndexMap;
use rayon::prelude::*;
use sworn_math::Scalar;
use sworn_math::field::{self, HALF, ZERO};
use sworn_math::multilinear::eq_table;

use super::{Ledger, OpeningTerm, inner_product, sumcheck};
use crate::Equation;
use crate::channel::{Channel, Elements, Masking, Sum, Summand};
use crate::plan::{Committed, Plan};

pub(super) fn verify<C: Channel>(
    plan: &Plan,
    ledger: Ledger,
    mut masking: Masking<C>,
) -> Result<Equation, C::Error> {
    // 4. Opening. A plain sum is 2^W times the one that the sumcheck takes with z = ½.
    let claims = Vec::from_iter(ledger.opened).into_par_iter();
    let terms: Vec<_> = claims
        .flat_map_iter(|((tiling, point), tensors)| {
            OpeningTerm::split(&tiling, &point, &Vec::from_iter(tensors))
        })
        .collect();
    let z = vec![HALF; plan.width_bits()];
    masking.channel.begin(Sum { z: &z, of: Summand::Opening { terms: &terms } })?;
    let mean = &ledger.total * z.iter().product();
    let (mut point, value) = sumcheck::verify(mean, &z, &mut masking)?;
    point.reverse();

    let term_factors: Vec<_> = terms.par_iter().map(|term| term.columns_at(&point)).collect();
    let rows = row_factors(&terms, &term_factors);

    // 5 and 6. The product checks, and one relation: value = constant + ⟨factors, pads⟩.
    let (channel, pads) = masking.finish(value)?;

    // A row could hold values on the pads' generators, and a block of pads on any others. Each
    // block joins with its own power of a challenge, and its part of the form with the inverse,
    // so the relation that was meant is the constant term of a Laurent polynomial.
    let scale = channel.challenge();
    let pad_factors: Vec<_> = field::powers(scale).skip(1).take(pads.blocks.len()).collect();
    let mut form = eq_table(&point, 1 << point.len());
    let inverses = field::powers(scale.inverse().unwrap_or(ZERO)).skip(1);
    for (block, inverse) in pads.factors.chunks(plan.pad_block_len()).zip(inverses) {
        form.extend(block.iter().map(|factor| -*factor * inverse));
    }

    // 7. Inner product.
    let request = Elements::Mask {
        form: &form,
        term_factors: &term_factors,
        rows: &rows,
        pad_factors: &pad_factors,
    };
    let mask = channel.elements(request, 1)?[0];
    let of_x = Equation {
        residual: pads.constant,
        elements: pad_factors.into_iter().zip(pads.blocks).collect(),
        tensors: rows.into_iter().collect(),
        ..Equation::default()
    };
    inner_product::verify(of_x, form, mask, channel)
}

/// The factor of each row in Σ_t `term_factors[t]`·u_t.
fn row_factors(terms: &[OpeningTerm], term_factors: &[Scalar]) -> Vec<(Committed, Vec<Scalar>)> {
    // Each term that has the tensor, and its place there. Factors would take five times the memory.
    let mut by_tensor = IndexMap::<_, Vec<_>>::new();
    for (number, term) in (0u32..).zip(terms) {
        for (place, (tensor, _)) in (0u32..).zip(&term.tensors) {
            by_tensor.entry(*tensor).or_default().push([number, place]);
        }
    }
    let of_tensor = |(tensor, uses): (Committed, Vec<[u32; 2]>)| {
        let mut rows = vec![ZERO; terms[uses[0][0] as usize].tiling.tiles()];
        for [number, place] in uses.into_iter().map(|own| own.map(|at| at as usize)) {
            let factor = term_factors[number] * terms[number].tensors[place].1;
            terms[number].tiles.iter().for_each(|(tile, weight)| rows[*tile] += factor * weight);
        }
        (tensor, rows)
    };
    Vec::from_iter(by_tensor).into_par_iter().map(of_tensor).collect()
}
