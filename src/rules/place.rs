//! A node of a workload that remembers the way to it, on the stack: a rule that passes allocates nothing.

use std::ops::Deref;

use crate::json::{FieldPath, Json, Segment, Text};
use crate::k8s::pod::{self, Container};
use crate::k8s::shape::List;
use crate::model::Kind;
use crate::model::path::{self, KeyPath};

#[derive(Clone, Copy)]
pub struct Place<'a> {
    parent: Option<&'a Place<'a>>,
    step: Way<'a>,
    json: &'a Json,
}

#[derive(Clone, Copy)]
enum Way<'a> {
    Key(&'a str),
    Keys(&'a [&'a str]),
    Item(usize),
}

/// One segment of a path: a key, or a list item with its index.
enum Hop<'a> {
    Key(&'a str),
    Item(usize, &'a Json),
}

impl<'a> Place<'a> {
    /// `keys` lead to `json` from the root of the editable.
    pub fn root(keys: &'a [&'a str], json: &'a Json) -> Self {
        Place {
            parent: None,
            step: Way::Keys(keys),
            json,
        }
    }

    pub fn json(&self) -> &'a Json {
        self.json
    }

    pub fn child(&'a self, key: &'a str) -> Self {
        Place {
            parent: Some(self),
            step: Way::Key(key),
            json: self.json.get(key),
        }
    }

    pub fn below(&'a self, keys: &'a [&'a str]) -> Self {
        Place {
            parent: Some(self),
            step: Way::Keys(keys),
            json: self.json.at(keys),
        }
    }

    /// The same place, with another value to tell its violation from others.
    #[must_use]
    pub fn standing_for(self, json: &'a Json) -> Self {
        Place { json, ..self }
    }

    pub fn each_item(&'a self) -> impl Iterator<Item = Self> {
        let items = self.json.items().iter().enumerate();
        items.map(move |(index, json)| Place {
            parent: Some(self),
            step: Way::Item(index),
            json,
        })
    }

    pub fn each_member(&'a self) -> impl Iterator<Item = (&'a str, Self)> {
        let members = self.json.members().iter();
        members.map(move |(key, json)| {
            (
                key.as_str(),
                Place {
                    parent: Some(self),
                    step: Way::Key(key),
                    json,
                },
            )
        })
    }

    /// Visits each container of this pod spec.
    pub fn for_containers(&self, mut visit: impl FnMut(&Place)) {
        self.for_listed_containers(|place, _| visit(place));
    }

    /// As [`Place::for_containers`], for rules that ask what sort of container it is.
    pub fn for_listed_containers(&self, mut visit: impl FnMut(&Place, Container)) {
        for container in pod::containers(self.json) {
            let list = self.child(container.list.field());
            visit(
                &Place {
                    parent: Some(&list),
                    step: Way::Item(container.index),
                    json: container.json,
                },
                container,
            );
        }
    }

    /// The item of one of the pod's lists that this place is or is in, after the list's name.
    pub fn item_of_pod(&self) -> Option<(&'a str, &'a Json)> {
        let parent = self.parent?;
        // The pod spec is the child of the root.
        let is_in_pod = || {
            parent
                .parent
                .and_then(|pod| pod.parent)
                .is_some_and(|root| root.parent.is_none())
        };
        match (self.step, parent.step) {
            (Way::Item(_), Way::Key(list)) if is_in_pod() => Some((list, self.json)),
            _ => parent.item_of_pod(),
        }
    }

    fn walk(&self, visit: &mut dyn FnMut(Hop)) {
        if let Some(parent) = self.parent {
            parent.walk(visit);
        }
        match self.step {
            Way::Key(key) => visit(Hop::Key(key)),
            Way::Keys(keys) => keys.iter().for_each(|key| visit(Hop::Key(key))),
            Way::Item(index) => visit(Hop::Item(index, self.json)),
        }
    }

    /// The path with list items by key, as the record has them. An item of a list without keys is the empty text.
    pub fn path(&self) -> KeyPath {
        let mut path = KeyPath::new(&[]);
        self.walk(&mut |segment| {
            let step = match segment {
                Hop::Key(key) => key.into(),
                Hop::Item(_, item) => {
                    let list = path.last().and_then(|field| List::of(field));
                    list.map_or_else(Text::default, |list| list.key(item).into())
                }
            };
            path.push(step);
        });
        path
    }

    /// The path with list items by index, as the API server's own messages have them.
    pub fn field(&self, kind: Kind) -> FieldPath {
        let mut field = None::<FieldPath>;
        self.walk(&mut |hop| match (&mut field, hop) {
            (None, Hop::Key(root)) => {
                field = Some(FieldPath::of_members(path::object_keys(kind, root)))
            }
            (Some(field), Hop::Key(key)) => field.push(Segment::member(key)),
            (field, Hop::Item(index, item)) => field
                .get_or_insert_default()
                .push(Segment::item(index, item)),
        });
        field.unwrap_or_default()
    }
}

impl Deref for Place<'_> {
    type Target = Json;

    fn deref(&self) -> &Json {
        self.json
    }
}
