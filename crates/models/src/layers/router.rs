//! A router: which experts each row meets, and the share of each.

use sworn_math::Axis;
use sworn_program::Op;

use super::{Dense, Normed};
use crate::builder::{Builder, Fixed, rows};
use crate::tables::Function;
use crate::weights::{Formula, Part, Vector};

/// The whole bits of an affinity with its correction.
const MERIT_BITS: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Router {
    pub experts: usize,
    pub choices: usize,
    pub rule: Rule,
    /// Whether a row's shares are divided by their sum.
    pub normalises: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    /// The largest logits, with the softmax of all logits as shares.
    Softmax,
    /// The largest logits, with their sigmoids as shares.
    Sigmoid,
    /// Shares are sigmoids, and the choice goes by each sigmoid plus its expert's correction.
    /// Only the `kept` groups take part, whose two best experts have the largest sums.
    Corrected { groups: usize, kept: usize },
}

pub(crate) struct Routes {
    /// `[TOKEN, choice, expert]`
    pub selector: Fixed,
    /// `[TOKEN, choice]`
    pub shares: Fixed,
}

impl Builder {
    /// `module` makes the logits.
    pub fn route(&mut self, router: Router, module: &str, has_bias: bool, x: &Normed) -> Routes {
        let expert = self.named_axis("expert", router.experts);
        let choice = self.named_axis("choice", router.choices);
        let logits = self.read("router logit", &Dense::linear(module, has_bias), x, &[expert]);
        let whole = self.precision.router.whole;
        let (selector, exact) = match router.rule {
            Rule::Softmax => {
                let selector = self.top_k("choice of experts", &logits, whole, choice);
                let shares = self.softmax_shares(&selector, &logits, router.normalises);
                (selector, shares)
            }
            Rule::Sigmoid => {
                let selector = self.top_k("choice of experts", &logits, whole, choice);
                let chosen = self.pick("chosen logit", &selector, &logits);
                (selector, self.sigmoid(&chosen))
            }
            Rule::Corrected { groups, kept } => {
                let affinities = self.sigmoid(&logits);
                let tensor = format!("{module}.e_score_correction_bias");
                let part = Part::Vector(Vector::new(tensor, router.experts));
                let formula = Formula { part, fraction: affinities.fraction };
                let correction = self.weight("router's correction", &[expert], formula);
                let mut merits = self.add("corrected affinity", &[&affinities, &correction]);
                if kept < groups {
                    merits = self.favour_groups(&merits, groups, kept);
                }
                let selector = self.top_k("choice of experts", &merits, MERIT_BITS + 2, choice);
                let chosen = self.pick("chosen affinity", &selector, &affinities);
                (selector, chosen)
            }
        };
        let divides = router.normalises && router.rule != Rule::Softmax;
        let exact = if divides { self.over_their_sum(&exact) } else { exact };
        Routes { selector, shares: self.round("expert's share", &exact, self.precision.share) }
    }

    /// `[TOKEN]`: the sigmoid of a module's one output.
    pub fn lone_share(&mut self, module: &str, x: &Normed) -> Fixed {
        let only = self.named_axis("only output", 1);
        let logit = self.read("shared expert's logit", &Dense::linear(module, false), x, &[only]);
        let affinity = self.sigmoid(&logit);
        let share = self.round("shared expert's share", &affinity, self.precision.share);
        self.sum("shared expert's share", &share)
    }

    /// x must be under 2^`whole` in magnitude.
    fn top_k(&mut self, name: &str, x: &Fixed, whole: u32, choices: Axis) -> Fixed {
        let (last, outer) = x.axes.split_last().expect("a tensor has an axis");
        let op = Op::TopK { x: x.node, choices, bits: 1 + whole + x.fraction };
        self.push(name, op, &[outer, &[choices, *last]].concat(), 0)
    }

    /// x's entry at each choice.
    fn pick(&mut self, name: &str, selector: &Fixed, x: &Fixed) -> Fixed {
        self.einsum(name, selector, x, &selector.axes[..selector.axes.len() - 1])
    }

    /// Dividing a softmax's chosen entries by their sum gives the softmax of the chosen logits.
    fn softmax_shares(&mut self, selector: &Fixed, logits: &Fixed, normalises: bool) -> Fixed {
        let rivals = if normalises { &self.pick("chosen logit", selector, logits) } else { logits };
        let weights = self.exponentials("gap between router logits", rivals);
        let total = self.sum("sum of router weights", &weights);
        let reciprocal = self.reciprocal_of_total("router's reciprocal", &total);
        let chosen =
            if normalises { weights } else { self.pick("chosen weight", selector, &weights) };
        self.multiply("exact share", &chosen, &reciprocal)
    }

    /// σ(i + r) ≈ σ(i) + σ(i)·(1 − σ(i))·r. The tangent keeps a short table from deciding near ties.
    fn sigmoid(&mut self, x: &Fixed) -> Fixed {
        let index = self.round("router logit", x, self.precision.router);
        let coarse = self.look_up("coarse affinity", Function::Sigmoid, &index);
        let rest = self.combine("rest of a router logit", &[(1, x), (-1, &index)], 0);
        let complement =
            self.combine("complement of an affinity", &[(-1, &coarse)], 1 << coarse.fraction);
        let slope = self.multiply("slope of an affinity", &coarse, &complement);
        let rise = self.multiply("rise of an affinity", &slope, &rest);
        let exact = self.add("exact affinity", &[&coarse, &rise]);
        self.round("affinity", &exact, self.precision.affinity)
    }

    /// One step is added to the sum, which could otherwise be 0.
    fn over_their_sum(&mut self, affinities: &Fixed) -> Fixed {
        let sum = self.sum("sum of affinities", affinities);
        let total = self.combine("positive sum of affinities", &[(1, &sum)], 1);
        let fraction = self.precision.affinity.fraction;
        let op = Op::Reciprocal {
            x: total.node,
            numerator: 1 << (total.fraction + fraction),
            x_bits: total.fraction + 1 + sworn_program::limits::CHOICES.ilog2(),
            result_bits: total.fraction + fraction + 1,
        };
        let reciprocal = self.push("router's reciprocal", op, &total.axes, fraction);
        self.multiply("exact share", affinities, &reciprocal)
    }

    /// Lifts the merits of the best groups' experts above all others.
    fn favour_groups(&mut self, merits: &Fixed, groups: usize, kept: usize) -> Fixed {
        let expert = merits.axes[1];
        let (experts, size) = (self.span(&[expert]), self.span(&[expert]) / groups);
        let [group, member, pair, kept] =
            [("group", groups), ("member", size), ("side", 2), ("kept", kept)]
                .map(|(name, len)| self.named_axis(name, len));
        let places = self.constant("experts by group", &[group, member, expert], |at| {
            (at / experts == at % experts).into()
        });
        let by_group = self.einsum("affinity by group", merits, &places, &rows(&[group, member]));
        let best_two = self.top_k("best two of a group", &by_group, MERIT_BITS, pair);
        let best_two = self.pick("merit of a group's best two", &best_two, &by_group);
        let of_groups = self.sum("merit of a group", &best_two);
        let chosen = self.top_k("choice of groups", &of_groups, MERIT_BITS + 1, kept);

        let members = self.constant("groups' members", &[group, expert], |at| {
            (at / experts == at % experts / size).into()
        });
        let is_member =
            self.einsum("member of a chosen group", &chosen, &members, &rows(&[expert, kept]));
        let is_allowed = self.sum("member of any chosen group", &is_member);
        self.combine("favoured affinity", &[(1, merits), (2 << MERIT_BITS, &is_allowed)], 0)
    }
}
