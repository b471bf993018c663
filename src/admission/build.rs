//! The order in which policies get their say, and which earlier additions stay regardless.

use std::collections::HashSet;

use super::authorship::Parts;
use crate::engine::draft::{self, Built, Draft, Outcome, Rank, Setting};
use crate::engine::record::{self, Addition, additions};
use crate::json::{Json, Text};
use crate::k8s::pod;
use crate::model::path::{self, TEMPLATE};
use crate::policy::{Policy, PolicySet};

/// Names in one warning; more would pass the API server's limit.
const FIELDS_NAMED: usize = 8;

pub struct Build<'a> {
    pub setting: Setting<'a>,
    /// The stored version if there is one, then the incoming.
    pub versions: &'a [&'a Parts],
}

impl Build<'_> {
    /// Today's additions under the enforced policies. What those in Warn mode added earlier stays.
    pub fn enforced(&self, matching: &[&Policy], all: &PolicySet) -> Built {
        let earlier = self.versions[0];
        let is_warning = |id: &Text| {
            all.by_id(self.setting.namespace, id)
                .is_some_and(|policy| !policy.is_enforced())
        };
        let record = earlier
            .readable_record()
            .filter(|record| record.policies().iter().any(is_warning));
        let mut kept = record
            .map(|record| record.additions_by_policy(&earlier.editable))
            .unwrap_or_default();
        kept.retain(|addition| is_warning(&addition.policy));
        let blueprint = record
            .and_then(|record| record.blueprint.as_ref())
            .filter(|id| is_warning(id));
        let enforced: Vec<_> = matching
            .iter()
            .copied()
            .filter(|policy| policy.is_enforced())
            .collect();
        self.run(&enforced, &kept, blueprint)
    }

    fn run(&self, policies: &[&Policy], kept: &[Addition], kept_blueprint: Option<&Text>) -> Built {
        draft::settle(&self.setting, |draft| {
            kept_blueprint
                .into_iter()
                .for_each(|id| draft.mark_blueprint(id));
            let mut blueprints = policies
                .iter()
                .filter_map(|policy| Some((policy, policy.blueprint.as_ref()?)));
            if let Some((policy, blueprint)) = blueprints.next() {
                draft.speak_for(&policy.id, Rank::Blueprint);
                draft.mark_blueprint(&policy.id);
                blueprint.build(draft);
            }
            for (policy, _) in blueprints {
                draft.speak_for(&policy.id, Rank::Blueprint);
                draft.stand_back(
                    &[],
                    "the workload already has an earlier policy's blueprint",
                );
            }
            run_steps(draft, policies, |policy| policy.injection.as_slice());
            for addition in kept
                .iter()
                .filter(|addition| record::is_container(&addition.path))
            {
                draft.keep(addition);
            }
            // Cluster policies finish first, so that a namespaced one can displace nothing of theirs.
            let (cluster, namespaced) = policies
                .split_at(policies.partition_point(|policy| policy.rank() == Rank::Cluster));
            for group in [cluster, namespaced] {
                run_steps(draft, group, |policy| &policy.steps);
                run_steps(draft, group, |policy| policy.security.as_slice());
                draft.protect_pod_security();
            }
            for addition in kept
                .iter()
                .filter(|addition| !record::is_container(&addition.path))
            {
                draft.keep(addition);
            }
            self.keep_mounted_volumes(draft, kept);
        })
    }

    fn keep_mounted_volumes(&self, draft: &mut Draft, kept: &[Addition]) {
        let authors = pod::containers(self.setting.author.at(&[TEMPLATE, "spec"]))
            .map(|container| container.json);
        let containers = authors.chain(kept.iter().map(|addition| &addition.value));
        let is_mounted = |name: &str| {
            let uses = |container: &Json| {
                ["volumeMounts", "volumeDevices"]
                    .iter()
                    .any(|list| container.get(list).named(name).is_set())
            };
            containers.clone().any(uses)
        };
        for (version, record) in self
            .versions
            .iter()
            .filter_map(|version| Some((version, version.readable_record()?)))
        {
            for name in record.items("volumes") {
                if draft.pod().get("volumes").named(name).is_set() || !is_mounted(name) {
                    continue;
                }
                let place = path::in_pod(&["volumes", name]);
                if record
                    .additions(&version.editable)
                    .iter()
                    .any(|addition| addition.path == place && draft.keep(addition))
                {
                    draft.note(
                        &["volumes", name],
                        Outcome::Kept,
                        "a container still mounts it; declare the volume yourself",
                    );
                }
            }
        }
    }

    /// What the policies in Warn mode would do if they were enforced, given what is really built.
    pub fn forecast(&self, matching: &[&Policy], actual: &Built) -> Vec<String> {
        if matching.iter().all(|policy| policy.is_enforced()) {
            return Vec::new();
        }
        let imagined = self.run(matching, &[], None);
        let (now, then) = (additions(&actual.editable), additions(&imagined.editable));
        let mut warnings = Vec::new();
        for policy in matching.iter().filter(|policy| !policy.is_enforced()) {
            let unchanged: HashSet<_> = now
                .iter()
                .map(|addition| (&addition.path, addition.value.digest()))
                .collect();
            let staying: HashSet<_> = then.iter().map(|addition| &addition.path).collect();
            let set = then
                .iter()
                .filter(|addition| !unchanged.contains(&(&addition.path, addition.value.digest())));
            let withdrawn = now
                .iter()
                .filter(|addition| !staying.contains(&addition.path));
            for (verb, changes) in [
                ("set", set.collect::<Vec<_>>()),
                ("withdraw", withdrawn.collect()),
            ] {
                let own: Vec<_> = changes
                    .into_iter()
                    .filter(|addition| addition.policy == policy.id)
                    .collect();
                for addition in own.iter().take(FIELDS_NAMED) {
                    let field = path::display(self.setting.workload.kind, &addition.path);
                    warnings.push(format!(
                        "{field}: policy {} (Warn) would {verb} it",
                        policy.name()
                    ));
                }
                if own.len() > FIELDS_NAMED {
                    warnings.push(format!(
                        "policy {} (Warn) would {verb} {} more fields",
                        policy.name(),
                        own.len() - FIELDS_NAMED
                    ));
                }
            }
        }
        let unheard = imagined
            .violations
            .iter()
            .filter(|violation| !actual.violations.contains(violation));
        warnings.splice(
            ..0,
            unheard.map(|violation| format!("{violation} (Warn mode)")),
        );
        warnings
    }
}

fn run_steps(
    draft: &mut Draft,
    policies: &[&Policy],
    steps: impl Fn(&Policy) -> &[crate::builders::Step],
) {
    for policy in policies {
        for step in steps(policy) {
            draft.speak_for(&policy.id, policy.rank());
            step(draft);
        }
    }
}
