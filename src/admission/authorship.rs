//! Whose is it? Separates the author's part of a workload from our earlier additions.
//!
//! The *record* in the pod template names each value that we added. For a stored workload that settles it:
//! withdraw what the record names, and the author's part is left.
//!
//! An incoming workload needs more care, for two reasons. Its author may have started to set the very value that
//! we had filled, which no digest can show. Their *manifest*, as the last-applied annotation or `managedFields`
//! shows it, is the `Evidence` for that. And their client may have dropped the record or brought another, while
//! it left our values in place. So the incoming record is withdrawn first, and then the stored one if it differs.
//! `RecordSource` lists the ways in which that comes about. `docs/ownership.md` has the resulting table.

use std::cell::OnceCell;

use crate::builders::restart_on_change;
use crate::engine::manifest::Manifest;
use crate::engine::record::{self, Claims, NoClaims, Record, Unreadable, Withdrawal};
use crate::json::{Json, MemberIndex, Text};
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::shape;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{KeyPath, Lookups, Workload, remove_annotations};

/// One version of a workload, taken apart.
#[derive(Clone)]
pub struct SplitWorkload {
    pub editable: Json,
    pub record: Option<Result<Record, Unreadable>>,
    /// The editable without our additions, the record and the config digest.
    pub author: Json,
    /// The containers of ours that this request had edited.
    pub edited: Vec<Text>,
    /// The containers that count as ours only because a policy adopts them.
    pub adopted: Vec<Text>,
}

/// A stored workload's editable without our additions.
pub fn authors_part(stored: &Workload) -> Json {
    SplitWorkload::stored(stored).author
}

impl SplitWorkload {
    fn unsplit(workload: &Workload) -> SplitWorkload {
        let editable = workload.editable();
        let mut author = editable.clone();
        let annotations = workload.template().at(&[METADATA, "annotations"]);
        let ours = [record::ANNOTATION, restart_on_change::ANNOTATION];
        if ours.iter().any(|key| annotations.get(key).is_set()) {
            remove_annotations(author.entry_at(&[TEMPLATE, METADATA]), &ours);
        }
        SplitWorkload {
            editable,
            record: None,
            author,
            edited: Vec::new(),
            adopted: Vec::new(),
        }
    }

    /// Splits a stored workload, which is judged by its record alone.
    pub fn stored(workload: &Workload) -> SplitWorkload {
        let mut parts = SplitWorkload {
            record: Record::read(workload.template()),
            ..SplitWorkload::unsplit(workload)
        };
        if let Some(Ok(record)) = &parts.record {
            Withdrawal::new(&NoClaims, &Json::Null).run(record, &mut parts.author);
        }
        parts
    }

    pub fn incoming(
        workload: &Workload,
        manifest: &Manifest,
        old: Option<(&Workload, &SplitWorkload)>,
    ) -> SplitWorkload {
        let mut parts = SplitWorkload::unsplit(workload);
        let same_record = old.filter(|(old, _)| {
            Record::text_in(old.template()) == Record::text_in(workload.template())
        });
        parts.record = same_record.map_or_else(
            || Record::read(workload.template()),
            |(_, stored)| stored.record.clone(),
        );
        let stored_editable = old
            .map_or(&Json::Null, |(_, stored)| &stored.editable)
            .clone();
        let old_manifest = old.map(|(old, _)| Manifest::new(old, ""));
        let evidence = |source| Evidence {
            source,
            manifest,
            old: old_manifest.as_ref(),
            rendered: OnceCell::new(),
            same_fields: OnceCell::new(),
        };
        let mut withdraw = |record: &Record, source| {
            let evidence = evidence(source);
            let mut withdrawal = Withdrawal::new(&evidence, &stored_editable);
            withdrawal.run(record, &mut parts.author);
            parts.edited.append(&mut withdrawal.edited);
        };
        if let Some(Ok(record)) = &parts.record {
            withdraw(record, RecordSource::Incoming);
        }
        let stored_record = old
            .filter(|_| same_record.is_none())
            .and_then(|(_, stored)| stored.readable_record());
        if let Some((record, old_manifest)) = stored_record.zip(old_manifest.as_ref()) {
            let source = match &parts.record {
                None if !manifest.may_be_applied_now(old_manifest)
                    && record.is_missing_from(&parts.editable, &stored_editable) =>
                {
                    RecordSource::Replaced
                }
                Some(Ok(_))
                    if !manifest.is_rendered()
                        && (manifest.is_visible() || !manifest.has_requester()) =>
                {
                    RecordSource::Swapped
                }
                _ => RecordSource::Stored,
            };
            withdraw(record, source);
        }
        let lookups = Lookups::default();
        let container = |editable: &Json, name: &str| {
            lookups
                .container(editable.at(&[TEMPLATE, "spec"]), name)
                .map(|found| found.json.clone())
        };
        parts
            .edited
            .retain(|name| container(&parts.editable, name) != container(&stored_editable, name));
        parts
    }

    pub fn readable_record(&self) -> Option<&Record> {
        self.record.as_ref()?.as_ref().ok()
    }

    pub fn is_unreadable(&self) -> bool {
        matches!(self.record, Some(Err(Unreadable)))
    }

    pub fn declares_container(&self, name: &str) -> bool {
        pod::container(self.author.at(&[TEMPLATE, "spec"]), name).is_some()
    }

    /// Takes containers out of the author's part, for want of a record that says they are ours.
    pub fn disown_containers(&mut self, names: &[Text]) {
        for list in ContainerList::ALL.map(ContainerList::field) {
            let containers = self.author.at(&[TEMPLATE, "spec", list]);
            let others: Json = containers
                .items()
                .iter()
                .filter(|c| !names.iter().any(|name| name == c.name()))
                .collect();
            if others.items().len() < containers.items().len() {
                self.author
                    .entry_at(&[TEMPLATE, "spec"])
                    .set(list, Some(others).filter(|others| !others.is_empty()));
            }
        }
    }

    pub fn has_same_template(&self, other: &SplitWorkload) -> bool {
        let [own, others] = [self, other].map(|version| version.author.get(TEMPLATE));
        own == others || same_meaning(own, others)
    }
}

/// Which record is being withdrawn by.
#[derive(Clone, Copy, PartialEq)]
enum RecordSource {
    Incoming,
    /// The stored one, after a merging client dropped it or brought another.
    Stored,
    /// The stored one, after the client sent its own object whole.
    Replaced,
    /// The stored one, after an undo put in a whole template with a record of its own.
    Swapped,
}

struct Evidence<'a> {
    source: RecordSource,
    manifest: &'a Manifest<'a>,
    old: Option<&'a Manifest<'a>>,
    rendered: OnceCell<bool>,
    same_fields: OnceCell<bool>,
}

impl Evidence<'_> {
    /// A manifest that carries the record has our fields in it, and so claims none of those that the record names.
    fn is_silent(&self) -> bool {
        self.source == RecordSource::Incoming
            && *self.rendered.get_or_init(|| self.manifest.is_rendered())
    }
}

impl Claims for Evidence<'_> {
    /// An author takes a field over by starting to set it (promise 1).
    fn takes(&self, path: &KeyPath) -> bool {
        match self.source {
            // All that survives a replace was sent by the author.
            RecordSource::Replaced => return true,
            // After an undo, only a container can be left over from the stored template.
            RecordSource::Swapped if !path.is_whole_container() => return true,
            _ => {}
        }
        let Some(old) = self.old else {
            return self.declares(path);
        };
        let is_applied_whole = || self.manifest.applies_whole(path);
        let has_own_record = self.source == RecordSource::Incoming;
        // Most updates change only values, which the raw texts show without being parsed.
        let sets_same_fields = || {
            *self
                .same_fields
                .get_or_init(|| self.manifest.has_template_fields_of(old))
        };
        if has_own_record && path.is_in_template() && sets_same_fields() && !is_applied_whole() {
            return false;
        }
        let is_new =
            || !has_own_record || is_applied_whole() || !old.sets(path) || old.is_rendered();
        self.declares(path) && is_new() && !self.manifest.inherited(old, path)
    }

    fn declares(&self, path: &KeyPath) -> bool {
        self.manifest.sets(path) && !self.is_silent()
    }

    fn is_unset(&self, path: &KeyPath) -> bool {
        // With our record still in place and no manifest, only a patch can have set it.
        !self.manifest.sets(path)
            && (self.source != RecordSource::Incoming || self.manifest.is_visible())
    }
}

/// Whether two trees are equal but for groups of optional fields that one has empty and the other lacks.
fn same_meaning(a: &Json, b: &Json) -> bool {
    fn is_hollow((field, value): &(Text, Json)) -> bool {
        // The API server does not even these out in a custom kind.
        (shape::is_optional_group(field) || matches!(field.as_str(), METADATA | "annotations"))
            && value.is_object()
            && value.members().iter().all(is_hollow)
    }
    match (a, b) {
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same_meaning(a, b))
        }
        (Json::Object(members), Json::Object(others)) => {
            let solid = |members: &[(Text, Json)]| {
                members.iter().filter(|member| !is_hollow(member)).count()
            };
            let mut index = MemberIndex::new(b);
            let mut own = members.iter().filter(|member| !is_hollow(member));
            triomphe::Arc::ptr_eq(members, others)
                || solid(members) == solid(others)
                    && own.all(|(key, value)| {
                        index
                            .find(key)
                            .is_some_and(|other| same_meaning(value, other))
                    })
        }
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::draft::testing::{build, tree};
    use crate::model::{Kind, LAST_APPLIED};
    use crate::object;

    const AUTHOR: &str = "{containers: [{name: app}]}";

    /// The author's part of an update that leaves our hostname in place, and applies this pod spec.
    fn split_applying(pod: &str, edit: impl FnOnce(&mut Json)) -> Json {
        let applied = |template: &Json, pod: &str| {
            let manifest =
                object! {"spec" => object! {"template" => object! {"spec" => tree(pod)}}};
            let metadata =
                object! {"annotations" => object! {LAST_APPLIED => manifest.to_string()}};
            Workload::stored(
                Kind::DEPLOYMENT,
                &object! {"metadata" => metadata, "spec" => object! {"template" => template}},
            )
        };
        let mut template = build(AUTHOR, &["{hostname: ours}"]).get(TEMPLATE).clone();
        let old = applied(&template, AUTHOR);
        edit(&mut template);
        let new = applied(&template, pod);
        let manifest = Manifest::new(&new, "kubectl");
        let split =
            SplitWorkload::incoming(&new, &manifest, Some((&old, &SplitWorkload::stored(&old))));
        split.author.at(&[TEMPLATE, "spec"]).clone()
    }

    #[test]
    fn a_value_that_the_manifest_lacks_is_ours() {
        assert_eq!(split_applying(AUTHOR, |_| {}), tree(AUTHOR));
    }

    #[test]
    fn it_is_still_ours_when_the_apply_drops_the_record() {
        assert_eq!(
            split_applying(AUTHOR, |template| drop(template.remove(METADATA))),
            tree(AUTHOR)
        );
    }

    #[test]
    fn it_is_the_authors_once_the_manifest_sets_it() {
        let pinned = "{containers: [{name: app}], hostname: ours}";
        assert_eq!(split_applying(pinned, |_| {}), tree(pinned));
    }
}
