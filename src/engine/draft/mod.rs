//! A pod template in the making. Builders read it and say what they want; only the merge changes it.

mod budget;
mod env_from;
mod merge;
mod reserving;
mod settle;
mod storage;
mod storage_lock;
#[cfg(test)]
pub mod testing;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::clash::Clash;
use super::manifest::Manifest;
use super::record::Addition;
use crate::json::{FieldPath, Json, NULL, Text};
use crate::k8s::pod::{self, Container, ContainerList};
use crate::k8s::shape::List;
use crate::model::facts::Facts;
use crate::model::path::{KeyPath, METADATA, TEMPLATE};
use crate::model::view::View;
use crate::model::{Effect, KeyIndex, Lookups, Note, PolicyId, RuleId, Violation, Workload};
use crate::object;
use budget::Budget;
use env_from::EnvSources;
pub use settle::{Built, settle};
pub use storage_lock::StorageLock;

/// What a draft starts from.
pub struct DraftInputs<'a> {
    pub workload: &'a Workload<'a>,

    /// The editable without our additions.
    pub author: &'a Json,
    /// The workload with the author's part, as expressions see it.
    pub view: &'a View<'a>,
    /// The editable that is stored, or else the incoming one.
    pub previous: &'a Json,
    pub manifest: &'a Manifest<'a>,
    /// What must stay as it is, once the workload has stored data.
    pub storage: Option<&'a StorageLock>,
    pub facts: &'a Facts<'a>,
    /// An update that leaves the template alone must not wait for a registry.
    pub looks_up_images: bool,
    /// Whether to also note the defaults that the author or another policy simply got to first.
    pub explains: bool,
}

/// Whose want this is. In a clash the last of these gives way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// An earlier addition that must stay.
    Kept,
    Blueprint,
    Cluster,
    Namespaced,
}

/// One value that the merge has put in.
struct Fill {
    path: KeyPath,
    policy: PolicyId,
    rank: Rank,
    digest: u32,
}

/// Fills that clashed in an earlier round, by policy and path, with the reason.
type Withheld = HashMap<(PolicyId, KeyPath), String>;

pub struct Draft<'a> {
    editable: Json,
    merge: Merge<'a>,
    violations: Vec<Violation>,
    blueprint: Option<PolicyId>,
    /// The clashes that builders have found.
    raised: Vec<Clash>,
    /// Whether a policy has said that the platform gives every container a user.
    pub platform_assigns_ids: bool,
    /// The topology keys that must wait for every policy's affinity, each with its policy and that one's rank.
    deferred_spread: Vec<(PolicyId, Rank, Text)>,
    /// The paths of the first so many fills. It catches up when it is asked.
    filled: RefCell<(usize, HashSet<KeyPath>)>,
}

/// The merge's state: all of a draft but the tree that it edits.
struct Merge<'a> {
    inputs: &'a DraftInputs<'a>,
    withheld: &'a Withheld,
    policy: PolicyId,
    rank: Rank,
    /// The pod's security context as far as it outranks the current policy, which must not shadow it.
    outranking: Json,
    path: KeyPath,
    fills: Vec<Fill>,
    /// The containers that we added, each with its policy and that one's rank.
    added: BTreeMap<Text, (PolicyId, Rank)>,
    were_empty: Vec<KeyPath>,
    /// The places that later wants must keep out of, each with the policy that sealed it.
    sealed: Vec<(KeyPath, PolicyId)>,
    /// Whether stored data has kept a user id out.
    has_withheld_user: bool,
    /// The held places that some policy still has a want for.
    asked: HashSet<KeyPath>,
    /// The fields at their API default that we have filled.
    replaced: HashSet<KeyPath>,
    notes: Vec<Note>,
    budget: Budget,
    env_sources: EnvSources,
    /// For the long lists and maps of the draft, which grow.
    indexes: HashMap<KeyPath, KeyIndex>,
    /// For the trees that stay as they are.
    lookups: Lookups,
}

impl<'a> Draft<'a> {
    fn new(inputs: &'a DraftInputs<'a>, withheld: &'a Withheld, budget: Budget) -> Self {
        let merge = Merge {
            inputs,
            withheld,
            policy: PolicyId::Cluster(Text::default()),
            rank: Rank::Kept,
            outranking: inputs
                .author
                .at(&[TEMPLATE, "spec", "securityContext"])
                .clone(),
            path: KeyPath::new(&[]),
            fills: Vec::with_capacity(16),
            added: BTreeMap::new(),
            were_empty: Vec::new(),
            sealed: Vec::new(),
            has_withheld_user: false,
            asked: HashSet::new(),
            replaced: HashSet::new(),
            notes: Vec::new(),
            budget,
            env_sources: EnvSources::default(),
            indexes: HashMap::new(),
            lookups: Lookups::default(),
        };
        Draft {
            editable: inputs.author.clone(),
            merge,
            violations: Vec::new(),
            blueprint: None,
            raised: Vec::new(),
            platform_assigns_ids: false,
            deferred_spread: Vec::new(),
            filled: RefCell::default(),
        }
    }

    /// Says whose wants follow.
    pub fn set_current_policy(&mut self, policy: &PolicyId, rank: Rank) {
        (self.merge.policy, self.merge.rank) = (policy.clone(), rank);
    }

    /// Whether the wants that follow are a blueprint's.
    pub fn is_blueprints_turn(&self) -> bool {
        self.merge.rank == Rank::Blueprint
    }

    /// Notes in the record that the template is this policy's blueprint.
    pub fn mark_blueprint(&mut self, policy: &PolicyId) {
        self.blueprint = Some(policy.clone());
    }

    pub fn has_blueprint(&self) -> bool {
        self.blueprint.is_some()
    }

    /// Keeps later policies from overriding the pod's security context, as it now is, on a container.
    pub fn protect_pod_security(&mut self) {
        self.merge.outranking = self.pod().get("securityContext").clone();
    }

    pub fn inputs(&self) -> &'a DraftInputs<'a> {
        self.merge.inputs
    }

    pub fn facts(&self) -> &'a Facts<'a> {
        self.merge.inputs.facts
    }

    /// The pod spec as the author wrote it.
    pub fn authors_pod(&self) -> &'a Json {
        self.merge.inputs.author.at(&[TEMPLATE, "spec"])
    }

    pub fn workload(&self) -> &'a Workload<'a> {
        self.merge.inputs.workload
    }

    /// The template as merged so far.
    pub fn template(&self) -> &Json {
        self.editable.get(TEMPLATE)
    }

    /// The pod spec as merged so far.
    pub fn pod(&self) -> &Json {
        self.template().get("spec")
    }

    pub fn owner_references(&self) -> &Json {
        self.editable.get(METADATA).get("ownerReferences")
    }

    /// Whether a policy injected this container. A blueprint's containers stand for the author's.
    pub fn is_injected(&self, name: &str) -> bool {
        self.merge
            .added
            .get(name)
            .is_some_and(|(_, rank)| *rank != Rank::Blueprint)
    }

    /// Calls `fit` for each container that today's policies inject, with that one's policy as the current one.
    pub fn for_each_injected(&mut self, mut fit: impl FnMut(&mut Draft, Container)) {
        if self.merge.added.is_empty() {
            return;
        }
        let pod = self.pod().clone();
        for container in pod::containers(&pod) {
            if let Some((policy, rank @ (Rank::Cluster | Rank::Namespaced))) =
                self.merge.added.get(container.name()).cloned()
            {
                self.set_current_policy(&policy, rank);
                fit(self, container);
            }
        }
    }

    /// Whether a policy has added anything, or has left something to add.
    pub fn has_fills(&self) -> bool {
        !self.merge.fills.is_empty() || !self.deferred_spread.is_empty()
    }

    pub fn has_filled(&self, place: &KeyPath) -> bool {
        let (seen, paths) = &mut *self.filled.borrow_mut();
        paths.extend(
            self.merge.fills[*seen..]
                .iter()
                .map(|fill| fill.path.clone()),
        );
        *seen = self.merge.fills.len();
        paths.contains(place)
    }

    /// For searches in trees other than the draft's own.
    pub fn lookups(&self) -> &Lookups {
        &self.merge.lookups
    }

    /// Whether the draft has passed a limit, so that nothing more is added.
    pub fn is_over_budget(&self) -> bool {
        self.merge.budget.passed.is_some()
    }

    /// The index of an item in a list of the pod spec.
    pub fn index_of(&mut self, field: &'static str, key: &str) -> Option<usize> {
        let authors = self.authors_pod().get(field).items().len();
        let items = self.editable.at(&[TEMPLATE, "spec", field]).items();
        self.merge.path.reset(&[TEMPLATE, "spec", field]);
        self.merge
            .item_position(List::of(field)?, items, authors, key)
    }

    fn container_named(&mut self, name: &str) -> Option<(ContainerList, usize)> {
        let mut lists = ContainerList::ALL.into_iter();
        lists.find_map(|list| Some((list, self.index_of(list.field(), name)?)))
    }

    /// Makes the first of today's policies that filled this field of the pod spec the current one. Returns
    /// whether there is one.
    pub fn resume_filler_of(&mut self, field: &str) -> bool {
        let is_in_field = |fill: &&Fill| {
            fill.path
                .below_pod()
                .and_then(<[Text]>::first)
                .is_some_and(|own| own == field)
        };
        let filler = self
            .merge
            .fills
            .iter()
            .filter(is_in_field)
            .find(|fill| fill.rank != Rank::Kept);
        let Some((policy, rank)) = filler.map(|fill| (fill.policy.clone(), fill.rank)) else {
            return false;
        };
        self.set_current_policy(&policy, rank);
        true
    }

    /// Says that the values at these places cannot stand together. The weakest fill among them is withheld.
    pub fn clash(&mut self, places: impl Into<Vec<KeyPath>>, reason: impl Into<String>) {
        self.raised.push(Clash {
            places: places.into(),
            reason: reason.into(),
        });
    }

    /// Has an injected container stand back whole.
    pub fn withhold(&mut self, container: Container, reason: impl Into<String>) {
        self.clash([KeyPath::in_container(container, &["name"])], reason);
    }

    /// Replaces the `resources` of a container that [`Draft::for_each_injected`] has given. It is recorded whole.
    pub fn resize_injected(&mut self, container: Container, resources: Json) {
        let list = self
            .editable
            .entry_at(&[TEMPLATE, "spec", container.list.field()]);
        list.items_mut()[container.index].set("resources", resources);
    }

    /// Leaves a topology key of the current policy's for [`Draft::resume_spreading`].
    pub fn defer_spreading(&mut self, key: &str) {
        self.deferred_spread
            .push((self.merge.policy.clone(), self.merge.rank, key.into()));
    }

    /// The deferred topology keys, each once. The first one's policy becomes the current one.
    pub fn resume_spreading(&mut self) -> BTreeSet<Text> {
        let deferred = std::mem::take(&mut self.deferred_spread);
        if let Some((policy, rank, _)) = deferred.first() {
            self.set_current_policy(policy, *rank);
        }
        deferred.into_iter().map(|(_, _, key)| key).collect()
    }

    /// Wants a piece of the pod's `affinity`, which is otherwise filled whole.
    pub fn want_in_affinity(&mut self, fragment: &Json) {
        self.want(&[TEMPLATE, "spec", "affinity"], fragment);
        if self.pod().get("affinity").is_null() {
            self.editable
                .entry_at(&[TEMPLATE, "spec"])
                .remove("affinity");
        }
    }

    /// Wants a piece of a pod template, in the form that the API server stores (see `fragment::prepare`).
    /// A container in it is merged into one of the same name, or else added.
    pub fn want_template(&mut self, fragment: &Json) {
        self.want(&[TEMPLATE], fragment);
    }

    /// Wants a piece of a pod spec.
    pub fn want_pod(&mut self, fragment: &Json) {
        self.want(&[TEMPLATE, "spec"], fragment);
    }

    /// Wants `labels` or `ownerReferences` on the workload itself.
    pub fn want_metadata(&mut self, fragment: &Json) {
        self.want(&[METADATA], fragment);
    }

    fn want(&mut self, keys: &[&'static str], fragment: &Json) {
        self.merge.path.reset(keys);
        let author = self.merge.inputs.author.at(keys);
        self.merge
            .fields(self.editable.entry_at(keys), author, fragment);
    }

    /// Wants a piece of a container, for each container that `choose` gives one for.
    pub fn want_containers(&mut self, mut choose: impl FnMut(&Draft, Container) -> Option<Json>) {
        let wants: Vec<_> = pod::containers(self.pod())
            .filter_map(|container| {
                Some((container.list, container.index, choose(self, container)?))
            })
            .collect();
        for (list, index, fragment) in wants {
            self.want_at(list, index, &fragment);
        }
    }

    /// Wants a piece of one container, which must be at its index in this draft.
    pub fn want_container(&mut self, container: Container, fragment: &Json) {
        self.want_at(container.list, container.index, fragment);
    }

    fn want_at(&mut self, list: ContainerList, index: usize, fragment: &Json) {
        let authors = self.authors_pod().get(list.field()).items();
        let keys = [TEMPLATE, "spec", list.field()];
        let containers = self.editable.entry_at(&keys).items_mut();
        let ours_before = match list {
            ContainerList::Init => containers.len().saturating_sub(authors.len()),
            ContainerList::Regular | ContainerList::Ephemeral => 0,
        };
        let container = &mut containers[index];
        let original = index
            .checked_sub(ours_before)
            .and_then(|index| authors.get(index));
        self.merge.path.reset(&keys);
        self.merge.path.push(container.name().into());
        self.merge
            .fields(container, original.unwrap_or(&NULL), fragment);
    }

    /// Wants a piece of the `emptyDir` of one of the author's volumes, which are otherwise left whole.
    pub fn want_in_empty_dir(&mut self, volume: &str, fragment: &Json) {
        let authors = self.authors_pod();
        let Some(index) = self.lookups().index_of(authors, "volumes", volume) else {
            return;
        };
        // Kubernetes makes an `emptyDir` of a volume with nothing but a name, and a file must get the same record.
        let mut original = authors.get("volumes").items()[index].clone();
        if original
            .members()
            .iter()
            .all(|(field, value)| field == "name" || value.is_null())
        {
            original.set("emptyDir", object! {});
        }
        if original.get("emptyDir").is_set() {
            let keys = [TEMPLATE, "spec", "volumes"];
            self.merge.path.reset(&keys);
            self.merge.path.push(volume.into());
            let node = &mut self.editable.entry_at(&keys).items_mut()[index];
            self.merge
                .fields(node, &original, &object! {"emptyDir" => fragment});
        }
    }

    /// Keeps later wants away from a place below the pod spec, whether or not it is set.
    pub fn seal(&mut self, steps: &[&str]) {
        self.merge
            .sealed
            .push((KeyPath::in_pod(steps), self.merge.policy.clone()));
    }

    /// Warns that a default at this place is not made.
    pub fn stand_back(&mut self, place: KeyPath, reason: impl Into<String>) {
        self.note(place, Effect::StoodBack, reason);
    }

    pub fn note(&mut self, place: KeyPath, effect: Effect, reason: impl Into<String>) {
        self.merge.path = place;
        self.merge.note(effect, reason);
    }

    /// Rejects the workload. `about` and `advice` are those of a [`Violation`].
    pub fn reject(&mut self, field: FieldPath, rule: RuleId, about: Json, advice: String) {
        self.violations.push(Violation::new(
            field,
            self.merge.policy.clone(),
            rule,
            about,
            advice,
        ));
    }

    /// Puts an earlier addition back under its own policy, unless its place is taken or its container is gone.
    /// Returns whether it did.
    pub fn keep(&mut self, addition: &Addition) -> bool {
        self.set_current_policy(&addition.policy, Rank::Kept);
        let before = self.merge.fills.len();
        let is_free = match addition.path.container() {
            Some(place) if place.steps.is_empty() => self.container_named(place.name).is_none(),
            Some(place) => self.index_of(place.list.field(), place.name).is_some(),
            None => true,
        };
        if is_free {
            let fragment = addition.path.wrap(&addition.value);
            match addition.path.below_pod() {
                Some([field, _, ..]) if field == "affinity" => {
                    self.want_in_affinity(fragment.at(&[TEMPLATE, "spec", "affinity"]))
                }
                Some([list, volume, _, field]) if list == "volumes" => {
                    self.want_in_empty_dir(volume, &object! {field.clone() => &addition.value})
                }
                _ => self.want(&[], &fragment),
            }
        }
        self.merge.fills.len() > before
    }
}
