//! What has to stay as it is once a workload has stored data (promise 7): who owns the data, and where it is mounted.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::engine::held_ids::{HeldIds, goes_with_ids, is_id};
use crate::engine::record::{Addition, Record};
use crate::json::{Json, Text};
use crate::k8s::pod::{self, Container, ContainerList};
use crate::model::path::TEMPLATE;
use crate::model::{KeyPath, Lookups, Workload, is_claim_volume};

/// Many heirs may each take over many mounts. No record has room for as many additions as this.
const MOST_HELD: usize = 30_000;

pub struct StorageLock {
    /// The editable that the data was written under, as far as it is known.
    pub(super) stored: Json,
    data_volumes: HashSet<Text>,
    /// The ids, claims and data mounts that we added.
    pub(super) ours: Vec<Addition>,
    /// The index of each path in `ours`. It is made once a draft asks, when the lock is complete.
    by_path: OnceCell<HashMap<KeyPath, usize>>,
    /// Where we added a claim or a data mount. Nothing else may take such a place.
    data_places: HashSet<KeyPath>,
    pub(super) holds_ids: bool,
    /// This is false for a workload that is made anew, of whose forerunner only the ids are known.
    pub(super) holds_mounts: bool,
    /// Whether `stored` is only the sender's word, which must not shape what a policy adds whole (promise 9).
    pub(super) is_hearsay: bool,
    /// The stored containers that a policy adopts. Anyone may have written them, so they must not shape ours either.
    pub rebuilt: Vec<Text>,
}

impl StorageLock {
    /// The lock on an update of `stored`; `None` if that has no storage.
    pub fn of(
        stored: &Workload,
        record: Option<&Record>,
        incoming: &Workload,
    ) -> Option<StorageLock> {
        if !stored.has_storage() {
            return None;
        }
        let mut lock = StorageLock::empty(stored.editable(), &[stored, incoming]);
        if let Some(record) = record {
            let mut ours = record.additions(&lock.stored);
            ours.retain(|addition| {
                lock.covers(&addition.path, &addition.value) || goes_with_ids(&addition.path)
            });
            lock.ours = ours;
            lock.recall(&record.held);
        }
        if !lock.has_ids() {
            lock.ours.retain(|addition| !goes_with_ids(&addition.path));
        }
        let injected: HashSet<_> = record
            .into_iter()
            .flat_map(Record::containers)
            .cloned()
            .collect();
        lock.follow_renames(incoming.pod(), &injected);
        let places = lock.ours.iter().map(|addition| &addition.path);
        lock.data_places = places
            .filter(|path| !goes_with_ids(path))
            .cloned()
            .collect();
        Some(lock)
    }

    /// The lock on a new workload that brings a record, as an export does.
    pub fn of_restored(workload: &Workload, record: Option<&Record>) -> Option<StorageLock> {
        Some(StorageLock {
            is_hearsay: true,
            ..StorageLock::of(workload, record, workload)?
        })
    }

    /// The lock on a workload that is made over claims whose last user had these ids, which may be none.
    pub fn over_claims(workload: &Workload, ids: &HeldIds) -> StorageLock {
        let mut lock = StorageLock {
            holds_mounts: false,
            ..StorageLock::empty(Json::Null, &[workload])
        };
        lock.adopt(ids, workload.pod());
        lock
    }

    fn empty(stored: Json, versions: &[&Workload]) -> StorageLock {
        let data_volumes = versions.iter().flat_map(|workload| workload.data_volumes());
        StorageLock {
            stored,
            data_volumes: data_volumes.map(Text::from).collect(),
            ours: Vec::new(),
            by_path: OnceCell::new(),
            data_places: HashSet::new(),
            holds_ids: true,
            holds_mounts: true,
            is_hearsay: false,
            rebuilt: Vec::new(),
        }
    }

    /// Holds these ids too, where none is held yet.
    fn recall(&mut self, ids: &HeldIds) {
        let taken: HashSet<_> = self
            .ours
            .iter()
            .map(|addition| addition.path.clone())
            .collect();
        let recalled = ids.additions(self.stored.at(&[TEMPLATE, "spec"]));
        self.ours.extend(
            recalled
                .into_iter()
                .filter(|addition| !taken.contains(&addition.path)),
        );
    }

    /// Holds the ids that a claim remembers. Those of a container that is gone pass to the ones that mount the data.
    pub fn adopt(&mut self, ids: &HeldIds, pod: &Json) {
        let additions = ids.additions(pod);
        let known: HashSet<_> = additions
            .iter()
            .filter_map(|addition| Some(addition.path.container()?.name.clone()))
            .collect();
        let heirs = pod::containers(pod).filter(|container| !known.contains(container.name()));
        let heirs: Vec<_> = heirs
            .filter(|container| self.data_mounts(container.json).next().is_some())
            .collect();
        let (lookups, mut passed_on) = (Lookups::default(), HashSet::new());
        for addition in additions {
            match addition.path.container() {
                Some(place) if lookups.container(pod, place.name).is_none() => {
                    // Only the first of each id could be put back.
                    if !passed_on.insert(Text::from(addition.path.leaf())) {
                        continue;
                    }

                    let passed = |heir: &Container| Addition {
                        path: addition.path.moved_to(heir.list, heir.name()),
                        ..addition.clone()
                    };
                    self.ours.extend(heirs.iter().map(passed));
                }
                _ => self.ours.push(addition),
            }
        }
    }

    /// Lets today's policies decide the ids. The data mounts stay.
    pub fn release_ids(&mut self) {
        self.holds_ids = false;
        self.ours.retain(|addition| !goes_with_ids(&addition.path));
    }

    pub fn has_ids(&self) -> bool {
        self.ours.iter().any(|addition| is_id(&addition.path))
    }

    /// A new container takes over from one that went, if it mounts the same data or if it is the only new one.
    fn follow_renames(&mut self, incoming: &Json, injected: &HashSet<Text>) {
        let stored = self.stored.at(&[TEMPLATE, "spec"]).clone();
        let only_in = |one, other: &Json, list: ContainerList| -> Vec<Container> {
            let others: HashSet<_> = list.containers(other).map(Container::name).collect();
            list.containers(one)
                .filter(|container| {
                    !others.contains(container.name()) && !injected.contains(container.name())
                })
                .collect()
        };
        let mut by_container: HashMap<Text, Vec<Addition>> = HashMap::new();
        for addition in &self.ours {
            if let Some(place) = addition.path.container() {
                by_container
                    .entry(place.name.clone())
                    .or_default()
                    .push(addition.clone());
            }
        }
        for list in ContainerList::ALL {
            let (gone, new) = (
                only_in(&stored, incoming, list),
                only_in(incoming, &stored, list),
            );
            let by_volume: HashMap<&str, Container> = gone
                .iter()
                .flat_map(|old| self.data_mounts(old.json).map(|mount| (mount.name(), *old)))
                .collect();
            for heir in &new {
                let sharing = self
                    .data_mounts(heir.json)
                    .find_map(|mount| by_volume.get(mount.name()));
                if let Some(old) =
                    sharing.or(gone.first().filter(|_| gone.len() == 1 && new.len() == 1))
                {
                    self.pass_on(
                        *old,
                        *heir,
                        by_container.get(old.name()).map_or(&[], Vec::as_slice),
                    );
                }
            }
        }
    }

    fn pass_on(&mut self, old: Container, heir: Container, additions: &[Addition]) {
        let mut renamed = old.json.clone();
        renamed.set("name", heir.name());
        self.stored
            .entry_at(&[TEMPLATE, "spec", heir.list.field()])
            .items_mut()
            .push(renamed);
        let moved = |addition: &Addition| Addition {
            path: addition.path.moved_to(heir.list, heir.name()),
            ..addition.clone()
        };
        let room = MOST_HELD.saturating_sub(self.ours.len());
        self.ours.extend(additions.iter().map(moved).take(room));
    }

    /// Whether putting this value at this place would bear on the data.
    pub(super) fn covers(&self, path: &KeyPath, value: &Json) -> bool {
        let is_mount = match path.list() {
            Some("volumeMounts" | "volumeDevices") => self.is_data_mount(value),
            Some("volumes") => is_claim_volume(value),
            _ => return self.holds_ids && is_id(path),
        };
        self.holds_mounts && (is_mount || self.data_places.contains(path))
    }

    /// The value that a covered place has to keep, or null.
    pub(super) fn value_at(&self, path: &KeyPath, lookups: &Lookups) -> &Json {
        match self.addition_at(path) {
            Some(addition) => &addition.value,
            None => lookups.find(&self.stored, path),
        }
    }

    pub(super) fn addition_at(&self, path: &KeyPath) -> Option<&Addition> {
        let paths = || {
            self.ours
                .iter()
                .map(|addition| addition.path.clone())
                .zip(0..self.ours.len())
        };
        let index = self
            .by_path
            .get_or_init(|| paths().rev().collect())
            .get(path)?;
        self.ours.get(*index)
    }

    pub(super) fn is_data_mount(&self, mount: &Json) -> bool {
        self.data_volumes.contains(mount.name())
    }

    pub(super) fn data_mounts<'c>(&self, container: &'c Json) -> impl Iterator<Item = &'c Json> {
        container
            .get("volumeMounts")
            .items()
            .iter()
            .filter(|mount| self.is_data_mount(mount))
    }
}
