//! What Kubernetes itself does: list keys, defaults, validation, names, quantities, images and selectors.

pub mod api_defaults;
pub mod api_path;
pub mod fragment;
pub mod image;
mod invalid;
pub mod names;
pub mod pod;
pub mod quantity;
pub mod references;
pub mod selector;
pub mod shape;
mod validation;

pub use invalid::{Invalid, require};
