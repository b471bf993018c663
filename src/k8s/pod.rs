//! Questions that builders and rules ask of a pod spec.

use crate::json::Json;

/// A list of containers in a pod spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ContainerList {
    Init,
    Regular,
    /// What `kubectl debug` adds to a running Pod.
    Ephemeral,
}

impl ContainerList {
    /// Every list of a pod template, in the order in which its containers start.
    pub const ALL: [ContainerList; 2] = [ContainerList::Init, ContainerList::Regular];
    /// Every list that a running Pod can have.
    pub const OF_POD: [ContainerList; 3] = [
        ContainerList::Init,
        ContainerList::Regular,
        ContainerList::Ephemeral,
    ];

    /// The list's field in the pod spec.
    pub const fn field(self) -> &'static str {
        match self {
            ContainerList::Init => "initContainers",
            ContainerList::Regular => "containers",
            ContainerList::Ephemeral => "ephemeralContainers",
        }
    }

    pub fn of(field: &str) -> Option<ContainerList> {
        ContainerList::OF_POD
            .into_iter()
            .find(|list| list.field() == field)
    }

    pub fn containers(self, pod: &Json) -> impl Iterator<Item = Container<'_>> + Clone {
        let items = pod.get(self.field()).items().iter().enumerate();
        items.map(move |(index, json)| Container {
            list: self,
            index,
            json,
        })
    }
}

/// With a container's name after it, the annotation that came before `appArmorProfile`.
pub const APPARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// A container, with its place in the pod spec.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub list: ContainerList,
    pub index: usize,
    pub json: &'a Json,
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.json.name()
    }

    #[inline]
    pub fn get(self, key: &str) -> &'a Json {
        self.json.get(key)
    }

    /// A regular container or a native sidecar: one that may have probes and hooks.
    pub fn keeps_running(self) -> bool {
        self.list == ContainerList::Regular || self.get("restartPolicy").text() == "Always"
    }

    /// A field of the container's security context, or else of the pod's.
    #[inline]
    pub fn effective(self, pod: &'a Json, key: &str) -> &'a Json {
        let own = self.get("securityContext").get(key);
        if own.is_set() {
            own
        } else {
            pod.get("securityContext").get(key)
        }
    }
}

/// The one walk over a pod's containers: the init containers, the regular ones, and then the ephemeral ones.
pub fn containers(pod: &Json) -> impl Iterator<Item = Container<'_>> + Clone {
    let lists = [
        pod.get(ContainerList::Init.field()).items(),
        pod.get(ContainerList::Regular.field()).items(),
        pod.get(ContainerList::Ephemeral.field()).items(),
    ];
    // A decision walks the containers dozens of times, and `flat_map` costs several times as much as this.
    let (mut place, mut next) = (0, 0);
    std::iter::from_fn(move || {
        while next == lists.get(place)?.len() {
            (place, next) = (place + 1, 0);
        }
        let (list, index) = (ContainerList::OF_POD[place], next);
        next += 1;
        let json = &lists[place][index];
        Some(Container { list, index, json })
    })
}

/// The container of this name, in any list.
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

/// The name of the account that the pod runs under.
pub fn service_account(pod: &Json) -> &str {
    let names = ["serviceAccountName", "serviceAccount"].map(|field| pod.get(field).text());
    names
        .into_iter()
        .find(|name| !name.is_empty())
        .unwrap_or("default")
}

/// Whether a container can write to a volume of this source.
pub fn is_writable(volume: &Json) -> bool {
    volume
        .members()
        .iter()
        .all(|(source, settings)| match source.as_str() {
            "secret" | "configMap" | "projected" | "downwardAPI" | "image" => false,
            _ => !settings.get("readOnly").is_true(),
        })
}

/// The images of a pod's containers and image volumes.
pub fn images(pod: &Json) -> impl Iterator<Item = &str> {
    let volumes = pod.get("volumes").items().iter();
    let mounted = volumes.map(|volume| volume.at(&["image", "reference"]));
    let run = containers(pod).map(|container| container.json.get("image"));
    run.chain(mounted).filter_map(Json::as_str)
}
