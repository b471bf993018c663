//! Why an expression has no value.

use crate::json::Text;
use crate::model::budget::Limit;

/// A failure holds only text from the expression itself, because any value of the object could be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("no such key: {0}")]
    NoSuchKey(Text),
    #[error("no such key (the key is computed, and so is not shown)")]
    NoSuchComputedKey,
    #[error("cannot read {key} of {found}")]
    NotAMap { key: Text, found: &'static str },
    #[error("{function} cannot be applied to ({types})")]
    NoOverload {
        function: &'static str,
        types: String,
    },
    #[error("expected {wanted}, found {found}")]
    WrongType {
        wanted: &'static str,
        found: &'static str,
    },
    #[error("{0}")]
    Invalid(&'static str),
    #[error("variables.{0}: {1}")]
    InVariable(Text, Box<Failure>),
    #[error("the expressions of this review need more {0} than they are allowed")]
    OverBudget(#[from] Limit),
}

pub(super) type Fallible<T> = Result<T, Failure>;
