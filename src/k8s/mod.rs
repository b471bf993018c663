//! What Kubernetes itself does: list keys, defaults, validation, names, quantities, images and selectors.

pub mod api_defaults;
pub mod api_path;
pub mod complaint;
pub mod dropped;
pub mod fragment;
pub mod image;
mod invalid;
pub mod limit_range;
pub mod names;
pub mod pod;
pub mod quantity;
pub mod quota;
pub mod references;
pub mod resources;
pub mod selector;
pub mod shape;
mod validation;
pub mod workload_defaults;

pub use invalid::{Invalid, require};
