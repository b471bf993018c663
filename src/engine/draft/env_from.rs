//! A variable in `env` overrides the same one from `envFrom`. So ours stands back from the author's (promise 1).

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::{Draft, Merge, Rank};
use crate::json::{Json, Text};
use crate::k8s::pod::Container;
use crate::model::neighbours::{Lookup, Referent};

/// An author chooses how many sources a pod has. The keys of any further ones stay unknown.
const MOST_SOURCES: usize = 16;
const SOURCE_FIELDS: [(&str, Referent); 2] = [
    ("configMapRef", Referent::ConfigMap),
    ("secretRef", Referent::Secret),
];

/// The sources that one draft has looked up.
#[derive(Default)]
pub(super) struct EnvSources(RefCell<BTreeMap<(Referent, Text), Lookup>>);

/// Whether a container's `envFrom` gives it a variable.
pub(super) enum Inheritance {
    No,
    /// The text is the reason to stand back.
    Yes(String),
    /// Some source's keys are not known.
    Maybe,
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
        match self.merge.inheritance(authors.json, variable) {
            Inheritance::Yes(reason) => Some(reason),
            Inheritance::No | Inheritance::Maybe => None,
        }
    }
}

impl Merge<'_> {
    /// `container` is the author's version.
    pub(super) fn inheritance(&self, container: &Json, variable: &str) -> Inheritance {
        let mut inheritance = Inheritance::No;
        if self.rank == Rank::Kept {
            return inheritance;
        }
        for source in container.get("envFrom").items() {
            let Some(key) = variable.strip_prefix(source.get("prefix").text()) else {
                continue;
            };
            for (field, referent) in SOURCE_FIELDS {
                let Some(name) = source.at(&[field, "name"]).as_str() else {
                    continue;
                };
                match self.has_key(referent, name, key) {
                    Some(true) => {
                        return Inheritance::Yes(format!(
                            "the container gets this variable from {} {name:?}",
                            referent.kind()
                        ));
                    }
                    Some(false) => {}
                    None => inheritance = Inheritance::Maybe,
                }
            }
        }
        inheritance
    }

    /// `None` if the object cannot be read, or is yet to come.
    fn has_key(&self, referent: Referent, name: &str, key: &str) -> Option<bool> {
        let (mut read, source) = (self.env_sources.0.borrow_mut(), (referent, name.into()));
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
}
