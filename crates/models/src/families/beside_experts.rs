//! Gemma 4's feed-forward part with experts: an MLP and a mixture, each between norms of its own.

use sworn_math::Axis;

use super::mixture::Mixture;
use super::mlp::Mlp;
use crate::builder::{Builder, Fixed};
use crate::layers::{ExpertNames, Normed};

#[derive(Clone, PartialEq)]
pub(super) struct BesideExperts {
    pub mlp: Mlp,
    pub mixture: Mixture,
}

impl BesideExperts {
    /// x is what the MLP reads.
    pub fn terms(
        &self,
        model: &mut Builder,
        block: &str,
        hidden: Axis,
        stream: &Fixed,
        x: &Normed,
    ) -> Vec<Fixed> {
        let own = |name: &str| format!("{block}.{name}");
        let of_mlp = self.mlp.terms(model, block, hidden, x);
        let of_mlp =
            model.normalise_output("dense MLP", &own("post_feedforward_layernorm_1"), &of_mlp);

        let scale = 1.0 / libm::sqrt(model.span(&stream.axes) as f64);
        let exact =
            model.normalise_with_gain("router norm", own("router.scale"), scale, stream, &[]);
        let x = model.with_gain("router norm", &exact);
        let routes = model.route(self.mixture.router, &own("router.proj"), false, &x);
        let x = model.normalise("experts' norm", &own("pre_feedforward_layernorm_2"), stream);
        let names =
            ExpertNames { module: own("experts"), factors: Some(own("router.per_expert_scale")) };
        let mixed = model.mix_experts(self.mixture.experts, &names, &routes, &x);
        vec![
            of_mlp,
            model.normalise_output("mixture", &own("post_feedforward_layernorm_2"), &mixed),
        ]
    }
}
