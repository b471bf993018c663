//! How policies are told apart: within one namespace by an id, and across the cluster by a key.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use crate::json::Text;

const NAMESPACED_PREFIX: &str = "./";

/// A policy as seen from a workload. It displays as its bare name, and is stored with `./` before a
/// namespaced one. The order is that of the stored text, which the record relies on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PolicyId {
    Namespaced(Text),
    Cluster(Text),
}

impl PolicyId {
    pub fn name(&self) -> &Text {
        let (PolicyId::Namespaced(name) | PolicyId::Cluster(name)) = self;
        name
    }

    pub fn is_namespaced(&self) -> bool {
        matches!(self, PolicyId::Namespaced(_))
    }

    /// The key of the policy that has this id in `namespace`.
    pub fn key(&self, namespace: &str) -> PolicyKey {
        PolicyKey {
            namespace: self.is_namespaced().then(|| namespace.into()),
            name: self.name().clone(),
        }
    }

    /// For `serialize_with`, in reports that show the bare name.
    pub fn serialize_name<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl fmt::Display for PolicyId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for PolicyId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            PolicyId::Namespaced(name) => {
                serializer.collect_str(&format_args!("{NAMESPACED_PREFIX}{name}"))
            }
            PolicyId::Cluster(name) => serializer.serialize_str(name),
        }
    }
}

impl<'de> Deserialize<'de> for PolicyId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<PolicyId, D::Error> {
        let stored = Text::deserialize(deserializer)?;
        Ok(match stored.strip_prefix(NAMESPACED_PREFIX) {
            Some(name) => PolicyId::Namespaced(name.into()),
            None => PolicyId::Cluster(stored),
        })
    }
}

/// A policy among all those of a cluster. Keys sort in order of precedence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PolicyKey {
    pub namespace: Option<Text>,
    pub name: Text,
}

impl PolicyKey {
    pub fn id(&self) -> PolicyId {
        match self.namespace {
            Some(_) => PolicyId::Namespaced(self.name.clone()),
            None => PolicyId::Cluster(self.name.clone()),
        }
    }

    /// Whether it is a cluster policy or one of this namespace.
    pub fn reaches(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
    }
}
