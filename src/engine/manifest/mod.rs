//! What the author's manifest sets, as the last-applied annotation and `managedFields` show it.
//!
//! Both are large, so each is parsed only when first asked something that its raw text cannot rule out.

mod fields;
mod senders;
mod text;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use crate::json::{Json, Text};
use crate::k8s::shape;
use crate::model::path::{self, TEMPLATE};
use crate::model::{KeyPath, Workload};
use fields::Fields;
pub use senders::Senders;

pub struct Manifest<'a> {
    workload: &'a Workload<'a>,
    /// The field manager of the request, which tells whose apply this is.
    requester: &'a str,
    last_applied: OnceCell<Fields>,
    managers: OnceCell<Managers>,
    /// Whether this request does nothing but hand an `Update` manager's fields over.
    only_hands_over: OnceCell<bool>,
    has_applier: OnceCell<bool>,
    /// Field names that the raw text does or does not hold.
    mentions: RefCell<Vec<(Text, bool)>>,
}

/// The entries of `managedFields` summed up, since an author can write thousands.
#[derive(Default)]
struct Managers {
    /// For each name, whether it has an `Apply` entry, and how many `Update` entries.
    names: HashMap<Text, (bool, usize)>,
    applied: Fields,
    updated: Fields,
    /// What the requester applied.
    requesters: Fields,
}

/// Past this many words, parsing the manifest is quicker than searching its text for each.
const WORDS_SOUGHT: usize = 64;

impl<'a> Manifest<'a> {
    pub fn new(workload: &'a Workload<'a>, requester: &'a str) -> Self {
        Self {
            workload,
            requester,
            last_applied: OnceCell::new(),
            managers: OnceCell::new(),
            only_hands_over: OnceCell::new(),
            has_applier: OnceCell::new(),
            mentions: RefCell::default(),
        }
    }

    /// Whether any manifest shows the pod template. `kubectl create` and client-side Helm leave none.
    pub fn is_visible(&self) -> bool {
        self.sets(&KeyPath::new(&[TEMPLATE]))
    }

    /// Whether this request may be an apply. A manifest outlives a replace or an undo by another client.
    pub fn may_be_applied_now(&self, old: &Manifest) -> bool {
        let is_applier = || self.applied_fields().is_some() && self.requesters_entries().0;
        let is_new = self.workload.sources.last_applied != old.workload.sources.last_applied;
        self.is_visible()
            && (is_applier()
                || self.last_applied().has(&[TEMPLATE.into()]) && (is_new || self.has_requester()))
    }

    /// Clients that merge a manifest name their field manager. `rollout undo` names none.
    pub fn has_requester(&self) -> bool {
        !self.requester.is_empty()
    }

    /// Whether the manifest carries the record, as rendered output and exports do. Our fields are then in it too.
    pub fn is_rendered(&self) -> bool {
        self.sets(&KeyPath::pod_annotation(super::record::ANNOTATION))
    }

    /// Whether a client has sent the record. The API server credits what a webhook adds to no field manager.
    pub fn has_sent_record(&self) -> bool {
        let record = KeyPath::pod_annotation(super::record::ANNOTATION);
        let managers = self.managers();
        managers.names.is_empty() || managers.applied.has(&record) || managers.updated.has(&record)
    }

    pub fn sets(&self, path: &KeyPath) -> bool {
        self.may_set(path)
            && (self.last_applied().has(path)
                || self.applied_fields().is_some() && self.managers().applied.has(path))
            || self.applies_whole(path)
    }

    /// Whether this very request applied the atomic list or map around `path`. All that is in it then comes from
    /// the manifest, though `managedFields` does not say so.
    pub fn applies_whole(&self, path: &KeyPath) -> bool {
        if !path.iter().any(|field| shape::is_atomic(field)) || self.applied_fields().is_none() {
            return false;
        }
        // A manager that also has an Update entry may not be applying now.
        self.requesters_entries() == (true, 0) && self.managers().requesters.covers_atomically(path)
    }

    fn requesters_entries(&self) -> (bool, usize) {
        self.managers()
            .names
            .get(self.requester)
            .copied()
            .unwrap_or_default()
    }

    /// Whether an `Update` manager of `old` has just handed `path` over, as when kubectl moves an object to
    /// server-side apply. Such managers own API defaults too, so that shows nothing about the manifest.
    pub fn inherited(&self, old: &Manifest, path: &KeyPath) -> bool {
        let updates = |manifest: &Manifest| manifest.managers().updated.has(path);
        let is_gone = |(name, (_, updates)): (&Text, &(bool, usize))| {
            *updates > 0 && !self.managers().names.contains_key(name)
        };
        // kubectl hands over in a patch of its own, under the name that it applies with.
        let only_hands_over = || {
            *self.only_hands_over.get_or_init(|| {
                old.managers().names.iter().any(is_gone)
                    && old.workload.template() == self.workload.template()
            })
        };
        !self.last_applied().has(path)
            && (updates(old) && !updates(self) || self.applies_whole(path) && only_hands_over())
    }

    /// True if the raw texts show that both manifests set the same paths of the template, as after a new image.
    pub fn has_template_fields_of(&self, old: &Manifest) -> bool {
        fn from_template<'t>(manifest: &'t Manifest) -> &'t str {
            let raw = manifest
                .workload
                .sources
                .last_applied
                .as_deref()
                .unwrap_or_default();
            memchr::memmem::find(raw.as_bytes(), b"template").map_or(raw, |start| &raw[start..])
        }
        let [applied, applied_before] =
            [self, old].map(|manifest| manifest.applied_fields().unwrap_or_default());
        !self.workload.sources.is_manifest
            && text::only_values_differ(from_template(self), from_template(old))
            && text::only_values_differ(applied, applied_before)
    }

    /// False if the raw text lacks the name of the path's last field.
    fn may_set(&self, path: &KeyPath) -> bool {
        let sources = &self.workload.sources;
        let is_plain = |step: &&Text| {
            step.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let Some(word) = path
            .last()
            .filter(is_plain)
            .filter(|_| !sources.is_manifest)
        else {
            return true;
        };
        let mut mentions = self.mentions.borrow_mut();
        if mentions.len() == WORDS_SOUGHT {
            return true;
        }
        if let Some((_, known)) = mentions.iter().rev().find(|(seen, _)| seen == word) {
            return *known;
        }
        let holds = |raw: &str| raw.contains(word.as_str());
        let found = sources.last_applied.as_deref().is_some_and(holds)
            || self.applied_fields().is_some_and(holds);
        mentions.push((word.clone(), found));
        found
    }

    /// The raw `managedFields`, unless it has no `Apply` entry.
    fn applied_fields(&self) -> Option<&str> {
        let raw = self.workload.sources.managed_fields.as_deref();
        raw.filter(|raw| *self.has_applier.get_or_init(|| raw.contains("\"Apply\"")))
    }

    fn last_applied(&self) -> &Fields {
        self.last_applied.get_or_init(|| {
            if self.workload.sources.is_manifest {
                return Fields::of_document("", &self.workload.editable());
            }
            let text = self
                .workload
                .sources
                .last_applied
                .as_deref()
                .and_then(|raw| serde_json::from_str::<String>(raw).ok());
            let document: Json = text.and_then(|text| text.parse().ok()).unwrap_or_default();
            self.branches(|keys| {
                Some(document.at(keys))
                    .filter(|node| node.is_set())
                    .map(|node| Fields::of_document("", node))
            })
        })
    }

    fn managers(&self) -> &Managers {
        self.managers.get_or_init(|| {
            let raw = self.workload.sources.managed_fields.as_deref();
            let entries: Json = raw.and_then(|raw| raw.parse().ok()).unwrap_or_default();
            let mut managers = Managers::default();
            for entry in entries
                .items()
                .iter()
                .filter(|entry| entry.get("subresource").is_null())
            {
                let fields = self.fields_of(entry);
                let name = entry.get("manager").text();
                let (applies, updates) = managers.names.entry(name.into()).or_default();
                if entry.get("operation").text() == "Apply" {
                    *applies = true;
                    managers.applied.include(&fields);
                    if name == self.requester {
                        managers.requesters = fields;
                    }
                } else {
                    *updates += 1;
                    managers.updated.include(&fields);
                }
            }
            managers
        })
    }

    /// What one entry of `managedFields` owns.
    fn fields_of(&self, entry: &Json) -> Fields {
        self.branches(|keys| {
            let node = keys.iter().fold(entry.get("fieldsV1"), |node, key| {
                node.get(&format!("f:{key}"))
            });
            node.is_set().then(|| Fields::of_managed("", node))
        })
    }

    fn branches(&self, read: impl Fn(&[&str]) -> Option<Fields>) -> Fields {
        let branch = |name: &'static str| {
            Some((
                name.into(),
                read(path::object_keys(self.workload.kind, name))?,
            ))
        };
        Fields::of([TEMPLATE, path::METADATA].into_iter().filter_map(branch))
    }
}
