//! Checks that a back end agrees with [`Plain`](sworn_backend::plain::Plain) on seeded inputs.
//!
//! There is one function for each operation, which panics at the first difference and names the
//! case. [`forward_tests!`] and [`algebra_tests!`] turn them all into tests. A check reads the
//! back end's faults, so checks that run at the same time must not share a back end.

#![forbid(unsafe_code)]

mod algebra;
mod compare;
mod forward;
mod inputs;
mod shapes;

pub use algebra::commit::{commit_halves, commit_tiles, commit_vectors};
pub use algebra::evaluate::{contract, download_sum, outer_product, running_sums, sum_tiles};
pub use algebra::sumcheck::{fraction_tree, fraction_tree_of_keys, product_tables};
pub use forward::chain::chain;
pub use forward::delta_rule::delta_rule;
pub use forward::einsum::{einsum, einsum_attention, einsum_entrywise, einsum_rope, einsum_weight};
pub use forward::entrywise::{
    count, first_zero, indicator, linear, look_up, map, reduce, thresholds,
};
pub use forward::faults::take_fault;
pub use forward::routing::{contract_spreads, routed, top_k};
pub use forward::stores::{products_with_store, reduce_runs, scatter, sums_of_store};
pub use forward::transfer::{append, gather, upload, upload_weight};

/// One test for each operation of `Forward`. The argument gives a fresh `Option<B>`.
#[macro_export]
macro_rules! forward_tests {
    ($backend:expr) => {
        $crate::tests! { $backend;
            upload_matches_plain: upload,
            upload_weight_matches_plain: upload_weight,
            append_matches_plain: append,
            gather_matches_plain: gather,
            scatter_matches_plain: scatter,
            products_with_a_store_match_plain: products_with_store,
            sums_of_a_store_match_plain: sums_of_store,
            reductions_of_flat_pairs_match_plain: reduce_runs,
            linear_matches_plain: linear,
            einsum_of_any_axes_matches_plain: einsum,
            einsum_with_a_weight_matches_plain: einsum_weight,
            einsum_for_attention_matches_plain: einsum_attention,
            einsum_entry_by_entry_matches_plain: einsum_entrywise,
            einsum_for_rope_matches_plain: einsum_rope,
            products_with_chosen_experts_match_plain: routed,
            a_delta_rule_matches_plain: delta_rule,
            top_k_matches_its_definition: top_k,
            reduce_matches_plain: reduce,
            thresholds_match_their_definition: thresholds,
            first_zero_matches_plain: first_zero,
            map_matches_plain: map,
            look_up_matches_plain: look_up,
            indicator_matches_plain: indicator,
            a_chain_matches_its_operations: chain,
            count_matches_plain: count,
            faults_match_plain: take_fault,
        }
    };
}

/// One test for each operation of `Algebra`. The argument gives a fresh `Option<B>`.
#[macro_export]
macro_rules! algebra_tests {
    ($backend:expr) => {
        $crate::tests! { $backend;
            commit_tiles_matches_plain: commit_tiles,
            commit_vectors_matches_plain: commit_vectors,
            commit_halves_matches_plain: commit_halves,
            download_sum_matches_plain: download_sum,
            contract_matches_plain: contract,
            contract_spreads_matches_plain: contract_spreads,
            running_sums_matches_plain: running_sums,
            sum_tiles_matches_plain: sum_tiles,
            outer_product_matches_plain: outer_product,
            rounds_on_product_tables_match_plain: product_tables,
            rounds_on_a_fraction_tree_match_plain: fraction_tree,
            rounds_on_long_tiles_of_narrow_keys_match_plain: fraction_tree_of_keys,
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! tests {
    ($backend:expr; $($name:ident: $check:ident,)*) => {$(
        #[test]
        fn $name() {
            match $backend {
                Some(backend) => $crate::$check(&backend),
                None => eprintln!("skipped: `{}` gave no back end", stringify!($backend)),
            }
        }
    )*};
}
