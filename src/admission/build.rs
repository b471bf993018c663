//! The order in which policies get their say, and which earlier additions stay regardless.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::authorship::SplitWorkload;
use crate::builders::fitting;
use crate::builders::security::warn_of_withdrawn_users;
use crate::engine::draft::{self, Built, Draft, DraftInputs, Rank};
use crate::engine::record::Addition;
use crate::json::{Json, Text};
use crate::k8s::pod;
use crate::model::neighbours::Constraints;
use crate::model::path::{InContainer, TEMPLATE};
use crate::model::{Effect, KeyPath, PolicyId};
use crate::policy::{NamedStep, Policy, PolicySet};

pub struct Build<'a> {
    pub inputs: DraftInputs<'a>,
    /// The stored version if there is one, then the incoming.
    pub versions: &'a [&'a SplitWorkload],
    /// The policies whose rules bind the workload, those in Warn mode too. Few builds ask.
    pub ruling: &'a dyn Fn() -> &'a [&'a Policy],
}

impl Build<'_> {
    /// Today's additions under the enforced policies. What those in Warn mode added earlier stays.
    pub fn enforced(&self, matching: &[&Policy], all: &PolicySet) -> Built {
        let is_warning = |id: &PolicyId| {
            all.by_id(self.inputs.facts.namespace, id)
                .is_some_and(|policy| !policy.is_enforced())
        };
        self.keeping(matching, self.versions[0], is_warning)
    }

    /// Today's additions under the enforced policies, beside those of `earlier` whose policy `stays`.
    pub fn keeping(
        &self,
        matching: &[&Policy],
        earlier: &SplitWorkload,
        stays: impl Fn(&PolicyId) -> bool,
    ) -> Built {
        let record = earlier
            .readable_record()
            .filter(|record| record.policies().iter().any(&stays));
        let mut kept = record
            .map(|record| record.additions_by_policy(&earlier.editable))
            .unwrap_or_default();
        kept.retain(|addition| stays(&addition.policy));
        let blueprint = record
            .and_then(|record| record.blueprint.as_ref())
            .filter(|id| stays(id));
        let enforced: Vec<_> = matching
            .iter()
            .copied()
            .filter(|policy| policy.is_enforced())
            .collect();
        // The record of a new workload is its author's word, which brings nothing into a policy's container.
        if !kept.is_empty() && self.versions.iter().all(|one| std::ptr::eq(*one, earlier)) {
            let injected = super::mutate::injected_names(&enforced);
            let is_injected = |place: InContainer| injected.contains(place.name);
            kept.retain(|addition| !addition.path.container().is_some_and(is_injected));
        }
        self.run(&enforced, &kept, blueprint, Policy::is_enforced)
    }

    /// The additions if all of these policies were enforced.
    pub fn as_if_enforced(&self, policies: &[&Policy]) -> Built {
        self.run(policies, &[], None, |_| true)
    }

    fn run(
        &self,
        policies: &[&Policy],
        kept: &[Addition],
        kept_blueprint: Option<&PolicyId>,
        is_in_force: fn(&Policy) -> bool,
    ) -> Built {
        let freed = &FreedDefaults::of(policies, &self.inputs);
        let is_required = |name: &str| {
            let mut ruling = (self.ruling)().iter();
            ruling.any(|policy| {
                is_in_force(policy) && policy.rules.required_containers.contains(name)
            })
        };
        draft::settle(&self.inputs, |draft| {
            freed.explain(draft);
            if let Some(id) = kept_blueprint {
                draft.mark_blueprint(id);
            }
            let mut blueprints = policies
                .iter()
                .filter_map(|policy| Some((policy, policy.blueprint.as_ref()?)));
            if let Some((policy, blueprint)) = blueprints.next() {
                draft.set_current_policy(&policy.id, Rank::Blueprint);
                draft.mark_blueprint(&policy.id);
                blueprint.build(draft, self.versions[0].editable.at(&[TEMPLATE, "spec"]));
            }
            for (policy, _) in blueprints {
                draft.set_current_policy(&policy.id, Rank::Blueprint);
                draft.stand_back(
                    KeyPath::in_pod(&[]),
                    "the workload already has an earlier policy's blueprint",
                );
            }
            for policy in policies {
                if let Some(injection) = policy
                    .injection
                    .as_ref()
                    .filter(|_| !draft.is_over_budget())
                {
                    draft.set_current_policy(&policy.id, policy.rank());
                    injection.run(draft, freed.under(policy));
                }
            }
            for addition in kept
                .iter()
                .filter(|addition| addition.path.is_whole_container())
            {
                draft.keep(addition);
            }
            // Cluster policies finish first, so that a namespaced one can displace nothing of theirs.
            let (cluster, namespaced) = policies
                .split_at(policies.partition_point(|policy| policy.rank() == Rank::Cluster));
            for group in [cluster, namespaced] {
                run_steps(draft, group, freed, |policy| &policy.steps);
                // Users come first, since how far a container can be hardened depends on who it runs as.
                for gives_user in [true, false] {
                    run_steps(draft, group, freed, |policy| {
                        if policy.gives_user == gives_user {
                            policy.security.as_slice()
                        } else {
                            &[]
                        }
                    });
                }
                draft.protect_pod_security();
            }
            for addition in kept
                .iter()
                .filter(|addition| !addition.path.is_whole_container())
            {
                draft.keep(addition);
            }
            self.keep_mounted_volumes(draft, kept);
            if draft.has_fills() && !draft.is_over_budget() && !policies.is_empty() {
                let constraints = draft.facts().constraints();
                fitting::fit(draft, &constraints, &is_required);
                meet_pod_security(draft, &constraints);
            }
            warn_of_withdrawn_users(draft);
        })
    }

    /// Withdrawing a volume that a container still mounts would get the pod refused (promise 2).
    fn keep_mounted_volumes(&self, draft: &mut Draft, kept: &[Addition]) {
        let authors = pod::containers(self.inputs.author.at(&[TEMPLATE, "spec"]))
            .map(|container| container.json);
        let containers = authors.chain(kept.iter().map(|addition| &addition.value));
        let mounted = LazyCell::new(|| {
            let uses = containers.flat_map(|container| {
                ["volumeMounts", "volumeDevices"].map(|list| container.get(list).items())
            });
            uses.flatten().map(Json::name).collect::<HashSet<_>>()
        });
        for (version, record) in self
            .versions
            .iter()
            .filter_map(|version| Some((version, version.readable_record()?)))
        {
            let is_missed = |name: &&Text| {
                draft.index_of("volumes", name).is_none() && mounted.contains(name.as_str())
            };
            let place = |name: &Text| KeyPath::in_pod(&["volumes", name]);
            let missed: Vec<_> = record
                .items("volumes")
                .filter(is_missed)
                .map(place)
                .collect();
            if missed.is_empty() {
                continue;
            }
            let additions = record.additions(&version.editable);
            let by_path: HashMap<_, _> =
                additions.iter().rev().map(|one| (&one.path, one)).collect();
            for place in missed {
                if by_path
                    .get(&place)
                    .is_some_and(|addition| draft.keep(addition))
                {
                    draft.note(
                        place,
                        Effect::Kept,
                        "a container still mounts it; declare the volume yourself",
                    );
                }
            }
        }
    }
}

/// The settings that exceptions free the workload from, for each policy that has any.
struct FreedDefaults<'a>(Vec<(&'a Policy, Vec<&'a str>)>);

impl<'a> FreedDefaults<'a> {
    fn of(policies: &[&'a Policy], inputs: &DraftInputs) -> Self {
        let freed = |policy: &&'a Policy| {
            let settings = policy
                .rules
                .exceptions
                .freed_defaults(inputs.workload, inputs.facts);
            (!settings.is_empty()).then_some((*policy, settings))
        };
        FreedDefaults(policies.iter().filter_map(freed).collect())
    }

    fn under(&self, policy: &Policy) -> &[&'a str] {
        let found = self.0.iter().find(|(other, _)| other.id == policy.id);
        found.map_or(&[], |(_, settings)| settings)
    }

    fn explain(&self, draft: &mut Draft) {
        for (policy, settings) in &self.0 {
            draft.set_current_policy(&policy.id, policy.rank());
            let reason = format!(
                "an exception frees the workload from {}",
                settings.join(", ")
            );
            draft.note(KeyPath::new(&[TEMPLATE]), Effect::Preceded, reason);
        }
    }
}

fn run_steps(
    draft: &mut Draft,
    policies: &[&Policy],
    freed: &FreedDefaults,
    steps: impl Fn(&Policy) -> &[NamedStep],
) {
    for policy in policies {
        let freed = freed.under(policy);
        for (_, step) in steps(policy)
            .iter()
            .filter(|(setting, _)| !freed.contains(&setting.as_str()))
        {
            if draft.is_over_budget() {
                return;
            }
            draft.set_current_policy(&policy.id, policy.rank());
            step(draft);
        }
    }
}

/// An addition for which the namespace would refuse the pods stands back (promise 2).
fn meet_pod_security(draft: &mut Draft, constraints: &Constraints) {
    let (template, level) = (draft.template().clone(), constraints.pod_security().0);
    crate::rules::check_enforced_level(constraints, &template, &mut |finding| {
        let reason = format!(
            "the namespace enforces the Pod Security level {level} ({})",
            finding.rule
        );
        draft.clash([finding.place.path()], reason);
    });
}
