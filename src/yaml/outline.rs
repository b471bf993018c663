//! Which line a field is on.

use std::collections::HashSet;

use serde_saphyr::granit_parser::Event;

use super::read::events;
use crate::json::{FieldPath, Segment, Text};

/// A node of a document. An alias is a leaf, so a field behind one is found where the alias stands.
#[derive(Default)]
pub struct Outline {
    /// From 1, within the document.
    pub line: usize,
    /// From 0, in characters.
    column: usize,
    scalar: Text,
    is_mapping: bool,
    /// A mapping's keys and values take turns.
    children: Vec<Outline>,
}

impl Outline {
    /// The outline of a document that has been read without fault.
    pub fn of(text: &str) -> Outline {
        let mut open = vec![Outline::default()];
        for (event, span) in events(text).map_while(Result::ok) {
            let is_mapping = matches!(event, Event::MappingStart(..));
            let node = Outline {
                line: span.start.line(),
                column: span.start.col(),
                is_mapping,
                ..Outline::default()
            };
            let finished = match event {
                Event::Scalar(text, ..) => Some(Outline {
                    scalar: text.into(),
                    ..node
                }),
                Event::Alias(_) => Some(node),
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push(node);
                    None
                }
                Event::SequenceEnd | Event::MappingEnd => open.pop(),
                _ => None,
            };
            if let Some(parent) = open.last_mut() {
                parent.children.extend(finished);
            }
        }
        open.pop()
            .and_then(|mut top| top.children.pop())
            .unwrap_or(Outline {
                line: 1,
                ..Outline::default()
            })
    }

    /// The key and the value.
    fn member(&self, key: &str) -> Option<(&Outline, &Outline)> {
        self.children
            .chunks_exact(2)
            .rfind(|pair| pair[0].scalar == key)
            .map(|pair| (&pair[0], &pair[1]))
    }

    /// The line and text of a key that its mapping has had before, at any depth.
    pub fn repeated_key(&self) -> Option<(usize, &str)> {
        let mut seen = HashSet::new();
        let mut keys = self
            .children
            .iter()
            .step_by(2)
            .filter(|key| self.is_mapping && key.scalar != "<<");
        let own = keys
            .find(|key| !seen.insert(&key.scalar))
            .map(|key| (key.line, key.scalar.as_str()));
        own.or_else(|| self.children.iter().find_map(Outline::repeated_key))
    }

    pub fn list_item(&self, index: usize) -> Option<&Outline> {
        self.member("items")?.1.children.get(index)
    }

    /// The line of a field, or of its nearest parent that is written.
    pub fn line_of(&self, field: &FieldPath) -> usize {
        let (mut node, mut line) = (self, self.line);
        for segment in field.segments() {
            let Some((start, child)) = node.child(segment) else {
                break;
            };
            (node, line) = (child, start.line);
        }
        line
    }

    /// The line and column, both from 1, of a character of a string. `offset` counts those before it but for
    /// spaces, which YAML folds and indents. `text` is the document.
    pub fn position_in(
        &self,
        field: &FieldPath,
        offset: usize,
        text: &str,
    ) -> Option<(usize, usize)> {
        let mut segments = field.segments().iter();
        let node = segments.try_fold(self, |node, segment| Some(node.child(segment)?.1))?;
        let lines = (1..).zip(text.lines()).skip(node.line - 1);
        let mut written = lines
            .flat_map(|(line, text)| {
                (1..)
                    .zip(text.chars())
                    .map(move |(column, c)| (line, column, c))
            })
            .skip(node.column);
        // What is written has the same characters in the same order, with quotes and escapes between them.
        let wanted = node.scalar.chars().filter(|c| !c.is_whitespace());
        let found = wanted
            .take(offset + 1)
            .map(|wanted| written.find(|(.., c)| *c == wanted));
        found.last()?.map(|(line, column, _)| (line, column))
    }

    /// The node at which a child starts, and the child. Admission may have added items to a list, so
    /// an item that has a name is found by that.
    fn child(&self, segment: &Segment) -> Option<(&Outline, &Outline)> {
        let is_named = |item: &Outline, name: &Text| {
            item.member("name")
                .is_some_and(|(_, own)| own.scalar == *name)
        };
        let named = |name| self.children.iter().find(|item| is_named(item, name));
        let item = match segment {
            Segment::Member(key) | Segment::Key(key) if self.is_mapping => return self.member(key),
            Segment::Member(name) | Segment::Key(name) => named(name),
            Segment::Item { index, name: None } => self.children.get(*index),
            Segment::Item {
                index,
                name: Some(name),
            } => self
                .children
                .get(*index)
                .filter(|item| is_named(item, name))
                .or_else(|| named(name)),
        };
        item.map(|item| (item, item))
    }
}
