//! The documents of a source, and the Kubernetes objects in them.

use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;

use super::sources::SourceText;
use crate::json::{FieldPath, Json};
use crate::k8s::Invalid;
use crate::yaml::{self, Fault, Outline};

/// The documents of a YAML or JSON stream, as kubectl reads them. Empty ones are left out.
pub fn parse(text: &str) -> Result<Vec<Json>> {
    let source = SourceText::new("<text>".into(), text.into());
    let values = split(&source)?
        .into_iter()
        .map(|part| Ok(part.parse()?.value));
    values
        .filter(|value| !matches!(value, Ok(Json::Null)))
        .collect()
}

/// The text of one document. A source is its parts' separators and texts, one after another.
#[derive(Clone, Copy)]
pub struct DocumentText<'a> {
    pub source: &'a SourceText,
    /// The `---` line before it, if there is one.
    pub separator: &'a str,
    pub text: &'a str,
    lines_before: usize,
    is_json: bool,
}

/// Cuts as kubectl does, before any parsing: at each line that starts with `---`, and between JSON objects.
pub fn split(source: &SourceText) -> Result<Vec<DocumentText<'_>>> {
    let text = source.text.trim_start_matches('\u{feff}');
    let starts = memchr::memmem::find_iter(text.as_bytes(), "\n---").map(|newline| newline + 1);
    let (mut parts, mut start, mut lines_before) = (Vec::new(), 0, 0);
    for end in starts.chain([text.len()]) {
        let chunk = &text[std::mem::replace(&mut start, end)..end];
        let first_line = chunk
            .split_inclusive('\n')
            .next()
            .filter(|line| line.starts_with("---"));
        let (mut separator, body) = chunk.split_at(first_line.map_or(0, str::len));
        if let Some(rest) = separator.get(3..).map(str::trim) {
            lines_before += 1;
            ensure!(
                rest.is_empty() || rest.starts_with('#'),
                "{}:{lines_before}: only a comment may follow --- on its line",
                source.name
            );
        }
        let json = json_values(body);
        let is_json = json.is_some();
        for text in json.unwrap_or_else(|| vec![body]) {
            parts.push(DocumentText {
                source,
                separator: std::mem::take(&mut separator),
                text,
                lines_before,
                is_json,
            });
            lines_before += memchr::memchr_iter(b'\n', text.as_bytes()).count();
        }
    }
    Ok(parts)
}

/// The text of each value with the space after it, if all is JSON. YAML too may start with a brace.
fn json_values(text: &str) -> Option<Vec<&str>> {
    if !text.trim_ascii_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut values, mut start) = (Vec::new(), 0);
    while let Some(value) = stream.next() {
        value.ok()?;
        let end = text.len() - text[stream.byte_offset()..].trim_ascii_start().len();
        values.push(&text[std::mem::replace(&mut start, end)..end]);
    }
    Some(values)
}

impl<'a> DocumentText<'a> {
    pub fn parse(self) -> Result<Document<'a>> {
        let read = if self.is_json {
            yaml::read_json
        } else {
            yaml::read_yaml
        };
        let value = read(self.text)
            .map_err(|Fault { line, message }| anyhow!("{}: {message}", self.place(line)))?;
        Ok(Document {
            part: self,
            value,
            outline: OnceLock::new(),
        })
    }

    fn place(&self, line: usize) -> String {
        format!("{}:{}", self.source.name, self.lines_before + line)
    }
}

pub struct Document<'a> {
    pub part: DocumentText<'a>,
    pub value: Json,
    /// The outline is made only when a message needs a line.
    outline: OnceLock<Outline>,
}

/// A Kubernetes object: a document, or an item of a list.
pub struct InputObject<'a> {
    pub document: &'a Document<'a>,
    /// Its index in each list around it, from the outside in.
    pub indices: Vec<usize>,
    pub value: Json,
}

impl Document<'_> {
    /// None for an empty document, and its items for a list.
    pub fn objects(&self) -> Result<Vec<InputObject<'_>>> {
        let mut objects = Vec::new();
        if self.value.is_set() {
            InputObject {
                document: self,
                indices: Vec::new(),
                value: self.value.clone(),
            }
            .flatten(&mut objects)?;
        }
        Ok(objects)
    }
}

impl<'a> InputObject<'a> {
    fn flatten(self, objects: &mut Vec<InputObject<'a>>) -> Result<()> {
        for field in ["kind", "apiVersion"] {
            let is_given = !self.value.get(field).text().is_empty();
            ensure!(
                is_given,
                "{}: this is no Kubernetes object: it has no {field}",
                self.place("")
            );
        }
        let items = self.value.get("items");
        let is_list = items.is_array() || self.kind() == "List";
        let Some(item_kind) = self.kind().strip_suffix("List").filter(|_| is_list) else {
            objects.push(self);
            return Ok(());
        };
        ensure!(
            items.is_array() || items.is_null(),
            "{}: items must be a list",
            self.place("items")
        );
        for (index, item) in items.items().iter().enumerate() {
            let mut value = item.clone();
            // The items of a DeploymentList need not say what they are.
            if value.is_object() && value.get("kind").is_null() && value.get("apiVersion").is_null()
            {
                value.set("apiVersion", self.value.get("apiVersion"));
                value.set("kind", item_kind);
            }
            let indices = [&self.indices[..], &[index]].concat();
            InputObject {
                document: self.document,
                indices,
                value,
            }
            .flatten(objects)?;
        }
        Ok(())
    }

    pub fn kind(&self) -> &str {
        self.value.get("kind").text()
    }

    /// `file:line` of a field, or of the object for an empty path.
    pub fn place(&self, field: impl Into<FieldPath>) -> String {
        let (root, own) = self.outlines();
        self.document
            .part
            .place(own.map_or(root.line, |own| own.line_of(&field.into())))
    }

    /// `file:line` of a fault, and then `:column` if it is at one place in a string.
    pub fn place_of(&self, fault: &Invalid) -> String {
        let part = self.document.part;
        let own = self.outlines().1.zip(fault.offset);
        match own.and_then(|(own, offset)| own.position_in(&fault.field, offset, part.text)) {
            Some((line, column)) => format!("{}:{column}", part.place(line)),
            None => self.place(fault.field.clone()),
        }
    }

    /// Refuses an object in which a mapping has one key twice.
    pub fn require_distinct_keys(&self) -> Result<()> {
        match self.outlines().1.and_then(Outline::repeated_key) {
            Some((line, key)) => bail!(
                "{}: the key {key:?} comes twice, and only the last would count; merge them",
                self.document.part.place(line)
            ),
            None => Ok(()),
        }
    }

    /// The document's outline, and this object's within it.
    fn outlines(&self) -> (&Outline, Option<&Outline>) {
        let root = self
            .document
            .outline
            .get_or_init(|| Outline::of(self.document.part.text));
        (
            root,
            self.indices
                .iter()
                .try_fold(root, |list, &index| list.list_item(index)),
        )
    }
}
