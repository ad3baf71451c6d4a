//! The residual stream: where it starts, how stages hand it on, and where it ends.

use std::ops::Range;

use sworn_math::Axis;
use sworn_program::{Op, RowId};

use super::Dense;
use crate::builder::{Builder, Fixed, rows};
use crate::tensors::Role;
use crate::weights::{Centring, Formula, Matrix, Part, Rows, Vector};

impl Builder {
    pub fn embed_tokens(&mut self, module: &str) -> Fixed {
        self.embed_scaled_tokens(module, 1.0)
    }

    pub fn embed_scaled_tokens(&mut self, module: &str, scale: f64) -> Fixed {
        let tokens = self.graph.vocabulary;
        let used = Rows::within(0..tokens, tokens);
        self.embed("token embedding", module, RowId::Token, self.vocabulary, used, scale)
    }

    /// Commits only those of the `stored` rows whose positions are in the context.
    pub fn embed_positions(&mut self, module: &str, stored: Range<usize>) -> Fixed {
        let context = self.graph.context;
        let axis = self.axis(context);
        let used = Rows::within(stored.start..stored.start + context, stored.end);
        self.embed("position embedding", module, RowId::Position, axis, used, 1.0)
    }

    fn embed(
        &mut self,
        name: &str,
        module: &str,
        by: RowId,
        axis: Axis,
        used: Rows,
        scale: f64,
    ) -> Fixed {
        let (width, fraction) = (self.graph.width, self.precision.residual.fraction);
        let matrix = Matrix {
            tensor: format!("{module}.weight"),
            role: Role::Embedding { width: self.span(&[width]) },
            bias: None,
            is_transposed: false,
            rows: used,
            columns: self.span(&[width]),
            affine: None,
            scale,
            centring: self.norm.is_centred().then_some(Centring::Rows),
        };
        let formula = Formula { part: Part::Entries(matrix), fraction };
        let table = self.weight(&format!("{name} weight"), &[axis, width], formula).node;
        self.push(name, Op::Embed { table, by }, &rows(&[width]), fraction)
    }

    /// Opens a stage with the stream that the one before handed on.
    pub fn receive(&mut self) -> Fixed {
        self.push("input", Op::Input, &rows(&[self.graph.width]), self.precision.residual.fraction)
    }

    /// The exact sum of the stream and the terms of a part's result.
    pub fn add_to_stream(&mut self, name: &str, stream: &Fixed, terms: &[Fixed]) -> Fixed {
        let terms: Vec<_> = [stream].into_iter().chain(terms).collect();
        self.add(&format!("residual after {name}"), &terms)
    }

    /// The exact product of the stream and a tensor of one entry.
    pub fn scale_stream(&mut self, tensor: &str, stream: &Fixed) -> Fixed {
        let width = [self.graph.width];
        let gain = Vector { places: vec![0; self.span(&width)], ..Vector::new(tensor.into(), 1) };
        let formula = Formula { part: Part::Vector(gain), fraction: self.precision.weight };
        let factor = self.weight("residual's factor", &width, formula);
        self.multiply("scaled residual", stream, &factor)
    }

    /// Closes a stage, and rounds the stream.
    pub fn hand_on(&mut self, stream: &Fixed) {
        self.round("residual", stream, self.precision.residual);
        self.end_stage();
    }

    /// The last stage. Its logits stay exact, since they are only compared.
    pub fn head(&mut self, norm: &str, dense: &Dense) {
        self.capped_head(norm, dense, None);
    }

    pub fn capped_head(&mut self, norm: &str, dense: &Dense, cap: Option<f64>) {
        let stream = self.receive();
        let normed = self.normalise("final norm", norm, &stream);
        let mut logits = self.read("logit", dense, &normed, &[self.vocabulary]);
        if let Some(cap) = cap {
            logits = self.soft_cap("logit", cap, &logits);
        }
        self.graph.logit_fraction_bits = logits.fraction;
        self.graph.logit_gap_bits = self.precision.logit_gap + logits.fraction;
        self.end_stage();
    }
}
