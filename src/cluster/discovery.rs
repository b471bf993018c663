//! Asking the API server how it serves a custom kind.

use kube::Client;
use kube::discovery::{self, Scope};
use kube::error::DiscoveryError;

use super::tasks::call;
use crate::model::Kind;

/// The kind with its version and plural. `None` if the cluster has no such kind in namespaces.
pub async fn served(client: &Client, kind: Kind) -> kube::Result<Option<Kind>> {
    if !kind.is_custom() {
        return Ok(Some(kind));
    }
    let group = match call(discovery::group(client, kind.group())).await {
        Err(kube::Error::Discovery(DiscoveryError::MissingApiGroup(_))) => return Ok(None),
        group => group?,
    };
    let mut resources = group.resources_by_stability().into_iter();
    let found = resources.find(|(resource, capabilities)| {
        resource.kind == kind.name() && capabilities.scope == Scope::Namespaced
    });
    Ok(found.map(|(resource, _)| kind.served_as(&resource.version, &resource.plural)))
}
