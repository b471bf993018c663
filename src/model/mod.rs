//! The values that every layer above speaks of: kinds, workloads, paths, policy ids, findings and facts.

pub mod facts;
mod kind;
pub mod path;
mod violation;
mod workload;

pub use kind::Kind;
pub use violation::Violation;
pub use workload::{
    LAST_APPLIED, ManifestSources, Workload, is_claim_volume, remove_annotations, write_editable,
};
