//! Builders: each turns its settings into a step that says what it wants of a pod template.

pub mod certificates;
pub mod containers;
pub mod feature_gates;
pub mod jvm;
pub mod ownership;
pub mod probes;
pub mod proxy;
pub mod restart_on_change;
pub mod security;
pub mod sidecars;
pub mod spread;
pub mod template;

use crate::engine::draft::Draft;
use crate::json::{Json, Text};
use crate::k8s::pod::Container;
use crate::k8s::{Invalid, names};

/// A compiled builder. It is pure: the same draft always gets the same wants.
pub type Step = Box<dyn Fn(&mut Draft) + Send + Sync>;

/// The policy that a setting stands in.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub name: Text,
    /// `None` for a cluster policy.
    pub namespace: Option<Text>,
    /// Only a policy that lives in a cluster, and is not being deleted, has one.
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
}

/// Which of the author's containers a setting is for.
#[derive(Clone)]
struct Targets(Vec<String>);

impl Targets {
    fn new(field: &str, names: &[String]) -> Result<Targets, Invalid> {
        for (index, name) in names.iter().enumerate() {
            names::require_dns_label(name, format!("{field}[{index}]"))?;
        }
        Ok(Targets(names.to_vec()))
    }

    /// With no names given: all of the author's containers.
    fn include(&self, draft: &Draft, container: Container) -> bool {
        let name = container.name();
        (self.0.is_empty() || self.0.iter().any(|wanted| wanted == name))
            && !draft.is_injected(name)
    }

    /// With no names given: the author's regular containers.
    fn include_regular(&self, draft: &Draft, container: Container) -> bool {
        (!self.0.is_empty() || container.list == "containers") && self.include(draft, container)
    }
}

/// Text for an env value or an argument, in which the kubelet would otherwise expand `$(NAME)`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}
