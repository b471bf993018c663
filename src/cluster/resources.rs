//! Kinds named at run time. A type for each would put a copy of kube's client and watcher into the program.

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::core::PartialObjectMeta;

use crate::model::Kind;

/// How many whole workloads a watch lists at a time.
pub const WORKLOAD_PAGE: u32 = 50;

/// An object of any kind, of which only the metadata is fetched.
pub type Metadata = PartialObjectMeta<DynamicObject>;

pub fn resource(kind: Kind) -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(kind.group(), kind.version(), kind.name()),
        kind.plural(),
    )
}

pub fn core_resource(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind))
}
