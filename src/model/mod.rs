//! The values that every layer above speaks of: kinds, workloads, paths, policy ids, findings and facts.

pub mod annotations;
pub mod budget;
pub mod facts;
mod fingerprint;
mod image;
mod kind;
mod lookups;
pub mod neighbours;
mod origin;
pub mod owners;
pub mod path;
mod policy_id;
mod server_metadata;
mod signing_key;
pub mod view;
mod violation;
mod warning;
mod workload;

pub use fingerprint::Fingerprint;
pub use image::{ImageRef, ImageUser, NoAnswer, Signature};
pub use kind::{Kind, group_of};
pub use lookups::{KeyIndex, Lookups};
pub use origin::Origin;
pub use path::KeyPath;
pub use policy_id::{PolicyId, PolicyKey};
pub use server_metadata::remove_server_metadata;
pub use signing_key::{SigningKey, SigningKeys};
pub use violation::{RuleId, Violation, ViolationId};
pub use warning::{Action, Effect, Note, Tolerance, Warning};
pub use workload::{
    LAST_APPLIED, ManifestSources, Workload, is_claim_volume, remove_annotations, write_editable,
};
