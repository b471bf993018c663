//! The digest of the configuration that a pod reads. A new digest restarts the pods.
//!
//! The annotation is neither the author's nor in the record, so it changes without bringing in waiting defaults.

use std::collections::BTreeSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::json::{Json, Text};
use crate::k8s::references::{self, Reference};
use crate::k8s::{Invalid, names};

pub const ANNOTATION: &str = "fitout.dev/config-digest";
/// Who writes a new digest. Its time in `managedFields` also tells the next leader of the last restart.
pub const FIELD_MANAGER: &str = "fitout-restarts";
/// Stands for an object that has not been seen yet, and for the empty list.
pub const UNSEEN: &str = "-";
/// Stands for an ignored object, so that heeding it again does not look as if it had just appeared.
const IGNORED: &str = "x";

/// Restarts pods when a ConfigMap or Secret that they read changes. The server needs --restart-on-change.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RestartOnChange {
    /// Names of ConfigMaps and Secrets whose changes restart nothing.
    pub ignore: Vec<String>,
    /// The least time between two restarts of one workload, such as 90s or 5m; 30s by default.
    pub min_interval: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Restarts {
    ignore: BTreeSet<String>,
    pub min_interval: Duration,
}

impl RestartOnChange {
    pub fn compile(&self) -> Result<Restarts, Invalid> {
        for (index, name) in self.ignore.iter().enumerate() {
            names::require_object_name(name, format!("ignore[{index}]"))?;
        }
        let interval = self
            .min_interval
            .as_deref()
            .unwrap_or("30s")
            .parse::<jiff::SignedDuration>()
            .ok();
        let min_interval = interval.and_then(|interval| interval.try_into().ok());
        let min_interval = min_interval
            .ok_or_else(|| Invalid::new("minInterval", "must be a duration such as 90s or 5m"))?;
        Ok(Restarts {
            ignore: self.ignore.iter().cloned().collect(),
            min_interval,
        })
    }
}

/// The annotation of a pod template, or null.
pub fn digest_in(template: &Json) -> &Json {
    template.at(&["metadata", "annotations", ANNOTATION])
}

impl Restarts {
    pub fn ignores(&self, reference: &Reference) -> bool {
        self.ignore.contains(reference.name.as_str())
    }

    /// The annotation for a template: one part for each object that it reads, in the order of [`references::of`].
    ///
    /// A missing or ignored object keeps its part of `current`, the annotation that this same template has now.
    /// So neither deleting an object nor ignoring one restarts anything.
    pub fn digest(
        &self,
        template: &Json,
        current: &str,
        content_digest: impl Fn(&Reference) -> Option<Text>,
    ) -> String {
        self.digest_of(
            &references::of(template.get("spec")),
            current,
            content_digest,
        )
    }

    /// [`Restarts::digest`], given what the template reads.
    pub fn digest_of(
        &self,
        references: &[Reference],
        current: &str,
        content_digest: impl Fn(&Reference) -> Option<Text>,
    ) -> String {
        let mut before = current.split('.').filter(|part| !part.is_empty());
        let mut parts = Vec::new();
        for reference in references {
            let before = before.next().unwrap_or(if self.ignores(reference) {
                IGNORED
            } else {
                UNSEEN
            });
            let now = if self.ignores(reference) {
                None
            } else {
                content_digest(reference)
            };
            parts.push(now.unwrap_or_else(|| before.into()));
        }
        if parts.is_empty() {
            UNSEEN.into()
        } else {
            parts.join(".")
        }
    }
}
