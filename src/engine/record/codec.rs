//! The record's text form. Released records must stay readable: add a version rather than change this one.

use std::fmt;
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use super::{Node, Record, Unreadable, VERSION};
use crate::json::Text;

impl FromStr for Record {
    type Err = Unreadable;

    fn from_str(text: &str) -> Result<Record, Unreadable> {
        let record: Record = serde_json::from_str(text).map_err(|_| Unreadable)?;
        if record.version == VERSION && matches!(record.root, Node::Branch(_)) {
            Ok(record)
        } else {
            Err(Unreadable)
        }
    }
}

impl Record {
    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Node::Ours { policy: 0, digest } => serializer.collect_str(&format_args!("{digest:x}")),
            Node::Ours { policy, digest } => {
                serializer.collect_str(&format_args!("{digest:x}:{policy}"))
            }
            Node::WasEmpty => serializer.serialize_bool(true),
            Node::Branch(children) => {
                serializer.collect_map(children.iter().map(|(key, node)| (key, node)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a digest or a map of them")
    }

    fn visit_bool<E>(self, _: bool) -> Result<Node, E> {
        Ok(Node::WasEmpty)
    }

    fn visit_str<E: Error>(self, leaf: &str) -> Result<Node, E> {
        let (digest, policy) = leaf.split_once(':').unwrap_or((leaf, "0"));
        Ok(Node::Ours {
            policy: policy.parse().map_err(E::custom)?,
            digest: u32::from_str_radix(digest, 16).map_err(E::custom)?,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut children: Vec<(Text, Node)> = Vec::new();
        while let Some(child) = access.next_entry()? {
            children.push(child);
        }
        children.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(Node::Branch(children))
    }
}
