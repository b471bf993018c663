//! One version of a policy on its way into force, which leads through a dry run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::warn;

use super::dry_run::Unanswered;
use crate::k8s::Invalid;
use crate::model::PolicyKey;
use crate::policy::{DryRun, Policy, Size, StoredPolicy};

/// How long a version waits for a verdict before it comes into force without one.
pub const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_WHILE_WAITING: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(10);
/// An upgrade of the cluster changes its verdicts.
const ASK_AGAIN: Duration = Duration::from_secs(600);

#[derive(Clone, PartialEq)]
pub enum Check {
    /// The version is invalid as it is, or has nothing to try.
    Needless,
    /// The earlier version stays in force meanwhile.
    Pending {
        since: Instant,
    },
    Unanswered(Unanswered),
    Answered(DryRun),
}

#[derive(Clone)]
pub struct Vetted {
    key: PolicyKey,
    pub written: Result<Arc<Policy>, Invalid>,
    /// The version before, for as long as this one may turn out to be bad.
    earlier: Option<Arc<Policy>>,
    pub check: Check,
    /// When to ask next.
    pub due: Instant,
    /// What follows from the above. It is replaced only when that changes.
    pub stored: Arc<StoredPolicy>,
}

impl Vetted {
    /// `known` is an answer about this very version.
    pub fn new(
        key: PolicyKey,
        written: Result<Arc<Policy>, Invalid>,
        earlier: Option<Arc<Policy>>,
        known: Option<DryRun>,
    ) -> Vetted {
        let now = Instant::now();
        let has_trials = written.as_ref().is_ok_and(|policy| policy.has_trials);
        let (check, due) = match known {
            _ if !has_trials => (Check::Needless, now),
            Some(answer) => (Check::Answered(answer), now + ASK_AGAIN),
            None => (Check::Pending { since: now }, now),
        };
        let mut vetted = Vetted {
            key,
            written,
            earlier,
            check,
            due,
            stored: Arc::default(),
        };
        vetted.conclude();
        vetted
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.check, Check::Pending { .. })
    }

    pub fn answer(&self) -> Option<&DryRun> {
        match &self.check {
            Check::Answered(answer) => Some(answer),
            _ => None,
        }
    }

    /// Takes the outcome of a dry run. A failure never undoes an earlier answer.
    pub fn note(&mut self, outcome: Result<DryRun, Unanswered>) {
        let (check, pause) = match (outcome, &self.check) {
            (Ok(answer), _) => (Check::Answered(answer), ASK_AGAIN),
            (Err(_), Check::Answered(_)) => (self.check.clone(), ASK_AGAIN),
            // A missing right does not come back by waiting.
            (Err(why), Check::Pending { since })
                if since.elapsed() < PATIENCE && !matches!(why, Unanswered::Forbidden(_)) =>
            {
                (self.check.clone(), RETRY_WHILE_WAITING)
            }
            (Err(why), _) => (Check::Unanswered(why), RETRY),
        };
        self.due = Instant::now() + pause;
        self.set_check(check);
    }

    pub fn set_check(&mut self, check: Check) {
        if check != self.check {
            self.check = check;
            self.conclude();
        }
    }

    /// What it takes of its namespace's room.
    pub fn size(&self) -> Size {
        let written = self.written.as_ref().ok();
        let standing_in = self.stored.fault.as_ref().and(self.stored.good.as_ref());
        let kept = written.into_iter().chain(standing_in);
        Size::EMPTY_POLICY + kept.map(|policy| policy.size).sum()
    }

    fn conclude(&mut self) {
        let earlier = || self.earlier.clone();
        let stored = match &self.check {
            Check::Pending { .. } => StoredPolicy {
                good: earlier(),
                fault: None,
            },
            Check::Answered(answer) => {
                let written = self.written.clone();
                StoredPolicy::new(written.and_then(|policy| answer.apply(&policy)), earlier)
            }
            Check::Needless | Check::Unanswered(_) => {
                StoredPolicy::new(self.written.clone(), earlier)
            }
        };
        let (policy, namespace) = (self.key.name.as_str(), self.key.namespace.as_deref());
        match (&stored.fault, &self.check) {
            (Some(fault), _) => {
                let error = fault.to_string();
                warn!(policy, namespace, error, "a stored policy is invalid");
            }
            (None, Check::Unanswered(why)) => {
                let error = why.to_string();
                warn!(policy, namespace, error, "a policy is in force unchecked");
            }
            (None, Check::Answered(answer)) if !answer.dropped_fields.is_empty() => {
                let fields = answer.dropped_fields.join(", ");
                warn!(policy, namespace, fields, "this cluster drops fields");
                self.earlier = None;
            }
            (None, Check::Answered(_) | Check::Needless) => self.earlier = None,
            (None, Check::Pending { .. }) => {}
        }
        self.stored = Arc::new(stored);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object;

    #[test]
    fn an_api_server_that_does_not_answer_takes_no_policy_out_of_force() {
        let [old, new] = ["old", "new"].map(|name| {
            let spec =
                format!(r#"{{"defaults":{{"template":{{"spec":{{"hostname":"{name}"}}}}}}}}"#);
            Policy::compile_stored(&object! {"name" => "p"}, &spec).unwrap()
        });
        let in_force = |vetted: &Vetted| vetted.stored.in_force().unwrap().spec.clone();
        let mut vetted = Vetted::new(new.origin.key(), Ok(new.clone()), Some(old.clone()), None);
        vetted.note(Err(Unanswered::Failed(500)));
        assert_eq!(in_force(&vetted), old.spec);

        let since = Instant::now() - PATIENCE;
        vetted.check = Check::Pending { since };
        vetted.note(Err(Unanswered::Failed(500)));
        assert_eq!(in_force(&vetted), new.spec);

        vetted.note(Ok(DryRun::refusing(Invalid::new("spec", "is bad"))));
        vetted.note(Err(Unanswered::Failed(500)));
        assert_eq!(in_force(&vetted), old.spec);
    }
}
