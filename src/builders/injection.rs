//! Adds a policy's containers and volumes to a pod.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, Volume};
use serde::de::DeserializeOwned;

use super::computed::{self, Computed};
use super::sidecars::{Injected, is_native, prepare_container, prepare_volume};
use crate::engine::draft::Draft;
use crate::expression::{Compiler, InputSet};
use crate::json::{Json, Text};
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::{Invalid, api_defaults, require};
use crate::model::KeyPath;
use crate::model::budget::Share;
use crate::object;

pub struct Injection {
    written: Injected,
    /// This is used as it is if nothing is computed or excepted.
    placement: Placement,
    /// The computed items of each setting, by index.
    sidecars: Vec<(usize, Computed)>,
    init_containers: Vec<(usize, Computed)>,
    volumes: Vec<(usize, Computed)>,
    share: Share,
}

/// The containers in their order, each with its list.
struct Placement {
    /// A piece of a pod spec.
    volumes: Json,
    usual: Vec<(ContainerList, Json)>,
    /// A plain sidecar would keep a Job from finishing.
    for_jobs: Vec<(ContainerList, Json)>,
}

/// The names of the computed items that stand back, each with the reason.
#[derive(Default)]
struct Setbacks {
    containers: BTreeMap<Text, String>,
    volumes: BTreeMap<Text, String>,
}

fn computed_items<T: DeserializeOwned>(
    setting: &str,
    field: &str,
    items: &[Json],
    compiler: &mut Compiler,
) -> Result<Vec<(usize, Computed)>, Invalid> {
    let mut found = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let computed = Computed::compile::<T>(field, item, InputSet::WORKLOAD, compiler);
        let computed = computed.map_err(|fault| fault.under(index).under(setting))?;
        found.extend(computed.map(|computed| (index, computed)));
    }
    Ok(found)
}

/// Kubernetes would make an `emptyDir` of a volume whose source came to nothing.
fn prepare_computed_volume(volume: &Json) -> Result<Json, Invalid> {
    require(volume.members().len() > 1, "", "the volume has no source")?;
    prepare_volume(volume)
}

impl Injection {
    /// `written` is what [`Injected::prepare`] made of the three settings.
    pub fn compile(
        written: Injected,
        [sidecars, init_containers, volumes]: [&[Json]; 3],
        compiler: &mut Compiler,
    ) -> Result<Injection, Invalid> {
        Ok(Injection {
            placement: Placement::of(&written),
            written,
            share: compiler.share,
            sidecars: computed_items::<Container>("sidecars", "containers", sidecars, compiler)?,
            init_containers: computed_items::<Container>(
                "initContainers",
                "containers",
                init_containers,
                compiler,
            )?,
            volumes: computed_items::<Volume>("volumes", "volumes", volumes, compiler)?,
        })
    }

    /// The names of what one of the three settings adds, unless it is among those that the workload is `freed` from.
    pub fn names_in(&self, setting: &str, freed: &[&str]) -> impl Iterator<Item = &str> {
        let items = match setting {
            _ if freed.contains(&setting) => &[][..],
            "sidecars" => &self.written.sidecars,
            "initContainers" => &self.written.init_containers,
            _ => &self.written.volumes,
        };
        items.iter().map(Json::name)
    }

    /// `freed` names the settings that an exception frees the workload from.
    pub fn run(&self, draft: &mut Draft, freed: &[&str]) {
        let computed = [&self.sidecars, &self.init_containers, &self.volumes];
        if freed.is_empty() && computed.iter().all(|items| items.is_empty()) {
            return self.placement.add(draft, &Setbacks::default());
        }
        let scene = computed::scene(draft);
        let mut evaluation = scene.evaluation(self.share);
        let mut resolve = |setting,
                           computed: &[(usize, Computed)],
                           items: &mut Vec<Json>,
                           prepare: fn(&Json) -> _| {
            let mut setbacks = BTreeMap::new();
            if freed.contains(&setting) {
                items.clear();
                return setbacks;
            }
            for (index, computed) in computed {
                match computed.resolve_whole(&mut evaluation, &prepare) {
                    Ok(item) => items[*index] = item,
                    Err(reason) => drop(setbacks.insert(Text::from(items[*index].name()), reason)),
                }
            }
            setbacks
        };
        let mut injected = self.written.clone();
        let mut containers = resolve(
            "sidecars",
            &self.sidecars,
            &mut injected.sidecars,
            prepare_container,
        );
        containers.extend(resolve(
            "initContainers",
            &self.init_containers,
            &mut injected.init_containers,
            prepare_container,
        ));
        let volumes = resolve(
            "volumes",
            &self.volumes,
            &mut injected.volumes,
            prepare_computed_volume,
        );
        injected
            .volumes
            .retain(|volume| !volumes.contains_key(volume.name()));
        Placement::of(&injected).add(
            draft,
            &Setbacks {
                containers,
                volumes,
            },
        );
    }
}

impl Placement {
    fn of(injected: &Injected) -> Placement {
        // Native sidecars start first, since every init container may rely on them.
        let placed = |all_native: bool| {
            let sidecars = injected.sidecars.iter().cloned();
            let (mut native, plain): (Vec<_>, Vec<_>) =
                sidecars.partition(|one| all_native || is_native(one));
            for container in &mut native {
                container.set("restartPolicy", "Always");
            }
            let init = native
                .into_iter()
                .chain(injected.init_containers.iter().cloned());
            let init = init.map(|container| (ContainerList::Init, container));
            let regular = plain.into_iter().map(|one| (ContainerList::Regular, one));
            let mut placed: Vec<_> = init.chain(regular).collect();
            // The merge would do this in every review.
            for (_, container) in &mut placed {
                api_defaults::complete_container(container);
            }
            placed
        };
        Placement {
            volumes: object! {"volumes" => &injected.volumes},
            usual: placed(false),
            for_jobs: placed(true),
        }
    }

    fn add(&self, draft: &mut Draft, setbacks: &Setbacks) {
        let volumes = self.volumes.get("volumes").items().iter();
        let taken: BTreeSet<_> = volumes
            .filter(|volume| !draft.reserve_volume(volume))
            .map(Json::name)
            .collect();
        draft.want_pod(&self.volumes);
        for (name, reason) in &setbacks.volumes {
            draft.stand_back(KeyPath::in_pod(&["volumes", name]), reason);
        }
        let windows = pod::is_windows(draft.pod());
        let containers = if draft.workload().runs_to_completion() {
            &self.for_jobs
        } else {
            &self.usual
        };
        for (list, container) in containers {
            let mut mounted = container.get("volumeMounts").items().iter().map(Json::name);
            let reason = if windows {
                "the pod is for Windows"
            } else if let Some(reason) = setbacks.containers.get(container.name()) {
                reason
            } else if mounted.clone().any(|name| taken.contains(name)) {
                "it would mount a volume of the author's in place of its own"
            } else if mounted.any(|name| setbacks.volumes.contains_key(name)) {
                "a volume that it mounts stood back"
            } else {
                draft.inject(*list, container);
                continue;
            };
            if draft.reserve(*list, container.name()) {
                draft.stand_back(KeyPath::in_pod(&[list.field(), container.name()]), reason);
            }
        }
    }
}
