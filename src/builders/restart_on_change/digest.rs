//! The text of the annotation, which is a stored format.
//!
//! It has one part for each object that the pod reads, in the order of `references::of`, with dots between them.
//! Each further object follows as `,Secret/NAME=PART`, since nothing else in the template tells of it.

use crate::json::Text;
use crate::k8s::references::Reference;

/// Stands for an object that has not been seen yet, and for the empty list.
pub const UNSEEN: &str = "-";
/// Stands for an ignored object, so that heeding it again does not look as if it had just appeared.
pub(super) const IGNORED: &str = "x";

fn label(reference: &Reference) -> String {
    format!("{}/{}=", reference.kind.name(), reference.name)
}

/// `parts` has those of the objects that the pod reads, and then those of the `added` ones.
pub fn write(parts: &[Text], added: &[Reference]) -> String {
    let (of_read, of_added) = parts.split_at(parts.len() - added.len());
    let mut text = match of_read {
        [] => UNSEEN.into(),
        parts => parts.join("."),
    };
    for (reference, part) in added.iter().zip(of_added) {
        text.extend([",", &label(reference), part]);
    }
    text
}

/// The parts of the objects that the pod reads.
pub fn read_parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').take(1).flat_map(|read| read.split('.'))
}

pub fn added_part<'t>(text: &'t str, reference: &Reference) -> Option<&'t str> {
    let label = label(reference);
    let mut added = text.split(',').skip(1);
    added.find_map(|entry| entry.strip_prefix(&label))
}
