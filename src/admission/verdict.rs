//! What was decided.

use crate::engine::draft::{Note, Outcome, policy_name};
use crate::json::{Json, Text};
use crate::model::{Kind, Violation, path};

#[derive(Debug, Default)]
pub struct Verdict {
    /// The editable to store, if it differs from the incoming one; see `workload::write_editable`.
    pub admitted: Option<Json>,
    /// The editable that the next rollout would bring, if this request leaves newer defaults waiting.
    pub waiting: Option<Json>,
    /// The reasons to deny.
    pub violations: Vec<Violation>,
    /// Violations that are only warned about: they are not new, or their policy is in Warn mode.
    pub tolerated: Vec<Violation>,
    pub warnings: Vec<String>,
    /// The ids of the policies that took part.
    pub policies: Vec<Text>,
    /// The defaults that were not simply made.
    pub notes: Vec<Note>,
}

impl Verdict {
    /// The warning that goes with [`Verdict::waiting`].
    pub const WAITING: &str = "newer defaults are waiting; they come with the next change to the pod template, such as kubectl rollout restart";

    pub fn is_allowed(&self) -> bool {
        self.violations.is_empty()
    }

    /// Lets a violation pass with a warning; `why` is `existing`, say.
    pub fn tolerate(&mut self, violation: Violation, why: &str) {
        self.warnings.push(format!("{violation} ({why})"));
        self.tolerated.push(violation);
    }

    pub(super) fn add_notes(&mut self, kind: Kind, notes: Vec<Note>) {
        for note in &notes {
            let what = match note.outcome {
                Outcome::Preceded => continue,
                Outcome::StoodBack => "stood back",
                Outcome::Kept => "kept what it had added",
                Outcome::Filled => "filled it",
            };
            let (field, policy) = (path::display(kind, &note.path), policy_name(&note.policy));
            self.warnings
                .push(format!("{field}: policy {policy} {what}: {}", note.reason));
        }
        self.notes = notes;
    }
}
