//! Mixtral: Mistral with experts in every block.

use super::decoder::{Decoder, Defaults};
use super::mixture::Mixture;
use super::{Family, mistral};
use crate::Result;
use crate::builder::{Builder, Options};
use crate::config::Config;

pub(super) const FAMILY: Family = Family { model_type: "mixtral", build };

const DEFAULTS: Defaults = Defaults { rope_base: 1e6, epsilon: 1e-5, ..mistral::DEFAULTS };

fn build(config: &mut Config, options: Options) -> Result<Builder> {
    let mut decoder = Decoder::read(config, &DEFAULTS)?;
    if config.peek("sliding_window").is_some() {
        let window = config.window("sliding_window", 0)?;
        decoder.attentions().for_each(|attention| attention.window = window);
    }
    let (mlp, experts) = (decoder.mlp(), (config.either("num_experts", "num_local_experts"), 8));
    let mut mixture =
        Mixture::read(config, [experts, ("num_experts_per_tok", 2)], mlp.hidden, mlp.activation)?;
    (mixture.module, mixture.experts.modules) = ("block_sparse_moe", ["w1", "w3", "w2"]);
    decoder.set_mixture(&mixture, |_| true);
    decoder.build(options)
}
