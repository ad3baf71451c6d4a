//! Proves all of a segment's ranges and memberships by LogUp (Haböck 2022).
//!
//! Σ_keys 1 / (α − key) = Σ_rows count / (α − row), with α and β drawn after the keys and the
//! counts are committed. A root's q is the product of its leaves' q, so it is zero only if α is a
//! key, and needs no check.

use sworn_math::Scalar;
use sworn_math::field::{self, ONE};
use sworn_math::multilinear::{eq_at, eq_at_place, eq_sum_below};

use super::fractions::{self, LevelClaim};
use super::{Ledger, public};
use crate::channel::{Channel, Hidden, Masking, Secrets};
use crate::plan::{Committed, Keys, LookupChallenges, Segment, Tree};

pub(super) fn verify<C: Channel>(
    segment: &Segment,
    ledger: &mut Ledger,
    masking: &mut Masking<C>,
) -> Result<(), C::Error> {
    let challenges = LookupChallenges { alpha: masking.challenge(), beta: masking.challenge() };
    let mut total = Hidden::default();
    for tree in &segment.trees() {
        // The tree's leaves add up to p / q.
        let [p, q, sum] = masking.receive(Secrets::Root { tree, challenges })?;
        masking.assert_product(sum.clone(), q.clone(), p.clone());
        total += sum;
        let mut claim = LevelClaim { point: vec![], p, q };
        for _ in 0..tree.variables {
            claim = fractions::descend(claim, masking)?;
        }
        let joining = [masking.challenge(), masking.challenge()];
        enter_leaves(segment, tree, claim, challenges, joining, ledger, masking.channel);
    }
    masking.assert_zero(total);
    Ok(())
}

/// Enters φ·p + ψ·(q − 1) in the ledger, for the leaves' extensions p and q at the claim's point.
///
/// A leaf with no entry is 0 / 1, so p and q − 1 are sums over the columns' real entries. With w
/// a column's weight at the point, and every tensor taken at the column's own part of it:
///
/// | column | adds to p | adds to q − 1 |
/// |---|---|---|
/// | a lookup | w·ones | w·((base − 1)·ones − x − β·y − β³·flag) |
/// | a table | −w·counts | w·((base − 1)·ones − row − β·value − β³·flag) |
///
/// What is public comes off the total, and the rest becomes terms.
fn enter_leaves(
    segment: &Segment,
    tree: &Tree,
    leaves: LevelClaim,
    challenges: LookupChallenges,
    [phi, psi]: [Scalar; 2],
    ledger: &mut Ledger,
    channel: &impl Channel,
) {
    ledger.total += &leaves.p * phi + &(leaves.q - ONE) * psi;
    for column in &tree.columns {
        let (own, above) = leaves.point.split_at(column.cube.variables());
        let (padding, point) = column.cube.point(own);
        let weight = padding * eq_at_place(above, column.offset >> own.len());
        let (on_p, on_q) = (phi * weight, psi * weight);
        let (of_y, of_flag) = (challenges.beta, challenges.of_flag(column.keys));

        let shape = &column.cube.whole;
        let ones = point.ones(shape) * eq_sum_below(&point.stack, column.cube.copies);
        ledger.total -= on_q * (challenges.base(column.keys) - ONE) * ones;
        match column.keys {
            Keys::Lookup { stack, lookup } => {
                ledger.total -= on_p * ones;
                for (wire, factor) in
                    [(lookup.flag, of_flag), (lookup.y, of_y), (Some(lookup.x), ONE)]
                {
                    if let Some(wire) = wire {
                        ledger.add(stack, wire, -on_q * factor, point.clone());
                    }
                }
            }
            Keys::Table(table) => {
                let at = &point.axes[&shape.dims[0].axis];
                let value = channel.checked_against(|| {
                    let values = segment.plan.program().table(table);
                    values.map_or(field::ZERO, |values| public::table(&values, at))
                });
                // Row 0 alone has a flag.
                ledger.total +=
                    on_q * (public::row_number(at) + of_y * value + of_flag * eq_at(at, 0));
                ledger.open(
                    segment.counts_tiling(table),
                    point,
                    [(Committed::Counts(table), -on_p)],
                );
            }
        }
    }
}
