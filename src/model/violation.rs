//! What is wrong with a workload.

use std::fmt;

use serde::Serialize;

use crate::json::Text;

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
