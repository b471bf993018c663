//! Values that are each valid, but together make the API server or the kubelet refuse a pod, or break it.
//!
//! A clash names the places involved and takes no side; if none of them is ours, it is not our concern.

mod mounts;
mod ports;
mod resources;
mod scheduling;
mod security;

use serde::Deserialize;

use crate::json::{Json, MemberIndex};
use crate::k8s::pod::{self, Container, ContainerList};
use crate::k8s::selector::Selector;
use crate::k8s::shape::{self, ONLY_WHILE_RUNNING};
use crate::model::path::{KeyPath, METADATA, TEMPLATE};
use crate::model::{Lookups, Workload};

#[derive(Clone)]
pub struct Clash {
    pub places: Vec<KeyPath>,
    pub reason: String,
}

/// A pod template with our additions in it, to be searched for clashes.
pub struct MergedPod<'a> {
    pub workload: &'a Workload<'a>,
    pub template: &'a Json,
    /// The template without our additions.
    pub author: &'a Json,
    /// The names of the fields that we filled in the pod spec, its metadata or a container. `None`: all is ours.
    pub filled: Option<&'a [&'a str]>,
    /// The containers that we added, in the pod's order.
    pub added: &'a [&'a Json],
}

impl<'a> MergedPod<'a> {
    /// A workload whose whole template is ours, as a policy's or a blueprint's own is.
    pub fn all_ours(workload: &'a Workload<'a>) -> Self {
        MergedPod {
            workload,
            template: workload.template(),
            author: &crate::json::NULL,
            filled: None,
            added: &[],
        }
    }
}

struct Search<'a> {
    merged: &'a MergedPod<'a>,
    pod: &'a Json,
    found: Vec<Clash>,
    lookups: Lookups,
}

pub fn find(merged: &MergedPod) -> Vec<Clash> {
    let mut search = Search {
        merged,
        pod: merged.template.get("spec"),
        found: Vec::new(),
        lookups: Lookups::default(),
    };
    let in_added = merged
        .added
        .iter()
        .flat_map(|container| container.members());
    let in_added = in_added
        .filter(|(_, value)| !value.is_empty())
        .map(|(field, _)| field.as_str());
    let concerns = match merged.filled {
        Some(filled) => filled
            .iter()
            .copied()
            .chain(in_added)
            .fold(0, |all, field| all | concerns(field)),
        None => ALL,
    };
    let checks: [(u8, ClashCheck); 9] = [
        (OTHER, Search::scheduling),
        (OTHER, Search::pod_fields),
        (OTHER, Search::selector),
        (OTHER, Search::lifecycles),
        (NAMES, Search::names),
        (MOUNTS, Search::mounts),
        (PORTS, Search::ports),
        (RESOURCES, Search::resources),
        (SECURITY, Search::security),
    ];
    for (concern, check) in checks {
        if concerns & concern != 0 {
            check(&mut search);
        }
    }
    search.found
}

type ClashCheck<'a> = fn(&mut Search<'a>);

const NAMES: u8 = 1;
const MOUNTS: u8 = 2;
const PORTS: u8 = 4;
const RESOURCES: u8 = 8;
const SECURITY: u8 = 16;
const OTHER: u8 = 32;
const ALL: u8 = u8::MAX;

/// The checks that filling a field calls for. Only the common fields are spared any.
fn concerns(field: &str) -> u8 {
    match field {
        "name"
        | "image"
        | "imagePullPolicy"
        | "terminationMessagePath"
        | "terminationMessagePolicy" => 0,
        "env" | "args" | "command" => 0,
        "containers" | "initContainers" => NAMES,
        "volumes" | "volumeMounts" => MOUNTS,
        "ports" => PORTS,
        "resources" => RESOURCES | SECURITY,
        "securityContext" => SECURITY,
        _ => ALL,
    }
}

impl<'a> Search<'a> {
    fn report(&mut self, places: impl Into<Vec<KeyPath>>, reason: impl Into<String>) {
        self.found.push(Clash {
            places: places.into(),
            reason: reason.into(),
        });
    }

    fn filled(&self, fields: &[&str]) -> bool {
        self.merged
            .filled
            .is_none_or(|filled| fields.iter().any(|field| filled.contains(field)))
    }

    /// The containers that we added, and all others too if we filled one of these fields anywhere.
    fn containers_touched(&self, fields: &[&str]) -> impl Iterator<Item = Container<'a>> + use<'a> {
        let (all, mut added) = (self.filled(fields), self.merged.added.iter().peekable());
        pod::containers(self.pod).filter(move |container| {
            all || added
                .next_if(|ours| std::ptr::eq(**ours, container.json))
                .is_some()
        })
    }

    fn pod_fields(&mut self) {
        let pod = self.pod;
        if pod.get("dnsPolicy").text() == "None" && pod.at(&["dnsConfig", "nameservers"]).is_empty()
        {
            self.report(
                [KeyPath::in_pod(&["dnsPolicy"])],
                "dnsPolicy None needs dnsConfig.nameservers",
            );
        }
        let kind = self.merged.workload.kind;
        if self.filled(&["activeDeadlineSeconds"]) && !kind.runs_to_completion() {
            self.report(
                [KeyPath::in_pod(&["activeDeadlineSeconds"])],
                format!("a {kind} cannot have a deadline"),
            );
        }
        if self.filled(&["restartPolicy"]) && pod.get("restartPolicy").is_set() {
            let restarts = pod.get("restartPolicy").text() == "Always";
            if restarts == kind.runs_to_completion() {
                self.report(
                    [KeyPath::in_pod(&["restartPolicy"])],
                    format!("a {kind} cannot have this restartPolicy"),
                );
            }
        }
        const EXCLUSIVE: [(&str, &str); 5] = [
            ("hostPID", "shareProcessNamespace"),
            ("nodeName", "schedulingGates"),
            ("overhead", "runtimeClassName"),
            ("hostnameOverride", "hostNetwork"),
            ("hostnameOverride", "setHostnameAsFQDN"),
        ];
        for (one, other) in EXCLUSIVE {
            if self.filled(&[one, other]) && !pod.get(one).is_zero() && !pod.get(other).is_zero() {
                self.report(
                    [KeyPath::in_pod(&[one]), KeyPath::in_pod(&[other])],
                    format!("{one} and {other} do not go together"),
                );
            }
        }
    }

    fn selector(&mut self) {
        let selector = self.merged.workload.selector();
        if !self.filled(&["labels"]) || selector.get("matchExpressions").is_empty() {
            return;
        }
        let labels = &mut MemberIndex::new(self.merged.template.at(&[METADATA, "labels"]));
        let requirements = Selector::deserialize(selector.to_value())
            .unwrap_or_default()
            .match_expressions;
        for requirement in requirements {
            if requirement.holds(labels) {
                continue;
            }
            let label = KeyPath::new(&[TEMPLATE, METADATA, "labels", &requirement.key]);
            self.report(
                [label],
                "the workload's selector would no longer match its pods",
            );
        }
    }

    fn lifecycles(&mut self) {
        const GRACE: &str = "terminationGracePeriodSeconds";
        for container in self.containers_touched(&[&ONLY_WHILE_RUNNING[..], &[GRACE]].concat()) {
            for field in ONLY_WHILE_RUNNING
                .into_iter()
                .filter(|field| !container.keeps_running() && !container.get(field).is_empty())
            {
                self.report(
                    [KeyPath::in_container(container, &[field])],
                    format!("an init container cannot have a {field}"),
                );
            }
            for hook in shape::HOOKS {
                let sleep = container
                    .json
                    .at(&["lifecycle", hook, "sleep", "seconds"])
                    .as_i64();
                if sleep.is_some_and(|sleep| sleep > self.pod.get(GRACE).as_i64().unwrap_or(30)) {
                    let places = [
                        KeyPath::in_container(container, &["lifecycle", hook]),
                        KeyPath::in_pod(&[GRACE]),
                    ];
                    self.report(
                        places,
                        format!(
                            "the {hook} sleep of {:?} would outlast the grace period",
                            container.name()
                        ),
                    );
                }
            }
            let resizes = container.get("resizePolicy").items();
            if resizes
                .iter()
                .any(|resize| resize.get("restartPolicy").text() == "RestartContainer")
                && self.pod.get("restartPolicy").text() == "Never"
            {
                self.report(
                    [KeyPath::in_container(container, &["resizePolicy"])],
                    "a pod that never restarts cannot restart on a resize",
                );
            }
        }
    }

    fn names(&mut self) {
        for container in self.containers_touched(&[]) {
            let other_list = match container.list {
                ContainerList::Regular | ContainerList::Ephemeral => ContainerList::Init.field(),
                ContainerList::Init => ContainerList::Regular.field(),
            };
            if self
                .lookups
                .index_of(self.pod, other_list, container.name())
                .is_some()
            {
                let places = [
                    KeyPath::in_container(container, &["name"]),
                    KeyPath::in_pod(&[other_list, container.name(), "name"]),
                ];
                self.report(
                    places,
                    format!("two containers would be called {:?}", container.name()),
                );
            }
        }
    }
}
