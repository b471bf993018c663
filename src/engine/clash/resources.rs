//! Requests and limits.

use std::collections::HashMap;

use super::Search;
use crate::json::{Json, NULL};
use crate::k8s::pod::{self, Container};
use crate::k8s::quantity::Quantity;
use crate::model::path::KeyPath;

/// A container that speaks of some resource.
struct Share<'a> {
    container: Container<'a>,
    /// The author's version of the container, or null.
    original: &'a Json,
}

/// The last `-Xmx` among JVM flags.
fn max_heap(flags: &str) -> Option<Quantity> {
    // The search from the end is slow to set up, and few texts have the flag.
    if !flags.contains("-Xmx") {
        return None;
    }
    let size = flags.rsplit_once("-Xmx")?.1.split_whitespace().next()?;
    let binary = if size.ends_with(|c: char| c.is_ascii_alphabetic()) {
        "i"
    } else {
        ""
    };
    format!("{}{binary}", size.to_ascii_uppercase())
        .parse()
        .ok()
}

impl<'a> Search<'a> {
    fn stated<'j>(&self, resources: &'j Json, side: &str, name: &str) -> &'j Json {
        self.lookups.member(resources.get(side), name)
    }

    fn amount(&self, resources: &Json, side: &str, name: &str) -> Option<i128> {
        crate::k8s::resources::nanos(self.stated(resources, side, name))
    }

    /// The containers that speak of each resource, in the order in which they start.
    fn shares(&self) -> HashMap<&'a str, Vec<Share<'a>>> {
        let mut shares: HashMap<_, Vec<Share>> = HashMap::new();
        for (container, original) in with_originals(self.pod, self.merged.author.get("spec")) {
            let sides = ["requests", "limits"]
                .map(|side| container.json.at(&["resources", side]).members());
            for (name, _) in sides.into_iter().flatten() {
                let sharing = shares.entry(name.as_str()).or_default();
                if sharing
                    .last()
                    .is_none_or(|last| !std::ptr::eq(last.container.json, container.json))
                {
                    sharing.push(Share {
                        container,
                        original,
                    });
                }
            }
        }
        shares
    }

    pub(super) fn resources(&mut self) {
        let author = self.merged.author.get("spec");
        let all = self.filled(&["resources"]);
        for (container, original) in
            with_originals(self.pod, author).filter(|(_, original)| all || original.is_null())
        {
            let resources = container.get("resources");
            let authors = original.get("resources");
            if resources != authors {
                self.pair(resources, authors, &|steps| {
                    KeyPath::in_container(container, &[&["resources"], steps].concat())
                });
            }
            self.heap(container);
            for claim in resources.get("claims").items() {
                if self
                    .lookups
                    .index_of(self.pod, "resourceClaims", claim.name())
                    .is_none()
                {
                    let place =
                        KeyPath::in_container(container, &["resources", "claims", claim.name()]);
                    self.report(
                        [place],
                        format!("the pod has no resource claim {:?}", claim.name()),
                    );
                }
            }
        }
        let resources = self.pod.get("resources");
        if !resources.is_empty() {
            self.pair(resources, author.get("resources"), &|steps| {
                KeyPath::in_pod(&[&["resources"], steps].concat())
            });
            let shares = self.shares();
            for side in ["requests", "limits"] {
                for (name, _) in resources.get(side).members() {
                    let sharing = shares.get(name.as_str()).map_or(&[][..], Vec::as_slice);
                    self.pod_budget(resources, side, name, sharing);
                }
            }
        }
    }

    /// A JVM that may grow past the memory limit is killed when it does.
    fn heap(&mut self, container: Container) {
        let Some(limit) = self.amount(container.get("resources"), "limits", "memory") else {
            return;
        };
        let arguments = ["command", "args"]
            .into_iter()
            .flat_map(|field| container.get(field).items());
        if arguments
            .filter_map(|argument| max_heap(argument.text()))
            .any(|heap| heap.nanos() > limit)
        {
            let place = KeyPath::in_container(container, &["resources", "limits", "memory"]);
            self.report(
                [place],
                "the memory limit would be below the heap in the container's command",
            );
        }
        for variable in container.get("env").items() {
            if max_heap(variable.get("value").text()).is_some_and(|heap| heap.nanos() > limit) {
                let places = [
                    KeyPath::in_container(container, &["env", variable.name()]),
                    KeyPath::in_container(container, &["resources", "limits", "memory"]),
                ];
                self.report(
                    places,
                    format!(
                        "the memory limit would be below the heap in {}",
                        variable.name()
                    ),
                );
            }
        }
    }

    fn pair(&mut self, resources: &Json, authors: &Json, place: &dyn Fn(&[&str]) -> KeyPath) {
        let names = || {
            ["requests", "limits"].into_iter().flat_map(|side| {
                resources
                    .get(side)
                    .members()
                    .iter()
                    .map(move |(name, _)| (side, name))
            })
        };
        if names().all(|(_, name)| name != "cpu" && name != "memory") {
            for (side, name) in names().filter(|(_, name)| name.starts_with("hugepages-")) {
                self.report(
                    [place(&[side, name])],
                    "huge pages need cpu or memory beside them",
                );
            }
        }
        for (name, _) in resources.get("requests").members() {
            let (request, limit) = (
                self.amount(resources, "requests", name),
                self.amount(resources, "limits", name),
            );
            let both = || [place(&["requests", name]), place(&["limits", name])];
            if self.stated(authors, "limits", name).is_set()
                && self.stated(authors, "requests", name).is_null()
                && request != limit
            {
                self.report(
                    [place(&["requests", name])],
                    "the author set a limit, which Kubernetes uses as the request",
                );
            } else if request
                .zip(limit)
                .is_some_and(|(request, limit)| request > limit)
            {
                self.report(both(), format!("the {name} request would exceed its limit"));
            } else if request != limit
                && (name.starts_with("hugepages-")
                    || name.contains('/') && !name.contains("kubernetes.io/"))
            {
                self.report(both(), format!("{name} needs a limit equal to its request"));
            }
        }
    }

    /// Pod-level resources must cover the containers'.
    fn pod_budget(&mut self, budget: &Json, side: &str, name: &str, shares: &[Share]) {
        let Some(most) = self.amount(budget, side, name) else {
            return;
        };
        let pod_place = KeyPath::in_pod(&["resources", side, name]);
        let (mut running, mut peak) = (0_i128, 0_i128);
        let (mut filled, mut added) = (Vec::new(), Vec::new());
        for &Share {
            container,
            original,
        } in shares
        {
            let resources = container.get("resources");
            let limit = self.amount(resources, "limits", name);
            if side == "limits" && limit.is_some_and(|limit| limit > most) {
                let places = [
                    pod_place.clone(),
                    KeyPath::in_container(container, &["resources", "limits", name]),
                ];
                self.report(
                    places,
                    format!("a container's {name} limit would exceed the pod's"),
                );
            }
            let Some(request) = self.amount(resources, "requests", name).or(limit) else {
                continue;
            };
            let from = if self.stated(resources, "requests", name).is_set() {
                "requests"
            } else {
                "limits"
            };
            if self.stated(original.get("resources"), from, name).is_null() {
                let ours = if original.is_set() {
                    &mut filled
                } else {
                    &mut added
                };
                ours.push(KeyPath::in_container(container, &["resources", from, name]));
            }
            peak = peak.max(running.saturating_add(request));
            if container.keeps_running() {
                running = running.saturating_add(request);
            }
        }
        if peak > most {
            let reason =
                format!("the containers would ask for more {name} than the pod's {side} allow");
            // All fills give way at once, since a round for each would take quadratic time. Sidecars go last.
            if filled.is_empty() {
                added.push(pod_place);
                return self.report(added, reason);
            }
            for place in filled {
                self.report([pod_place.clone(), place], &reason);
            }
        }
    }
}

/// Each container, with the author's version of it; null for one of ours.
fn with_originals<'a>(
    pod: &'a Json,
    author: &'a Json,
) -> impl Iterator<Item = (Container<'a>, &'a Json)> {
    let mut authors = pod::containers(author).peekable();
    pod::containers(pod).map(move |container| {
        (
            container,
            authors
                .next_if(|original| original.name() == container.name())
                .map_or(&NULL, |found| found.json),
        )
    })
}
