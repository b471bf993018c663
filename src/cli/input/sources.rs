//! The text of files, folders and standard input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

const MAX_BYTES: u64 = 256 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
pub const STDIN: &str = "-";

pub fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

pub struct SourceText {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

impl SourceText {
    /// A file, `-` for standard input, or the YAML and JSON files below a folder in order of name.
    pub fn read(path: &Path) -> Result<Vec<SourceText>> {
        if path == Path::new(STDIN) {
            Ok(vec![SourceText::from_reader(
                "<stdin>".into(),
                Ok(std::io::stdin()),
            )?])
        } else if path.is_dir() {
            SourceText::read_folder(path)
        } else {
            Ok(vec![SourceText::from_reader(
                path.display().to_string(),
                File::open(path),
            )?])
        }
    }

    fn read_folder(folder: &Path) -> Result<Vec<SourceText>> {
        // The kubelet updates a mounted ConfigMap by swapping this link, so reading behind it sees one version.
        let root = folder
            .join("..data")
            .canonicalize()
            .unwrap_or_else(|_| PathBuf::from(folder));
        let is_hidden = |path: &Path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let mut sources = Vec::new();
        let entries = WalkDir::new(&root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
            let entry = match entry {
                // An editor's lock file is a hidden link to nowhere.
                Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
                entry => entry.with_context(|| format!("cannot read {}", folder.display()))?,
            };
            if entry.file_type().is_file() && has_manifest_extension(entry.path()) {
                let name = folder
                    .join(entry.path().strip_prefix(&root)?)
                    .display()
                    .to_string();
                sources.push(SourceText::from_reader(name, File::open(entry.path()))?);
            }
        }
        Ok(sources)
    }

    fn from_reader(name: String, reader: std::io::Result<impl Read>) -> Result<SourceText> {
        let mut text = String::new();
        let reader = reader.with_context(|| format!("cannot read {name}"))?;
        let size = reader
            .take(MAX_BYTES + 1)
            .read_to_string(&mut text)
            .with_context(|| format!("cannot read {name} as UTF-8 text"))?;
        ensure!(
            size as u64 <= MAX_BYTES,
            "{name} is larger than {} MiB; split it",
            MAX_BYTES >> 20
        );
        Ok(SourceText::new(name, text))
    }

    pub fn new(name: String, mut text: String) -> SourceText {
        // kubectl ends the last line too, which a block scalar there can tell.
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        SourceText { name, text }
    }
}
