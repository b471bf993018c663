//! From a document's text to its tree.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{self, Event, Parser, ScalarStyle, StrInput, Tag};
use triomphe::Arc;

use super::scalar;
use crate::json::{Json, Text};

const MAX_DEPTH: usize = 100;
const TOO_DEEP: &str = "the document is nested more than 100 levels deep";
/// What aliases may add to a document: so many times its own size, and so many bytes.
const MAX_ALIAS_GROWTH: usize = 100;
const MAX_ALIAS_BYTES: usize = 64 << 20;
const TOO_MANY_ALIASES: &str =
    "aliases expand the document more than 100-fold, or by more than 64 MiB";
/// What a node weighs beyond its text.
const NODE_BYTES: usize = 4;

/// Why a document cannot be read. The message never quotes it, since it may hold secrets.
pub struct Fault {
    /// From 1, within the document.
    pub line: usize,
    pub message: String,
}

pub(super) fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    // One more than ours, so that ours is the one that speaks.
    let options = granit_parser::options! {
        emit_comments: false,
        block_nesting_limit: MAX_DEPTH + 1,
        flow_nesting_limit: MAX_DEPTH + 1,
    };
    Parser::new_from_str_with_options(text, options)
}

/// A document of nothing but comments is null.
pub fn read_yaml(text: &str) -> Result<Json, Fault> {
    let alias_allowance = text
        .len()
        .saturating_mul(MAX_ALIAS_GROWTH)
        .min(MAX_ALIAS_BYTES);
    let mut tree = Tree {
        alias_allowance,
        ..Tree::default()
    };
    for event in events(text) {
        let (event, span) = event.map_err(|error| Fault {
            line: error.marker().line(),
            message: match error.kind() {
                granit_parser::ErrorKind::RecursionLimitExceeded => TOO_DEEP.into(),
                kind => format!("invalid YAML: {kind}"),
            },
        })?;
        tree.take(event).map_err(|message| Fault {
            line: span.start.line(),
            message: message.into(),
        })?;
    }
    Ok(tree.root.unwrap_or_default())
}

/// `text` is known to be one JSON value.
pub fn read_json(text: &str) -> Result<Json, Fault> {
    let mut value = serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        let message = if cause.starts_with("recursion") {
            TOO_DEEP.into()
        } else {
            format!("invalid JSON: {cause}")
        };
        Fault {
            line: error.line(),
            message,
        }
    })?;
    tidy(&mut value, 0).map_err(|message| Fault {
        line: 1,
        message: message.into(),
    })?;
    Ok(value)
}

/// Gives JSON the numbers, keys and limit that YAML gets.
fn tidy(value: &mut Json, depth: usize) -> Result<(), &'static str> {
    match value {
        Json::Array(_) | Json::Object(_) if depth == MAX_DEPTH => Err(TOO_DEEP),
        Json::Array(_) => value
            .items_mut()
            .iter_mut()
            .try_for_each(|item| tidy(item, depth + 1)),
        Json::Object(_) => {
            let members = value.members_mut();
            keep_last_of_each_key(members);
            members
                .iter_mut()
                .try_for_each(|(_, member)| tidy(member, depth + 1))
        }
        Json::Number(number) if number.is_f64() => {
            *value = number.as_f64().and_then(scalar::float).unwrap_or_default();
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A repeated key has its last value, in its first place.
fn keep_last_of_each_key(members: &mut Vec<(Text, Json)>) {
    const SCAN_LIMIT: usize = 16;
    let repeats = |index: usize| {
        members[..index]
            .iter()
            .any(|(key, _)| *key == members[index].0)
    };
    if members.len() <= SCAN_LIMIT && !(1..members.len()).any(repeats) {
        return;
    }
    let mut places = HashMap::with_capacity(members.len());
    for (key, value) in std::mem::take(members) {
        let place = *places.entry(key.clone()).or_insert(members.len());
        match members.get_mut(place) {
            Some(member) => member.1 = value,
            None => members.push((key, value)),
        }
    }
}

/// A finished node, with the size and height that it has once its aliases are written out.
#[derive(Clone)]
struct YamlNode {
    value: Json,
    bytes: usize,
    height: usize,
}

/// A collection whose end has not come yet.
struct OpenNode {
    expects: Expects,
    /// Where its children start in [`Tree::children`].
    start: usize,
    anchor: usize,
    bytes: usize,
    height: usize,
}

enum Expects {
    Item,
    Key,
    Value(Text),
    Merge,
}

#[derive(Default)]
struct Tree {
    open: Vec<OpenNode>,
    /// Those of every open collection. Items have an empty key.
    children: Vec<(Text, Json)>,
    anchors: HashMap<usize, YamlNode>,
    alias_allowance: usize,
    root: Option<Json>,
}

impl Tree {
    fn take(&mut self, event: Event) -> Result<(), &'static str> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                if text == "<<"
                    && style == ScalarStyle::Plain
                    && let Some(OpenNode {
                        expects: expects @ Expects::Key,
                        ..
                    }) = self.open.last_mut()
                {
                    *expects = Expects::Merge;
                    return Ok(());
                }
                if text == "kind"
                    && let [
                        OpenNode {
                            expects: Expects::Key,
                            ..
                        },
                    ] = self.open[..]
                    && self.children.iter().any(|(key, _)| key == "kind")
                {
                    return Err(
                        "a second object starts here, and would replace the first; put --- between them",
                    );
                }
                let value = scalar_value(&text, style, tag.as_deref())?;
                self.add(
                    YamlNode {
                        value,
                        bytes: NODE_BYTES + text.len(),
                        height: 0,
                    },
                    anchor,
                )
            }
            Event::SequenceStart(_, anchor, _) => self.begin(Expects::Item, anchor),
            Event::MappingStart(_, anchor, _) => self.begin(Expects::Key, anchor),
            Event::SequenceEnd | Event::MappingEnd => self.end(),
            Event::Alias(anchor) => {
                let node = self
                    .anchors
                    .get(&anchor)
                    .ok_or("an alias stands inside its own anchor")?
                    .clone();
                self.alias_allowance = self
                    .alias_allowance
                    .checked_sub(node.bytes)
                    .ok_or(TOO_MANY_ALIASES)?;
                if self.open.len() + node.height > MAX_DEPTH {
                    Err(TOO_DEEP)
                } else {
                    self.add(node, 0)
                }
            }
            Event::DocumentStart(..) if self.root.is_some() => Err(
                "kubectl would ignore everything from here to the next line that starts with ---",
            ),
            _ => Ok(()),
        }
    }

    fn begin(&mut self, expects: Expects, anchor: usize) -> Result<(), &'static str> {
        self.open.push(OpenNode {
            expects,
            start: self.children.len(),
            anchor,
            bytes: NODE_BYTES,
            height: 1,
        });
        if self.open.len() > MAX_DEPTH {
            Err(TOO_DEEP)
        } else {
            Ok(())
        }
    }

    fn end(&mut self) -> Result<(), &'static str> {
        let Some(OpenNode {
            expects,
            start,
            anchor,
            bytes,
            height,
        }) = self.open.pop()
        else {
            return Ok(());
        };
        let children = self.children.drain(start..);
        let value = if let Expects::Item = expects {
            Json::Array(Arc::new(children.map(|(_, item)| item).collect()))
        } else {
            let mut members = children.collect();
            keep_last_of_each_key(&mut members);
            Json::with_members(members)
        };
        self.add(
            YamlNode {
                value,
                bytes,
                height,
            },
            anchor,
        )
    }

    fn add(&mut self, node: YamlNode, anchor: usize) -> Result<(), &'static str> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.root = Some(node.value);
            return Ok(());
        };
        parent.bytes += node.bytes;
        parent.height = parent.height.max(node.height + 1);
        match std::mem::replace(&mut parent.expects, Expects::Key) {
            Expects::Item => {
                parent.expects = Expects::Item;
                self.children.push((Text::default(), node.value));
            }
            Expects::Key => parent.expects = Expects::Value(scalar::key(node.value)?),
            Expects::Value(key) => self.children.push((key, node.value)),
            // go-yaml merges in place: the first mapping of a list wins, also over keys written above it.
            Expects::Merge => {
                let merged = if node.value.is_array() {
                    node.value.items()
                } else {
                    std::slice::from_ref(&node.value)
                };
                if !merged.iter().all(Json::is_object) {
                    return Err("<< takes a mapping or a list of mappings");
                }
                self.children
                    .extend(merged.iter().rev().flat_map(Json::members).cloned());
            }
        }
        Ok(())
    }
}

fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, &'static str> {
    match tag {
        Some(tag) => scalar::tagged(
            &tag.suffix_in_namespace("tag:yaml.org,2002:")
                .unwrap_or_default(),
            text,
        ),
        None if style == ScalarStyle::Plain => {
            Ok(scalar::resolve(text)?.unwrap_or_else(|| text.into()))
        }
        None => Ok(text.into()),
    }
}
