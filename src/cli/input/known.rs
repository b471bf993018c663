//! The facts that a command has gathered before it decides anything.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::json::{Json, Text};
use crate::model::facts::{Facts, NAMESPACE_NAME_LABEL, Need};

pub struct Known {
    now: Timestamp,
    namespace_labels: HashMap<Text, Json>,
    pub api_server: Option<String>,
}

impl Known {
    pub fn now() -> Known {
        Known {
            now: Timestamp::now(),
            namespace_labels: HashMap::new(),
            api_server: None,
        }
    }

    pub fn add_namespace(&mut self, name: &str, mut labels: Json) {
        labels.set(NAMESPACE_NAME_LABEL, name);
        self.namespace_labels.insert(name.into(), labels);
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespace_labels.contains_key(name)
    }
}

impl Facts for Known {
    fn now(&self) -> Timestamp {
        self.now
    }

    fn namespace_labels(&self, namespace: &str) -> Result<Json, Need> {
        self.namespace_labels
            .get(namespace)
            .cloned()
            .ok_or(Need::NamespaceLabels)
    }

    fn api_server(&self) -> Option<&str> {
        self.api_server.as_deref()
    }
}

/// Labels are all that [`Known`] can lack.
pub fn lacking(_: Need) -> anyhow::Error {
    anyhow::anyhow!("a policy selects by namespace labels, and the namespace could not be read")
}
