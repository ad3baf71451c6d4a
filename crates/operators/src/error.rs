//! Mistakes in building a program.

/// Why an operator cannot be applied, or a program cannot be finished.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum BuildError {
    #[error("{operator} cannot take the shapes {shapes:?}: {rule}")]
    #[non_exhaustive]
    Shape { operator: &'static str, shapes: Vec<Vec<usize>>, rule: &'static str },
    #[error("`{operator}` could need {bits} bits, and may have {limit}; rescale or narrow earlier")]
    #[non_exhaustive]
    TooWide { operator: &'static str, bits: u32, limit: u32 },
    #[error("{name} must be {rule}")]
    #[non_exhaustive]
    Parameter { name: &'static str, rule: &'static str },
    #[error("{0:?} is taken, or is not a name of 1 to 64 printable ASCII characters")]
    Name(String),
    #[error("the tensor belongs to another builder")]
    ForeignTensor,
    #[error("the program passes a limit: it {0}")]
    Limit(&'static str),
}

pub(crate) type Result<T> = std::result::Result<T, BuildError>;

pub(crate) fn require(holds: bool, name: &'static str, rule: &'static str) -> Result<()> {
    holds.then_some(()).ok_or(BuildError::Parameter { name, rule })
}
