//! What a replica keeps of each policy object, and which of a namespace's policies it has room for.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::object::PolicyObject;
use super::status::Status;
use super::vetted::{Check, Vetted};
use crate::json::{Json, Text};
use crate::model::PolicyKey;
use crate::policy::{Policy, Size, StoredPolicy};

pub type Entries = BTreeMap<PolicyKey, Entry>;

#[derive(Clone)]
pub struct Entry {
    pub uid: Option<String>,
    pub generation: Option<i64>,
    created: Option<Timestamp>,
    /// A digest of the metadata without the resource version, so that a write to the status is no change.
    fingerprint: u64,
    pub status: Arc<Status>,
    pub content: EntryContent,
}

#[derive(Clone)]
pub enum EntryContent {
    Held(Vetted),
    /// Its namespace had no room for it, so nothing of its spec is kept.
    Evicted {
        size: Size,
        stored: Arc<StoredPolicy>,
        /// Whether there is room by now, so that it must be read again.
        fits: bool,
    },
}

impl Entry {
    pub fn new(object: PolicyObject, before: Option<&Entry>) -> Entry {
        let key = object.key();
        let PolicyObject {
            mut metadata,
            spec,
            status,
        } = object;
        metadata.resource_version = None;
        let tree: Json = serde_json::to_value(&metadata).ok().into();
        let status: Status = serde_json::from_value(status.to_value()).unwrap_or_default();
        let (generation, fingerprint) = (metadata.generation, xxh3_64(tree.to_string().as_bytes()));
        let before = before.filter(|before| before.uid == metadata.uid);
        let held = before.and_then(Entry::vetted);
        let same_spec = held.filter(|_| before.is_some_and(|old| old.generation == generation));

        // What the leader newly says of this generation counts over what we found, so that replicas agree.
        let said = status.shared(generation);
        let is_news = before.is_none_or(|old| old.status.shared(generation) != said);
        let is_unchanged = before.is_some_and(|old| old.fingerprint == fingerprint);
        let vetted = match same_spec {
            Some(same) if is_unchanged && (!is_news || said.agrees_with(same)) => same.clone(),
            _ => {
                let compile = |spec: &str| Policy::compile_stored(&tree, spec);
                let remembered = held.and_then(|held| Some(&*held.stored.good.as_ref()?.spec));
                let earlier = said.last_good.or(remembered).or(status.last_good_spec());
                let own = same_spec.and_then(Vetted::answer);
                let known = if is_news {
                    said.answer.clone().or(own.cloned())
                } else {
                    own.cloned().or(said.answer.clone())
                };
                let mut vetted = Vetted::new(
                    key,
                    compile(spec.as_deref().unwrap_or("{}")),
                    earlier.and_then(|spec| compile(spec).ok()),
                    known,
                );
                if let Some(check @ Check::Unanswered(_)) = same_spec.map(|same| &same.check)
                    && vetted.is_pending()
                {
                    vetted.set_check(check.clone());
                }
                vetted
            }
        };
        Entry {
            uid: metadata.uid,
            generation,
            created: metadata.creation_timestamp.map(|time| time.0),
            fingerprint,
            status: status.into(),
            content: EntryContent::Held(vetted),
        }
    }

    pub fn vetted(&self) -> Option<&Vetted> {
        match &self.content {
            EntryContent::Held(vetted) => Some(vetted),
            EntryContent::Evicted { .. } => None,
        }
    }

    pub fn vetted_mut(&mut self) -> Option<&mut Vetted> {
        match &mut self.content {
            EntryContent::Held(vetted) => Some(vetted),
            EntryContent::Evicted { .. } => None,
        }
    }

    pub fn stored(&self) -> &Arc<StoredPolicy> {
        match &self.content {
            EntryContent::Held(Vetted { stored, .. }) | EntryContent::Evicted { stored, .. } => {
                stored
            }
        }
    }

    pub fn size(&self) -> Size {
        match &self.content {
            EntryContent::Held(vetted) => vetted.size(),
            EntryContent::Evicted { size, .. } => *size,
        }
    }

    /// Whether it is known what becomes of the stored spec.
    pub fn is_settled(&self) -> bool {
        match &self.content {
            EntryContent::Held(vetted) => !vetted.is_pending(),
            EntryContent::Evicted { fits, .. } => !fits,
        }
    }
}

/// The keys of one namespace's policies. No name sorts after a tilde.
pub fn keys_in(namespace: &str) -> std::ops::Range<PolicyKey> {
    let key = |name| PolicyKey {
        namespace: Some(namespace.into()),
        name: Text::from_static_str(name),
    };
    key("")..key("~")
}

/// Evicts what the namespace has no room for. The oldest stay, which every replica works out alike.
pub fn make_room(all: &mut Entries, namespace: Option<&str>) {
    let Some(namespace) = namespace else { return };
    let mut by_age: Vec<_> = all.range_mut(keys_in(namespace)).collect();
    by_age.sort_by_key(|(_, entry)| entry.created);
    let mut total = Size::default();
    for (_, entry) in by_age {
        let size = entry.size();
        total = total + size;
        match (total.check_namespace(), &mut entry.content) {
            (Ok(()), EntryContent::Held(_)) => {}
            (Ok(()), EntryContent::Evicted { fits, .. }) => *fits = true,
            (Err(fault), EntryContent::Evicted { stored, fits, .. })
                if stored.fault.as_ref() == Some(&fault) =>
            {
                *fits = false
            }
            (Err(fault), content) => {
                *content = EntryContent::Evicted {
                    size,
                    stored: StoredPolicy::new(Err(fault), || None).into(),
                    fits: false,
                }
            }
        }
    }
}
