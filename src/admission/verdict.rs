//! What was decided.

use crate::json::Json;
use crate::model::{PolicyId, Tolerance, Violation, Warning};

#[derive(Debug, Default)]
pub struct Verdict {
    /// The editable to store, if it differs from the incoming one.
    pub admitted: Option<Json>,
    /// The editable that the next rollout would bring, if this request leaves newer defaults waiting.
    pub waiting: Option<Json>,
    /// The reasons to deny.
    pub violations: Vec<Violation>,
    pub warnings: Vec<Warning>,
    /// The policies that took part.
    pub policies: Vec<PolicyId>,
}

impl Verdict {
    pub fn is_allowed(&self) -> bool {
        self.violations.is_empty()
    }

    /// Lets a violation pass with a warning.
    pub fn tolerate(&mut self, violation: Violation, why: Tolerance) {
        self.warnings.push(Warning::Tolerated(violation, why));
    }

    /// The violations that are only warned about.
    pub fn tolerated(&self) -> impl Iterator<Item = &Violation> {
        self.warnings.iter().filter_map(|warning| match warning {
            Warning::Tolerated(violation, _) => Some(violation),
            _ => None,
        })
    }
}
