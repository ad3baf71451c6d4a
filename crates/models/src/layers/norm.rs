//! Normalisation. Where it can, the program only divides by the root mean square.
//!
//! A gain and a bias are folded into each matrix that reads the result. LayerNorm's mean is taken
//! out of each weight that writes to the residual stream, which then has none to subtract.

use sworn_math::{Axis, variables_for};
use sworn_program::Op;

use crate::builder::{Builder, Fixed, rows};
use crate::outline::Norm;
use crate::precision::Format;
use crate::tensors::Role;
use crate::weights::{Affine, Formula, Part, Vector};

/// 1/√(Σ x² / `count` + `epsilon`), for entries under 2^`whole`, in steps of 2^−`fraction`.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub count: usize,
    pub epsilon: f64,
    pub whole: u32,
    pub fraction: u32,
}

/// The normalised stream, with the gain and bias that its readers still have to apply.
pub(crate) struct Normed {
    pub value: Fixed,
    pub affine: Option<Affine>,
    /// Whether it is the stream with no norm. What is made of that can be so small that the usual
    /// steps lose it.
    pub is_raw: bool,
}

impl Normed {
    pub fn raw(stream: &Fixed) -> Self {
        Self { value: stream.clone(), affine: None, is_raw: true }
    }

    /// Another norm of the same stream, which differs only in what its readers apply.
    pub fn with_gains_of(self, module: &str) -> Self {
        Self {
            affine: self
                .affine
                .map(|own| Affine::of(module, own.bias.is_some()).around(own.offset)),
            ..self
        }
    }
}

impl Builder {
    /// `module` is the norm's name in the checkpoint.
    pub fn normalise(&mut self, name: &str, module: &str, stream: &Fixed) -> Normed {
        if let Norm::Unfolded { .. } = self.norm {
            let exact = self.normalise_exactly(name, module, 1.0, stream, &[]);
            return self.with_gain(name, &exact);
        }
        let product = self.over_root_mean_square(name, stream, &[]);
        // No entry passes the root of the width.
        let whole = variables_for(self.span(&stream.axes).isqrt() + 1) as u32;
        let value = self.round(name, &product, Format { whole, fraction: self.precision.normed });
        let affine = Affine::of(module, self.norm.is_centred()).around(self.norm.offset());
        Normed { value, affine: Some(affine), is_raw: false }
    }

    /// An exact norm whose gain has been applied, rounded for the matrices that read it.
    pub fn with_gain(&mut self, name: &str, exact: &Fixed) -> Normed {
        let value = self.round(&format!("{name} with gain"), exact, self.precision.unfolded);
        Normed { value, affine: None, is_raw: false }
    }

    /// The RMSNorm of the sum of a part's terms, with the module's gain.
    pub fn normalise_output(&mut self, name: &str, module: &str, terms: &[Fixed]) -> Fixed {
        let exact = match terms {
            [only] => only.clone(),
            _ => self.add(&format!("exact {name}"), &Vec::from_iter(terms)),
        };
        let output = self.round(name, &exact, self.precision.output);
        self.normalise_exactly(&format!("{name} norm"), module, 1.0, &output, &[])
    }

    /// The RMSNorm over the axes that follow `heads`, with the module's gain and times `scale`.
    pub(super) fn normalise_exactly(
        &mut self,
        name: &str,
        module: &str,
        scale: f64,
        x: &Fixed,
        heads: &[Axis],
    ) -> Fixed {
        self.normalise_with_gain(name, format!("{module}.weight"), scale, x, heads)
    }

    /// The same, where the gain's tensor is named.
    pub fn normalise_with_gain(
        &mut self,
        name: &str,
        tensor: String,
        scale: f64,
        x: &Fixed,
        heads: &[Axis],
    ) -> Fixed {
        self.normalise_by(name, self.gain(tensor, scale, x, heads), x, heads)
    }

    /// That of the norm of x over the axes that follow `heads`.
    pub(super) fn gain(&self, tensor: String, scale: f64, x: &Fixed, heads: &[Axis]) -> Vector {
        let (stored, offset) =
            (Vector::new(tensor, self.span(&x.axes[1 + heads.len()..])), self.norm.offset());
        Vector { offset, scale, role: Role::of_gain(offset), ..stored }
    }

    pub(super) fn normalise_by(
        &mut self,
        name: &str,
        gain: Vector,
        x: &Fixed,
        heads: &[Axis],
    ) -> Fixed {
        let normed = self.over_root_mean_square(name, x, heads);
        let channels = &x.axes[1 + heads.len()..];
        let formula = Formula { part: Part::Vector(gain), fraction: self.precision.weight };
        let gain = self.weight(&format!("{name} gain"), channels, formula);
        self.multiply(name, &normed, &gain)
    }

    /// The same with no gain.
    pub(super) fn normalise_barely(
        &mut self,
        name: &str,
        scale: f64,
        x: &Fixed,
        heads: &[Axis],
    ) -> Fixed {
        let (normed, bits) = (self.over_root_mean_square(name, x, heads), self.precision.weight);
        let factor = libm::round(libm::ldexp(scale, bits as i32)) as i128;
        Fixed { fraction: normed.fraction + bits, ..self.combine(name, &[(factor, &normed)], 0) }
    }

    /// The same with no scale either.
    pub(super) fn over_root_mean_square(&mut self, name: &str, x: &Fixed, heads: &[Axis]) -> Fixed {
        let root = Root {
            count: self.span(&x.axes) / self.span(heads),
            epsilon: self.norm.epsilon(),
            whole: self.precision.residual.whole,
            fraction: self.precision.inverse_root,
        };
        let inverse_root = self.inverse_root(name, x, &rows(heads), root);
        self.multiply(&format!("{name} product"), x, &inverse_root)
    }

    /// The sum is over those of x's axes that are not in `axes`.
    pub(super) fn inverse_root(
        &mut self,
        name: &str,
        x: &Fixed,
        axes: &[Axis],
        root: Root,
    ) -> Fixed {
        let (precision, width) = (self.precision, self.span(&x.axes) / self.span(axes));
        let squares = self.einsum(&format!("{name} sum of squares"), x, x, axes);

        // The sum stands in for the mean: the numerator below makes up for the count.
        let width_bits = variables_for(width) as u32;
        let format = Format {
            whole: 2 * root.whole + width_bits,
            fraction: precision.mean_square - width_bits,
        };
        let least =
            (libm::ldexp(root.epsilon * root.count as f64, format.fraction as i32) as i128).max(1);
        let constant = least << (squares.fraction - format.fraction);
        let op = Op::Linear { terms: vec![(1, squares.node)], constant, axes: axes.to_vec() };
        let padded = self.push(&format!("{name} sum with epsilon"), op, axes, squares.fraction);
        let sum = self.floor(&format!("{name} mean square"), &padded, format);

        let numerator = (root.count as i128) << (2 * root.fraction + format.fraction);
        let op = Op::InverseRoot {
            x: sum.node,
            numerator,
            x_bits: format.unsigned().bits,
            result_bits: (numerator / least).isqrt().ilog2() + 1,
        };
        self.push(&format!("{name} inverse root"), op, axes, root.fraction)
    }
}
