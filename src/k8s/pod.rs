//! Questions that builders and rules ask of a pod spec.

use crate::json::Json;

pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];
/// With a container's name after it, the annotation that came before `appArmorProfile`.
pub const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// A container, with its place in the pod spec.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    /// One of [`CONTAINER_LISTS`].
    pub list: &'static str,
    pub index: usize,
    pub json: &'a Json,
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.json.name()
    }

    pub fn get(self, key: &str) -> &'a Json {
        self.json.get(key)
    }

    /// A regular container or a native sidecar: one that may have probes and hooks.
    pub fn keeps_running(self) -> bool {
        self.list == "containers" || self.get("restartPolicy").text() == "Always"
    }

    /// A field of the container's security context, or else of the pod's.
    pub fn effective(self, pod: &'a Json, key: &str) -> &'a Json {
        let own = self.get("securityContext").get(key);
        if own.is_set() {
            own
        } else {
            pod.get("securityContext").get(key)
        }
    }
}

/// The init containers and then the regular ones.
pub fn containers(pod: &Json) -> impl Iterator<Item = Container<'_>> + Clone {
    CONTAINER_LISTS.into_iter().flat_map(move |list| {
        pod.get(list)
            .items()
            .iter()
            .enumerate()
            .map(move |(index, json)| Container { list, index, json })
    })
}

/// The init container or regular one of this name.
pub fn container<'a>(pod: &'a Json, name: &str) -> Option<Container<'a>> {
    containers(pod).find(|container| container.name() == name)
}

/// Whether the pod is marked for Windows nodes, by `os.name` or by its node selector.
pub fn is_windows(pod: &Json) -> bool {
    let selector = pod.get("nodeSelector");
    [
        pod.get("os").get("name"),
        selector.get("kubernetes.io/os"),
        selector.get("beta.kubernetes.io/os"),
    ]
    .iter()
    .any(|os| os.text() == "windows")
}
