//! Finding many things in large lists and maps without searching each time from the start.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use crate::json::{Json, NULL, Text};
use crate::k8s::pod::{Container, ContainerList};
use crate::k8s::shape::List;

/// Finds keys in a sequence that grows only at one place: its end, or the start of a tail of fixed length.
#[derive(Default)]
pub struct KeyIndex {
    searches: usize,
    /// How many of the entries before the tail are in `places`.
    indexed: usize,
    places: HashMap<Text, IndexedPlace>,
    /// The same list by [`List::twin_key`].
    twins: Option<Box<KeyIndex>>,
}

#[derive(Clone, Copy)]
enum IndexedPlace {
    Head(usize),
    Tail(usize),
}

impl KeyIndex {
    /// Up to this length a scan beats hashing.
    pub const SHORT: usize = 32;
    /// Making the index costs about as much as this many scans.
    const SCANS: usize = 8;

    /// As [`List::position`].
    pub fn item(&mut self, list: List, items: &[Json], tail: usize, key: &str) -> Option<usize> {
        let size = (items.len(), tail);
        let found = self.position(size, |index| list.key(&items[index]), key);
        if found.is_some() || !key.contains('=') {
            return found;
        }
        let twin_key = |index| list.twin_key(&items[index]).unwrap_or_default().into();
        self.twins
            .get_or_insert_default()
            .position(size, twin_key, key)
    }

    pub fn position<'k>(
        &mut self,
        (length, tail): (usize, usize),
        key_at: impl Fn(usize) -> Cow<'k, str>,
        key: &str,
    ) -> Option<usize> {
        self.searches += usize::from(length > Self::SHORT);
        if self.searches <= Self::SCANS {
            return (0..length).find(|&index| key_at(index) == key);
        }
        let head = length.saturating_sub(tail);
        let new_tail = if self.places.is_empty() {
            head..length
        } else {
            0..0
        };
        let new_head = (self.indexed..head).map(|index| (index, IndexedPlace::Head(index)));
        for (index, place) in new_head.chain(new_tail.map(|at| (at, IndexedPlace::Tail(at - head))))
        {
            self.places.entry(key_at(index).into()).or_insert(place);
        }
        self.indexed = head;
        let index = match *self.places.get(key)? {
            IndexedPlace::Head(index) => index,
            IndexedPlace::Tail(offset) => head + offset,
        };
        // Two containers of one name, which the API server will refuse, share their indexes.
        (index < length && key_at(index) == key).then_some(index)
    }
}

/// Indexes of the large nodes that were searched, by address. Each holds its node, so that no other gets the address.
#[derive(Default)]
pub struct Lookups(RefCell<HashMap<usize, (Json, KeyIndex)>>);

impl Lookups {
    fn search<T>(
        &self,
        node: &Json,
        entries: &[T],
        search: impl FnOnce(&mut KeyIndex) -> Option<usize>,
    ) -> Option<usize> {
        if entries.len() <= KeyIndex::SHORT {
            return search(&mut KeyIndex::default());
        }
        let mut indexes = self.0.borrow_mut();
        let known = indexes.entry(entries.as_ptr().addr());
        search(
            &mut known
                .or_insert_with(|| (node.clone(), KeyIndex::default()))
                .1,
        )
    }

    /// As [`Json::get`].
    pub fn member<'j>(&self, object: &'j Json, key: &str) -> &'j Json {
        let members = object.members();
        let key_at = |index: usize| members[index].0.as_str().into();
        let found = self.search(object, members, |index| {
            index.position((members.len(), 0), key_at, key)
        });
        found.map_or(&NULL, |index| &members[index].1)
    }

    /// The index of an item in the list `field` of `holder`.
    pub fn index_of(&self, holder: &Json, field: &str, key: &str) -> Option<usize> {
        self.index_in(List::of(field)?, holder.get(field), key)
    }

    fn index_in(&self, list: List, node: &Json, key: &str) -> Option<usize> {
        self.search(node, node.items(), |index| {
            index.item(list, node.items(), 0, key)
        })
    }

    /// As [`crate::k8s::pod::container`].
    pub fn container<'j>(&self, pod: &'j Json, name: &str) -> Option<Container<'j>> {
        ContainerList::ALL.into_iter().find_map(|list| {
            let index = self.index_of(pod, list.field(), name)?;
            let json = &pod.get(list.field()).items()[index];
            Some(Container { list, index, json })
        })
    }

    /// The value at a [`super::KeyPath`], or null.
    pub fn find<'j>(&self, editable: &'j Json, path: &[Text]) -> &'j Json {
        let (mut node, mut field) = (editable, "");
        for step in path {
            node = match List::of(field).filter(|_| node.is_array()) {
                Some(list) => self
                    .index_in(list, node, step)
                    .map_or(&NULL, |at| &node.items()[at]),
                None => self.member(node, step),
            };
            field = step;
        }
        node
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_agrees_with_a_scan_while_entries_come_in_before_its_tail() {
        for tail in [0, 5, 50] {
            let mut keys = Vec::from_iter((0..tail).map(|number| format!("tail{number}")));
            let mut index = KeyIndex::default();
            for number in 0..60 {
                keys.insert(number, format!("head{number}"));
                for key in keys.iter().map(String::as_str).chain(["absent"]) {
                    let found =
                        index.position((keys.len(), tail), |at| keys[at].as_str().into(), key);
                    assert_eq!(found, keys.iter().position(|one| one == key));
                }
            }
        }
    }
}
