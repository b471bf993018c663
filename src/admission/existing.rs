//! The violations of one policy that an update may keep (promise 7).

use std::cell::OnceCell;
use std::collections::HashSet;

use super::validate::Judged;
use crate::json::Text;
use crate::model::ViolationId;
use crate::policy::Policy;
use crate::rules::{Exemption, Finding};

/// A violation is there once for itself, and once for each container that inherits its value.
#[derive(PartialEq, Eq, Hash)]
struct Occurrence {
    id: ViolationId,
    heir: Option<Text>,
    /// What an exception let in for one image is no old violation of another image.
    has_exception: bool,
}

pub(super) struct ExistingViolations<'a> {
    policy: &'a Policy,
    /// The stored version, if the policy has rules for it.
    old: Option<&'a Judged<'a>>,
    new: &'a Judged<'a>,
    has_same_template: bool,
    only_releases: OnceCell<bool>,
    known: OnceCell<HashSet<Occurrence>>,
}

impl<'a> ExistingViolations<'a> {
    pub fn of(policy: &'a Policy, old: Option<&'a Judged<'a>>, new: &'a Judged<'a>) -> Self {
        let old = old.filter(|old| old.is_ruled_by(policy));
        let has_same_template = old.is_some_and(|old| {
            old.workload.labels() == new.workload.labels()
                && old.workload.template() == new.workload.template()
        });
        ExistingViolations {
            policy,
            old,
            new,
            has_same_template,
            only_releases: OnceCell::new(),
            known: OnceCell::new(),
        }
    }

    /// Whether the stored workload has the same violation. It counts even if an exception let it in, since that may
    /// have expired.
    pub fn covers(&self, finding: &Finding, exemption: Exemption) -> bool {
        let Some(old) = self.old else {
            return false;
        };
        let only_releases = || {
            *self
                .only_releases
                .get_or_init(|| self.new.view.only_releases(&old.view))
        };
        let is_untouched = if finding.is_beyond_template() {
            only_releases()
        } else {
            self.has_same_template
        };
        if is_untouched {
            return true;
        }
        if finding.is_momentary() {
            return false;
        }
        let known = self.known.get_or_init(|| {
            let (mut known, grants) = (HashSet::new(), old.grants(self.policy));
            old.check(self.policy, &mut |finding| {
                known.extend(self.occurrences(finding, grants.exemption(finding), old))
            });
            known
        });
        self.occurrences(finding, exemption, self.new)
            .iter()
            .all(|one| known.contains(one))
    }

    fn occurrences(
        &self,
        finding: &Finding,
        exemption: Exemption,
        version: &Judged,
    ) -> Vec<Occurrence> {
        let field = finding.field(version.workload.kind);
        let id = ViolationId::new(&self.policy.id, finding.rule, &field, finding.about());
        let heirs = finding.heirs(version.workload.pod()).into_iter();
        let heirs = heirs.map(|name| Some(name.into())).chain([None]);
        heirs
            .map(|heir| Occurrence {
                id: id.clone(),
                heir,
                has_exception: exemption != Exemption::Bound,
            })
            .collect()
    }
}
