//! A pod template in the making. Builders read it and say what they want; only the merge changes it.

mod merge;
mod settle;
mod storage;

use std::collections::{HashMap, HashSet};

use super::manifest::Manifest;
use super::record::{self, Addition};
use crate::json::{Json, NULL, Text};
use crate::k8s::pod::{self, Container};
use crate::model::facts::{Facts, Need, Presence};
use crate::model::path::{self, METADATA, Path, TEMPLATE};
use crate::model::{Violation, Workload};
use crate::{array, object};
pub use settle::{Built, settle};
pub use storage::Held;

/// What a draft starts from.
pub struct Setting<'a> {
    pub workload: &'a Workload<'a>,
    pub namespace: &'a str,
    /// The editable without our additions.
    pub author: &'a Json,
    pub manifest: &'a Manifest<'a>,
    /// Present once the workload has stored data.
    pub held: Option<&'a Held>,
    pub facts: &'a dyn Facts,
    /// Also note the defaults that the author or another policy simply got to first.
    pub explains: bool,
}

/// Whose want this is. In a clash the last of these gives way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// An earlier addition that must stay.
    Kept,
    Blueprint,
    Cluster,
    Namespaced,
}

/// Something to tell the author about a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub path: Path,
    /// The policy's id.
    pub policy: Text,
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// It was set already, as defaults expect. Only `explain` tells.
    Preceded,
    StoodBack,
    Kept,
    /// Filled, with a caveat.
    Filled,
}

struct Fill {
    path: Path,
    policy: Text,
    rank: Rank,
    digest: u32,
}

/// Fills that clashed in an earlier round, by policy and path, with the reason.
type Withheld = HashMap<(Text, Path), String>;

pub struct Draft<'a> {
    editable: Json,
    merge: Merge<'a>,
    violations: Vec<Violation>,
    blueprint: Option<Text>,
    need: Option<Need>,
}

/// The merge's state: all of a draft but the tree that it edits.
struct Merge<'a> {
    setting: &'a Setting<'a>,
    withheld: &'a Withheld,
    policy: Text,
    rank: Rank,
    /// The pod's security context as far as it outranks the current policy, which must not shadow it.
    outranking: Json,
    path: Path,
    fills: Vec<Fill>,
    /// The containers that we added, with the rank of their policy.
    added: Vec<(Text, Rank)>,
    were_empty: Vec<Path>,
    /// Each with the id of the policy that sealed it.
    sealed: Vec<(Path, Text)>,
    /// The held places that some policy still has a want for.
    asked: HashSet<Path>,
    /// The fields at their API default that we have filled.
    replaced: HashSet<Path>,
    notes: Vec<Note>,
}

/// A policy's name, given its id. The id of a namespaced policy starts with `./`.
pub fn policy_name(id: &str) -> &str {
    id.trim_start_matches("./")
}

impl<'a> Draft<'a> {
    fn new(setting: &'a Setting<'a>, withheld: &'a Withheld) -> Self {
        let merge = Merge {
            setting,
            withheld,
            policy: Text::default(),
            rank: Rank::Kept,
            outranking: setting
                .author
                .at(&[TEMPLATE, "spec", "securityContext"])
                .clone(),
            path: Vec::with_capacity(8),
            fills: Vec::with_capacity(16),
            added: Vec::new(),
            were_empty: Vec::new(),
            sealed: Vec::new(),
            asked: HashSet::new(),
            replaced: HashSet::new(),
            notes: Vec::new(),
        };
        Draft {
            editable: setting.author.clone(),
            merge,
            violations: Vec::new(),
            blueprint: None,
            need: None,
        }
    }

    /// Says whose wants follow.
    pub fn speak_for(&mut self, policy: &Text, rank: Rank) {
        (self.merge.policy, self.merge.rank) = (policy.clone(), rank);
    }

    /// Notes in the record that the template is this policy's blueprint.
    pub fn mark_blueprint(&mut self, policy: &Text) {
        self.blueprint = Some(policy.clone());
    }

    /// Whether a Secret exists in the workload's namespace. If that takes a read, the draft is made again after it.
    pub fn secret(&mut self, name: &str) -> Presence {
        let setting = self.merge.setting;
        setting
            .facts
            .secret(setting.namespace, name)
            .unwrap_or_else(|need| {
                self.need = Some(need);
                Presence::Unknown
            })
    }

    /// Keeps later policies from overriding the pod's security context, as it now is, on a container.
    pub fn protect_pod_security(&mut self) {
        self.merge.outranking = self.pod().get("securityContext").clone();
    }

    pub fn setting(&self) -> &'a Setting<'a> {
        self.merge.setting
    }

    pub fn workload(&self) -> &'a Workload<'a> {
        self.merge.setting.workload
    }

    /// The template as merged so far.
    pub fn template(&self) -> &Json {
        self.editable.get(TEMPLATE)
    }

    /// The pod spec as merged so far.
    pub fn pod(&self) -> &Json {
        self.template().get("spec")
    }

    pub fn owner_references(&self) -> &Json {
        self.editable.get(METADATA).get("ownerReferences")
    }

    /// Whether a policy injected this container. A blueprint's containers stand for the author's.
    pub fn is_injected(&self, name: &str) -> bool {
        self.merge
            .added
            .iter()
            .any(|(added, rank)| added == name && *rank != Rank::Blueprint)
    }

    /// Wants a piece of a pod template, in the form that the API server stores (see `fragment::prepare`).
    /// A container in it is merged into one of the same name, or else added.
    pub fn want_template(&mut self, fragment: &Json) {
        self.want(&[TEMPLATE], fragment);
    }

    /// Wants a piece of a pod spec.
    pub fn want_pod(&mut self, fragment: &Json) {
        self.want(&[TEMPLATE, "spec"], fragment);
    }

    /// Wants `labels` or `ownerReferences` on the workload itself.
    pub fn want_metadata(&mut self, fragment: &Json) {
        self.want(&[METADATA], fragment);
    }

    fn want(&mut self, keys: &[&'static str], fragment: &Json) {
        self.merge.path.clear();
        self.merge
            .path
            .extend(keys.iter().map(|key| Text::from_static_str(key)));
        let author = self.merge.setting.author.at(keys);
        self.merge
            .fields(self.editable.entry_at(keys), author, fragment);
    }

    /// Wants a piece of a container, for each container that `choose` gives one for.
    pub fn want_containers(&mut self, mut choose: impl FnMut(&Draft, Container) -> Option<Json>) {
        let wants: Vec<_> = pod::containers(self.pod())
            .filter_map(|container| {
                Some((container.list, container.index, choose(self, container)?))
            })
            .collect();
        let author = self.merge.setting.author.at(&[TEMPLATE, "spec"]);
        for (list, index, fragment) in wants {
            let containers = self
                .editable
                .entry_at(&[TEMPLATE, "spec", list])
                .items_mut();
            // Ours come before the author's init containers and after the others.
            let authors = author.get(list).items();
            let ours_before = if list == "initContainers" {
                containers.len().saturating_sub(authors.len())
            } else {
                0
            };
            let container = &mut containers[index];
            let original = index
                .checked_sub(ours_before)
                .and_then(|index| authors.get(index))
                .unwrap_or(&NULL);
            self.merge.path.clear();
            self.merge
                .path
                .extend([TEMPLATE, "spec", list].map(Text::from_static_str));
            self.merge.path.push(container.name().into());
            self.merge.fields(container, original, &fragment);
        }
    }

    /// Whether this container name is free for us. If the author uses it, the workload is rejected.
    pub fn reserve(&mut self, list: &'static str, name: &str) -> bool {
        let Some(taken) = pod::container(self.pod(), name) else {
            return true;
        };
        let (taken_list, taken_index) = (taken.list, taken.index);
        if self.is_injected(name) {
            self.stand_back(
                &[list, name],
                "an earlier policy adds a container of this name",
            );
            return false;
        }
        // The index as the author sees it: ours are not in their manifest.
        let authors = self
            .merge
            .setting
            .author
            .at(&[TEMPLATE, "spec", taken_list])
            .items();
        let index = authors
            .iter()
            .position(|container| container.name() == name)
            .unwrap_or(taken_index);
        let policy = policy_name(&self.merge.policy);
        let message = format!("{name:?} is reserved by policy {policy}; rename the container");
        let field = format!(
            "{}.spec.{taken_list}[{index}].name",
            self.workload().kind.template_field()
        );
        self.reject(field, "reservedContainerNames", message);
        false
    }

    /// Wants a container of our own, whose name is thereby reserved.
    pub fn inject(&mut self, list: &'static str, container: &Json) {
        if self.reserve(list, container.name()) {
            self.want_pod(&object! {list => array![container]});
        }
    }

    /// Keeps later wants away from a place below the pod spec, whether or not it is set.
    pub fn seal(&mut self, steps: &[&str]) {
        self.merge
            .sealed
            .push((path::in_pod(steps), self.merge.policy.clone()));
    }

    /// Warns that a default at this place below the pod spec is not made.
    pub fn stand_back(&mut self, steps: &[&str], reason: impl Into<String>) {
        self.note(steps, Outcome::StoodBack, reason);
    }

    pub fn note(&mut self, steps: &[&str], outcome: Outcome, reason: impl Into<String>) {
        self.merge.path = path::in_pod(steps);
        self.merge.note(outcome, reason);
    }

    /// Rejects the workload. `field` starts at the object's root, and `message` names the policy and the fix.
    pub fn reject(&mut self, field: impl Into<String>, rule: &str, message: String) {
        let (policy, policy_id) = (
            policy_name(&self.merge.policy).into(),
            self.merge.policy.clone(),
        );
        self.violations.push(Violation {
            field: field.into(),
            policy,
            policy_id,
            rule: rule.into(),
            message,
        });
    }

    /// Puts an earlier addition back under its own policy, unless its place is taken or its container is gone.
    /// Returns whether it did.
    pub fn keep(&mut self, addition: &Addition) -> bool {
        self.speak_for(&addition.policy, Rank::Kept);
        let before = self.merge.fills.len();
        let path = &addition.path;
        let is_free = if record::is_container(path) {
            pod::container(self.pod(), &path[3]).is_none()
        } else {
            !record::is_in_container(path) || path::find(&self.editable, &path[..4]).is_set()
        };
        if is_free {
            self.want(&[], &wrap(path, &addition.value));
        }
        self.merge.fills.len() > before
    }
}

/// The fragment of an editable that has `value` at `path`.
fn wrap(path: &[Text], value: &Json) -> Json {
    (0..path.len())
        .rev()
        .fold(value.clone(), |mut inner, depth| {
            if !path::ends_in_item(&path[..=depth]) {
                return object! {path[depth].clone() => inner};
            }
            if record::is_container(&path[..=depth]) {
                inner.set("name", &path[depth]);
            }
            array![inner]
        })
}
