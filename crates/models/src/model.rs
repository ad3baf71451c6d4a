//! A compiled configuration, alone and with its tensors.

use serde_json::Value;
use sworn_backend::Weight;
use sworn_program::Program;

use crate::adapter::{Adapter, Ends};
use crate::builder::Options;
use crate::config::{Config, Reading};
use crate::names::{BODIES_WITH_VISION, BODY, HEADS, moved};
use crate::tensors::{Checkpoint, Tensors};
use crate::weights::{Formula, Part};
use crate::{Precision, Result, families};

/// All that follows from a configuration.
pub struct Architecture {
    program: Program,
    formulas: Vec<Vec<Formula>>,
    reading: Reading,
}

impl Architecture {
    /// `config` is the text of a `config.json`.
    pub fn compile(config: &str, context: Option<usize>, precision: Precision) -> Result<Self> {
        let options = Options { context, precision };
        let (builder, reading) = families::build(Config::parse(config)?, options)?;
        Ok(Self { program: Program::load(builder.graph)?, formulas: builder.formulas, reading })
    }

    /// Only the fields that the program was compiled from, in one spelling, so that neither an
    /// editor nor the features of serde_json change a public model's id.
    pub fn config(&self) -> String {
        let mut config = Value::from(self.reading.read.clone());
        config.sort_all_objects();
        config.to_string()
    }

    /// The names of the unusual fields that transformers does not read for this family.
    pub fn ignored_fields(&self) -> &[String] {
        &self.reading.unread
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// How many row multipliers a weight has, unless an entry is too large for them. A wide one has
    /// none.
    pub fn multipliers(&self, stage: usize, slot: usize) -> Option<usize> {
        match &self.formulas[stage][slot].part {
            Part::Entries(matrix) => Some(matrix.rows.len),
            Part::Stack(stack) if !stack.is_offsets => {
                Some(stack.experts * stack.forms[0].rows.len)
            }
            Part::Offsets(_) | Part::Vector(_) | Part::Stack(_) => None,
        }
    }

    /// Fails at once if a tensor is missing or has the wrong shape or type.
    pub fn with_tensors(mut self, tensors: impl Tensors + 'static) -> Result<Model> {
        self.move_body(BODY, stored_body(&tensors));
        self.adopt_stored_head(&tensors);
        self.settle(&tensors);
        self.formulas.iter().flatten().try_for_each(|formula| formula.check(&tensors))?;
        Ok(Model { architecture: self, tensors: Box::new(tensors) })
    }

    /// With the adapter merged into each tensor as it is read.
    pub fn with_adapter(mut self, base: Checkpoint, adapter: Adapter) -> Result<Model> {
        let (body, own_body) = (stored_body(&base), adapter.body());
        self.move_body(BODY, body);
        self.settle(&base);
        let configured = self.ends(body);
        self.adopt_stored_head(&base);
        let stored = self.ends(body);
        let is_tied = configured.embedding == configured.head
            && base.are_equal(&stored.embedding, &stored.head);

        // An adapter can change one of a tied pair alone, so each gets a name of its own.
        let embedding = moved(&configured.embedding, body, own_body);
        let own = Ends { embedding, head: adapter.head_name(), body: own_body };
        self.move_body(body, own_body);
        if let [embedding, .., head] = &mut self.formulas[..] {
            let tokens = embedding.iter_mut().filter_map(Formula::matrix_name).take(1);
            tokens.for_each(|name| name.clone_from(&own.embedding));
            let head = head.iter_mut().filter_map(Formula::matrix_name);
            head.for_each(|name| name.clone_from(&own.head));
        }
        let wanted = self.formulas.iter().flatten().flat_map(Formula::tensors).collect();
        let merged = adapter.merge(base, wanted, [own, stored], is_tied)?;
        self.with_tensors(merged)
    }

    fn settle(&mut self, tensors: &dyn Tensors) {
        self.formulas.iter_mut().flatten().for_each(|formula| formula.settle(tensors));
    }

    fn move_body(&mut self, from: &str, to: &str) {
        let names = self.formulas.iter_mut().flatten().flat_map(Formula::names);
        names.for_each(|name| *name = moved(name, from, to));
    }

    fn ends(&self, body: &'static str) -> Ends {
        let first_matrix = |stage: Option<&Vec<Formula>>| {
            let matrix = stage.into_iter().flatten().find_map(Formula::matrix);
            matrix.expect("a model starts and ends with a matrix").tensor.clone()
        };
        Ends {
            embedding: first_matrix(self.formulas.first()),
            head: first_matrix(self.formulas.last()),
            body,
        }
    }

    /// As in transformers 5, a stored head is used even if the configuration ties it to the
    /// embedding, and it serves as a tied embedding that is not stored.
    fn adopt_stored_head(&mut self, tensors: &dyn Tensors) {
        let Some(stored) = HEADS.into_iter().find(|name| tensors.stores(name)) else { return };
        let [embedding, .., head] = &mut self.formulas[..] else { return };
        for name in head.iter_mut().filter_map(Formula::matrix_name) {
            let tied =
                embedding.iter_mut().filter_map(Formula::matrix_name).find(|own| *own == name);
            if let Some(missing) = tied.filter(|name| !tensors.stores(name)) {
                *missing = stored.into();
            }
            *name = stored.into();
        }
    }
}

/// It goes by the final norm, which is never tied or quantised.
fn stored_body(tensors: &dyn Tensors) -> &'static str {
    let has_norm = |body: &&str| tensors.stores(&format!("{body}norm.weight"));
    [BODY].into_iter().chain(BODIES_WITH_VISION).find(has_norm).unwrap_or(BODY)
}

pub struct Model {
    architecture: Architecture,
    tensors: Box<dyn Tensors>,
}

impl Model {
    pub fn program(&self) -> &Program {
        self.architecture.program()
    }

    /// Quantises the weight at `slot` in the stage's [`Program::weight_shapes`]. Nothing is kept.
    pub fn weight(&self, stage: usize, slot: usize) -> Result<Weight> {
        let _span = tracing::info_span!("quantise").entered();
        self.architecture.formulas[stage][slot].weight(&*self.tensors)
    }

    /// All weights of a tiny model, as [`sworn_program::interpreter::run`] takes them.
    pub fn entries(&self) -> Result<Vec<Vec<Vec<i128>>>> {
        let weights = |formulas: &Vec<Formula>| {
            formulas.iter().map(|formula| Ok(formula.weight(&*self.tensors)?.entries())).collect()
        };
        self.architecture.formulas.iter().map(weights).collect()
    }
}
