//! What the API server and its controllers keep in an object's metadata.

use super::{LAST_APPLIED, remove_annotations};
use crate::json::Json;

const SERVER_FIELDS: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];
const SERVER_ANNOTATIONS: [&str; 3] = [
    LAST_APPLIED,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

pub fn remove_server_metadata(metadata: &mut Json) {
    let members = metadata.members_mut();
    members.retain(|(field, _)| !SERVER_FIELDS.contains(&field.as_str()));
    remove_annotations(metadata, &SERVER_ANNOTATIONS);
}
