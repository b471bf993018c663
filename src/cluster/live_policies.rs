//! The policies in force, which files and the cluster change while reviews read them.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;

use crate::model::PolicyKey;
use crate::policy::{Policy, PolicySet, StoredPolicy};

#[derive(Clone, Default)]
pub struct LivePolicies {
    /// With a cluster, the policies of files wait here for their dry run.
    offered: watch::Sender<Option<Vec<Arc<Policy>>>>,
    set: watch::Sender<Arc<PolicySet>>,
}

impl LivePolicies {
    pub fn current(&self) -> Arc<PolicySet> {
        self.set.borrow().clone()
    }

    /// Its `changed()` wakes after each change.
    pub fn subscribe(&self) -> watch::Receiver<Arc<PolicySet>> {
        self.set.subscribe()
    }

    pub fn set_from_files(&self, policies: Vec<Arc<Policy>>) {
        self.offered.send_modify(|offered| match offered {
            Some(offered) => *offered = policies,
            None => drop(self.set.send_replace(Arc::new(PolicySet::new(policies)))),
        });
    }

    /// Takes the policies of files out of force, and has later ones offered instead.
    pub(super) fn hold_files(&self) -> Vec<Arc<Policy>> {
        let files = Vec::from_iter(self.set.send_replace(Arc::default()).iter().cloned());
        self.offered.send_replace(Some(files.clone()));
        files
    }

    pub(super) fn offered_files(&self) -> watch::Receiver<Option<Vec<Arc<Policy>>>> {
        self.offered.subscribe()
    }

    pub(super) fn set_vetted(&self, policies: &BTreeMap<PolicyKey, StoredPolicy>) {
        let set = PolicySet::default().with_stored(policies);
        self.set.send_replace(Arc::new(set));
    }
}
