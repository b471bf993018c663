//! A set of paths into the editable, read from a manifest or from `managedFields`.

use std::collections::HashMap;

use crate::json::{Json, Text};
use crate::k8s::shape::{self, List};

#[derive(Default)]
pub struct Fields(Option<HashMap<Text, Fields>>);

/// Both of the keys that the record may know an item by.
fn keys(list: List, item: &Json) -> impl Iterator<Item = Text> {
    std::iter::once(list.key(item).into()).chain(list.twin_key(item).map(Text::from))
}

impl Fields {
    pub fn of(entries: impl IntoIterator<Item = (Text, Fields)>) -> Fields {
        Fields(Some(entries.into_iter().collect()))
    }

    pub fn of_document(field: &str, node: &Json) -> Fields {
        match List::of(field).filter(|_| node.is_array()) {
            Some(list) => {
                Fields::of(node.items().iter().flat_map(|item| {
                    keys(list, item).map(|key| (key, Fields::of_document("", item)))
                }))
            }
            None if node.is_object() => {
                let set = node.members().iter().filter(|(_, value)| value.is_set());
                Fields::of(set.map(|(key, value)| (key.clone(), Fields::of_document(key, value))))
            }
            None => Fields(None),
        }
    }

    /// From the FieldsV1 notation: `f:name` for a member, `k:{...}` for a list item, `{}` for a leaf.
    pub fn of_managed(field: &str, node: &Json) -> Fields {
        if node.is_empty() {
            return Fields(None);
        }
        let mut entries = Vec::new();
        for (key, value) in node.members() {
            match (key.split_once(':'), List::of(field)) {
                (Some(("f", name)), _) => {
                    entries.push((name.into(), Fields::of_managed(name, value)))
                }
                (Some(("k", identity)), Some(list)) => {
                    let item = identity.parse().unwrap_or_default();
                    entries
                        .extend(keys(list, &item).map(|key| (key, Fields::of_managed("", value))));
                }
                _ => {}
            }
        }
        Fields::of(entries)
    }

    /// Makes [`Fields::has`] true of the other's paths too.
    pub fn include(&mut self, other: &Fields) {
        for (step, below) in other.0.iter().flatten() {
            self.0
                .get_or_insert_default()
                .entry(step.clone())
                .or_default()
                .include(below);
        }
    }

    /// Follows `path` as far as the set goes. Gives the steps left over if it ends at a leaf.
    fn follow<'p>(&self, path: &'p [Text]) -> Option<&'p [Text]> {
        match (&self.0, path) {
            (Some(children), [step, rest @ ..]) => children.get(step)?.follow(rest),
            _ => Some(path),
        }
    }

    pub fn has(&self, path: &[Text]) -> bool {
        self.follow(path).is_some_and(<[Text]>::is_empty)
    }

    /// Whether `path` lies inside a list or map that this manager owns only as a whole.
    pub fn covers_atomically(&self, path: &[Text]) -> bool {
        let Some(rest @ [_, ..]) = self.follow(path) else {
            return false;
        };
        path[..path.len() - rest.len()]
            .last()
            .is_some_and(|field| shape::is_atomic(field))
    }
}
