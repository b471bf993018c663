//! The leader's view of which workloads carry a digest, and which of them look stale. It does no I/O.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::content::{ConfigSource, Content};
use super::key::Key;
use crate::builders::restart_on_change::{UNSEEN, digest_in};
use crate::cluster::reading::{ApiObject, Change};
use crate::json::{Json, Text};
use crate::k8s::references::{self, Reference};
use crate::model::Kind;

/// Lets edits that are made together, to the workload itself too, end in one rollout.
const SETTLE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WorkloadId {
    pub kind: Kind,
    pub namespace: Text,
    pub name: Text,
}

/// What a pod template reads, and the digest that it carries.
#[derive(PartialEq)]
pub(super) struct Stamp {
    pub references: Box<[Reference]>,
    digest: Text,
}

impl Stamp {
    pub(super) fn of(template: &Json) -> Stamp {
        Stamp {
            references: references::of(template.get("spec")).into(),
            digest: digest_in(template).text().into(),
        }
    }
}

struct Tracked {
    stamp: Stamp,
    /// The digest's parts. One made under another key, or for an ignored object, is replaced by the first that we
    /// see: nothing is known of the content behind it, and a lost key must not restart the whole cluster.
    known: Box<[Text]>,
    /// While it looks stale: the parts that it should have, and when to take a closer look.
    stale: Option<(Box<[Text]>, Instant)>,
    /// Cleared while its kind is listed anew.
    is_listed: bool,
}

enum Cached {
    /// A read is under way. A change in the meantime removes this, and the read is then not kept.
    Reading,
    Read(Option<Content>),
}

#[derive(Default)]
pub(super) struct Ledger {
    workloads: BTreeMap<WorkloadId, Tracked>,
    /// Only objects that a tracked workload reads.
    cache: HashMap<ConfigSource, Cached>,
    restarts: BTreeMap<WorkloadId, Instant>,
    wake: Option<Instant>,
}

impl Ledger {
    pub(super) fn note_workload(&mut self, kind: Kind, change: Change) {
        let id = |object: &ApiObject| WorkloadId {
            kind,
            namespace: object.namespace().into(),
            name: object.name().into(),
        };
        match change {
            Change::ListStarted => {
                self.workloads
                    .iter_mut()
                    .filter(|(id, _)| id.kind == kind)
                    .for_each(|(_, tracked)| tracked.is_listed = false);
            }
            Change::ListEnded => self
                .workloads
                .retain(|id, tracked| id.kind != kind || tracked.is_listed),
            Change::Listed(object) | Change::Stored(object)
                if digest_in(object.json.at(kind.template_keys())).is_set() =>
            {
                self.track(id(&object), Stamp::of(object.json.at(kind.template_keys())));
            }
            Change::Listed(object) | Change::Stored(object) | Change::Deleted(object) => {
                drop(self.workloads.remove(&id(&object)))
            }
        }
    }

    fn track(&mut self, id: WorkloadId, stamp: Stamp) {
        match self.workloads.get_mut(&id) {
            Some(tracked) if tracked.stamp == stamp => tracked.is_listed = true,
            _ => {
                let mut parts = stamp.digest.split('.');
                let known = stamp
                    .references
                    .iter()
                    .map(|_| parts.next().unwrap_or_default().into())
                    .collect();
                self.workloads.insert(
                    id,
                    Tracked {
                        stamp,
                        known,
                        stale: None,
                        is_listed: true,
                    },
                );
                self.wake_by(Instant::now());
            }
        }
    }

    pub(super) fn note_version(&mut self, source: &ConfigSource, version: &str) {
        let is_current = |cached: &Cached| matches!(cached, Cached::Read(Some(content)) if content.version == version);
        if self
            .cache
            .get(source)
            .is_some_and(|cached| !is_current(cached))
        {
            self.cache.remove(source);
            self.wake_by(Instant::now());
        }
    }

    pub(super) fn begin_read(&mut self, source: &ConfigSource) {
        self.cache.insert(source.clone(), Cached::Reading);
    }

    pub(super) fn end_read(&mut self, source: &ConfigSource, content: Option<Content>) {
        if let Some(cached) = self.cache.get_mut(source) {
            *cached = Cached::Read(content);
        }
    }

    /// The objects that the cache lacks. It forgets those that nothing reads any more.
    pub(super) fn unread(&mut self) -> Vec<ConfigSource> {
        let mut wanted = HashSet::new();
        for (id, tracked) in &self.workloads {
            wanted.extend(
                tracked
                    .stamp
                    .references
                    .iter()
                    .map(|reference| ConfigSource::of(&id.namespace, reference)),
            );
        }
        self.cache
            .retain(|source, cached| matches!(cached, Cached::Read(_)) && wanted.remove(source));
        self.restarts
            .retain(|id, _| self.workloads.contains_key(id));
        wanted.into_iter().collect()
    }

    pub(super) fn wake_by(&mut self, time: Instant) {
        self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
    }

    /// Whether anything has changed or come due since this was last true.
    pub(super) fn has_work(&mut self, now: Instant) -> bool {
        self.wake.take_if(|wake| *wake <= now).is_some()
    }

    /// Ends every rest, since the policies have changed.
    pub(super) fn reconsider(&mut self) {
        self.workloads
            .values_mut()
            .for_each(|tracked| tracked.stale = None);
        self.wake_by(Instant::now());
    }

    /// The workloads that look stale and have had their rest.
    pub(super) fn due(&mut self, key: &Key, now: Instant) -> Vec<WorkloadId> {
        let (mut due, mut resting) = (Vec::new(), Vec::new());
        for (id, tracked) in &mut self.workloads {
            let parts = tracked.stamp.references.iter().zip(&mut tracked.known).map(
                |(reference, known)| {
                    let Some(Cached::Read(Some(content))) =
                        self.cache.get(&ConfigSource::of(&id.namespace, reference))
                    else {
                        return known.clone();
                    };
                    let part = content.digest(key, reference);
                    if known != UNSEEN && !known.starts_with(key.id.as_str()) {
                        *known = part.clone();
                    }
                    part
                },
            );
            let parts: Box<[Text]> = parts.collect();
            let until = match tracked.stale.take() {
                _ if parts == tracked.known => continue,
                Some((before, until)) if before == parts => until,
                // An object that never stops changing must not put its restart off for ever.
                Some((_, until)) => until.min(now + SETTLE),
                None => now + SETTLE,
            };
            tracked.stale = Some((parts, until));
            if until <= now {
                due.push(id.clone())
            } else {
                resting.push(until)
            }
        }
        resting.into_iter().for_each(|until| self.wake_by(until));
        due
    }

    pub(super) fn rest(&mut self, id: &WorkloadId, until: Instant) {
        if let Some((_, rest)) = self
            .workloads
            .get_mut(id)
            .and_then(|tracked| tracked.stale.as_mut())
        {
            *rest = until;
            self.wake_by(until);
        }
    }

    /// The digest that the workload's pods are known to have, unless the ledger has not seen this stamp yet.
    pub(super) fn known(&self, id: &WorkloadId, stamp: &Stamp) -> Option<Vec<Text>> {
        self.workloads
            .get(id)
            .filter(|tracked| tracked.stamp == *stamp)
            .map(|tracked| tracked.known.to_vec())
    }

    pub(super) fn note_restart(&mut self, id: &WorkloadId) {
        self.restarts.insert(id.clone(), Instant::now());
    }

    pub(super) fn since_restart(&self, id: &WorkloadId) -> Option<Duration> {
        self.restarts.get(id).map(Instant::elapsed)
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;
    use crate::k8s::references::ConfigKind;

    struct Case {
        ledger: Ledger,
        key: Key,
        source: ConfigSource,
        start: Instant,
    }

    impl Case {
        /// One workload, stamped with the value `0` of its one ConfigMap.
        fn new() -> Case {
            let reference = Reference {
                kind: ConfigKind::ConfigMap,
                name: "settings".into(),
                keys: None,
            };
            let source = ConfigSource::of("shop", &reference);
            let mut case = Case {
                ledger: Ledger::default(),
                key: Key::new(&[1; 32]),
                source,
                start: Instant::now(),
            };
            let digest = case.content(0).digest(&case.key, &reference);
            let id = WorkloadId {
                kind: Kind::DEPLOYMENT,
                namespace: "shop".into(),
                name: "web".into(),
            };
            case.ledger.track(
                id,
                Stamp {
                    references: [reference].into(),
                    digest,
                },
            );
            case
        }

        fn content(&self, value: u8) -> Content {
            Content::new(
                &self.key,
                &self.source,
                &value.to_string(),
                &[("a".into(), ByteString(vec![value]))].into(),
            )
        }

        fn is_due_with(&mut self, value: u8, second: u64) -> bool {
            self.ledger.begin_read(&self.source);
            self.ledger
                .end_read(&self.source, Some(self.content(value)));
            !self
                .ledger
                .due(&self.key, self.start + Duration::from_secs(second))
                .is_empty()
        }
    }

    #[test]
    fn changes_settle_but_cannot_put_a_restart_off_for_ever() {
        let mut case = Case::new();
        let due = [(0, 0), (1, 10), (0, 11), (0, 20), (1, 30), (2, 31), (3, 32)]
            .map(|(value, second)| case.is_due_with(value, second));
        assert_eq!(due, [false, false, false, false, false, false, true]);
    }

    #[test]
    fn a_read_that_a_change_overtook_is_made_again() {
        let mut case = Case::new();
        case.ledger.begin_read(&case.source);
        case.ledger.note_version(&case.source, "1");
        case.ledger.end_read(&case.source, Some(case.content(0)));
        assert_eq!(case.ledger.unread(), [case.source]);
    }

    #[test]
    fn a_relist_rereads_nothing_that_is_unchanged_and_forgets_what_is_gone() {
        let mut case = Case::new();
        case.is_due_with(0, 0);
        case.ledger.note_version(&case.source, "0");
        assert_eq!(case.ledger.unread(), []);
        case.ledger
            .note_workload(Kind::DEPLOYMENT, Change::ListStarted);
        case.ledger
            .note_workload(Kind::DEPLOYMENT, Change::ListEnded);
        assert_eq!((case.ledger.unread(), case.ledger.cache.len()), (vec![], 0));
    }
}
