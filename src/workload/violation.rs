//! What is wrong with a workload, or with a policy's settings.

use std::fmt;

use serde::Serialize;

use super::Text;

/// One reason to reject a workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Violation {
    /// From the object's root, such as `spec.template.spec.containers[1].name`.
    pub field: String,
    pub policy: String,
    /// Tells a namespaced policy from a cluster policy of the same name. Empty if the policy is gone.
    #[serde(skip)]
    pub policy_id: Text,
    /// Such as `reservedContainerNames` or `podSecurity.hostPorts`.
    pub rule: String,
    /// What is wrong, under which policy, and the fix.
    pub message: String,
}

impl Violation {
    /// The rule of a workload whose template cannot be built at all. No template change passes with it.
    pub const UNBUILDABLE: &str = "use";
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message)
    }
}

/// Why a policy is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}{}{message}", if field.is_empty() { "" } else { ": " })]
pub struct Invalid {
    /// Such as `spec.defaults.sidecars[0].image`. Never holds a value.
    pub field: String,
    pub message: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }

    /// The same fault, seen from the setting that holds this one.
    #[must_use]
    pub fn under(self, parent: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        Self { field: format!("{parent}{dot}{}", self.field), ..self }
    }
}

/// `Ok` if the condition holds, otherwise the fault.
pub fn require(holds: bool, field: impl Into<String>, message: impl Into<String>) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(field, message)) }
}
