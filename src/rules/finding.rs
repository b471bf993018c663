//! What a rule looks at, and how it reports.

use std::fmt::Arguments;
use std::hash::{BuildHasher, RandomState};

use super::Place;
use crate::engine::record::is_in_container;
use crate::json::{Json, Text};
use crate::k8s::pod;
use crate::model::Workload;

/// One thing that is wrong. Only those that reach a user are ever put into words.
pub struct Finding<'a> {
    pub rule: &'static str,
    /// The offending value, which is null where something is missing.
    pub place: &'a Place<'a>,
    /// Reads on with "by policy ...".
    pub problem: Arguments<'a>,
    pub fix: &'a str,
}

/// The workload under a rule's eye.
pub struct Inspection<'a> {
    pub workload: &'a Workload<'a>,
    pub template: &'a Place<'a>,
    pub pod: &'a Place<'a>,
    /// Whether a policy adds the container of this name.
    pub is_injected: &'a dyn Fn(&str) -> bool,
}

/// Takes one rule's findings.
pub struct Report<'a> {
    pub(super) rule: &'static str,
    pub(super) sink: &'a mut dyn FnMut(&Finding),
}

impl Report<'_> {
    pub fn add(&mut self, place: &Place, problem: Arguments, fix: &str) {
        (self.sink)(&Finding {
            rule: self.rule,
            place,
            problem,
            fix,
        });
    }

    /// Quotes the value, so it is not for one that could be secret.
    pub fn forbid(&mut self, place: &Place, fix: &str) {
        self.add(place, format_args!("{} is forbidden", place.json()), fix);
    }

    pub fn require(&mut self, place: &Place, what: &str, fix: &str) {
        self.add(place, format_args!("{what} is required"), fix);
    }
}

impl Finding<'_> {
    /// What makes it the same violation in another version of the workload: the rule, the container's name, the
    /// field and the value, but no index. A value in the pod's security context counts once more for each
    /// container that inherits it. The hash is keyed so that no author can aim for a collision.
    pub fn identities(&self, pod: &Json, key: &RandomState) -> Vec<u64> {
        let mut path = self.place.path();
        if is_in_container(&path) {
            path[2] = Text::default();
        }
        let own = key.hash_one((self.rule, &path, canonical(self.place)));
        let inherited = path
            .get(3)
            .filter(|_| path[2] == "securityContext" && path[3] != "sysctls");
        let heirs = inherited.into_iter().flat_map(|field| {
            pod::containers(pod)
                .filter(move |container| container.get("securityContext").get(field).is_null())
        });
        heirs
            .map(|container| key.hash_one((own, container.name())))
            .chain([own])
            .collect()
    }
}

/// serde_json sorts keys.
fn canonical(value: &Json) -> String {
    value.to_value().to_string()
}
