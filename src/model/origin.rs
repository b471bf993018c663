//! The policy object that a setting stands in.

use super::PolicyKey;
use crate::json::{Json, Text};

#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub name: Text,
    /// A cluster policy has no namespace.
    pub namespace: Option<Text>,
    /// Only a policy that lives in a cluster, and is not being deleted, has a uid.
    pub uid: Option<Text>,
    pub labels: Json,
    pub annotations: Json,
}

impl Origin {
    pub const GROUP: &str = "fitout.dev";
    pub const API_VERSION: &str = "fitout.dev/v1alpha1";
    pub const CLUSTER_KIND: &str = "ClusterWorkloadPolicy";
    pub const NAMESPACED_KIND: &str = "WorkloadPolicy";

    pub fn kind(&self) -> &'static str {
        if self.namespace.is_some() {
            Self::NAMESPACED_KIND
        } else {
            Self::CLUSTER_KIND
        }
    }

    pub fn key(&self) -> PolicyKey {
        PolicyKey {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}
