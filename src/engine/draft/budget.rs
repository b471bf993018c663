//! How much one build may add and do. A policy times a workload can be a thousand times the size of both.
//!
//! A build that goes past this rejects the workload. To make only some of the defaults would let an author shed
//! the others by padding (promise 9).

use crate::json::Json;
use crate::model::PolicyId;

/// etcd takes 1.5 MiB for a whole object.
const BYTES: usize = 1 << 20;
/// What a fill costs beside its value, in the record and the patch.
const FILL_BYTES: usize = 48;
/// A step is a look at one wanted member or item, in any round.
const STEPS: usize = 500_000;
pub(super) const ROUNDS: usize = 40;
/// An answer has room for far fewer.
pub(super) const NOTES: usize = 10_000;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Excess {
    #[error("would add over 1 MiB")]
    Bytes,
    #[error("would take over {STEPS} steps to merge")]
    Steps,
    #[error("still clash after {ROUNDS} rounds of standing back")]
    Rounds,
}

#[derive(Default)]
pub(super) struct Budget {
    bytes: usize,
    steps: usize,
    /// The first limit that was passed, and by which policy.
    pub passed: Option<(Excess, PolicyId)>,
}

impl Budget {
    /// Each round adds anew, but their steps add up.
    pub fn for_next_round(&self) -> Budget {
        Budget {
            steps: self.steps,
            ..Budget::default()
        }
    }

    pub fn allows_steps(&mut self, count: usize, policy: &PolicyId) -> bool {
        self.steps += count;
        self.allows(self.steps <= STEPS, Excess::Steps, policy)
    }

    pub fn allows_value(&mut self, key: &str, value: &Json, policy: &PolicyId) -> bool {
        self.bytes += FILL_BYTES + key.len() + text_length(value);
        self.allows(self.bytes <= BYTES, Excess::Bytes, policy)
    }

    fn allows(&mut self, is_within: bool, excess: Excess, policy: &PolicyId) -> bool {
        if !is_within && self.passed.is_none() {
            self.passed = Some((excess, policy.clone()));
        }
        self.passed.is_none()
    }
}

/// About the length of a value as JSON.
fn text_length(value: &Json) -> usize {
    let members = value.members().iter();
    let members = members.map(|(key, member)| key.len() + 3 + text_length(member));
    3 + value.text().len()
        + members
            .chain(value.items().iter().map(text_length))
            .sum::<usize>()
}
