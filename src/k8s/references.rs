//! The ConfigMaps and Secrets that a pod reads.

use std::collections::{BTreeMap, BTreeSet};

use super::pod;
use crate::json::{Json, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ConfigKind {
    ConfigMap,
    Secret,
}

impl ConfigKind {
    /// The kind as the API spells it.
    pub fn name(self) -> &'static str {
        match self {
            ConfigKind::ConfigMap => "ConfigMap",
            ConfigKind::Secret => "Secret",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub kind: ConfigKind,
    pub name: Text,
    /// `None` if the pod reads the whole object.
    pub keys: Option<BTreeSet<Text>>,
}

/// One reference for each object, sorted. Volumes that nothing mounts do not count.
pub fn of(pod: &Json) -> Vec<Reference> {
    let mut found: BTreeMap<(ConfigKind, Text), Option<BTreeSet<Text>>> = BTreeMap::new();
    let mut add = |kind, source: &Json| {
        let Some(name) = source
            .get("name")
            .as_str()
            .or(source.get("secretName").as_str())
        else {
            return;
        };
        let named = source
            .get("items")
            .items()
            .iter()
            .chain([source])
            .filter_map(|item| item.get("key").as_str());
        let named: Vec<Text> = named.map(Text::from).collect();
        match found
            .entry((kind, name.into()))
            .or_insert(Some(BTreeSet::new()))
        {
            Some(keys) if !named.is_empty() => keys.extend(named),
            keys => *keys = None,
        }
    };
    let mut mounted = BTreeSet::new();
    for container in pod::containers(pod) {
        mounted.extend(container.get("volumeMounts").items().iter().map(Json::name));
        for source in container
            .get("env")
            .items()
            .iter()
            .map(|variable| variable.get("valueFrom"))
        {
            add(ConfigKind::ConfigMap, source.get("configMapKeyRef"));
            add(ConfigKind::Secret, source.get("secretKeyRef"));
        }
        for source in container.get("envFrom").items() {
            add(ConfigKind::ConfigMap, source.get("configMapRef"));
            add(ConfigKind::Secret, source.get("secretRef"));
        }
    }
    for volume in pod
        .get("volumes")
        .items()
        .iter()
        .filter(|volume| mounted.contains(volume.name()))
    {
        for source in volume
            .at(&["projected", "sources"])
            .items()
            .iter()
            .chain([volume])
        {
            add(ConfigKind::ConfigMap, source.get("configMap"));
            add(ConfigKind::Secret, source.get("secret"));
        }
    }
    found
        .into_iter()
        .map(|((kind, name), keys)| Reference { kind, name, keys })
        .collect()
}
