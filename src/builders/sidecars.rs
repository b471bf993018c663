//! The settings for injected containers, and for the volumes that they mount.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Container, Volume};

use super::computed;
use crate::json::Json;
use crate::k8s::{Invalid, fragment, require};
use crate::object;

/// Volumes with this prefix are made by other builders.
pub const OWN_VOLUME_PREFIX: &str = "fitout-";

/// The `sidecars`, `initContainers` and `volumes` settings, as the API server would store them, without what is computed.
#[derive(Clone)]
pub struct Injected {
    pub sidecars: Vec<Json>,
    pub init_containers: Vec<Json>,
    pub volumes: Vec<Json>,
}

/// The checks on load see this in place of an image that is computed.
const STAND_IN_IMAGE: &str = "example.com/computed:1";

/// Prepares containers that are added whole.
pub fn prepare_containers(setting: &str, containers: &[Json]) -> Result<Vec<Json>, Invalid> {
    prepare_each(setting, containers, prepare_container)
}

fn prepare_each(
    setting: &str,
    items: &[Json],
    prepare: fn(&Json) -> Result<Json, Invalid>,
) -> Result<Vec<Json>, Invalid> {
    let prepare = |(index, item)| prepare(item).map_err(|fault| fault.under(index).under(setting));
    items.iter().enumerate().map(prepare).collect()
}

pub fn prepare_container(container: &Json) -> Result<Json, Invalid> {
    let mut prepared = fragment::prepare::<Container>("containers", container)?;
    // Settings arrive with their keys sorted, and people read rendered output.
    prepared
        .members_mut()
        .sort_by_key(|(field, _)| field != "name");
    for field in ["name", "image"] {
        require(prepared.get(field).is_set(), field, "is required")?;
    }
    Ok(prepared)
}

pub(super) fn prepare_volume(volume: &Json) -> Result<Json, Invalid> {
    fragment::prepare::<Volume>("volumes", volume)
}

fn prepare_written_container(container: &Json) -> Result<Json, Invalid> {
    computed::require_written(container, &["name", "restartPolicy"])?;
    let mut container = container.clone();
    if computed::is_computed(container.get("image")) {
        container.set("image", STAND_IN_IMAGE);
    }
    computed::prepare_written(&container, &prepare_container)
}

/// Part of a volume's source cannot be judged, so a computed volume counts as an `emptyDir` on load.
fn prepare_written_volume(volume: &Json) -> Result<Json, Invalid> {
    computed::require_written(volume, &["name"])?;
    if computed::is_computed(volume) {
        prepare_volume(&object! {"name" => volume.get("name")})
    } else {
        prepare_volume(volume)
    }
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
            sidecars: prepare_each("sidecars", sidecars, prepare_written_container)?,
            init_containers: prepare_each(
                "initContainers",
                init_containers,
                prepare_written_container,
            )?,
            volumes: prepare_each("volumes", volumes, prepare_written_volume)?,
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
}
