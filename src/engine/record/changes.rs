//! How our additions differ between two versions of a workload.

use std::collections::HashMap;

use super::{Addition, additions};
use crate::json::Json;
use crate::model::{Action, KeyPath, PolicyId};

/// One of our additions coming, changing or going.
#[derive(Clone, Debug, PartialEq)]
pub struct AdditionChange {
    pub action: Action,
    pub path: KeyPath,
    pub policy: PolicyId,
}

/// The changes from one editable to another, each by its own record. Withdrawals come last.
pub fn changes(before: &Json, after: &Json) -> Vec<AdditionChange> {
    let change = |action, addition: &Addition| AdditionChange {
        action,
        path: addition.path.clone(),
        policy: addition.policy.clone(),
    };
    let before = additions(before);
    let mut left: HashMap<_, _> = before
        .iter()
        .map(|addition| (&addition.path, addition))
        .collect();
    let mut changes = Vec::new();
    for new in &additions(after) {
        match left.remove(&new.path) {
            None => changes.push(change(Action::Add, new)),
            Some(old) if old.policy != new.policy => {
                changes.extend([change(Action::Withdraw, old), change(Action::Add, new)])
            }
            Some(old) if old.value.digest() != new.value.digest() => {
                changes.push(change(Action::Change, new))
            }
            Some(_) => {}
        }
    }
    let withdrawn = before.iter().filter(|old| left.contains_key(&old.path));
    changes.extend(withdrawn.map(|old| change(Action::Withdraw, old)));
    changes
}
