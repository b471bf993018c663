//! Manifests in and out: all the inputs of a command, and the same with some objects changed.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::documents::{self, Document, InputObject};
use super::sources::{STDIN, SourceText};
use crate::cli::report::terminal;
use crate::json::Json;
use crate::{object, yaml};

/// The forms in which a command prints manifests.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// A document for each object
    #[default]
    Yaml,
    /// One v1 List
    Json,
}

pub fn print(format: Format, objects: &[Json]) -> Result<()> {
    match format {
        Format::Yaml => terminal::print(&yaml::to_stream(objects)),
        Format::Json => terminal::print_json(&list(objects)),
    }
}

/// Reads the paths, or with none standard input.
pub fn read(paths: &[PathBuf]) -> Result<Vec<SourceText>> {
    if paths.is_empty() {
        ensure!(
            !std::io::stdin().is_terminal(),
            "name a file or a folder, or pipe manifests in"
        );
        return SourceText::read(Path::new(STDIN));
    }
    let mut sources = Vec::new();
    for path in paths {
        let found = SourceText::read(path)?;
        ensure!(
            !found.is_empty(),
            "{} holds no .yaml, .yml or .json file",
            path.display()
        );
        sources.extend(found);
    }
    Ok(sources)
}

pub fn parse(sources: &[SourceText]) -> Result<Vec<Document<'_>>> {
    let parts = sources
        .iter()
        .map(documents::split)
        .collect::<Result<Vec<_>>>()?
        .concat();
    in_order(parts.into_par_iter().map(documents::DocumentText::parse))
}

pub fn objects<'a>(documents: &'a [Document]) -> Result<Vec<InputObject<'a>>> {
    Ok(in_order(documents.par_iter().map(Document::objects))?
        .into_iter()
        .flatten()
        .collect())
}

/// Collects the results of parallel work, or the error that comes first in the input.
pub fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// An object and what it has become. A list of these is in the order of the input.
pub type Edit<'a> = (&'a InputObject<'a>, &'a Json);

/// The document's value with its objects replaced.
pub fn edited(document: &Document, edits: &[Edit]) -> Json {
    let mut value = document.value.clone();
    for (object, new) in edits {
        let place = object.indices.iter().fold(&mut value, |list, &index| {
            &mut list.entry("items").items_mut()[index]
        });
        *place = (*new).clone();
    }
    value
}

/// The input as one YAML stream. A document without an edit is passed on byte for byte.
pub fn to_yaml(documents: &[Document], edits: &[Edit]) -> String {
    let mut groups = edits
        .chunk_by(|(a, _), (b, _)| std::ptr::eq(a.document, b.document))
        .peekable();
    let paired: Vec<_> = documents
        .iter()
        .map(|document| {
            (
                document,
                groups.next_if(|group| std::ptr::eq(group[0].0.document, document)),
            )
        })
        .collect();
    let rewritten: Vec<_> = paired
        .into_par_iter()
        .map(|(document, edits)| Some(rewrite(document, edits?)))
        .collect();
    let mut out = String::new();
    for (document, rewritten) in documents.iter().zip(&rewritten) {
        let (separator, text) = (
            document.part.separator,
            rewritten.as_deref().unwrap_or(document.part.text),
        );
        if separator.is_empty() && !text.is_empty() && !out.is_empty() {
            out.push_str(if out.ends_with('\n') {
                "---\n"
            } else {
                "\n---\n"
            });
        }
        out.extend([separator, text]);
    }
    // kubectl takes a stream that starts with two JSON objects for JSON to its end.
    if out.trim_ascii_start().starts_with('{')
        && documents
            .iter()
            .filter(|document| document.value.is_set())
            .count()
            > 1
    {
        out.insert_str(0, "---\n");
    }
    out
}

/// The comments at its top stay, such as Helm's `# Source:` or a licence.
fn rewrite(document: &Document, edits: &[Edit]) -> String {
    let is_comment =
        |line: &&str| line.trim_ascii_start().starts_with('#') || line.trim_ascii().is_empty();
    let comments = document.part.text.lines().take_while(is_comment);
    comments.flat_map(|line| [line, "\n"]).collect::<String>()
        + &yaml::to_string(&edited(document, edits))
}

pub fn list<'a>(items: impl IntoIterator<Item = &'a Json>) -> Json {
    object! {"apiVersion" => "v1", "kind" => "List", "items" => items.into_iter().collect::<Json>()}
}

/// The input as one `List`.
pub fn to_list(objects: &[InputObject], edits: &[Edit]) -> Json {
    let mut edits = edits.iter().peekable();
    list(objects.iter().map(|object| {
        edits
            .next_if(|(edited, _)| std::ptr::eq(*edited, object))
            .map_or(&object.value, |(_, new)| new)
    }))
}
