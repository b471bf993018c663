//! Stored data outlives pods, so its owners and mounts stay as they are once it exists (promise 7).

use std::collections::HashSet;

use super::{Draft, Merge, Rank, Withheld};
use crate::engine::record::{Addition, Record};
use crate::json::{Json, Text};
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::shape;
use crate::model::path::{KeyPath, TEMPLATE};
use crate::model::{Effect, Workload, is_claim_volume};

const IDS: [&str; 3] = ["runAsUser", "runAsGroup", "fsGroup"];
const REASON: &str =
    "the workload has persistent storage, so its ids and data mounts stay as they are";

/// The ids and data mounts of a workload with persistent storage.
pub struct StorageLock {
    stored: Json,
    data_volumes: HashSet<Text>,
    /// The ids, claims and data mounts that we added.
    ours: Vec<Addition>,
    /// Where we added a claim or a data mount. Nothing else may take such a place.
    data_places: HashSet<KeyPath>,
}

impl StorageLock {
    pub fn of(
        stored: &Workload,
        record: Option<&Record>,
        incoming: &Workload,
    ) -> Option<StorageLock> {
        if !stored.has_storage() {
            return None;
        }
        let claims = [stored, incoming].map(|workload| workload.pod().get("volumes").items());
        let claims = claims
            .into_iter()
            .flatten()
            .filter(|volume| is_claim_volume(volume))
            .map(Json::name);
        let templates = stored.claim_templates();
        let data_volumes = claims.chain(templates).map(Text::from).collect();
        let mut held = StorageLock {
            stored: stored.editable(),
            data_volumes,
            ours: Vec::new(),
            data_places: HashSet::new(),
        };
        let additions = record
            .map(|record| record.additions(&held.stored))
            .unwrap_or_default();
        held.ours = additions
            .into_iter()
            .filter(|addition| held.covers(&addition.path, &addition.value))
            .collect();
        held.follow_rename(incoming, record);
        held.data_places = held
            .ours
            .iter()
            .map(|addition| &addition.path)
            .filter(|path| !is_id(path))
            .cloned()
            .collect();
        Some(held)
    }

    /// If one of the author's containers went and one came, the new one takes over the data.
    fn follow_rename(&mut self, incoming: &Workload, record: Option<&Record>) {
        for container_list in ContainerList::ALL {
            let list = container_list.field();
            let only_in = |one: &Json, other: &Json| -> Option<Text> {
                let others = other.get(list).items().iter().map(Json::name);
                let known: HashSet<&str> = others
                    .chain(
                        record
                            .into_iter()
                            .flat_map(Record::containers)
                            .map(Text::as_str),
                    )
                    .collect();
                let mut names = one
                    .get(list)
                    .items()
                    .iter()
                    .map(Json::name)
                    .filter(|name| !known.contains(name));
                names
                    .next()
                    .filter(|_| names.next().is_none())
                    .map(Text::from)
            };
            let stored = self.stored.at(&[TEMPLATE, "spec"]);
            let Some((old, new)) =
                only_in(stored, incoming.pod()).zip(only_in(incoming.pod(), stored))
            else {
                continue;
            };
            let containers = self.stored.entry_at(&[TEMPLATE, "spec", list]).items_mut();
            containers
                .iter_mut()
                .filter(|container| container.name() == old)
                .for_each(|container| container.set("name", &new));
            for Addition { path, .. } in &mut self.ours {
                if path.container_field().is_some_and(|(name, _)| *name == old) {
                    *path = path.moved_to(container_list, &new);
                }
            }
        }
    }

    fn covers(&self, path: &KeyPath, value: &Json) -> bool {
        match path.list() {
            Some("volumeMounts" | "volumeDevices") => self.is_data_mount(value),
            Some("volumes") => is_claim_volume(value),
            _ => is_id(path),
        }
    }

    pub fn has_ids(&self) -> bool {
        self.ours.iter().any(|addition| is_id(&addition.path))
    }

    fn is_data_mount(&self, mount: &Json) -> bool {
        self.data_volumes.contains(mount.name())
    }
}

fn is_id(path: &KeyPath) -> bool {
    path.security_field()
        .is_some_and(|field| IDS.contains(&field))
}

impl Merge<'_> {
    /// False, with a warning, if the value would add or change an id or data mount.
    pub(super) fn storage_allows(&mut self, value: &Json) -> bool {
        let is_held = |held: &&StorageLock| {
            held.covers(&self.path, value) || held.data_places.contains(&self.path)
        };
        let held = self
            .inputs
            .storage
            .filter(|_| self.rank != Rank::Kept)
            .filter(is_held);
        let Some(held) = held else { return true };
        self.asked.insert(self.path.clone());
        let stored = self.path.find(&held.stored);
        let unchanged = stored.is_set() && stored.digest() == value.digest();
        if !unchanged {
            self.has_withheld_user |= self.path.leaf() == "runAsUser";
            self.note(Effect::StoodBack, REASON);
        }
        unchanged
    }

    /// Gives a rebuilt container of ours the ids and data mounts that it had. A new one keeps its own ids.
    pub(super) fn align_with_storage(&mut self, container: &mut Json) {
        let Some(held) = self.inputs.storage else {
            return;
        };
        let before = pod::container(held.stored.at(&[TEMPLATE, "spec"]), container.name())
            .map_or(&crate::json::NULL, |old| old.json);
        let mut changed = false;
        for id in IDS.into_iter().filter(|_| before.is_set()) {
            let (old, new) = (
                before.at(&["securityContext", id]),
                container.at(&["securityContext", id]),
            );
            if old != new {
                let new_is_set = new.is_set();
                changed |= new_is_set;
                container.entry("securityContext").set(id, old);
                if id == "runAsUser" && old.is_zero() && new_is_set {
                    container.entry("securityContext").set(
                        "runAsNonRoot",
                        before.at(&["securityContext", "runAsNonRoot"]),
                    );
                }
            }
        }
        let data_mounts = |container: &Json| -> Vec<Json> {
            container
                .get("volumeMounts")
                .items()
                .iter()
                .filter(|mount| held.is_data_mount(mount))
                .cloned()
                .collect()
        };
        let (old, new) = (data_mounts(before), data_mounts(container));
        if old
            .iter()
            .map(Json::digest)
            .ne(new.iter().map(Json::digest))
        {
            changed = true;
            let is_taken = |mount: &Json| {
                old.iter()
                    .any(|kept| shape::mount_path(kept) == shape::mount_path(mount))
            };
            let others = container
                .get("volumeMounts")
                .items()
                .iter()
                .filter(|m| !held.is_data_mount(m) && !is_taken(m));
            let mounts: Json = others.chain(&old).collect();
            container.set(
                "volumeMounts",
                Some(mounts).filter(|mounts| !mounts.is_empty()),
            );
        }
        if changed {
            self.note(Effect::Kept, REASON);
        }
    }
}

impl<'a> Draft<'a> {
    /// Before the builders, which decide by the ids that they see.
    pub(super) fn keep_held_ids(&mut self) {
        for addition in self.held().iter().filter(|addition| is_id(&addition.path)) {
            self.keep(addition);
        }
    }

    /// After the builders, so that the mounts which they still want keep their usual order.
    pub(super) fn keep_held_mounts(&mut self) {
        for addition in self.held() {
            if !is_id(&addition.path) {
                self.keep(addition);
            }
            let is_authors = addition.path.find(self.merge.inputs.author).is_set();
            let is_there = addition.path.find(&self.editable).is_set();
            if is_there && !is_authors && !self.merge.asked.contains(&addition.path) {
                self.set_current_policy(&addition.policy, Rank::Kept);
                self.merge.path.clone_from(&addition.path);
                self.merge.note(Effect::Kept, REASON);
            }
        }
    }

    /// Where a user was withheld, `runAsNonRoot` goes too, or the kubelet would refuse an image that runs as root.
    pub(super) fn non_root_without_user(&self) -> Withheld {
        if !self.merge.has_withheld_user {
            return Withheld::new();
        }
        let userless = pod::containers(self.pod())
            .filter(|container| container.effective(self.pod(), "runAsUser").is_null());
        let userless: HashSet<&str> = userless.map(|container| container.name()).collect();
        let lacks_user = |path: &KeyPath| match path.container() {
            Some(place) => userless.contains(place.name.as_str()),
            None => !userless.is_empty(),
        };
        let fills = self
            .merge
            .fills
            .iter()
            .filter(|fill| fill.path.leaf() == "runAsNonRoot" && lacks_user(&fill.path));
        fills
            .map(|fill| ((fill.policy.clone(), fill.path.clone()), REASON.into()))
            .collect()
    }

    fn held(&self) -> &'a [Addition] {
        self.merge.inputs.storage.map_or(&[], |held| &held.ours)
    }
}
