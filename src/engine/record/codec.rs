//! The record's text form. Released records must stay readable: add a version rather than change this one.

use std::fmt;
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use super::{Record, RecordNode, Unreadable, VERSION};
use crate::json::Text;

impl FromStr for Record {
    type Err = Unreadable;

    fn from_str(text: &str) -> Result<Record, Unreadable> {
        let record: Record = serde_json::from_str(text).map_err(|_| Unreadable)?;
        if record.version == VERSION && matches!(record.root, RecordNode::Branch(_)) {
            Ok(record)
        } else {
            Err(Unreadable)
        }
    }
}

impl Record {
    pub fn encode(&self) -> String {
        let mut text = Vec::with_capacity(1024);
        let _infallible = serde_json::to_writer(&mut text, self);
        String::from_utf8(text).unwrap_or_default()
    }
}

impl Serialize for RecordNode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            RecordNode::Ours { policy: 0, digest } => {
                serializer.collect_str(&format_args!("{digest:x}"))
            }
            RecordNode::Ours { policy, digest } => {
                serializer.collect_str(&format_args!("{digest:x}:{policy}"))
            }
            RecordNode::WasEmpty => serializer.serialize_bool(true),
            RecordNode::Branch(children) => {
                serializer.collect_map(children.iter().map(|(key, node)| (key, node)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for RecordNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<RecordNode, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = RecordNode;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a digest or a map of them")
    }

    fn visit_bool<E>(self, _: bool) -> Result<RecordNode, E> {
        Ok(RecordNode::WasEmpty)
    }

    fn visit_str<E: Error>(self, leaf: &str) -> Result<RecordNode, E> {
        let (digest, policy) = leaf.split_once(':').unwrap_or((leaf, "0"));
        Ok(RecordNode::Ours {
            policy: policy.parse().map_err(E::custom)?,
            digest: u32::from_str_radix(digest, 16).map_err(E::custom)?,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<RecordNode, A::Error> {
        let mut children: Vec<(Text, RecordNode)> = Vec::new();
        while let Some(child) = access.next_entry()? {
            children.push(child);
        }
        children.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(RecordNode::Branch(children))
    }
}
