//! Reading a review's object, with `managedFields` and the last-applied annotation left as text.
//!
//! They are two thirds of its bytes and seldom needed, and a search finds their ends far faster than a parser
//! does. An end in the wrong place leaves a string or a list open, so the rest fails to parse, and the review is
//! read again with no guessing.

use crate::json::{Json, Reader, SubtreeCache, Unparsable};
use crate::model::{Kind, LAST_APPLIED, ManifestSources, Workload};

#[derive(Default)]
pub struct WireObject<'a> {
    /// The object without its status and the two sources.
    pub tree: Json,
    sources: ManifestSources<'a>,
}

/// Reads the object and the old one, which shares with it all that they have in common.
pub struct ObjectReader<'a> {
    pub guesses_ends: bool,
    /// The caches of the labels and the spec, which are worth keeping only for an update.
    pub caches: Option<[SubtreeCache<'a>; 2]>,
}

impl<'a> ObjectReader<'a> {
    pub fn read(&mut self, reader: &mut Reader<'a>) -> Result<WireObject<'a>, Unparsable> {
        let mut sources = ManifestSources::default();
        let tree = reader.object(|reader, key| match (key, &mut self.caches) {
            ("metadata", _) => self.metadata(reader, &mut sources).map(Some),
            ("spec", Some([_, spec])) => reader.tree_like(spec).map(Some),
            ("status", _) => reader.skip().map(|_| None),
            _ => reader.tree().map(Some),
        })?;
        Ok(WireObject { tree, sources })
    }

    fn metadata(
        &mut self,
        reader: &mut Reader<'a>,
        sources: &mut ManifestSources<'a>,
    ) -> Result<Json, Unparsable> {
        let guesses = self.guesses_ends;
        let source = |reader: &mut Reader<'a>| {
            let text = reader.skip_by(|rest| guesses.then(|| likely_length(rest))?)?;
            Ok((text != "null").then_some(text.into()))
        };
        reader.object(|reader, key| match (key, &mut self.caches) {
            ("managedFields", _) => {
                sources.managed_fields = source(reader)?;
                Ok(None)
            }
            ("annotations", _) => {
                let others = reader.object(|reader, key| {
                    if key != LAST_APPLIED {
                        return reader.tree().map(Some);
                    }
                    sources.last_applied = source(reader)?;
                    Ok(None)
                });
                others.map(Some)
            }
            ("labels", Some([labels, _])) => reader.tree_like(labels).map(Some),
            _ => reader.tree().map(Some),
        })
    }
}

impl<'a> WireObject<'a> {
    pub fn into_workload(mut self, kind: Kind) -> Workload<'a> {
        // A Pod's annotations are its template's, which a patch must see whole.
        if kind.is_pod()
            && let Some(quoted) = &self.sources.last_applied
        {
            self.tree
                .entry_at(&["metadata", "annotations"])
                .set(LAST_APPLIED, quoted.parse::<Json>().ok());
        }
        Workload {
            kind,
            object: self.tree,
            sources: self.sources,
        }
    }
}

/// The length of the string or list that the text starts with, unless the string ends in a backslash or the list has a `]` in it.
fn likely_length(text: &[u8]) -> Option<usize> {
    let end = match text.first()? {
        b'"' => closing_quote(text),
        b'[' => memchr::memchr(b']', text),
        _ => None,
    };
    Some(end? + 1)
}

/// The first quote after the opening one that has no backslash before it.
fn closing_quote(text: &[u8]) -> Option<usize> {
    const BLOCK: usize = 32;
    let closes = |(before, byte): (&u8, &u8)| (*byte == b'"') & (*before != b'\\');
    // With no early exit inside a block, the compiler compares it all at once.
    let blocks = text
        .as_chunks::<BLOCK>()
        .0
        .iter()
        .zip(text[1..].as_chunks::<BLOCK>().0);
    let open = blocks.take_while(|(before, bytes)| {
        !before
            .iter()
            .zip(*bytes)
            .fold(false, |found, pair| found | closes(pair))
    });
    let skipped = open.count() * BLOCK;
    text[skipped..]
        .iter()
        .zip(&text[skipped + 1..])
        .position(closes)
        .map(|at| skipped + at + 1)
}
