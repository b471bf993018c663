//! Admitting a stub: checks it against its part, and merges the part's template into it.

use super::part::Part;
use crate::engine::draft::{Draft, Outcome};
use crate::json::Json;
use crate::k8s::pod::{self, CONTAINER_LISTS};
use crate::k8s::shape::mount_path;
use crate::model::facts::Presence;
use crate::model::{Kind, Violation};
use crate::{array, object};

/// The rule of a contradiction that an existing workload may keep.
const CONTRADICTS: &str = "blueprint";

pub struct Stub<'a, 'd> {
    pub draft: &'a mut Draft<'d>,
    pub part: &'a Part,
    pub policy: &'a str,
    pub noun: &'a str,
}

impl Stub<'_, '_> {
    pub fn fill(mut self, template: Json) {
        if self.draft.workload().kind != self.part.kind {
            return self.expect("kind", Violation::UNBUILDABLE, self.part.kind);
        }
        self.check_name_and_selector();
        if self.part.kind == Kind::StatefulSet && !self.check_stateful_set() {
            return;
        }
        self.check_secrets();
        self.merge(template);
        for place in &self.part.terms.sealed {
            self.draft.seal(place);
        }
        for (volume, caveat) in &self.part.terms.caveats {
            self.draft
                .note(&["volumes", volume], Outcome::Filled, *caveat);
        }
    }

    /// The message has only the right value, so that it stays the same while a workload is scaled.
    fn expect(&mut self, field: &str, rule: &str, right: impl std::fmt::Display) {
        self.reject(
            field,
            rule,
            format!("needs {right} here; fitout scaffold prints its stub"),
        );
    }

    fn reject(&mut self, field: &str, rule: &str, problem: String) {
        let message = format!(
            "{} {} of policy {} {problem}",
            self.noun, self.part.name, self.policy
        );
        self.draft.reject(field, rule, message);
    }

    fn check_name_and_selector(&mut self) {
        let (workload, part) = (self.draft.workload(), self.part);
        if workload.name != part.workload {
            self.expect("metadata.name", CONTRADICTS, Json::from(&part.workload));
        }
        let labels = workload.selector.get("matchLabels");
        let lacking = part
            .terms
            .added_selector_label
            .filter(|key| labels.get(key).is_null());
        let wanted = part
            .selector
            .iter()
            .filter(|(key, _)| Some(key.as_str()) != lacking);
        let agrees = workload.selector.get("matchExpressions").is_empty()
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
            self.draft.note(&[], Outcome::Filled, caveat);
        }
    }

    /// Its pods find each other by name. Returns whether the stub has the claims to mount.
    fn check_stateful_set(&mut self) -> bool {
        let (workload, spec) = (self.draft.workload(), &self.part.spec);
        if workload.replicas.unwrap_or(1) != i64::from(self.part.replicas) {
            self.expect("spec.replicas", CONTRADICTS, self.part.replicas);
        }
        if workload.service_name != *spec.get("serviceName") {
            self.expect("spec.serviceName", CONTRADICTS, spec.get("serviceName"));
        }
        let order = spec.get("podManagementPolicy");
        if workload
            .pod_management_policy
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
                Violation::UNBUILDABLE,
                format!("claims named {}", missing.join(", ")),
            );
        }
        missing.is_empty()
    }

    fn has_volume(&self, name: &str) -> bool {
        let claims = self.draft.workload().claim_templates.items();
        claims
            .iter()
            .any(|claim| claim.get("metadata").name() == name)
            || self.draft.pod().get("volumes").named(name).is_set()
    }

    fn check_secrets(&mut self) {
        for (setting, name) in &self.part.terms.secrets {
            match self.draft.secret(name) {
                Presence::Missing => {
                    let problem = format!(
                        "names the Secret {name:?} in {setting}, which does not exist; create it"
                    );
                    self.reject("spec.template", CONTRADICTS, problem);
                }
                Presence::Unreadable(reason) => {
                    let caveat =
                        format!("could not check that the Secret {name:?} exists: {reason}");
                    self.draft.note(&[], Outcome::Filled, caveat);
                }
                Presence::Present | Presence::Unknown => {}
            }
        }
    }

    fn merge(&mut self, mut template: Json) {
        let lists = CONTAINER_LISTS.map(|list| (list, template.entry("spec").remove(list)));
        self.draft
            .want_metadata(&object! {"labels" => &self.part.labels});
        self.draft.want_template(&template);
        for (list, containers) in lists {
            for (index, container) in containers.items().iter().enumerate() {
                let is_main = list == "containers" && index == 0;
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
            .setting()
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

    fn merge_container(&mut self, list: &'static str, container: Json, is_main: bool) {
        let name = container.name();
        let authors = self.draft.pod().get(list).named(name).clone();
        if is_main && authors.is_set() {
            for variable in self.part.terms.composed_variables {
                if [&authors, &container]
                    .iter()
                    .all(|side| side.get("env").named(variable).is_set())
                {
                    let reason = "the stub sets this variable, and it is never extended";
                    self.draft
                        .stand_back(&[list, name, "env", variable], reason);
                }
            }
        } else if !self.draft.reserve(list, name) {
            return;
        }
        self.draft.want_pod(&object! {list => array![&container]});
        let merged = pod::container(self.draft.pod(), name);
        let Some(mounts) = merged.map(|merged| merged.get("volumeMounts").items()) else {
            let problem = format!(
                "needs its container {name:?}, which clashes with the stub; the warning says how"
            );
            return self.reject("spec.template.spec", Violation::UNBUILDABLE, problem);
        };
        let is_unmounted = |path: &&String| mounts.iter().all(|mount| mount_path(mount) != *path);
        if is_main && let Some(path) = self.part.terms.data_paths.iter().find(is_unmounted) {
            let problem = format!(
                "stores data at {path}, where this workload has no data mount; restore the policy, or put the mount in the stub"
            );
            self.reject("spec.template.spec", Violation::UNBUILDABLE, problem);
        }
    }
}
