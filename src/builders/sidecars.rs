//! Injected containers, and the volumes that they mount.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Container, Volume};

use super::Step;
use crate::json::Json;
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::{Invalid, fragment, require};
use crate::model::KeyPath;
use crate::object;

/// Volumes with this prefix are made by other builders.
pub const OWN_VOLUME_PREFIX: &str = "fitout-";

/// The `sidecars`, `initContainers` and `volumes` settings, as the API server would store them.
#[derive(Clone)]
pub struct Injected {
    pub sidecars: Vec<Json>,
    pub init_containers: Vec<Json>,
    pub volumes: Vec<Json>,
}

/// Prepares containers that are added whole.
pub fn prepare_containers(setting: &str, containers: &[Json]) -> Result<Vec<Json>, Invalid> {
    let mut prepared = fragment::prepare_each::<Container>(setting, "containers", containers)?;
    for (index, container) in prepared.iter_mut().enumerate() {
        // Settings arrive with their keys sorted, and people read rendered output.
        container
            .members_mut()
            .sort_by_key(|(field, _)| field != "name");
        for field in ["name", "image"] {
            require(
                container.get(field).is_set(),
                format!("{setting}[{index}].{field}"),
                "is required",
            )?;
        }
    }
    Ok(prepared)
}

pub fn is_native(container: &Json) -> bool {
    container.get("restartPolicy").text() == "Always"
}

impl Injected {
    pub fn prepare(
        sidecars: &[Json],
        init_containers: &[Json],
        volumes: &[Json],
    ) -> Result<Injected, Invalid> {
        let injected = Injected {
            sidecars: prepare_containers("sidecars", sidecars)?,
            init_containers: prepare_containers("initContainers", init_containers)?,
            volumes: fragment::prepare_each::<Volume>("volumes", "volumes", volumes)?,
        };
        let mut names = BTreeSet::new();
        for (setting, containers) in [
            ("sidecars", &injected.sidecars),
            ("initContainers", &injected.init_containers),
        ] {
            for (index, container) in containers.iter().enumerate() {
                let field = |name| format!("{setting}[{index}].{name}");
                require(
                    names.insert(container.name()),
                    field("name"),
                    "another container has this name",
                )?;
                let plain = container.get("restartPolicy").is_null();
                require(
                    plain || is_native(container),
                    field("restartPolicy"),
                    "must be Always, or left out",
                )?;
            }
        }
        let mut volume_names = BTreeSet::new();
        for (index, volume) in injected.volumes.iter().enumerate() {
            let field = format!("volumes[{index}].name");
            require(
                !volume.name().starts_with(OWN_VOLUME_PREFIX),
                &field,
                "the prefix fitout- is reserved",
            )?;
            let is_first = volume_names.insert(volume.name());
            require(is_first, field, "another volume has this name")?;
        }
        Ok(injected)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sidecars
            .iter()
            .chain(&self.init_containers)
            .map(Json::name)
    }

    pub fn compile(self) -> Step {
        let volumes = object! {"volumes" => &self.volumes};
        // Native sidecars start first, since every init container may rely on them.
        let placed = |all_native: bool| {
            let (native, plain): (Vec<_>, Vec<_>) = self
                .sidecars
                .iter()
                .cloned()
                .partition(|c| all_native || is_native(c));
            let mut placed: Vec<(ContainerList, Json)> = Vec::new();
            for mut container in native {
                container.set("restartPolicy", "Always");
                placed.push((ContainerList::Init, container));
            }
            placed.extend(
                self.init_containers
                    .iter()
                    .map(|container| (ContainerList::Init, container.clone())),
            );
            placed.extend(
                plain
                    .into_iter()
                    .map(|container| (ContainerList::Regular, container)),
            );
            placed
        };
        // A plain sidecar would keep a Job from finishing.
        let (usual, for_jobs) = (placed(false), placed(true));
        Box::new(move |draft| {
            let taken: BTreeSet<_> = self
                .volumes
                .iter()
                .filter(|volume| !draft.reserve_volume(volume))
                .map(Json::name)
                .collect();
            draft.want_pod(&volumes);
            let windows = pod::is_windows(draft.pod());
            for (list, container) in if draft.workload().runs_to_completion() {
                &for_jobs
            } else {
                &usual
            } {
                let mut mounts = container.get("volumeMounts").items().iter();
                let reason = if windows {
                    "the pod is for Windows"
                } else if mounts.any(|mount| taken.contains(&mount.name())) {
                    "it would mount a volume of the author's in place of its own"
                } else {
                    draft.inject(*list, container);
                    continue;
                };
                if draft.reserve(*list, container.name()) {
                    draft.stand_back(KeyPath::in_pod(&[list.field(), container.name()]), reason);
                }
            }
        })
    }
}
