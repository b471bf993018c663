//! Which values no client has sent. The API server credits what admission adds to no field manager, so those are
//! the work of an admission engine.

use super::Manifest;
use super::fields::Fields;
use crate::json::Json;
use crate::model::KeyPath;

/// The last-applied annotation shows what this manager sent, and more exactly: its entry has API defaults too.
const CLIENT_SIDE_APPLY: &str = "kubectl-client-side-apply";

pub struct Senders<'a> {
    manifest: &'a Manifest<'a>,
    managed: Fields,
    /// Whether anything shows who sent the containers. Otherwise every value counts as sent.
    is_known: bool,
}

impl<'a> Senders<'a> {
    pub fn of(manifest: &'a Manifest<'a>) -> Self {
        let containers = KeyPath::in_pod(&["containers"]);
        let is_applied = manifest.last_applied().has(&containers);
        let raw = manifest.workload.sources.managed_fields.as_deref();
        let entries: Json = raw.and_then(|raw| raw.parse().ok()).unwrap_or_default();
        let mut managed = Fields::default();
        for entry in entries.items() {
            if !(is_applied && entry.get("manager").text() == CLIENT_SIDE_APPLY) {
                managed.include(&manifest.fields_of(entry));
            }
        }
        Senders {
            manifest,
            is_known: is_applied || managed.has(&containers),
            managed,
        }
    }

    /// Whether a manifest, an edit or a patch may have set this place.
    pub fn may_have_sent(&self, path: &KeyPath) -> bool {
        !self.is_known
            || self.manifest.last_applied().has(path)
            || self.managed.has(path)
            || self.managed.covers_atomically(path)
    }
}
