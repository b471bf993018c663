//! Kubernetes' CEL, for the rules and defaults that users write themselves.
//!
//! ```text
//! text ─ syntax ─► the cel crate's tree ─ compile ─► checked nodes ─ evaluate ─► value
//! ```
//!
//! The `cel` crate parses. Its interpreter is not used, because tenants write expressions too: it counts only
//! iterations, and has no place to charge for a copy, a comparison or a long string. It also has no type checker,
//! and its errors quote values. Here every operation is charged to the review's budget, a value shares the [`Json`] that it
//! was read from, and a [`Failure`] quotes nothing but the expression's own text.
//!
//! [`Json`]: crate::json::Json

mod compile;
mod evaluate;
mod failure;
mod input;
mod library;
mod meter;
mod node;
mod scene;
mod syntax;
mod types;
mod value;

pub use compile::{Compiler, Expression, Wanted};
pub use evaluate::Evaluation;
pub use failure::Failure;
pub use input::{Input, InputSet, Inputs};
pub use scene::Scene;
pub use syntax::Uncompilable;
