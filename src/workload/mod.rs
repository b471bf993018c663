//! The lossless view of a workload, and all that reads or changes it.

pub mod api_defaults;
pub mod clash;
pub mod draft;
pub mod facts;
pub mod fragment;
pub mod image;
mod json;
mod kind;
pub mod manifest;
pub mod names;
mod object;
pub mod patch;
pub mod path;
pub mod pod;
pub mod quantity;
pub mod record;
pub mod references;
pub mod selector;
pub mod shape;
mod validation;
mod violation;

pub use json::{Json, MemberIndex, Model, NULL, Reader, Text, Unparsable};
pub use kind::Kind;
pub use object::{LAST_APPLIED, ManifestSources, Workload, remove_annotations, write_editable};
pub use violation::{Invalid, Violation, require};
