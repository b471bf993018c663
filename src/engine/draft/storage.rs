//! How a draft heeds a [`StorageLock`].

use std::collections::HashSet;

use super::{Draft, Merge, Rank, Withheld};
use crate::engine::held_ids::{HeldIds, IDS, goes_with_ids, is_id};
use crate::engine::record::Addition;
use crate::json::Json;
use crate::k8s::{pod, shape};
use crate::model::path::{KeyPath, TEMPLATE};
use crate::model::{Effect, is_claim_volume};

const REASON: &str =
    "the workload has persistent storage, so its ids and data mounts stay as they are";

impl Merge<'_> {
    /// Whether a container of this rank is built as for a new workload, since anyone can forge a restore.
    fn ignores_storage(&self, rank: Rank) -> bool {
        matches!(rank, Rank::Cluster | Rank::Namespaced)
            && self.inputs.storage.is_some_and(|held| held.is_hearsay)
    }

    fn ignores_storage_in(&self, container: &str, rank: Rank) -> bool {
        let mut rebuilt = self.inputs.storage.iter().flat_map(|held| &held.rebuilt);
        self.ignores_storage(rank) || rebuilt.any(|name| name == container)
    }

    fn ignores_storage_at(&self, path: &KeyPath) -> bool {
        let added = path
            .container()
            .and_then(|place| self.added.get_key_value(place.name));
        added.is_some_and(|(name, (_, rank))| self.ignores_storage_in(name, *rank))
    }

    /// False, with a warning, if the value would add or change an id or data mount.
    pub(super) fn storage_allows(&mut self, value: &Json) -> bool {
        let Some(held) = self
            .inputs
            .storage
            .filter(|held| held.covers(&self.path, value))
        else {
            return true;
        };
        if self.ignores_storage_at(&self.path) {
            return true;
        }
        // A blueprint stands for the author, who may give a new workload any ids.
        if self.rank == Rank::Kept || self.rank == Rank::Blueprint && !held.holds_mounts {
            return true;
        }
        self.asked.insert(self.path.clone());
        let stored = held.value_at(&self.path, &self.lookups);
        let unchanged = stored.is_set() && stored.digest() == value.digest();
        if !unchanged {
            self.has_withheld_user |= self.path.leaf() == "runAsUser";
            self.note(Effect::StoodBack, REASON);
        }
        unchanged
    }

    /// Gives a rebuilt container of ours the ids and data mounts that it had. A new one keeps its own ids.
    pub(super) fn align_with_storage(&mut self, container: &mut Json) {
        let Some(held) = self.inputs.storage.filter(|held| held.holds_mounts) else {
            return;
        };
        if self.ignores_storage_in(container.name(), self.rank) {
            return;
        }
        let before = self
            .lookups
            .container(held.stored.at(&[TEMPLATE, "spec"]), container.name())
            .map_or(&crate::json::NULL, |old| old.json);
        let mut changed = false;
        for id in IDS
            .into_iter()
            .filter(|_| held.holds_ids && before.is_set())
        {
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
        let data_mounts =
            |container: &Json| -> Vec<Json> { held.data_mounts(container).cloned().collect() };
        let (old, new) = (data_mounts(before), data_mounts(container));
        if old
            .iter()
            .map(Json::digest)
            .ne(new.iter().map(Json::digest))
        {
            changed = true;
            let taken: HashSet<_> = old.iter().map(shape::mount_path).collect();
            let is_taken = |mount: &Json| taken.contains(shape::mount_path(mount));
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
    /// Puts the held ids back. This runs before the builders, which decide by the ids that they see.
    pub(super) fn keep_held_ids(&mut self) {
        for addition in self
            .held()
            .iter()
            .filter(|addition| goes_with_ids(&addition.path))
        {
            self.keep(addition);
        }
    }

    /// Puts the held mounts back. This runs after the builders, so that the mounts which they still want keep their usual order.
    pub(super) fn keep_held_mounts(&mut self) {
        for addition in self
            .held()
            .iter()
            .filter(|addition| !goes_with_ids(&addition.path))
        {
            self.keep(addition);
        }
        for addition in self.held() {
            let is_there = || self.lookups().find(&self.editable, &addition.path).is_set();
            if (is_id(&addition.path) || !goes_with_ids(&addition.path))
                && !self.merge.asked.contains(&addition.path)
                && !self.is_authors(&addition.path)
                && is_there()
            {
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

    /// Whether a restore holds a claim under the name of a volume of ours that is neither a claim nor scratch space.
    pub(super) fn restores_claim_over(&self, ours: &Json) -> bool {
        let place = KeyPath::in_pod(&["volumes", ours.name()]);
        self.merge.ignores_storage(self.merge.rank)
            && !is_claim_volume(ours)
            && ours.get("emptyDir").is_null()
            && self.holds(&place)
    }

    /// Whether the value at this place is a held one of ours.
    pub fn holds(&self, place: &KeyPath) -> bool {
        let lock = self.merge.inputs.storage;
        lock.is_some_and(|lock| lock.addition_at(place).is_some()) && !self.is_authors(place)
    }

    fn is_authors(&self, place: &KeyPath) -> bool {
        self.lookups()
            .find(self.merge.inputs.author, place)
            .is_set()
    }

    /// The held ids that the author's own have displaced.
    pub(super) fn displaced_ids(&self) -> HeldIds {
        let is_displaced = |addition: &&Addition| self.is_authors(&addition.path);
        HeldIds::of(self.held().iter().filter(is_displaced))
    }

    fn held(&self) -> &'a [Addition] {
        self.merge.inputs.storage.map_or(&[], |held| &held.ours)
    }
}
