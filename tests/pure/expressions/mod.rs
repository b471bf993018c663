//! The expression language by itself.

mod bounds;
mod language;
