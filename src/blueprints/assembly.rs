//! A pod template, put together from settings. Every fault names the setting that caused it.

use std::collections::HashSet;

use super::Under;
use super::settings::{Map, container_field, pod_field, require_room};
use crate::builders::sidecars::prepare_containers;
use crate::json::Json;
use crate::k8s::shape::{self, List};
use crate::k8s::{Invalid, api_defaults, pod, require};
use crate::{array, object};

const MOST_CONTAINERS: usize = 32;
/// The most variables, mounts or volumes in one list.
pub const MOST_ITEMS: usize = 512;

pub struct Assembly {
    /// The application's own container, which goes first.
    pub main: Json,
    /// The pod spec without it.
    pub pod: Json,
}

pub fn env(name: &str, value: impl Into<Json>) -> Json {
    object! {"name" => name, "value" => value.into()}
}

pub fn env_from_field(name: &str, path: &str) -> Json {
    object! {"name" => name, "valueFrom" => object! {"fieldRef" => object! {"fieldPath" => path}}}
}

/// `kind` is `secret` or `configMap`.
pub fn env_from_key(name: &str, kind: &str, object: &str, key: &str) -> Json {
    let reference = object! {format!("{kind}KeyRef") => object! {"name" => object, "key" => key}};
    object! {"name" => name, "valueFrom" => reference}
}

pub fn mount(volume: &str, path: &str) -> Json {
    object! {"name" => volume, "mountPath" => path}
}

pub fn read_only(mut mount: Json) -> Json {
    mount.set("readOnly", true);
    mount
}

/// A volume of a `secret` or `configMap` that puts each key at its path; with no items, every key.
pub fn object_volume(name: &str, kind: &str, object: &str, items: &[(&str, &str)]) -> Json {
    let items: Json = items
        .iter()
        .map(|(key, path)| object! {"key" => *key, "path" => *path})
        .collect();
    let name_field = if kind == "secret" {
        "secretName"
    } else {
        "name"
    };
    object! {"name" => name, kind => object! {name_field => object, "items" => items}}
}

pub fn projected_volume(name: &str, sources: impl Into<Json>) -> Json {
    object! {"name" => name, "projected" => object! {"sources" => sources.into()}}
}

pub fn empty_volume(name: &str) -> Json {
    object! {"name" => name, "emptyDir" => object! {}}
}

/// Appends to a list of a container or pod spec, unless it has the very same item.
pub fn add(holder: &mut Json, list: &str, mut item: Json) -> Result<(), Invalid> {
    api_defaults::as_stored(list, &mut item)?;
    let items = holder.entry(list).items_mut();
    let rival = List::of(list).and_then(|keyed| {
        let key = keyed.key(&item).into_owned();
        Some((keyed.position(items, &key, 0)?, key))
    });
    match rival {
        Some((index, key)) => require(
            items[index] == item,
            "",
            format!("{list} already has another {key:?}"),
        ),
        None => {
            items.push(item);
            require_room(
                items.len(),
                if shape::is_container_list(list) {
                    MOST_CONTAINERS
                } else {
                    MOST_ITEMS
                },
                list,
            )
        }
    }
}

impl Assembly {
    pub fn new(main: &str) -> Assembly {
        Assembly {
            main: object! {"name" => main},
            pod: object! {},
        }
    }

    /// Sets a field of the main container from a setting.
    pub fn set(
        &mut self,
        setting: &str,
        field: &str,
        value: impl Into<Json>,
    ) -> Result<(), Invalid> {
        container_field(setting, field, value).map(|stored| self.main.set(field, stored))
    }

    /// Sets a field of the pod spec from a setting.
    pub fn set_on_pod(
        &mut self,
        setting: &str,
        field: &str,
        value: impl Into<Json>,
    ) -> Result<(), Invalid> {
        pod_field(setting, field, value).map(|stored| self.pod.set(field, stored))
    }

    pub fn add_env(&mut self, variable: Json) -> Result<(), Invalid> {
        add(&mut self.main, "env", variable)
    }

    /// Extends a variable that is a list, by the tokens that it lacks.
    pub fn merge_env(
        &mut self,
        name: &str,
        separator: char,
        addition: &str,
    ) -> Result<(), Invalid> {
        let existing = self.main.get("env").named(name);
        require(
            existing.get("valueFrom").is_null(),
            "",
            format!("cannot extend {name}, which uses valueFrom"),
        )?;
        let mut value = existing.get("value").text().to_owned();
        let present: HashSet<String> = value
            .split(separator)
            .map(|token| token.trim().into())
            .collect();
        // A JVM option such as --add-opens is repeated on purpose, and a quoted one may span tokens.
        let stands_alone = |token: &str| {
            separator == ','
                || (token.starts_with("-X") || token.starts_with("-D"))
                    && !token.contains(['"', '\''])
        };
        for token in addition
            .split(separator)
            .map(str::trim)
            .filter(|token| !token.is_empty())
        {
            if !(stands_alone(token) && present.contains(token)) {
                value.extend((!value.is_empty()).then_some(separator));
                value.push_str(token);
            }
        }
        match self
            .main
            .get("env")
            .items()
            .iter()
            .position(|variable| variable.name() == name)
        {
            Some(index) => self.main.entry("env").items_mut()[index].set("value", value),
            None if value.is_empty() => {}
            None => return self.add_env(env(name, value)),
        }
        Ok(())
    }

    pub fn add_volume(&mut self, volume: Json) -> Result<(), Invalid> {
        add(&mut self.pod, "volumes", volume)
    }

    pub fn add_mount(&mut self, mount: Json) -> Result<(), Invalid> {
        add(&mut self.main, "volumeMounts", mount)
    }

    /// Adds a volume, and its mount on the main container.
    pub fn attach(&mut self, volume: Json, mount: Json) -> Result<(), Invalid> {
        self.add_volume(volume)?;
        self.add_mount(mount)
    }

    pub fn add_container(&mut self, list: &str, container: Json) -> Result<(), Invalid> {
        let name = container.name();
        let is_free = name != self.main.name() && pod::container(&self.pod, name).is_none();
        require(
            is_free,
            "name",
            format!("the blueprint already has a container {name:?}; rename this one"),
        )?;
        add(&mut self.pod, list, container)
    }

    /// Adds the containers that a setting lists.
    pub fn add_containers(
        &mut self,
        setting: &str,
        list: &str,
        containers: &[Json],
    ) -> Result<(), Invalid> {
        for (index, container) in prepare_containers(setting, containers)?
            .into_iter()
            .enumerate()
        {
            self.add_container(list, container)
                .under(format!("{setting}[{index}]"))?;
        }
        Ok(())
    }

    /// Adds the volumes that a setting lists.
    pub fn add_volumes(&mut self, setting: &str, volumes: &[Json]) -> Result<(), Invalid> {
        for (index, volume) in pod_field(setting, "volumes", volumes.to_vec())?
            .items()
            .iter()
            .enumerate()
        {
            self.add_volume(volume.clone())
                .under(format!("{setting}[{index}]"))?;
        }
        Ok(())
    }

    pub fn into_template(mut self, labels: Map, annotations: Map) -> Json {
        // Explicit, since the API server chooses one before it knows the image of a container that a stub names.
        if self.main.get("imagePullPolicy").is_null() {
            self.main.set(
                "imagePullPolicy",
                api_defaults::pull_policy(self.main.get("image").text()),
            );
        }
        let mut containers = array![self.main];
        containers
            .items_mut()
            .extend_from_slice(self.pod.get("containers").items());
        self.pod.set("containers", containers);
        object! {"metadata" => object! {"labels" => labels, "annotations" => annotations}, "spec" => self.pod}
    }
}
