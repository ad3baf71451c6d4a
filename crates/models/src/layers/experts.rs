//! Gated MLPs, of which each row meets those that its router chose.
//!
//! With s the selector, a matrix acts as y[t, c, o] = Σ_(e, i) (s[t, c, e]·x[t, i])·W[e, o, i]. The
//! product in brackets is never stored or committed.

use sworn_math::Axis;

use super::{Normed, Routes};
use crate::builder::{Builder, Fixed, rows};
use crate::tables::{Activation, Function};
use crate::tensors::Role;
use crate::weights::{Affine, EXPERT, Formula, Matrix, Part, Rows, Stack};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Experts {
    pub hidden: usize,
    pub gating: Gating,
    pub has_bias: bool,
    /// Whether a share multiplies an expert's input, and not its result.
    pub shares_input: bool,
    /// Of every expert's result.
    pub scale: f64,
    /// The modules of the gate, up and down, where each expert has its own.
    pub modules: [&'static str; 3],
    pub joint: Joint,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gating {
    /// activation(gate) · up
    Plain(Activation),
    /// [`Function::LimitedGate`] · [`Function::LimitedUp`]
    Limited { steepness: f64, limit: f64 },
}

/// How `gate_up_proj` and `down_proj` hold an expert's matrices, where they have all experts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Joint {
    /// `[outputs, inputs]`, with the gate's outputs first.
    Linear,
    /// `[inputs, outputs]`, likewise.
    Transposed,
    /// The first of those two that fits the shape.
    Either,
    /// `[inputs, outputs]`, with the outputs of the gate and of up taking turns.
    Interleaved,
}

#[derive(Clone, Copy, PartialEq)]
enum Module {
    Gate,
    Up,
    Down,
}

/// Where a block's experts are in the checkpoint.
pub(crate) struct ExpertNames {
    pub module: String,
    /// The tensor with a factor for each expert's result.
    pub factors: Option<String>,
}

impl Builder {
    /// The experts' result is the sum of these terms.
    pub fn mix_experts(
        &mut self,
        experts: Experts,
        names: &ExpertNames,
        Routes { selector, shares }: &Routes,
        x: &Normed,
    ) -> Vec<Fixed> {
        let (choice, expert, width) = (selector.axes[1], selector.axes[2], self.graph.width);
        let hidden = self.named_axis("expert's hidden", experts.hidden);
        let each = rows(&[choice, hidden]);
        let spread =
            self.einsum("experts' input", selector, &x.value, &rows(&[choice, expert, width]));
        let [gate, up] =
            [("expert gate", Module::Gate), ("expert up", Module::Up)].map(|(name, module)| {
                let axes = [expert, hidden, width];
                let (weight, bias) =
                    self.stack(name, experts, names, module, axes, x.affine.clone());
                let mut y = self.einsum(&format!("{name} projection"), &spread, &weight, &each);
                if experts.shares_input {
                    y = self.multiply(&format!("{name} with its share"), &y, shares);
                }
                let Some(bias) = bias else { return y };
                let bias = self.einsum(&format!("chosen {name} bias"), selector, &bias, &each);
                self.add(&format!("{name} with bias"), &[&y, &bias])
            });

        let mut look_up = |name: &str, function, x: &Fixed| {
            let index = self.round(name, x, self.precision.gate);
            self.look_up(&format!("{name} value"), function, &index)
        };
        let (mut gate, up) = match experts.gating {
            Gating::Plain(kind) => (self.activation("expert", kind, &gate, x), up),
            Gating::Limited { steepness, limit } => (
                look_up("expert gate", Function::LimitedGate { steepness, limit }, &gate),
                look_up("expert up", Function::LimitedUp { limit }, &up),
            ),
        };
        if !experts.shares_input {
            gate = self.multiply("expert gate with its share", &gate, shares);
        }
        let product = self.multiply("expert product", &gate, &up);

        let spread = self.einsum("experts' products", selector, &product, &rows(&[expert, hidden]));
        let (weight, bias) =
            self.stack("expert", experts, names, Module::Down, [expert, width, hidden], None);
        let mixed = self.einsum("expert projection", &spread, &weight, &rows(&[width]));
        let bias = bias.map(|bias| {
            let shares = self.einsum("share by expert", selector, shares, &rows(&[expert]));
            self.einsum("mixed expert bias", &shares, &bias, &rows(&[width]))
        });
        [mixed].into_iter().chain(bias).collect()
    }

    /// A weight `[expert, outputs, inputs]`, and its bias if it has one.
    fn stack(
        &mut self,
        name: &str,
        experts: Experts,
        names: &ExpertNames,
        module: Module,
        axes: [Axis; 3],
        affine: Option<Affine>,
    ) -> (Fixed, Option<Fixed>) {
        let [count, outputs, columns] = axes.map(|axis| self.span(&[axis]));
        let is_down = module == Module::Down;
        let matrix = |tensor: String, bias: String, rows, is_transposed| Matrix {
            tensor,
            role: Role::Matrix { inputs: columns },
            bias: experts.has_bias.then_some(bias),
            is_transposed,
            rows,
            columns,
            affine: affine.clone(),
            scale: if is_down { experts.scale } else { 1.0 },
            centring: None,
        };
        let whole = Rows::within(0..outputs, outputs);
        let runs = if experts.joint == Joint::Interleaved { outputs } else { 1 };
        let (joint_name, joint_rows) = match module {
            Module::Down => ("down_proj", whole),
            _ => ("gate_up_proj", Rows::fused(outputs, (module as usize, 2), runs)),
        };
        let transpositions: &[bool] = match experts.joint {
            Joint::Linear => &[false],
            Joint::Transposed | Joint::Interleaved => &[true],
            Joint::Either => &[false, true],
        };
        let own = format!("{}.{EXPERT}.{}", names.module, experts.modules[module as usize]);
        let mut forms = vec![matrix(format!("{own}.weight"), format!("{own}.bias"), whole, false)];
        forms.extend(transpositions.iter().map(|&is_transposed| {
            let joint = format!("{}.{joint_name}", names.module);
            matrix(joint.clone(), format!("{joint}_bias"), joint_rows, is_transposed)
        }));

        let (precision, factors) = (self.precision, names.factors.clone().filter(|_| is_down));
        let formula = |is_offsets, fraction| {
            let stack = Stack {
                experts: count,
                forms: forms.clone(),
                is_offsets,
                factors: factors.clone(),
            };
            Formula { part: Part::Stack(stack), fraction }
        };
        let weight =
            self.weight(&format!("{name} weight"), &axes, formula(false, precision.weight));
        let bias = experts.has_bias.then(|| {
            self.weight(&format!("{name} bias"), &axes[..2], formula(true, precision.bias))
        });
        (weight, bias)
    }
}
