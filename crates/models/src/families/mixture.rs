//! A description of a mixture of experts, as a block's feed-forward part.

use super::mlp::Mlp;
use crate::Result;
use crate::builder::{Builder, DEFAULT_CONTEXT, Fixed};
use crate::config::Config;
use crate::layers::{ExpertNames, Experts, Gating, Joint, Normed, Router, Rule};
use crate::tables::Activation;

/// A softmax's total has room for this many terms.
const MOST_EXPERTS: usize = DEFAULT_CONTEXT;

#[derive(Clone, PartialEq)]
pub(super) struct Mixture {
    /// Its name in a block.
    pub module: &'static str,
    /// Within the module.
    pub router_module: &'static str,
    pub router: Router,
    pub experts: Experts,
    /// An MLP that every row meets too.
    pub shared: Option<Mlp>,
    /// The module of one output, whose sigmoid is that MLP's share.
    pub shared_gate: Option<&'static str>,
}

/// A field, and what transformers assumes without it.
pub(super) type Field<'a> = (&'a str, usize);

impl Mixture {
    /// Shares are the softmax of the chosen logits, and modules have Qwen's names.
    pub fn read(
        config: &mut Config,
        [experts, choices]: [Field; 2],
        hidden: usize,
        activation: Activation,
    ) -> Result<Self> {
        config.ignore(&["output_router_logits", "router_aux_loss_coef", "router_jitter_noise"]);
        let count = config.count(experts.0, experts.1, MOST_EXPERTS)?;
        let choices =
            config.count(choices.0, choices.1, count.min(sworn_program::limits::CHOICES))?;
        Ok(Self {
            module: "mlp",
            router_module: "gate",
            router: Router { experts: count, choices, rule: Rule::Softmax, normalises: true },
            experts: Experts {
                hidden,
                gating: Gating::Plain(activation),
                has_bias: false,
                shares_input: false,
                scale: 1.0,
                modules: ["gate_proj", "up_proj", "down_proj"],
                joint: Joint::Linear,
            },
            shared: None,
            shared_gate: None,
        })
    }

    /// Its result is their sum.
    pub fn terms(&self, model: &mut Builder, block: &str, x: &Normed) -> Vec<Fixed> {
        let module = format!("{block}.{}", self.module);
        let router = format!("{module}.{}", self.router_module);
        let routes = model.route(self.router, &router, self.experts.has_bias, x);
        let names = ExpertNames { module: format!("{module}.experts"), factors: None };
        let mut terms = model.mix_experts(self.experts, &names, &routes, x);
        if let Some(shared) = &self.shared {
            let hidden = model.named_axis("shared expert's hidden", shared.hidden);
            let share =
                self.shared_gate.map(|gate| model.lone_share(&format!("{module}.{gate}"), x));
            terms.extend(shared.terms_times(share, model, &module, hidden, x));
        }
        terms
    }
}
