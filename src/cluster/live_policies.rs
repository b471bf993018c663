//! The policies in force, which files and the cluster change while reviews read them.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;

use crate::model::PolicyKey;
use crate::policy::{Policy, PolicySet, StoredPolicy};

#[derive(Default)]
struct Sources {
    files: Vec<Arc<Policy>>,
    cluster: BTreeMap<PolicyKey, StoredPolicy>,
}

#[derive(Clone, Default)]
pub struct LivePolicies {
    sources: watch::Sender<Sources>,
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
        self.change(|sources| sources.files = policies);
    }

    pub(super) fn set_from_cluster(&self, policies: BTreeMap<PolicyKey, StoredPolicy>) {
        self.change(|sources| sources.cluster = policies);
    }

    /// A file's policy displaces the cluster's of the same name.
    fn change(&self, edit: impl FnOnce(&mut Sources)) {
        self.sources.send_modify(|sources| {
            edit(sources);
            let set = PolicySet::new(sources.files.iter().cloned()).with_stored(&sources.cluster);
            self.set.send_replace(Arc::new(set));
        });
    }
}
