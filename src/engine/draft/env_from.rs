//! A variable in `env` overrides the same one from `envFrom`. So ours stands back from the author's (promise 1).

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashSet};

use super::{Draft, Merge, Rank};
use crate::engine::record;
use crate::json::{Json, Text};
use crate::k8s::pod::Container;
use crate::model::KeyPath;
use crate::model::neighbours::{Lookup, Referent};
use crate::model::path::TEMPLATE;

/// An author chooses how many sources a pod has. The keys of any further ones stay unknown.
const MOST_SOURCES: usize = 16;
const SOURCE_FIELDS: [(&str, Referent); 2] = [
    ("configMapRef", Referent::ConfigMap),
    ("secretRef", Referent::Secret),
];

/// What one draft has found out.
#[derive(Default)]
pub(super) struct EnvSources {
    read: RefCell<BTreeMap<(Referent, Text), Lookup>>,
    earlier_additions: OnceCell<HashSet<KeyPath>>,
}

impl Draft<'_> {
    /// Why a variable of this name must stay out of a container, if the author's `envFrom` gives a reason.
    pub fn env_from_obstacle(&self, container: Container, variable: &str) -> Option<String> {
        if container.get("envFrom").is_empty() {
            return None;
        }
        let authors = self
            .lookups()
            .container(self.authors_pod(), container.name())?;
        let place = KeyPath::in_container(container, &["env", variable]);
        self.merge.env_from_obstacle(authors.json, &place)
    }
}

impl Merge<'_> {
    /// As [`Draft::env_from_obstacle`], for the variable at this place in the author's container.
    pub(super) fn env_from_obstacle(&self, container: &Json, place: &KeyPath) -> Option<String> {
        if self.rank == Rank::Kept {
            return None;
        }
        let mut unknown = None;
        for source in container.get("envFrom").items() {
            let Some(key) = place.leaf().strip_prefix(source.get("prefix").text()) else {
                continue;
            };
            for (field, referent) in SOURCE_FIELDS {
                let Some(name) = source.at(&[field, "name"]).as_str() else {
                    continue;
                };
                match self.has_key(referent, name, key) {
                    Some(true) => {
                        return Some(format!(
                            "the container gets this variable from {} {name:?}",
                            referent.kind()
                        ));
                    }
                    Some(false) => {}
                    None => unknown = unknown.or(Some((referent.kind(), name))),
                }
            }
        }
        // A blueprint's program cannot do without its variables, and pods that run with one may have come to need it.
        let (kind, name) = unknown.filter(|_| {
            self.rank != Rank::Blueprint && !self.was_filled_beside(container, place)
        })?;
        Some(format!(
            "it could override a variable from {kind} {name:?}, whose keys are not known; set it yourself, or give that envFrom a prefix"
        ))
    }

    /// `None` if the object cannot be read, or is yet to come.
    fn has_key(&self, referent: Referent, name: &str, key: &str) -> Option<bool> {
        let (mut read, source) = (self.env_sources.read.borrow_mut(), (referent, name.into()));
        if read.len() == MOST_SOURCES && !read.contains_key(&source) {
            return None;
        }
        let look_up = || self.inputs.facts.referent(referent, name);
        let Lookup::Found(object) = read.entry(source).or_insert_with(look_up) else {
            return None;
        };
        // A Secret's manifest may have `stringData`.
        let has = |field| self.lookups.member(object.get(field), key).is_set();
        Some(has("data") || has("stringData"))
    }

    /// Whether the previous template had our variable at this place, beside these very sources of the author's.
    fn was_filled_beside(&self, container: &Json, place: &KeyPath) -> bool {
        let previous = self.inputs.previous;
        let additions = self.env_sources.earlier_additions.get_or_init(|| {
            let additions = record::additions(previous).into_iter();
            additions.map(|addition| addition.path).collect()
        });
        // A policy's own sources come first.
        let sources = container.get("envFrom").items();
        additions.contains(place)
            && self
                .lookups
                .container(previous.at(&[TEMPLATE, "spec"]), container.name())
                .is_some_and(|before| before.get("envFrom").items().ends_with(sources))
    }
}
