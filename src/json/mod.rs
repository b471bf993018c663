//! A lossless JSON tree that keeps key order and copies on write.
//!
//! Cloning is constant time, and an edit copies only the nodes above it. So the incoming object, the author's
//! part and the result share all that they have in common, and comparing them skips it.

mod codec;
mod digest;
mod field_path;
mod members;
mod printable;
mod reading;
mod weight;

use std::collections::HashMap;

pub use lean_string::LeanString as Text;
use triomphe::Arc;

pub use field_path::{FieldPath, Segment};
pub use members::Members;
pub use printable::printable;
pub use reading::{Reader, SubtreeCache, Unparsable};
pub use weight::weight;

#[derive(Clone, Default)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(serde_json::Number),
    String(Text),
    Array(Arc<Vec<Json>>),
    Object(Arc<Members>),
}

/// What a lookup gives for a missing member, so that lookups chain.
pub static NULL: Json = Json::Null;

/// Builds an object. Members that are null (`None` too) are left out.
#[macro_export]
macro_rules! object {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::json::Json::object([
            $(($crate::json::Text::from($key), $crate::json::Json::from($value))),*
        ])
    };
}

/// Builds an array. Items that are null (`None` too) are left out.
#[macro_export]
macro_rules! array {
    ($($item:expr),* $(,)?) => {
        $crate::json::Json::array([$($crate::json::Json::from($item)),*])
    };
}

impl Json {
    /// An object of the members that are not null. Keys must be distinct.
    pub fn object(members: impl IntoIterator<Item = (Text, Json)>) -> Json {
        let mut members: Vec<_> = members.into_iter().collect();
        members.retain(|(_, value)| value.is_set());
        Json::with_members(members)
    }

    /// An object of these members, null ones too. Keys must be distinct.
    #[inline]
    pub fn with_members(members: Vec<(Text, Json)>) -> Json {
        Json::Object(Arc::new(members.into()))
    }

    /// An array of the items that are not null.
    pub fn array(items: impl IntoIterator<Item = Json>) -> Json {
        let mut items: Vec<_> = items.into_iter().collect();
        items.retain(Json::is_set);
        Json::Array(Arc::new(items))
    }

    /// The member, or null. To Kubernetes a null field and an absent one are the same.
    #[inline]
    pub fn get(&self, key: &str) -> &Json {
        match self {
            Json::Object(members) => members.position(key).map_or(&NULL, |at| &members[at].1),
            _ => &NULL,
        }
    }

    #[inline]
    pub fn at(&self, keys: &[&str]) -> &Json {
        keys.iter().fold(self, |node, key| node.get(key))
    }

    /// The items of an array; none for anything else.
    #[inline]
    pub fn items(&self) -> &[Json] {
        if let Json::Array(items) = self {
            items
        } else {
            &[]
        }
    }

    /// The members of an object; none for anything else.
    #[inline]
    pub fn members(&self) -> &[(Text, Json)] {
        if let Json::Object(members) = self {
            members
        } else {
            &[]
        }
    }

    /// The `name` member, or the empty string.
    pub fn name(&self) -> &str {
        self.get("name").text()
    }

    /// The item of an array that has this `name`, or null.
    pub fn named(&self, name: &str) -> &Json {
        self.items()
            .iter()
            .find(|item| item.name() == name)
            .unwrap_or(&NULL)
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Json::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Json::Bool(false))
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Json::Object(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Json::Array(_))
    }

    /// Null, or an array or object with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Json::Null => true,
            Json::Array(items) => items.is_empty(),
            Json::Object(members) => members.is_empty(),
            _ => false,
        }
    }

    /// A value that Go's `omitempty` may drop.
    pub fn is_zero(&self) -> bool {
        self.is_empty() || self.is_false() || self.as_str() == Some("") || self.as_i64() == Some(0)
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Json::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The string, or the empty string.
    #[inline]
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Json::Number(number) = self {
            number.as_i64()
        } else {
            None
        }
    }

    /// The items, to edit. Anything but an array becomes an empty one.
    pub fn items_mut(&mut self) -> &mut Vec<Json> {
        if !self.is_array() {
            *self = Json::Array(Arc::default());
        }
        let Json::Array(items) = self else {
            unreachable!("made an array above")
        };
        Arc::make_mut(items)
    }

    /// The object, to edit. Anything else becomes an empty one.
    pub fn object_mut(&mut self) -> &mut Members {
        if !self.is_object() {
            *self = Json::Object(Arc::default());
        }
        let Json::Object(members) = self else {
            unreachable!("made an object above")
        };
        Arc::make_mut(members)
    }

    /// As [`Json::object_mut`], but for edits of any kind. Later lookups in the object are slower.
    pub fn members_mut(&mut self) -> &mut Vec<(Text, Json)> {
        self.object_mut().list_mut()
    }

    /// The member, to edit; appended as null if absent.
    pub fn entry(&mut self, key: &str) -> &mut Json {
        let members = self.object_mut();
        let index = members.position(key).unwrap_or_else(|| {
            members.push(key.into(), Json::Null);
            members.len() - 1
        });
        members.value_mut(index)
    }

    /// The node at `keys`, to edit, with any missing parents made.
    pub fn entry_at(&mut self, keys: &[&str]) -> &mut Json {
        keys.iter().fold(self, |node, key| node.entry(key))
    }

    /// Sets a member, in its old place if it has one. Null removes it.
    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        match value.into() {
            Json::Null => drop(self.remove(key)),
            value => *self.entry(key) = value,
        }
    }

    /// Takes a member out; null if there was none.
    pub fn remove(&mut self, key: &str) -> Json {
        match self.members().iter().position(|(name, _)| name == key) {
            Some(index) => self.object_mut().remove(index),
            None => Json::Null,
        }
    }
}

/// Finds the members of one object by key in constant time, given keys that mostly come in its own order.
pub struct MemberIndex<'a> {
    members: &'a [(Text, Json)],
    next: usize,
    by_key: Option<HashMap<&'a str, usize>>,
}

impl<'a> MemberIndex<'a> {
    /// Up to this size a scan beats hashing.
    const SCAN_LIMIT: usize = 32;

    pub fn new(object: &'a Json) -> Self {
        Self {
            members: object.members(),
            next: 0,
            by_key: None,
        }
    }

    pub fn find(&mut self, key: &str) -> Option<&'a Json> {
        let members = self.members;
        let index = if members.get(self.next).is_some_and(|(name, _)| name == key) {
            self.next
        } else if members.len() <= Self::SCAN_LIMIT {
            members.iter().position(|(name, _)| name == key)?
        } else {
            let index_all = || {
                members
                    .iter()
                    .enumerate()
                    .map(|(i, (name, _))| (name.as_str(), i))
                    .collect()
            };
            *self.by_key.get_or_insert_with(index_all).get(key)?
        };
        self.next = index + 1;
        Some(&members[index].1)
    }
}

/// The order of an object's members does not count.
impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::Null, Json::Null) => true,
            (Json::Bool(a), Json::Bool(b)) => a == b,
            (Json::Number(a), Json::Number(b)) => a == b,
            (Json::String(a), Json::String(b)) => a == b,
            (Json::Array(a), Json::Array(b)) => Arc::ptr_eq(a, b) || a == b,
            (Json::Object(a), Json::Object(b)) => {
                let mut others = MemberIndex::new(other);
                Arc::ptr_eq(a, b)
                    || a.len() == b.len()
                        && a.iter().all(|(key, value)| others.find(key) == Some(value))
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_clones_alone_and_keeps_key_order() {
        let original: Json = r#"{"b":{"x":1},"a":[1.5,null]}"#.parse().unwrap();
        let mut edited = original.clone();
        edited.entry("b").set("y", true);
        assert_eq!(original.to_string(), r#"{"b":{"x":1},"a":[1.5,null]}"#);
        assert_eq!(
            edited.to_string(),
            r#"{"b":{"x":1,"y":true},"a":[1.5,null]}"#
        );
    }

    #[test]
    fn member_order_does_not_count_but_item_order_does() {
        let members = || (0..100_i64).map(|i| (Text::from(i.to_string()), Json::from(i)));
        assert_eq!(Json::object(members()), Json::object(members().rev()));
        assert_ne!(Json::object(members()), Json::object(members().skip(1)));
        assert_ne!(array![1, 2], array![2, 1]);
    }
}
