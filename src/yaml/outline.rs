//! Which line a field is on.

use std::collections::HashSet;

use serde_saphyr::granit_parser::Event;

use super::read::events;
use crate::json::{Json, Text};

/// A node of a document. An alias is a leaf, so a field behind one is found where the alias stands.
#[derive(Default)]
pub struct Outline {
    /// From 1, within the document.
    pub line: usize,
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

    /// The line of a field such as `spec.containers[1].name`, or of the nearest parent that is written.
    ///
    /// `field` is a path into `seen`, which may have more list items than were written, so items go by name.
    pub fn line_of(&self, field: &str, seen: &Json) -> usize {
        let (mut node, mut line, mut seen, mut rest) = (self, self.line, seen, field);
        while let Some((step, after)) = first_step(rest, seen) {
            let found = if seen.is_array() {
                let index = step.parse::<usize>().ok();
                seen = index
                    .and_then(|index| seen.items().get(index))
                    .unwrap_or_else(|| seen.named(step));
                let has_name = |item: &&Outline| {
                    item.member("name")
                        .is_some_and(|(_, name)| name.scalar == seen.name())
                };
                let at_index = index.and_then(|index| node.children.get(index));
                let item = match seen.name() {
                    "" => at_index,
                    _ => at_index
                        .filter(has_name)
                        .or_else(|| node.children.iter().find(has_name)),
                };
                item.map(|item| (item, item))
            } else {
                seen = seen.get(step);
                node.member(step)
            };
            let Some((start, child)) = found else { break };
            (node, line, rest) = (child, start.line, after);
        }
        line
    }
}

/// The first key or index of a path, and the rest. A key that `parent` has may hold dots.
fn first_step<'a>(path: &'a str, parent: &Json) -> Option<(&'a str, &'a str)> {
    if let Some(bracketed) = path.strip_prefix('[') {
        return bracketed
            .split_once(']')
            .map(|(step, rest)| (step.trim_matches('"'), rest));
    }
    let path = path.strip_prefix('.').unwrap_or(path);
    let ends = || {
        path.match_indices(['.', '['])
            .map(|(end, _)| end)
            .chain([path.len()])
    };
    let end = ends()
        .find(|&end| parent.get(&path[..end]).is_set())
        .or_else(|| ends().next())?;
    (end > 0).then(|| path.split_at(end))
}
