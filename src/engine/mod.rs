//! The machinery that changes a pod template: the merge, clashes, the record and the patch.

pub mod clash;
pub mod draft;
pub mod held_ids;
pub mod manifest;
pub mod patch;
pub mod record;
