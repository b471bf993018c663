//! One YAML or JSON document, read as kubectl reads it and written so that kubectl reads it back the same.
//!
//! kubectl's YAML is version 1.1 as go-yaml has it, which no Rust crate follows in full. So a library parses the
//! syntax, and the meaning of scalars, merge keys and repeated keys is decided here.

mod outline;
mod read;
mod scalar;
mod write;

pub use outline::Outline;
pub use read::{Fault, read_json, read_yaml};
pub use write::{to_stream, to_string};
