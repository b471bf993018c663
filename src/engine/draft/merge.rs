//! The one merge. It only fills: it never changes or removes what is there (promise 1).
//!
//! A builder hands over a *want*, a fragment such as `{env: [{name: REGION, value: eu}]}`. The merge walks it
//! beside two trees: the draft, which it edits, and the author's part, which tells whose a value is.
//!
//! - An object is merged member by member, unless `shape::is_whole` says that its parts make no sense apart.
//! - A list with keys is merged item by item. Only a container is merged further; any other item is whole.
//! - Anything else is one value, which goes in if its place is free.
//!
//! A place is free if the author has not spoken for it and no earlier policy has filled it. Each value that
//! goes in is booked as a `Fill`. `settle` blames clashes on fills, and writes the record from them.

use std::collections::HashSet;

use super::budget::NOTES;
use super::env_from::Inheritance;
use super::{Fill, Merge, Rank};
use crate::engine::record;
use crate::json::{Json, NULL, Text};
use crate::k8s::api_defaults;
use crate::k8s::shape::{self, List};
use crate::model::path::InContainer;
use crate::model::{Effect, KeyIndex, Lookups, Note};
use crate::object;

/// Fields of a container's security context that override the pod's.
const INHERITED: [&str; 6] = [
    "runAsUser",
    "runAsGroup",
    "runAsNonRoot",
    "seccompProfile",
    "appArmorProfile",
    "seLinuxOptions",
];

const ITEMS_MOVED_IN_A_STEP: usize = 256;

impl Merge<'_> {
    /// Notes something about the current path.
    pub(super) fn note(&mut self, effect: Effect, reason: impl Into<String>) {
        if (effect != Effect::Preceded || self.inputs.explains) && self.notes.len() < NOTES {
            let field = self.path.field(self.inputs.workload.kind);
            self.notes.push(Note {
                field,
                policy: self.policy.clone(),
                effect,
                reason: reason.into(),
            });
        }
    }

    fn takes_steps(&mut self, count: usize) -> bool {
        self.budget.allows_steps(count, &self.policy)
    }

    /// The index of the list or map at the current path.
    fn index(&mut self) -> &mut KeyIndex {
        self.indexes.entry(self.path.clone()).or_default()
    }

    /// Finds a key in the list at the current path, of whose items `authors` are the author's.
    pub(super) fn item_position(
        &mut self,
        list: List,
        items: &[Json],
        authors: usize,
        key: &str,
    ) -> Option<usize> {
        if items.len() <= KeyIndex::SHORT {
            return list.position(items, key, 0);
        }
        let tail = if list.ours_first { authors } else { 0 };
        self.index().item(list, items, tail, key)
    }

    /// Merges the members of `want` into `node`. `author` is the same place in the author's part.
    pub(super) fn fields(&mut self, node: &mut Json, author: &Json, want: &Json) {
        let was_absent = node.is_null();
        if !was_absent && !node.is_object() || !self.takes_steps(want.members().len()) {
            return;
        }
        let filled_before = self.fills.len();

        let members = node.object_mut();
        for (key, wanted) in want.members() {
            let is_long_map = members.len() > KeyIndex::SHORT && shape::is_map(self.path.leaf());
            let (existing, authors_member);
            let mut author = author;
            if is_long_map {
                let key_at = |index: usize| members[index].0.as_str().into();
                existing = self.index().position((members.len(), 0), key_at, key);
                // What follows would search the author's whole map several times.
                authors_member = object! {key.clone() => self.lookups.member(author, key)};
                author = &authors_member;
            } else {
                existing = members.position(key);
            }
            let mut fresh = Json::Null;
            let child = existing.map_or(&mut fresh, |index| members.value_mut(index));
            self.path.push(key.clone());
            match List::of(key).filter(|_| wanted.is_array()) {
                Some(list) => self.items(list, child, author, wanted),
                None if wanted.is_object() && !shape::is_whole(key) => {
                    self.fields(child, author.get(key), wanted)
                }
                None => self.member(key, child, author, wanted),
            }
            self.path.pop();
            if fresh.is_set() {
                members.push(key.clone(), fresh);
            }
        }
        if was_absent && members.is_empty() {
            *node = Json::Null;
        } else if author.is_object() && author.is_empty() && self.fills.len() > filled_before {
            // Withdrawing must leave the author's own empty object in place.
            let field = self.path.leaf();
            if (shape::is_optional_group(field) || field == "emptyDir")
                && !self.path.is_always_stored()
            {
                self.were_empty.push(self.path.clone());
            }
        }
    }

    /// `holder` is the author's object that has, or would have, this member.
    fn member(&mut self, key: &str, node: &mut Json, holder: &Json, wanted: &Json) {
        let authors = holder.get(key);
        let is_free = if is_given(authors) {
            // Only a field at its API default can look set without being so.
            *node == *authors && self.is_unset_default(key, authors, holder, wanted)
        } else if self.is_spoken_for(key, holder) {
            self.note(Effect::Preceded, "the author set it");
            false
        } else {
            self.storage_allows(wanted) && self.is_vacant(node, wanted)
        };
        if is_free && !self.would_shadow(key, wanted) && self.fill(wanted) {
            *node = wanted.clone();
        }
    }

    fn is_vacant(&mut self, node: &Json, wanted: &Json) -> bool {
        if is_given(node) && node != wanted {
            self.note(Effect::Preceded, "an earlier policy set it");
        }
        !is_given(node)
    }

    /// Whether the author set this field in a way that does not show in the field itself.
    fn is_spoken_for(&self, key: &str, holder: &Json) -> bool {
        match key {
            "serviceAccount" => is_given(holder.get("serviceAccountName")),
            "serviceAccountName" => is_given(holder.get("serviceAccount")),
            _ => api_defaults::hides_false(key) && self.manifest_sets_own_value(),
        }
    }

    fn manifest_sets_own_value(&self) -> bool {
        self.inputs.manifest.sets(&self.path) && !self.inputs.manifest.is_rendered()
    }

    fn is_unset_default(&mut self, key: &str, value: &Json, holder: &Json, wanted: &Json) -> bool {
        let manifest = self.inputs.manifest;
        let at_default =
            api_defaults::of(key, holder.get("image")).is_some_and(|default| default == *value);
        if !at_default || manifest.sets(&self.path) {
            if value != wanted {
                self.note(Effect::Preceded, "the author set it");
            }
            return false;
        }
        if self.rank <= Rank::Blueprint || manifest.is_visible() {
            // An earlier policy may have filled the very same value.
            return self.replaced.insert(self.path.clone());
        }
        if value != wanted {
            self.note(
                Effect::StoodBack,
                "it has its API default, which the author may have set; use kubectl apply",
            );
        }
        false
    }

    fn would_shadow(&mut self, key: &str, wanted: &Json) -> bool {
        let on_container = INHERITED.contains(&key)
            && self.path.container().is_some()
            && self.path.security_field() == Some(key);
        // An injected container is none of the author's, so its own policy may free it from their runAsNonRoot.
        let is_own = |place: InContainer| {
            self.added
                .get(place.name)
                .is_some_and(|(policy, _)| *policy == self.policy)
        };
        let frees_own = key == "runAsNonRoot" && self.path.container().is_some_and(is_own);
        let shadows = on_container && self.rank != Rank::Kept && !frees_own && {
            let inherited = self.outranking.get(key);
            inherited.is_set() && inherited != wanted
        };
        if shadows {
            self.note(Effect::StoodBack, "it would override the pod's own value");
        }
        shadows
    }

    /// `holder` is the author's object that has, or would have, this list.
    fn items(&mut self, list: List, node: &mut Json, holder: &Json, want: &Json) {
        if node.is_set() && !node.is_array() || !self.takes_steps(want.items().len()) {
            return;
        }
        let field = Text::from(self.path.leaf());
        let authors = holder.get(&field).items();
        // Those that go before the author's are put in together, since each insertion moves all of these.
        let (mut firsts, mut among_firsts) = (Vec::new(), KeyIndex::default());
        let mut added = HashSet::new();
        for wanted in want.items() {
            let mut key = list.key(wanted);
            let mut found = self.item_position(list, node.items(), authors.len(), &key);
            if let Some(twin_key) = list.twin_key(wanted) {
                // What is kept comes one item at a time.
                let is_kept = self.rank == Rank::Kept;
                if found.is_none() {
                    added.insert(key.clone());
                } else if added.contains(&key) || is_kept && self.has_filled_item(&key) {
                    found = self.item_position(list, node.items(), authors.len(), &twin_key);
                    key = twin_key.into();
                }
            }
            let first = among_firsts.item(list, &firsts, 0, &key);
            self.path.push(key.into());
            // Our items are all before or all after the author's.
            let ours = node.items().len().saturating_sub(authors.len());
            if let Some(index) = found {
                let original = index
                    .checked_sub(if list.ours_first { ours } else { 0 })
                    .and_then(|at| authors.get(at));
                if shape::is_container_list(&field) {
                    self.fields(
                        &mut node.items_mut()[index],
                        original.unwrap_or(&NULL),
                        wanted,
                    );
                } else {
                    self.yield_to(&field, &node.items()[index], original.is_some(), wanted);
                }
            } else if let Some(index) = first {
                self.yield_to(&field, &firsts[index], false, wanted);
            } else if let Some(item) = self.new_item(&field, holder, wanted) {
                if list.ours_first && !authors.is_empty() {
                    firsts.push(item);
                } else {
                    node.items_mut().push(item);
                }
            }
            self.path.pop();
        }
        if !firsts.is_empty() {
            let ours = node.items().len().saturating_sub(authors.len());
            node.items_mut().splice(ours..ours, firsts);
            self.takes_steps(authors.len() / ITEMS_MOVED_IN_A_STEP);
        }
    }

    /// Whether the current policy has put the item of this key into the list at the current path.
    fn has_filled_item(&mut self, key: &str) -> bool {
        self.takes_steps(self.fills.len() / 32);
        let item = self.path.clone().join(&[key]);
        let mut fills = self.fills.iter();
        fills.any(|fill| fill.path == item && fill.policy == self.policy)
    }

    fn yield_to(&mut self, field: &str, existing: &Json, is_authors: bool, wanted: &Json) {
        // Something else of ours may count on a volume or mount, so giving up one is worth a warning.
        let matters = matches!(field, "volumes" | "volumeMounts");
        let differs = || {
            let mut stored = existing.clone();
            api_defaults::as_stored(field, &mut stored).is_err()
                || stored.digest() != wanted.digest()
        };
        if (matters || self.inputs.explains) && differs() {
            let effect = if matters {
                Effect::StoodBack
            } else {
                Effect::Preceded
            };
            self.note(
                effect,
                if is_authors {
                    "the author has their own"
                } else {
                    "an earlier policy set it"
                },
            );
        }
    }

    fn new_item(&mut self, field: &str, holder: &Json, wanted: &Json) -> Option<Json> {
        let inheritance =
            if field == "env" && self.takes_steps(holder.get("envFrom").items().len() / 8) {
                self.inheritance(holder, wanted.name())
            } else {
                Inheritance::No
            };
        if let Inheritance::Yes(reason) = inheritance {
            self.note(Effect::StoodBack, reason);
            return None;
        }
        let mut item = wanted.clone();
        let is_container = shape::is_container_list(field);
        if is_container {
            api_defaults::complete_container(&mut item);
            self.align_with_storage(&mut item);
        }
        if !self.storage_allows(&item) || !self.fill(&item) {
            return None;
        }
        if is_container {
            self.added
                .insert(item.name().into(), (self.policy.clone(), self.rank));
        }
        if matches!(inheritance, Inheritance::Maybe) {
            self.note(
                Effect::Filled,
                "it overrides any value of this name from the container's envFrom",
            );
        }
        if field == "env"
            && let Some(name) = later_reference(&self.lookups, holder, &item)
        {
            self.note(
                Effect::Filled,
                format!(
                    "its $({name}) stays unexpanded, since the author's variables come after it"
                ),
            );
        }
        Some(item)
    }

    /// A namespaced policy may harden a cluster policy's container, but not steer it (promise 9).
    fn reaches_above_its_rank(&self) -> bool {
        let Some((name, field)) = self
            .path
            .container_field()
            .filter(|_| self.rank == Rank::Namespaced)
        else {
            return false;
        };
        field != "securityContext"
            && self
                .added
                .get(name)
                .is_some_and(|(_, rank)| *rank == Rank::Cluster)
    }

    /// Books a fill at the current path, unless that is sealed or clashed before.
    fn fill(&mut self, value: &Json) -> bool {
        if self.reaches_above_its_rank() {
            self.note(Effect::Preceded, "a cluster policy adds this container");
            return false;
        }
        if self.rank != Rank::Kept
            && let Some((_, sealer)) = self
                .sealed
                .iter()
                .find(|(sealed, _)| self.path.starts_with(sealed))
        {
            // A namespace's own blueprint must not turn a cluster's default off unseen.
            let is_outranked = self.rank == Rank::Cluster && sealer.is_namespaced();
            self.note(
                if is_outranked {
                    Effect::StoodBack
                } else {
                    Effect::Preceded
                },
                "the blueprint decides it",
            );
            return false;
        }
        if !self.withheld.is_empty()
            && let Some(reason) = self.withheld.get(&(self.policy.clone(), self.path.clone()))
        {
            self.note(Effect::StoodBack, reason);
            return false;
        }
        // What is kept is part of the stored object already.
        if self.rank != Rank::Kept
            && !self
                .budget
                .allows_value(self.path.leaf(), value, &self.policy)
        {
            return false;
        }
        // A container's digest is taken last, since later builders add to it.
        let digest = if self.path.is_whole_container() {
            0
        } else {
            record::digest(value)
        };
        self.fills.push(Fill {
            path: self.path.clone(),
            policy: self.policy.clone(),
            rank: self.rank,
            digest,
        });
        true
    }
}

/// The API server drops an empty string or list, so in a file these count as unset too.
fn is_given(value: &Json) -> bool {
    value.is_set() && value.as_str() != Some("") && !(value.is_array() && value.is_empty())
}

/// A variable of the author's container that ours refers to. The kubelet expands only earlier ones.
fn later_reference<'a>(lookups: &Lookups, container: &Json, variable: &'a Json) -> Option<&'a str> {
    let pieces = variable
        .get("value")
        .text()
        .split("$$")
        .flat_map(|piece| piece.split("$(").skip(1));
    pieces
        .filter_map(|piece| Some(piece.split_once(')')?.0))
        .find(|name| lookups.index_of(container, "env", name).is_some())
}

#[cfg(test)]
mod tests {
    use super::super::testing::{build, tree};

    #[test]
    fn the_authors_value_wins_and_its_siblings_are_filled() {
        let built = build(
            "{securityContext: {runAsUser: 5}}",
            &["{securityContext: {runAsUser: 1, fsGroup: 2}}"],
        );
        assert_eq!(
            *built.at(&["template", "spec"]),
            tree("{securityContext: {runAsUser: 5, fsGroup: 2}}")
        );
    }

    #[test]
    fn our_variables_go_first_and_a_taken_name_stays() {
        let built = build(
            "{containers: [{name: app, env: [{name: A, value: own}]}]}",
            &["{containers: [{name: app, env: [{name: A, value: ours}, {name: B, value: ours}]}]}"],
        );
        let env = built
            .at(&["template", "spec", "containers"])
            .named("app")
            .get("env");
        assert_eq!(
            *env,
            tree("[{name: B, value: ours}, {name: A, value: own}]")
        );
    }

    #[test]
    fn a_whole_value_is_never_mixed_and_the_earlier_want_wins() {
        let built = build(
            "{}",
            &[
                "{affinity: {nodeAffinity: {a: 1}}}",
                "{affinity: {podAffinity: {b: 2}}}",
            ],
        );
        assert_eq!(
            *built.at(&["template", "spec", "affinity"]),
            tree("{nodeAffinity: {a: 1}}")
        );
    }
}
