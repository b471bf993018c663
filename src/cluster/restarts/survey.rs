//! Asking the policies what to follow for a workload, where its template does not tell: it is from before the
//! policy and has no digest, or objects count that its pods do not read.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use anyhow::Result;
use tracing::warn;

use super::ledger::{Stamp, WorkloadId};
use super::{RECHECK, RETRY, Restarter, warn_of_size};
use crate::builders::restart_on_change::reloader;
use crate::cluster::Query;
use crate::cluster::tasks::describe;
use crate::json::Json;
use crate::model::Workload;
use crate::model::annotations::{SKIP, USE};
use crate::model::facts::Facts;
use crate::model::path::METADATA;
use crate::policy::PolicySet;

/// What the restarting policies that reach a namespace could ask of its workloads.
#[derive(Default)]
pub(super) struct Outlook {
    pub restarts: bool,
    pub adds_objects: bool,
    /// It covers only these policies, so that another tenant's edits cause no survey here.
    pub fingerprint: u64,
}

impl Outlook {
    fn of(policies: &PolicySet, facts: &Facts) -> Outlook {
        let (mut outlook, mut hasher) = (Outlook::default(), DefaultHasher::new());
        for policy in policies.iter() {
            if let Some(restarts) = &policy.restarts
                && policy.is_enforced()
                && policy.reaches(facts.namespace)
            {
                outlook.restarts = true;
                outlook.adds_objects |= restarts.may_add_objects();
                (&policy.id, &policy.spec).hash(&mut hasher);
            }
        }
        if outlook.restarts {
            facts.namespace_labels().digest().hash(&mut hasher);
        }
        outlook.fingerprint = hasher.finish();
        outlook
    }
}

/// Adds what [`marks`] reads to a query for workloads.
pub(super) fn with_marks(query: Query) -> Query {
    let annotations = [METADATA, "annotations"];
    query
        .keep_each(&[METADATA], &["generation", "labels"])
        .keep_each(&annotations, &[USE, SKIP])
        .keep_each(&annotations, &reloader::on_workloads())
}

/// A fingerprint that changes with a workload's spec, its labels and the annotations that choose, but not its status.
pub(super) fn marks(object: &Json) -> u64 {
    let fields = ["generation", "labels", "annotations"];
    Json::array(fields.map(|field| object.at(&[METADATA, field]).clone())).digest()
}

impl Restarter<'_> {
    pub(super) async fn survey(&self, namespace: &str) {
        let pause = match self.try_survey(namespace).await {
            Ok(()) => RECHECK,
            Err(error) => {
                let error = describe(&error);
                warn!(
                    namespace,
                    error, "cannot tell which workloads to follow, and will try again"
                );
                RETRY
            }
        };
        self.ledger(namespace, |ledger| ledger.wake_by(Instant::now() + pause));
    }

    /// A workload that fails holds up no other.
    async fn try_survey(&self, namespace: &str) -> Result<()> {
        let outlook = self.cluster.resolve(namespace, Outlook::of).await?;
        let mut outcome = Ok(());
        for id in self.ledger(namespace, |ledger| ledger.unsurveyed(&outlook)) {
            if let Err(error) = self.survey_workload(&id).await {
                self.ledger(namespace, |ledger| ledger.survey_again(&id));
                outcome = Err(error);
            }
        }
        outcome
    }

    async fn survey_workload(&self, id: &WorkloadId) -> Result<()> {
        let _turn = self.reads.acquire().await?;
        let Some(object) = self.workload(id).await? else {
            return Ok(());
        };
        let workload = Workload::stored(id.kind, &object);
        let restarts = self.settings(&id.namespace, &workload).await?;
        let added = restarts
            .map(|restarts| restarts.coverage(workload.annotations(), workload.template()))
            .filter(|coverage| coverage.heeds_any())
            .map(|coverage| coverage.added.into());
        let stamp = Stamp::of(workload.template());
        if self.ledger(&id.namespace, |ledger| !ledger.follow(id, &stamp, added)) {
            warn_of_size(id);
        }
        Ok(())
    }
}
