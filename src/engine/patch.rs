//! The JSON patch (RFC 6902) between two versions of a workload's editable part.
//!
//! `json_patch::diff` compares lists by position. Our variables and init containers go first, so it would
//! rewrite every item after them, and copy the author's values into the patch. Here items are lined up by key.

use std::collections::HashMap;

use crate::json::{Json, MemberIndex};
use crate::k8s::shape::List;
use crate::model::{Kind, path};

use json_patch::jsonptr::{PointerBuf, Token};
use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation, ReplaceOperation};

/// The patch that turns an object whose editable is `from` into one whose editable is `to`.
pub fn between(kind: Kind, from: &Json, to: &Json) -> Patch {
    let mut operations = Vec::with_capacity(16);
    for (branch, after) in to.members() {
        let pointer = PointerBuf::from_tokens(path::object_keys(kind, branch).iter().copied());
        Diff {
            pointer,
            operations: &mut operations,
        }
        .value(branch, from.get(branch), after);
    }
    Patch(operations)
}

struct Diff<'a> {
    pointer: PointerBuf,
    operations: &'a mut Vec<PatchOperation>,
}

impl Diff<'_> {
    fn add(&mut self, value: &Json) {
        let (path, value) = (self.pointer.clone(), value.to_value());
        self.operations
            .push(PatchOperation::Add(AddOperation { path, value }));
    }

    fn replace(&mut self, value: &Json) {
        let (path, value) = (self.pointer.clone(), value.to_value());
        self.operations
            .push(PatchOperation::Replace(ReplaceOperation { path, value }));
    }

    fn remove(&mut self) {
        let path = self.pointer.clone();
        self.operations
            .push(PatchOperation::Remove(RemoveOperation { path }));
    }

    /// Takes a step at a member or an item of the current node.
    fn at<'t>(&mut self, token: impl Into<Token<'t>>, step: impl FnOnce(&mut Self)) {
        self.pointer.push_back(token);
        step(self);
        self.pointer.pop_back();
    }

    fn value(&mut self, field: &str, from: &Json, to: &Json) {
        match (from, to, List::of(field)) {
            (Json::Object(_), Json::Object(_), _) => self.members(from, to),
            (Json::Array(from), Json::Array(to), Some(list)) => self.items(list, from, to),
            _ => self.replace(to),
        }
    }

    fn members(&mut self, from: &Json, to: &Json) {
        let (mut before, mut shared) = (MemberIndex::new(from), 0);
        for (key, value) in to.members() {
            let Some(old) = before.find(key) else {
                self.at(key.as_str(), |diff| diff.add(value));
                continue;
            };
            shared += 1;
            if old != value {
                self.at(key.as_str(), |diff| diff.value(key, old, value));
            }
        }
        if shared < from.members().len() {
            let mut after = MemberIndex::new(to);
            for (key, _) in from
                .members()
                .iter()
                .filter(|(key, _)| after.find(key).is_none())
            {
                self.at(key.as_str(), |diff| diff.remove());
            }
        }
    }

    /// Lines items up by key, so that an insertion is one `add` and rewrites none of the author's items.
    fn items(&mut self, list: List, from: &[Json], to: &[Json]) {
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
                self.at(index, |diff| diff.remove());
            }
            match rest.next_if(|old| list.key(old) == key) {
                Some(old) if old == item => {}
                Some(old) => self.at(index, |diff| diff.value("", old, item)),
                None => self.at(index, |diff| diff.add(item)),
            }
        }
        for _ in rest {
            self.at(to.len(), |diff| diff.remove());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::draft::testing::tree;

    #[test]
    fn an_insertion_is_one_add_and_keys_are_escaped() {
        let from = tree("{template: {labels: {}, env: [{name: own, value: secret}]}}");
        let to = tree(
            "{template: {labels: {a/b~: c}, env: [{name: ours}, {name: own, value: secret}]}}",
        );
        let expected = "[{op: add, path: /spec/template/labels/a~1b~0, value: c}, \
                        {op: add, path: /spec/template/env/0, value: {name: ours}}]";
        let patch = serde_json::to_value(between(Kind::DEPLOYMENT, &from, &to)).unwrap();
        assert_eq!(Json::from(patch), tree(expected));
    }
}
