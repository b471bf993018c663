//! fitout's annotations on workloads and their pod templates.

use crate::json::FieldPath;

/// Names, with commas between them, the policies that a workload asks for.
pub const USE: &str = "fitout.dev/use";
/// Names the policies that a workload opts out of.
pub const SKIP: &str = "fitout.dev/skip";
/// Names a stub's pool, node set or rack.
pub const PART: &str = "fitout.dev/part";

/// An annotation of the workload itself, as messages name it.
pub fn field(key: &str) -> FieldPath {
    FieldPath::of_members(&["metadata", "annotations", key])
}
