//! The members of an object, in their order.

use std::ops::Deref;

use super::{Json, Text};

/// An edit mostly adds a few members to the copy that it makes.
const ROOM_IN_A_COPY: usize = 4;

#[derive(Default)]
pub struct Members {
    list: Vec<(Text, Json)>,
    /// Has the bit of every key in the list, and may have others. Most fields that a decision asks for are
    /// absent, and a clear bit says so without a search.
    key_bits: u64,
}

/// For a key that is written in the source, the compiler works this out.
#[inline]
fn bit_of(key: &str) -> u64 {
    let first = key.bytes().next().unwrap_or_default();
    1 << ((usize::from(first) * 7 + key.len()) % 64)
}

impl Members {
    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        if self.key_bits & bit_of(key) == 0 {
            return None;
        }
        self.list.iter().position(|(name, _)| name == key)
    }

    pub fn value_mut(&mut self, index: usize) -> &mut Json {
        &mut self.list[index].1
    }

    /// Appends a member whose key is not there yet.
    pub fn push(&mut self, key: Text, value: Json) {
        self.key_bits |= bit_of(&key);
        self.list.push((key, value));
    }

    pub fn remove(&mut self, index: usize) -> Json {
        self.list.remove(index).1
    }

    pub fn retain(&mut self, mut stays: impl FnMut(&Text, &mut Json) -> bool) {
        self.list.retain_mut(|(key, value)| stays(key, value));
    }

    /// The list, for any edit. Its keys are unknown afterwards, so every lookup searches.
    pub(super) fn list_mut(&mut self) -> &mut Vec<(Text, Json)> {
        self.key_bits = u64::MAX;
        &mut self.list
    }
}

impl From<Vec<(Text, Json)>> for Members {
    #[inline]
    fn from(list: Vec<(Text, Json)>) -> Members {
        let key_bits = list.iter().fold(0, |bits, (key, _)| bits | bit_of(key));
        Members { list, key_bits }
    }
}

impl Clone for Members {
    fn clone(&self) -> Members {
        let mut list = Vec::with_capacity(self.list.len() + ROOM_IN_A_COPY);
        list.extend_from_slice(&self.list);
        Members {
            list,
            key_bits: self.key_bits,
        }
    }
}

impl Deref for Members {
    type Target = [(Text, Json)];

    #[inline]
    fn deref(&self) -> &[(Text, Json)] {
        &self.list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_however_it_came_in() {
        let mut members = Members::from(vec![("first".into(), Json::Null)]);
        members.push("pushed".into(), Json::Null);
        members.push("".into(), Json::Null);
        let mut copy = members.clone();
        copy.list_mut().push(("listed".into(), Json::Null));
        let keys = ["first", "pushed", "", "listed"];
        assert_eq!(
            keys.map(|key| members.position(key)),
            [Some(0), Some(1), Some(2), None]
        );
        assert_eq!(keys.map(|key| copy.position(key)), [0, 1, 2, 3].map(Some));
    }
}
