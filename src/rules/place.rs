//! A node of a workload that remembers the way to it, on the stack: a rule that passes allocates nothing.

use std::fmt::Write;
use std::ops::Deref;

use crate::json::{Json, Text};
use crate::k8s::pod::CONTAINER_LISTS;
use crate::k8s::shape::List;
use crate::model::Kind;
use crate::model::path::{self, Path};

#[derive(Clone, Copy)]
pub struct Place<'a> {
    parent: Option<&'a Place<'a>>,
    step: Step<'a>,
    json: &'a Json,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Keys(&'a [&'a str]),
    Item(usize),
}

/// One segment of a path: a key, or a list item with its index.
enum Segment<'a> {
    Key(&'a str),
    Item(usize, &'a Json),
}

impl<'a> Place<'a> {
    /// `keys` lead to `json` from the root of the editable.
    pub fn root(keys: &'a [&'a str], json: &'a Json) -> Self {
        Place {
            parent: None,
            step: Step::Keys(keys),
            json,
        }
    }

    pub fn json(&self) -> &'a Json {
        self.json
    }

    pub fn child(&'a self, key: &'a str) -> Self {
        Place {
            parent: Some(self),
            step: Step::Key(key),
            json: self.json.get(key),
        }
    }

    pub fn below(&'a self, keys: &'a [&'a str]) -> Self {
        Place {
            parent: Some(self),
            step: Step::Keys(keys),
            json: self.json.at(keys),
        }
    }

    pub fn each_item(&'a self) -> impl Iterator<Item = Self> {
        let items = self.json.items().iter().enumerate();
        items.map(move |(index, json)| Place {
            parent: Some(self),
            step: Step::Item(index),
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
                    step: Step::Key(key),
                    json,
                },
            )
        })
    }

    /// Visits the init containers of this pod spec, and then the regular ones.
    pub fn for_containers(&self, mut visit: impl FnMut(&Place)) {
        for list in CONTAINER_LISTS {
            self.child(list)
                .each_item()
                .for_each(|container| visit(&container));
        }
    }

    fn walk(&self, visit: &mut dyn FnMut(Segment)) {
        self.parent
            .into_iter()
            .for_each(|parent| parent.walk(visit));
        match self.step {
            Step::Key(key) => visit(Segment::Key(key)),
            Step::Keys(keys) => keys.iter().for_each(|key| visit(Segment::Key(key))),
            Step::Item(index) => visit(Segment::Item(index, self.json)),
        }
    }

    /// With list items by key, as the record has them. An item of a list without keys is the empty text.
    pub fn path(&self) -> Path {
        let mut path = Path::with_capacity(8);
        self.walk(&mut |segment| {
            let step = match segment {
                Segment::Key(key) => key.into(),
                Segment::Item(_, item) => {
                    let list = path.last().and_then(|field| List::of(field));
                    list.map_or_else(Text::default, |list| list.key(item).into())
                }
            };
            path.push(step);
        });
        path
    }

    /// With list items by index, as the API server's own messages have them.
    pub fn field(&self, kind: Kind) -> String {
        let mut field = String::with_capacity(96);
        self.walk(&mut |segment| match segment {
            Segment::Key(key) if field.is_empty() => field.push_str(path::branch_field(kind, key)),
            Segment::Key(key) if key.contains(['.', '/']) => field.extend(["[", key, "]"]),
            Segment::Key(key) => field.extend([".", key]),
            Segment::Item(index, _) => {
                let _infallible = write!(field, "[{index}]");
            }
        });
        field
    }
}

impl Deref for Place<'_> {
    type Target = Json;

    fn deref(&self) -> &Json {
        self.json
    }
}
