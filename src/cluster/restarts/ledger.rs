//! The leader's view of which of one namespace's workloads are followed, and which look stale. It does no I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::content::{ConfigSource, Content};
use super::key::Key;
use super::survey::Outlook;
use crate::builders::restart_on_change::digest::{self, UNSEEN};
use crate::builders::restart_on_change::digest_in;
use crate::json::{Json, Text};
use crate::k8s::references::{self, Reference};
use crate::model::Kind;

/// Lets edits that are made together, to the workload itself too, end in one rollout.
const SETTLE: Duration = Duration::from_secs(2);
/// A stamp of up to this many bytes is always kept.
const USUAL_STAMP: usize = 4 << 10;
/// For all of a namespace's larger stamps.
const LARGE_STAMPS: usize = 2 << 20;
/// Stands for a part that the digest lacks. Whatever is first seen of the object takes its place.
const UNKNOWN: &str = "?";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WorkloadId {
    pub kind: Kind,
    pub namespace: Text,
    pub name: Text,
}

/// What a pod template reads, and the digest that it carries, which is empty if it has none.
#[derive(PartialEq)]
pub(super) struct Stamp {
    references: Box<[Reference]>,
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
    /// The objects that count beside those that the pod reads; `None` if the workload is not followed at all.
    added: Option<Box<[Reference]>>,
    /// A fingerprint of what policies and Reloader's annotations go by.
    marks: u64,
    /// Whether the policies have been asked about it since either changed.
    is_surveyed: bool,
    /// A part for each followed object. One made under another key, or for an ignored object, is replaced by the first that we
    /// see: nothing is known of the content behind it, and a lost key must not restart the whole cluster.
    known: Box<[Text]>,
    /// While it looks stale: the parts that it should have, and when to take a closer look.
    stale: Option<(Box<[Text]>, Instant)>,
    /// Cleared while its kind is listed anew.
    is_listed: bool,
}

impl Tracked {
    fn followed(&self) -> impl Iterator<Item = &Reference> {
        let added = self.added.iter();
        added.flat_map(|added| self.stamp.references.iter().chain(added))
    }

    /// About the bytes that it takes of `LARGE_STAMPS`, in the cache too.
    fn excess(&self) -> usize {
        let of = |reference: &Reference| {
            let keys = reference.keys.iter().flatten();
            256 + reference.name.len() + keys.map(|key| 64 + key.len()).sum::<usize>()
        };
        let references = self
            .stamp
            .references
            .iter()
            .chain(self.added.iter().flatten());
        let bytes = self.stamp.digest.len() + references.map(of).sum::<usize>();
        bytes.saturating_sub(USUAL_STAMP)
    }

    /// Changes what is followed, and keeps what is known. What a workload with a digest reads is always followed.
    fn follow(&mut self, added: Option<Box<[Reference]>>) {
        let text = self.stamp.digest.as_str();
        let added = added.or_else(|| (!text.is_empty()).then(Box::default));
        if added == self.added {
            return;
        }
        let mut before: BTreeMap<_, _> = self.followed().zip(&self.known).collect();
        let mut written = digest::read_parts(text);
        let read = self
            .stamp
            .references
            .iter()
            .map(|one| (one, written.next()));
        let further = added.iter().flatten();
        let further = further.map(|one| (one, digest::added_part(text, one)));
        let known = read.chain(further).map(|(reference, written)| {
            let written = written.filter(|part| !part.is_empty());
            let known = before.remove(reference).cloned();
            known.unwrap_or_else(|| written.unwrap_or(UNKNOWN).into())
        });
        let known = known.filter(|_| added.is_some()).collect();
        (self.known, self.added, self.stale) = (known, added, None);
    }
}

/// What is known of the object behind a reference. Its entries are not kept, since there may be any number.
enum Cached {
    /// A read is under way. A change in the meantime removes this, and the read is then not kept.
    Reading,
    Missing,
    Read {
        version: Text,
        digest: Text,
    },
}

#[derive(Default)]
pub(super) struct Ledger {
    workloads: BTreeMap<WorkloadId, Tracked>,
    /// The sum of the stamps' excess.
    excess: usize,
    /// Only what a tracked workload reads.
    cache: BTreeMap<Reference, Cached>,
    restarts: BTreeMap<WorkloadId, Instant>,
    wake: Option<Instant>,
    /// A fingerprint of the policies and namespace labels under which the workloads were surveyed.
    surveyed_under: u64,
}

impl Ledger {
    pub(super) fn is_empty(&self) -> bool {
        self.workloads.is_empty()
    }

    pub(super) fn start_list(&mut self, kind: Kind) {
        for (id, tracked) in &mut self.workloads {
            tracked.is_listed &= id.kind != kind;
        }
    }

    pub(super) fn end_list(&mut self, kind: Kind) {
        self.workloads
            .retain(|id, tracked| id.kind != kind || tracked.is_listed);
        self.excess = self.workloads.values().map(Tracked::excess).sum();
    }

    pub(super) fn forget(&mut self, id: &WorkloadId) {
        if let Some(tracked) = self.workloads.remove(id) {
            self.excess -= tracked.excess();
            self.wake_by(Instant::now());
        }
    }

    /// Returns whether there is room for it.
    pub(super) fn track(&mut self, id: WorkloadId, stamp: Stamp, marks: u64) -> bool {
        if let Some(tracked) = self.workloads.get_mut(&id).filter(|one| one.stamp == stamp) {
            tracked.is_listed = true;
            if tracked.marks != marks {
                (tracked.marks, tracked.is_surveyed) = (marks, false);
                self.wake_by(Instant::now());
            }
            return true;
        }
        self.forget(&id);
        let mut tracked = Tracked {
            stamp,
            added: None,
            marks,
            is_surveyed: false,
            known: Box::default(),
            stale: None,
            is_listed: true,
        };
        if self.excess + tracked.excess() > LARGE_STAMPS {
            return false;
        }
        self.excess += tracked.excess();
        tracked.follow(None);
        self.workloads.insert(id, tracked);
        self.wake_by(Instant::now());
        true
    }

    /// The workloads that the policies are now to be asked about. Where the `outlook` shows that they would have
    /// nothing to say of one, it is dealt with at once.
    pub(super) fn unsurveyed(&mut self, outlook: &Outlook) -> Vec<WorkloadId> {
        let is_new = self.surveyed_under != outlook.fingerprint;
        self.surveyed_under = outlook.fingerprint;
        let mut ids = Vec::new();
        for (id, tracked) in &mut self.workloads {
            if is_new || !tracked.is_surveyed {
                tracked.is_surveyed = true;
                let is_unstamped = tracked.stamp.digest.is_empty();
                let reads_any = !tracked.stamp.references.is_empty();
                if outlook.adds_objects || outlook.restarts && is_unstamped && reads_any {
                    ids.push(id.clone());
                } else {
                    self.excess -= tracked.excess();
                    tracked.follow(None);
                    self.excess += tracked.excess();
                }
            }
        }
        ids
    }

    pub(super) fn survey_again(&mut self, id: &WorkloadId) {
        if let Some(tracked) = self.workloads.get_mut(id) {
            tracked.is_surveyed = false;
        }
    }

    /// Takes a survey's result, unless the template has changed since. Returns whether there is room for it.
    pub(super) fn follow(
        &mut self,
        id: &WorkloadId,
        stamp: &Stamp,
        added: Option<Box<[Reference]>>,
    ) -> bool {
        let Some(tracked) = self.workloads.get_mut(id).filter(|one| one.stamp == *stamp) else {
            return true;
        };
        self.excess -= tracked.excess();
        tracked.follow(added);
        let fits = self.excess + tracked.excess() <= LARGE_STAMPS;
        if !fits {
            tracked.follow(Some(Box::default()));
        }
        self.excess += tracked.excess();
        fits
    }

    /// The entries of the cache that stand for one object.
    fn cached(&mut self, source: &ConfigSource) -> impl Iterator<Item = (&Reference, &mut Cached)> {
        let first = Reference {
            kind: source.kind,
            name: source.name.clone(),
            keys: None,
        };
        let from_first = self.cache.range_mut(first.clone()..);
        from_first.take_while(move |(one, _)| one.kind == first.kind && one.name == first.name)
    }

    pub(super) fn note_version(&mut self, source: &ConfigSource, now: &str) {
        let is_current =
            |cached: &Cached| matches!(cached, Cached::Read { version, .. } if version == now);
        let outdated = self
            .cached(source)
            .filter(|(_, cached)| !is_current(cached));
        for reference in Vec::from_iter(outdated.map(|(reference, _)| reference.clone())) {
            self.cache.remove(&reference);
            self.wake_by(Instant::now());
        }
    }

    pub(super) fn begin_read(&mut self, source: &ConfigSource) {
        self.cached(source)
            .for_each(|(_, cached)| *cached = Cached::Reading);
    }

    pub(super) fn end_read(&mut self, source: &ConfigSource, key: &Key, content: Option<&Content>) {
        for (reference, cached) in self.cached(source) {
            *cached = content.map_or(Cached::Missing, |content| Cached::Read {
                version: content.version.clone(),
                digest: content.digest(key, reference),
            });
        }
    }

    /// The objects that the cache lacks, which are now to be read. It forgets those that nothing reads any more.
    pub(super) fn unread(&mut self, namespace: &str) -> Vec<ConfigSource> {
        let mut wanted = BTreeSet::from_iter(self.workloads.values().flat_map(Tracked::followed));
        self.cache.retain(|reference, cached| {
            !matches!(cached, Cached::Reading) && wanted.remove(reference)
        });
        self.restarts
            .retain(|id, _| self.workloads.contains_key(id));
        let mut sources = Vec::new();
        for reference in wanted {
            self.cache.insert(reference.clone(), Cached::Reading);
            sources.push(ConfigSource::of(namespace, reference));
        }
        sources.dedup();
        sources
    }

    /// How many workloads look stale and have had their rest.
    pub(super) fn queued(&self, now: Instant) -> usize {
        let stale = self
            .workloads
            .values()
            .filter_map(|tracked| tracked.stale.as_ref());
        stale.filter(|(_, until)| *until <= now).count()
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
            let mut known = std::mem::take(&mut tracked.known);
            let parts = tracked
                .followed()
                .zip(&mut known)
                .map(|(reference, known)| {
                    match self.cache.get(reference) {
                        Some(Cached::Read { digest: part, .. }) => {
                            if known != UNSEEN && !known.starts_with(key.id.as_str()) {
                                *known = part.clone();
                            }
                            return part.clone();
                        }
                        Some(Cached::Missing) if known == UNKNOWN => *known = UNSEEN.into(),
                        _ => {}
                    }
                    known.clone()
                });
            let parts: Box<[Text]> = parts.collect();
            tracked.known = known;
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

    /// The parts that the workload's pods are known to have, unless the ledger has not seen this stamp yet.
    pub(super) fn known(
        &self,
        id: &WorkloadId,
        stamp: &Stamp,
    ) -> Option<BTreeMap<Reference, Text>> {
        let tracked = self.workloads.get(id).filter(|one| one.stamp == *stamp)?;
        let parts = tracked
            .followed()
            .cloned()
            .zip(tracked.known.iter().cloned());
        Some(parts.filter(|(_, part)| part != UNKNOWN).collect())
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
                0,
            );
            case
        }

        fn content(&self, value: u8) -> Content {
            let object = crate::object! {
                "metadata" => crate::object! {"resourceVersion" => value.to_string()},
                "data" => crate::object! {"a" => format!("{value:04}")},
            };
            Content::new(&self.key, &self.source, &object).unwrap()
        }

        fn is_due_with(&mut self, value: u8, second: u64) -> bool {
            self.ledger.unread("shop");
            let content = self.content(value);
            self.ledger
                .end_read(&self.source, &self.key, Some(&content));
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
        case.ledger.unread("shop");
        case.ledger.note_version(&case.source, "1");
        let content = case.content(0);
        case.ledger
            .end_read(&case.source, &case.key, Some(&content));
        assert_eq!(case.ledger.unread("shop"), [case.source]);
    }

    #[test]
    fn a_relist_rereads_nothing_that_is_unchanged_and_forgets_what_is_gone() {
        let mut case = Case::new();
        case.is_due_with(0, 0);
        case.ledger.note_version(&case.source, "0");
        assert_eq!(case.ledger.unread("shop"), []);
        case.ledger.start_list(Kind::DEPLOYMENT);
        case.ledger.end_list(Kind::DEPLOYMENT);
        assert_eq!(
            (case.ledger.unread("shop"), case.ledger.cache.len()),
            (vec![], 0)
        );
    }

    #[test]
    fn a_workload_without_a_digest_is_surveyed_once_and_read_only_if_a_policy_follows_it() {
        let mut case = Case::new();
        let (id, tracked) = case.ledger.workloads.pop_first().unwrap();
        let stamp = || Stamp {
            references: tracked.stamp.references.clone(),
            digest: Text::default(),
        };
        case.ledger.track(id.clone(), stamp(), 0);
        let outlook = Outlook {
            restarts: true,
            ..Outlook::default()
        };
        let surveys = [(); 2].map(|()| case.ledger.unsurveyed(&outlook).len());
        assert_eq!((surveys, case.ledger.unread("shop")), ([1, 0], vec![]));
        case.ledger.follow(&id, &stamp(), Some(Box::default()));
        let due = [(5, 0), (5, 10), (6, 20), (6, 30)]
            .map(|(value, second)| case.is_due_with(value, second));
        assert_eq!(due, [false, false, false, true]);
    }

    #[test]
    fn large_stamps_share_a_room_and_usual_ones_need_none() {
        let mut ledger = Ledger::default();
        let mut track = |name: &str, bytes: usize| {
            let id = WorkloadId {
                kind: Kind::DEPLOYMENT,
                namespace: "shop".into(),
                name: name.into(),
            };
            let stamp = Stamp {
                references: [].into(),
                digest: "x".repeat(bytes).into(),
            };
            ledger.track(id, stamp, 0)
        };
        let all = LARGE_STAMPS + USUAL_STAMP;
        let steps = [
            ("a", all),
            ("b", USUAL_STAMP + 1),
            ("c", USUAL_STAMP),
            ("a", 1),
            ("b", all),
        ];
        let fits = steps.map(|(name, bytes)| track(name, bytes));
        assert_eq!(fits, [true, false, true, true, true]);
    }
}
