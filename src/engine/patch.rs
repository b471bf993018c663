//! The JSON patch (RFC 6902) between two versions of a workload's editable part.

use std::collections::HashMap;
use std::fmt::Write;

use serde::Serialize;

use crate::json::{Json, MemberIndex};
use crate::k8s::shape::List;
use crate::model::{Kind, path};

#[derive(Debug, Serialize)]
pub struct Operation<'a> {
    pub op: &'static str,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<&'a Json>,
}

/// The operations that turn an object whose editable is `from` into one whose editable is `to`.
pub fn between<'a>(kind: Kind, from: &Json, to: &'a Json) -> Vec<Operation<'a>> {
    let mut diff = Diff {
        pointer: String::with_capacity(128),
        operations: Vec::with_capacity(16),
    };
    for (branch, after) in to.members() {
        diff.pointer.clear();
        diff.pointer.extend(
            path::object_keys(kind, branch)
                .iter()
                .flat_map(|key| ["/", key]),
        );
        diff.value(branch, from.get(branch), after);
    }
    diff.operations
}

struct Diff<'a> {
    pointer: String,
    operations: Vec<Operation<'a>>,
}

impl<'a> Diff<'a> {
    fn emit(&mut self, op: &'static str, value: Option<&'a Json>) {
        self.operations.push(Operation {
            op,
            path: self.pointer.clone(),
            value,
        });
    }

    fn at_key(&mut self, key: &str, step: impl FnOnce(&mut Self)) {
        let length = self.pointer.len();
        self.pointer.push('/');
        if key.contains(['~', '/']) {
            self.pointer
                .push_str(&key.replace('~', "~0").replace('/', "~1"));
        } else {
            self.pointer.push_str(key);
        }
        step(self);
        self.pointer.truncate(length);
    }

    fn at_index(&mut self, index: usize, step: impl FnOnce(&mut Self)) {
        let length = self.pointer.len();
        let _infallible = write!(self.pointer, "/{index}");
        step(self);
        self.pointer.truncate(length);
    }

    fn value(&mut self, field: &str, from: &Json, to: &'a Json) {
        match (from, to, List::of(field)) {
            (Json::Object(_), Json::Object(_), _) => self.members(from, to),
            (Json::Array(from), Json::Array(to), Some(list)) => self.items(list, from, to),
            _ => self.emit("replace", Some(to)),
        }
    }

    fn members(&mut self, from: &Json, to: &'a Json) {
        let (mut before, mut shared) = (MemberIndex::new(from), 0);
        for (key, value) in to.members() {
            let Some(old) = before.find(key) else {
                self.at_key(key, |diff| diff.emit("add", Some(value)));
                continue;
            };
            shared += 1;
            if old != value {
                self.at_key(key, |diff| diff.value(key, old, value));
            }
        }
        if shared < from.members().len() {
            let mut after = MemberIndex::new(to);
            for (key, _) in from
                .members()
                .iter()
                .filter(|(key, _)| after.find(key).is_none())
            {
                self.at_key(key, |diff| diff.emit("remove", None));
            }
        }
    }

    /// Lines items up by key, so that an insertion is one `add` and rewrites none of the author's items.
    fn items(&mut self, list: List, from: &[Json], to: &'a [Json]) {
        let mut last_index = None;
        let mut rest = from.iter().peekable();
        for (index, item) in to.iter().enumerate() {
            let key = list.key(item);
            let mut is_gone = |old: &&Json| {
                let old_key = list.key(old);
                let all = || {
                    to.iter()
                        .enumerate()
                        .map(|(i, item)| (list.key(item), i))
                        .collect::<HashMap<_, _>>()
                };
                // One step of lookahead settles a single insertion without building the map.
                old_key != key
                    && to
                        .get(index + 1)
                        .is_none_or(|next| list.key(next) != old_key)
                    && last_index
                        .get_or_insert_with(all)
                        .get(old_key.as_ref())
                        .is_none_or(|last| *last < index)
            };
            while rest.next_if(&mut is_gone).is_some() {
                self.at_index(index, |diff| diff.emit("remove", None));
            }
            match rest.next_if(|old| list.key(old) == key) {
                Some(old) if old == item => {}
                Some(old) => self.at_index(index, |diff| diff.value("", old, item)),
                None => self.at_index(index, |diff| diff.emit("add", Some(item))),
            }
        }
        for _ in rest {
            self.at_index(to.len(), |diff| diff.emit("remove", None));
        }
    }
}
