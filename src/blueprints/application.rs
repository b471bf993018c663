//! A compiled blueprint.

use super::companion::{Certificate, Companion};
use super::part::Part;
use super::settings::require_room;
use super::stub::Stub;
use crate::engine::draft::Draft;
use crate::json::{Json, Text};
use crate::k8s::{Invalid, pod, require};
use crate::model::annotations::{self, PART};
use crate::model::{Origin, RuleId};

/// Stands for the namespace while a cluster policy is compiled. It is valid wherever a namespace is.
const ANY_NAMESPACE: &str = "namespace-of-the-stub-4f9c";
const MOST_PARTS: usize = 64;
/// Of all workloads and companions. Shared settings are copied into each, and every replica keeps them.
const MOST_BYTES: usize = 2 << 20;

pub struct Application {
    policy: Text,
    /// What it calls a part: pool, node set or rack.
    noun: &'static str,
    namespace: Text,
    parts: Vec<Part>,
    companions: Vec<Companion>,
    bytes: usize,
}

impl Application {
    pub(super) fn new(origin: &Origin, noun: &'static str) -> Application {
        let namespace = origin
            .namespace
            .clone()
            .filter(|namespace| !namespace.is_empty());
        Application {
            policy: origin.name.clone(),
            noun,
            namespace: namespace.unwrap_or(ANY_NAMESPACE.into()),
            parts: Vec::new(),
            companions: Vec::new(),
            bytes: 0,
        }
    }

    /// What to write for the workloads' namespace.
    pub(super) fn namespace(&self) -> &str {
        &self.namespace
    }

    pub(super) fn add_part(&mut self, mut part: Part) -> Result<(), Invalid> {
        let (noun, workload) = (self.noun, &part.workload);
        let is_new = self.parts.iter().all(|other| other.workload != *workload);
        require(
            is_new,
            "name",
            format!("another {noun} also gives the workload {workload:?}; rename one"),
        )?;
        require_room(self.parts.len() + 1, MOST_PARTS, "workloads")?;
        self.count(bytes_of(&part.template) + bytes_of(&part.spec))?;
        part.check()?;
        self.parts.push(part);
        Ok(())
    }

    /// Parts may share a companion if they agree on it.
    pub(super) fn add_companion(&mut self, companion: Companion) -> Result<(), Invalid> {
        let (kind, name) = companion.identity();
        match self
            .companions
            .iter()
            .find(|other| other.identity() == (kind, name))
        {
            Some(other) => require(
                *other == companion,
                "",
                format!("another {} wants a different {kind} {name:?}", self.noun),
            ),
            None => {
                if let Companion::Manifest(manifest) = &companion {
                    self.count(bytes_of(manifest))?;
                }
                self.companions.push(companion);
                Ok(())
            }
        }
    }

    fn count(&mut self, bytes: usize) -> Result<(), Invalid> {
        self.bytes += bytes;
        require(
            self.bytes <= MOST_BYTES,
            "",
            "makes more than 2 MiB of workloads and companions",
        )
    }

    fn template(&self, part: &Part, namespace: &str) -> Json {
        let filled =
            (self.namespace == ANY_NAMESPACE).then(|| in_namespace(&part.template, namespace));
        filled.flatten().unwrap_or_else(|| part.template.clone())
    }

    /// The part that a stub names, or else the one of its workload name, or else the only one.
    fn part_for(&self, draft: &Draft) -> Result<&Part, String> {
        let workload = draft.workload();
        let places = [
            workload.annotations(),
            draft.template().at(&["metadata", "annotations"]),
        ];
        let named = places
            .into_iter()
            .find_map(|annotations| annotations.get(PART).as_str());
        let found = self.parts.iter().find(|part| match named {
            Some(name) => part.name == name,
            None => part.workload == workload.name() || self.parts.len() == 1,
        });
        found.ok_or_else(|| {
            let (policy, noun) = (&self.policy, self.noun);
            let known = self
                .parts
                .iter()
                .map(|part| part.name.as_str())
                .collect::<Vec<_>>()
                .join(", ");
            match named {
                Some(name) => {
                    format!("policy {policy} has no {noun} {name:?}; name one of {known}")
                }
                None => {
                    format!("policy {policy} needs to know the stub's {noun}; name one of {known}")
                }
            }
        })
    }

    /// Fills in a stub's pod template, or rejects the stub. `earlier_pod` is the pod spec that it has had so far.
    pub fn build(&self, draft: &mut Draft, earlier_pod: &Json) {
        match self.part_for(draft) {
            Ok(part) => {
                let template = self.template(part, draft.facts().namespace);
                Stub {
                    draft,
                    part,
                    earlier_pod,
                    policy: &self.policy,
                    noun: self.noun,
                }
                .fill(template);
            }
            Err(message) => draft.reject(
                annotations::field(PART),
                RuleId::UNBUILDABLE,
                Json::Null,
                message,
            ),
        }
    }

    /// The pod template of each part.
    pub fn templates(&self) -> impl Iterator<Item = &Json> {
        self.parts.iter().map(|part| &part.template)
    }

    /// About how many bytes of workloads and companions it holds.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The name of every container that it may add.
    pub fn container_names(&self) -> Vec<Text> {
        let containers = self
            .parts
            .iter()
            .flat_map(|part| pod::containers(part.template.get("spec")));
        containers
            .map(|container| container.name().into())
            .collect()
    }

    /// The stub workloads for this namespace, which they do not name.
    pub fn stubs(&self, namespace: &str) -> Vec<Json> {
        self.parts
            .iter()
            .map(|part| part.stub(&self.policy, &self.template(part, namespace)))
            .collect()
    }

    /// The objects that the workloads need beside them in this namespace, which they do not name.
    pub fn companions(&self, namespace: &str) -> Vec<Companion> {
        let placed = |companion: &Companion| match companion {
            Companion::Manifest(_) => companion.clone(),
            Companion::Certificate(certificate) => Companion::Certificate(Certificate {
                hosts: certificate
                    .hosts
                    .iter()
                    .map(|host| host.replace(ANY_NAMESPACE, namespace))
                    .collect(),
                ..certificate.clone()
            }),
        };
        self.companions.iter().map(placed).collect()
    }
}

/// About the length of a tree's JSON.
fn bytes_of(node: &Json) -> usize {
    let members = node
        .members()
        .iter()
        .map(|(key, member)| key.len() + bytes_of(member));
    4 + node.text().len()
        + members
            .chain(node.items().iter().map(bytes_of))
            .sum::<usize>()
}

/// The tree with the namespace filled in; `None` if that changes nothing.
fn in_namespace(node: &Json, namespace: &str) -> Option<Json> {
    if let Some(text) = node.as_str() {
        return text
            .contains(ANY_NAMESPACE)
            .then(|| text.replace(ANY_NAMESPACE, namespace).into());
    }
    let mut changed: Option<Json> = None;
    for (index, item) in node.items().iter().enumerate() {
        if let Some(item) = in_namespace(item, namespace) {
            changed.get_or_insert_with(|| node.clone()).items_mut()[index] = item;
        }
    }
    for (key, member) in node.members() {
        if let Some(member) = in_namespace(member, namespace) {
            changed.get_or_insert_with(|| node.clone()).set(key, member);
        }
    }
    changed
}
