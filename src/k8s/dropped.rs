//! What the API server silently leaves out of a pod template: fields that it is too old for, or whose gate is off.

use super::shape::{self, List};
use crate::json::{FieldPath, Json, NULL};

/// The places of `sent`, in its order, that `stored` lacks. `sent` is in the form that would be stored.
pub fn places(sent: &Json, stored: &Json) -> Vec<FieldPath> {
    let mut found = Vec::new();
    let (sent, stored) = (sent.get("spec"), stored.get("spec"));
    compare("spec", sent, stored, &"spec".into(), &mut found);
    found
}

fn compare(field: &str, sent: &Json, stored: &Json, path: &FieldPath, found: &mut Vec<FieldPath>) {
    if sent == stored || is_omitted_zero(sent, path) {
        return;
    }
    let list = List::of(field).filter(|_| sent.is_array());
    let is_group = list.is_some() || shape::is_optional_group(field);
    // Without its gate, procMount is set back rather than removed.
    if stored.is_null() && !is_group || field == "procMount" {
        return found.push(path.clone());
    }
    if !shape::is_map(field) {
        for (key, member) in sent.members() {
            compare(key, member, stored.get(key), &path.clone().join(key), found);
        }
    }
    let is_as_long = sent.items().len() == stored.items().len();
    for (index, item) in sent.items().iter().enumerate() {
        let position = match list {
            _ if is_as_long => Some(index),
            Some(list) => list.position(stored.items(), &list.key(item), index),
            None => return,
        };
        let kept = position.map_or(&NULL, |position| &stored.items()[position]);
        compare("", item, kept, &path.clone().join(index), found);
    }
}

/// Go omits these, and they mean the same when absent. Outside volumes, a `false` that is still here is meant.
fn is_omitted_zero(value: &Json, path: &FieldPath) -> bool {
    value.is_zero() && (!value.is_false() || path.below("spec.volumes").is_some())
}
