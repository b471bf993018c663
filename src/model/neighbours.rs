//! The objects around a workload that decide whether its pods are admitted, and whose its data is.

use crate::json::Json;
use crate::k8s::api_path;
use crate::k8s::resources::SizedPod;
use crate::object;

/// Marks a claim whose volume Kubernetes chose, rather than its author.
pub const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";

/// What a namespace demands of its pods.
#[derive(Clone, Debug, Default)]
pub struct Constraints {
    /// The namespace's labels, which hold its Pod Security level.
    pub labels: Json,
    /// The items of all its LimitRanges.
    pub ranges: Vec<Json>,
    pub quotas: Vec<Json>,
}

impl Constraints {
    pub const LIMIT_RANGE: &str = "LimitRange";
    pub const QUOTA: &str = "ResourceQuota";

    /// What is kept of a LimitRange or a ResourceQuota.
    pub fn essence(object: &Json) -> Json {
        object! {"spec" => object.get("spec"), "status" => object! {"used" => object.at(&["status", "used"])}}
    }

    /// Takes in a LimitRange or a ResourceQuota. Their specs have no field in common.
    pub fn add(&mut self, object: &Json) {
        self.ranges
            .extend_from_slice(object.at(&["spec", "limits"]).items());
        if object.at(&["spec", "hard"]).is_set() {
            self.quotas.push(object.clone());
        }
    }

    /// The Pod Security level that the namespace enforces, and its version. Either may be empty.
    pub fn pod_security(&self) -> (&str, &str) {
        let label = |key| self.labels.get(key).text();
        (
            label("pod-security.kubernetes.io/enforce"),
            label("pod-security.kubernetes.io/enforce-version"),
        )
    }

    pub fn sized<'a>(&'a self, pod: &'a Json) -> SizedPod<'a> {
        SizedPod {
            spec: pod,
            ranges: &self.ranges,
        }
    }
}

/// A kind of object that a pod spec refers to by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Referent {
    ServiceAccount,
    PriorityClass,
    RuntimeClass,
    Claim,
    /// Of these two, only the names of the keys are read.
    ConfigMap,
    Secret,
}

impl Referent {
    pub const ALL: [Referent; 6] = [
        Referent::ServiceAccount,
        Referent::PriorityClass,
        Referent::RuntimeClass,
        Referent::Claim,
        Referent::ConfigMap,
        Referent::Secret,
    ];

    pub fn kind(self) -> &'static str {
        match self {
            Referent::ServiceAccount => "ServiceAccount",
            Referent::PriorityClass => "PriorityClass",
            Referent::RuntimeClass => "RuntimeClass",
            Referent::Claim => "PersistentVolumeClaim",
            Referent::ConfigMap => "ConfigMap",
            Referent::Secret => "Secret",
        }
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Referent::PriorityClass | Referent::RuntimeClass)
    }

    /// The API path of those that a pod in this namespace can name.
    pub fn collection(self, namespace: &str) -> String {
        let (api_version, plural) = match self {
            Referent::ServiceAccount => ("v1", "serviceaccounts"),
            Referent::PriorityClass => ("scheduling.k8s.io/v1", "priorityclasses"),
            Referent::RuntimeClass => ("node.k8s.io/v1", "runtimeclasses"),
            Referent::Claim => ("v1", "persistentvolumeclaims"),
            Referent::ConfigMap => ("v1", "configmaps"),
            Referent::Secret => ("v1", "secrets"),
        };
        api_path::collection(
            api_version,
            self.is_namespaced().then_some(namespace),
            plural,
        )
    }
}

/// What a search for something gave.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Found(Json),
    Missing,
    /// We may not look, or there is no cluster.
    Unknown,
}
