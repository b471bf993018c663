//! The way from a document's root to one of its fields, as messages show it.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Json, NULL, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A member of an object, shown as `.name`.
    Member(Text),
    /// A key of a map or the key of a list item, shown as `[key]`.
    Key(Text),
    /// A list item, shown as `[index]`. Its name, if it has one, finds it in another version of the list.
    Item { index: usize, name: Option<Text> },
}

impl Segment {
    /// A member, in brackets if its name could be taken for several.
    pub fn member(name: &str) -> Segment {
        if name.contains(['.', '/']) {
            Segment::Key(name.into())
        } else {
            Segment::Member(name.into())
        }
    }

    pub fn item(index: usize, item: &Json) -> Segment {
        Segment::Item {
            index,
            name: item.get("name").as_str().map(Text::from),
        }
    }

    /// The child of `node` that it names, or null.
    pub fn find<'a>(&self, node: &'a Json) -> &'a Json {
        match self {
            Segment::Member(name) | Segment::Key(name) => node.get(name),
            Segment::Item { index, .. } => node.items().get(*index).unwrap_or(&NULL),
        }
    }

    /// The member's name or the key; `None` for an item.
    pub fn name(&self) -> Option<&str> {
        match self {
            Segment::Member(name) | Segment::Key(name) => Some(name),
            Segment::Item { .. } => None,
        }
    }
}

impl FieldPath {
    pub fn of_members(names: &[&str]) -> FieldPath {
        names.iter().map(|name| Segment::member(name)).collect()
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, segment: Segment) {
        self.0.push(segment);
    }

    #[must_use]
    pub fn join(mut self, below: impl Into<FieldPath>) -> FieldPath {
        self.0.extend(below.into().0);
        self
    }

    /// What is left of this path below `parent`; `None` if it lies elsewhere.
    pub fn below(&self, parent: impl Into<FieldPath>) -> Option<FieldPath> {
        let rest = self.0.strip_prefix(parent.into().segments())?;
        Some(FieldPath(rest.to_vec()))
    }

    /// The node at this path, or null.
    pub fn find<'a>(&self, root: &'a Json) -> &'a Json {
        self.0.iter().fold(root, |node, segment| segment.find(node))
    }

    /// Takes out the node at this path, if there is one.
    pub fn remove_from(&self, root: &mut Json) {
        let Some((last, parents)) = self.0.split_last().filter(|_| self.find(root).is_set()) else {
            return;
        };
        let parent = parents.iter().fold(root, |node, segment| match segment {
            Segment::Member(name) | Segment::Key(name) => node.entry(name),
            Segment::Item { index, .. } => &mut node.items_mut()[*index],
        });
        match last {
            Segment::Member(name) | Segment::Key(name) => parent.remove(name),
            Segment::Item { index, .. } => parent.items_mut().remove(*index),
        };
    }

    /// The members and keys alone, which stay the same when a list is reordered.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Segment::name)
    }
}

/// A path as our own source spells it: `server[0].secret`. A user's key may hold a dot, and comes as [`Text`].
impl From<&str> for FieldPath {
    fn from(dotted: &str) -> FieldPath {
        let segment = |part: &str| match part.strip_suffix(']').and_then(|index| index.parse().ok())
        {
            Some(index) => Segment::Item { index, name: None },
            None => Segment::Member(part.into()),
        };
        dotted
            .split(['.', '['])
            .filter(|part| !part.is_empty())
            .map(segment)
            .collect()
    }
}

impl From<String> for FieldPath {
    fn from(dotted: String) -> FieldPath {
        dotted.as_str().into()
    }
}

impl From<&String> for FieldPath {
    fn from(dotted: &String) -> FieldPath {
        dotted.as_str().into()
    }
}

/// One member, whatever its name holds.
impl From<&Text> for FieldPath {
    fn from(key: &Text) -> FieldPath {
        Segment::Member(key.clone()).into()
    }
}

impl From<usize> for FieldPath {
    fn from(index: usize) -> FieldPath {
        Segment::Item { index, name: None }.into()
    }
}

impl From<Segment> for FieldPath {
    fn from(segment: Segment) -> FieldPath {
        FieldPath(vec![segment])
    }
}

impl FromIterator<Segment> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> FieldPath {
        let mut path = Vec::with_capacity(8);
        path.extend(segments);
        FieldPath(path)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Member(name) => {
                    if position > 0 {
                        formatter.write_str(".")?;
                    }
                    formatter.write_str(name)?;
                }
                Segment::Key(key) => write!(formatter, "[{key}]")?,
                Segment::Item { index, .. } => write!(formatter, "[{index}]")?,
            }
        }
        Ok(())
    }
}

impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_key_stays_one_segment() {
        let path = FieldPath::from("pools[2].labels").join(&Text::from("a.b[0]"));
        assert_eq!(path.to_string(), "pools[2].labels.a.b[0]");
        assert_eq!(Vec::from_iter(path.names()), ["pools", "labels", "a.b[0]"]);
        assert_eq!(path.below("pools[2]").unwrap().to_string(), "labels.a.b[0]");
        assert_eq!(path.below("pools[1]"), None);
    }
}
