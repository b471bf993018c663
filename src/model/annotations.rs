//! fitout's annotations on workloads and their pod templates.

use crate::json::FieldPath;

/// Names, with commas between them, the policies that a workload asks for.
pub const USE: &str = "fitout.dev/use";
/// Names the policies that a workload opts out of.
pub const SKIP: &str = "fitout.dev/skip";
/// Names a stub's pool, node set or rack.
pub const PART: &str = "fitout.dev/part";

/// On a pod template, a new value lets go of the ids that are held for the workload's data.
pub const NEW_IDS: &str = "fitout.dev/new-ids";
/// On a claim, the ids that fitout gave its last user.
pub const CLAIM_IDS: &str = "fitout.dev/ids";

/// An annotation of the workload itself, as messages name it.
pub fn field(key: &str) -> FieldPath {
    FieldPath::of_members(&["metadata", "annotations", key])
}
