//! Admitting a stub: checks it against its part, and merges the part's template into it.

use super::part::Part;
use crate::engine::draft::Draft;
use crate::json::Json;
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::shape::mount_path;
use crate::model::facts::Presence;
use crate::model::{Effect, KeyPath, Kind, RuleId};
use crate::{array, object};

/// The rule of a contradiction that an existing workload may keep.
const CONTRADICTS: RuleId = RuleId::new("blueprint");

pub struct Stub<'a, 'd> {
    pub draft: &'a mut Draft<'d>,
    pub part: &'a Part,
    pub earlier_pod: &'a Json,
    pub policy: &'a str,
    pub noun: &'a str,
}

impl Stub<'_, '_> {
    pub fn fill(mut self, template: Json) {
        if self.draft.workload().kind != self.part.kind {
            return self.expect("kind", RuleId::UNBUILDABLE, self.part.kind.name());
        }
        self.check_name_and_selector();
        if self.part.kind == Kind::STATEFUL_SET && !self.check_stateful_set() {
            return;
        }
        self.check_secrets();
        self.merge(template);
        self.note_new_config_map();
        for place in &self.part.terms.sealed {
            self.draft.seal(place);
        }
        for (volume, caveat) in &self.part.terms.caveats {
            self.draft.note(
                KeyPath::in_pod(&["volumes", volume]),
                Effect::Filled,
                *caveat,
            );
        }
    }

    /// The violation is about the right value alone, so that it stays the same one while a workload is scaled.
    fn expect(&mut self, field: &str, rule: RuleId, right: impl Into<Json> + std::fmt::Display) {
        let problem = format!("needs {right} here; fitout scaffold prints its stub");
        self.reject(field, rule, right, problem);
    }

    fn reject(&mut self, field: &str, rule: RuleId, about: impl Into<Json>, problem: String) {
        let advice = format!(
            "{} {} of policy {} {problem}",
            self.noun, self.part.name, self.policy
        );
        self.draft.reject(field.into(), rule, about.into(), advice);
    }

    fn check_name_and_selector(&mut self) {
        let (workload, part) = (self.draft.workload(), self.part);
        if workload.name() != part.workload {
            self.expect("metadata.name", CONTRADICTS, Json::from(&part.workload));
        }
        let labels = workload.selector().get("matchLabels");
        let lacking = part
            .terms
            .added_selector_label
            .filter(|key| labels.get(key).is_null());
        let wanted = part
            .selector
            .iter()
            .filter(|(key, _)| Some(key.as_str()) != lacking);
        let agrees = workload.selector().get("matchExpressions").is_empty()
            && wanted.clone().count() == labels.members().len()
            && wanted
                .into_iter()
                .all(|(key, value)| labels.get(key).as_str() == Some(value));
        if !agrees {
            self.expect(
                "spec.selector",
                CONTRADICTS,
                object! {"matchLabels" => &part.selector},
            );
        } else if let Some(key) = lacking {
            let caveat = format!(
                "the selector lacks {key}, so it may select another {}'s pods",
                self.noun
            );
            self.draft
                .note(KeyPath::in_pod(&[]), Effect::Filled, caveat);
        }
    }

    /// Its pods find each other by name. Returns whether the stub has the claims to mount.
    fn check_stateful_set(&mut self) -> bool {
        let (workload, spec) = (self.draft.workload(), &self.part.spec);
        if workload.replicas() != i64::from(self.part.replicas) {
            self.expect("spec.replicas", CONTRADICTS, self.part.replicas);
        }
        if workload.spec().get("serviceName") != spec.get("serviceName") {
            self.expect("spec.serviceName", CONTRADICTS, spec.get("serviceName"));
        }
        let order = spec.get("podManagementPolicy");
        if workload
            .spec()
            .get("podManagementPolicy")
            .as_str()
            .unwrap_or("OrderedReady")
            != order.text()
        {
            self.expect("spec.podManagementPolicy", CONTRADICTS, order);
        }
        let claims = spec
            .get("volumeClaimTemplates")
            .items()
            .iter()
            .map(|claim| claim.get("metadata").name());
        let missing: Vec<_> = claims.filter(|name| !self.has_volume(name)).collect();
        if !missing.is_empty() {
            self.expect(
                "spec.volumeClaimTemplates",
                RuleId::UNBUILDABLE,
                format!("claims named {}", missing.join(", ")),
            );
        }
        missing.is_empty()
    }

    fn has_volume(&self, name: &str) -> bool {
        self.draft
            .workload()
            .claim_templates()
            .any(|claim| claim == name)
            || self.draft.pod().get("volumes").named(name).is_set()
    }

    fn check_secrets(&mut self) {
        for (setting, name) in &self.part.terms.secrets {
            match self.draft.facts().secret(name) {
                Presence::Missing => {
                    let problem = format!(
                        "names the Secret {name:?} in {setting}, which does not exist; create it"
                    );
                    self.reject("spec.template", CONTRADICTS, name, problem);
                }
                Presence::Unreadable(reason) => {
                    let caveat =
                        format!("could not check that the Secret {name:?} exists: {reason}");
                    self.draft
                        .note(KeyPath::in_pod(&[]), Effect::Filled, caveat);
                }
                Presence::Present | Presence::Unknown => {}
            }
        }
    }

    /// New pods wait for a ConfigMap that nobody has made yet.
    fn note_new_config_map(&mut self) {
        let Some(volume) = self.part.terms.versioned_volume else {
            return;
        };
        let [earlier, now] = [self.earlier_pod, self.draft.pod()]
            .map(|pod| pod.get("volumes").named(volume).get("configMap").name());
        if !earlier.is_empty() && !now.is_empty() && earlier != now {
            let caveat = format!(
                "new pods need the ConfigMap {now:?}; unless the server keeps companions, apply what fitout scaffold prints"
            );
            self.draft.note(
                KeyPath::in_pod(&["volumes", volume]),
                Effect::Filled,
                caveat,
            );
        }
    }

    fn merge(&mut self, mut template: Json) {
        let lists =
            ContainerList::ALL.map(|list| (list, template.entry("spec").remove(list.field())));
        self.draft
            .want_metadata(&object! {"labels" => &self.part.labels});
        self.draft.want_template(&template);
        for (list, containers) in lists {
            for (index, container) in containers.items().iter().enumerate() {
                let is_main = list == ContainerList::Regular && index == 0;
                self.merge_container(list, self.adapted(container), is_main);
            }
        }
    }

    /// Without mounts whose volume stood back, and without ids that would override the author's on the pod.
    fn adapted(&self, container: &Json) -> Json {
        let mut adapted = container.clone();
        let mounts = container.get("volumeMounts").items();
        if !mounts.iter().all(|mount| self.has_volume(mount.name())) {
            let usable: Json = mounts
                .iter()
                .filter(|mount| self.has_volume(mount.name()))
                .collect();
            adapted.set(
                "volumeMounts",
                Some(usable).filter(|usable| !usable.is_empty()),
            );
        }
        let authors = self
            .draft
            .inputs()
            .author
            .at(&["template", "spec", "securityContext"]);
        if authors.is_empty() || container.get("securityContext").is_null() {
            return adapted;
        }
        let is_root = authors.get("runAsUser").as_i64() == Some(0);
        let context = adapted.entry("securityContext");
        context.members_mut().retain(|(field, _)| {
            authors.get(field).is_null() && !(is_root && field == "runAsNonRoot")
        });
        if context.is_empty() {
            adapted.remove("securityContext");
        }
        adapted
    }

    fn merge_container(&mut self, list: ContainerList, container: Json, is_main: bool) {
        let name = container.name();
        let authors = self.draft.pod().get(list.field()).named(name).clone();
        if is_main && authors.is_set() {
            for variable in self.part.terms.composed_variables {
                if [&authors, &container]
                    .iter()
                    .all(|side| side.get("env").named(variable).is_set())
                {
                    let reason = "the stub sets this variable, and it is never extended";
                    self.draft.stand_back(
                        KeyPath::in_pod(&[list.field(), name, "env", variable]),
                        reason,
                    );
                }
            }
        } else if !self.draft.reserve(list, name) {
            return;
        }
        self.draft
            .want_pod(&object! {list.field() => array![&container]});
        let problem = match pod::container(self.draft.pod(), name) {
            None => Some(format!(
                "needs its container {name:?}, which clashes with the stub; the warning says how"
            )),
            Some(merged) if is_main => self.data_problem(merged.json),
            Some(_) => None,
        };
        if let Some(problem) = problem {
            self.reject("spec.template.spec", RuleId::UNBUILDABLE, name, problem);
        }
    }

    /// Why the main container would look for its data in the wrong place, if it would.
    fn data_problem(&self, main: &Json) -> Option<String> {
        let (terms, mounts) = (&self.part.terms, main.get("volumeMounts").items());
        let is_unmounted = |path: &&String| mounts.iter().all(|mount| mount_path(mount) != *path);
        match terms.data_paths.iter().find(is_unmounted) {
            Some(path) => Some(format!(
                "stores data at {path}, where this workload has no data mount; restore the policy, or put the mount in the stub"
            )),
            None => terms.data_check?(self.earlier_pod, main),
        }
    }
}
