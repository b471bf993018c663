//! What the policies in Warn mode would add and withdraw if they were enforced.

use std::collections::{HashMap, HashSet};

use crate::engine::draft::Built;
use crate::engine::record;
use crate::model::{Action, KeyPath, Kind, PolicyId, Tolerance, Violation, Warning};
use crate::policy::Policy;

/// How many of one policy's fields get a warning each; more would pass the API server's limit.
const FIELDS_NAMED: usize = 8;

/// The warnings for the difference between what is really built and what would be.
pub fn warnings(kind: Kind, matching: &[&Policy], actual: &Built, foreseen: Built) -> Vec<Warning> {
    let known: HashSet<_> = actual.violations.iter().map(Violation::id).collect();
    let unheard = foreseen
        .violations
        .into_iter()
        .filter(|violation| !known.contains(&violation.id()));
    let mut warnings: Vec<_> = unheard
        .map(|violation| Warning::Tolerated(violation, Tolerance::WarnMode))
        .collect();

    let mut by_policy: HashMap<(PolicyId, Action), Vec<KeyPath>> = HashMap::new();
    for change in record::changes(&actual.editable, &foreseen.editable) {
        let action = if change.action == Action::Change {
            Action::Add
        } else {
            change.action
        };
        by_policy
            .entry((change.policy, action))
            .or_default()
            .push(change.path);
    }
    for policy in matching.iter().filter(|policy| !policy.is_enforced()) {
        for action in [Action::Add, Action::Withdraw] {
            let paths = by_policy
                .remove(&(policy.id.clone(), action))
                .unwrap_or_default();
            for path in paths.iter().take(FIELDS_NAMED) {
                warnings.push(Warning::Forecast {
                    field: path.field(kind),
                    policy: policy.id.clone(),
                    action,
                });
            }
            if paths.len() > FIELDS_NAMED {
                let count = paths.len() - FIELDS_NAMED;
                warnings.push(Warning::ForecastRest {
                    count,
                    policy: policy.id.clone(),
                    action,
                });
            }
        }
    }
    warnings
}
