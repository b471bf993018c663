//! `adopt: true`: what another engine added counts as the policy's own earlier addition.
//!
//! It is taken out of the author's part, of the incoming and of the stored version alike. All else follows as for
//! additions that the record names: an update that changes nothing else keeps the stored template, and any other
//! request gets today's additions in their place.

use std::collections::{HashMap, HashSet};

use super::authorship::SplitWorkload;
use super::mutate::Mutation;
use crate::engine::held_ids::goes_with_ids;
use crate::engine::manifest::{Manifest, Senders};
use crate::engine::record::Record;
use crate::json::{Json, Text};
use crate::k8s::pod::{self, ContainerList};
use crate::k8s::shape::{self, List};
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{KeyPath, Lookups, Workload, is_claim_volume};
use crate::policy::Policy;

/// The names under which the adopting policies add containers and volumes to one workload.
#[derive(Default)]
struct AdoptedNames {
    containers: Vec<Text>,
    volumes: HashSet<Text>,
}

impl<'a> Mutation<'a> {
    /// Lets the adopting ones among the policies that are `in_force` take over.
    pub(super) fn adopt(&mut self, in_force: fn(&Policy) -> bool) {
        let adopts = |policy: &&Policy| policy.adopts && in_force(policy);
        let adopting: Vec<&Policy> = self.matching.iter().copied().filter(adopts).collect();
        if adopting.is_empty() {
            return;
        }
        let before = self.incoming.author.clone();
        let old_manifest = self.request.old.as_ref().map(|old| Manifest::new(old, ""));
        let senders = Senders::of(self.manifest);
        let old_senders = old_manifest.as_ref().map(Senders::of);

        let names = self.adopted_names(&adopting);
        let has_blueprint = self.matching.iter().any(|one| one.blueprint.is_some());
        if let (Some(stored), Some(manifest), Some(senders)) =
            (&mut self.stored, &old_manifest, &old_senders)
        {
            stored.give_up(&names, manifest, senders, has_blueprint);
        }
        self.incoming
            .give_up(&names, self.manifest, &senders, has_blueprint);
        self.note_dropped_containers(&senders);
        self.compare_templates();
        self.adopt_values(&adopting, in_force, &senders, old_senders.as_ref());
        self.compare_templates();

        // Policies go by the author's part, and must choose now as they will once ours have replaced the others.
        if self.incoming.author != before {
            (self.matching, self.failed) = self
                .policies
                .defaulting_and_failed(self.candidate(), self.facts);
        }
    }

    /// This request as it would be taken apart if the policies in Warn mode adopted; `None` if none of them would.
    pub(super) fn with_warned_adoption(&self) -> Option<Mutation<'a>> {
        let would_adopt = |policy: &&Policy| policy.adopts && !policy.is_enforced();
        self.matching.iter().any(would_adopt).then(|| {
            let mut foreseen = Mutation {
                incoming: self.incoming.clone(),
                stored: self.stored.clone(),
                matching: self.matching.clone(),
                failed: Vec::new(),
                ..*self
            };
            foreseen.adopt(|_| true);
            foreseen
        })
    }

    fn adopted_names(&self, adopting: &[&Policy]) -> AdoptedNames {
        let mut names = AdoptedNames::default();
        for policy in adopting {
            let Some(injection) = &policy.injection else {
                continue;
            };
            let exceptions = &policy.rules.exceptions;
            let freed = exceptions.freed_defaults(&self.request.object, self.facts);
            let names_in = |setting| injection.names_in(setting, &freed).map(Text::from);
            names
                .containers
                .extend(names_in("sidecars").chain(names_in("initContainers")));
            names.volumes.extend(names_in("volumes"));
        }
        names
    }

    /// An author who sends a container under an adopted name is told that it will not run.
    fn note_dropped_containers(&mut self, senders: &Senders) {
        let lookups = Lookups::default();
        let incoming = &mut self.incoming;
        for name in &incoming.adopted {
            let Some(sent) = lookups.container(pod_of(&incoming.editable), name) else {
                continue;
            };
            let stored = self.stored.as_ref();
            let stored =
                stored.and_then(|stored| lookups.container(pod_of(&stored.editable), name));
            if senders.may_have_sent(&KeyPath::in_container(sent, &[]))
                && stored.is_none_or(|stored| stored.json != sent.json)
                && !incoming.edited.contains(name)
            {
                incoming.edited.push(name.clone());
            }
        }
    }

    fn adopt_values(
        &mut self,
        adopting: &[&Policy],
        in_force: fn(&Policy) -> bool,
        senders: &Senders,
        old_senders: Option<&Senders>,
    ) {
        let is_visible = self.manifest.is_visible();
        if !is_visible && (self.stored.is_none() || self.has_same_template) {
            return;
        }
        let wanted = self.wanted_values(adopting, in_force, senders);
        if is_visible {
            sift(&mut self.incoming.author, senders, |path, _| {
                Fate::of(wanted.contains_key(path), || !senders.may_have_sent(path))
            });
        }
        let (Some(stored), Some(old_senders)) = (&mut self.stored, old_senders) else {
            return;
        };
        // A client that sends a template or a list whole leaves out what the other engine is about to add again.
        let lookups = Lookups::default();
        sift(&mut stored.author, old_senders, |path, value| {
            let ours = wanted.get(path);
            Fate::of(ours.is_some(), || {
                lookups.find(&self.incoming.author, path).is_null()
                    && (ours == Some(value) || !old_senders.may_have_sent(path))
            })
        });
    }

    /// What the adopting policies would fill in, had no other engine been there first.
    fn wanted_values(
        &self,
        adopting: &[&Policy],
        in_force: fn(&Policy) -> bool,
        senders: &Senders,
    ) -> HashMap<KeyPath, Json> {
        let mut sent = self.incoming.author.clone();
        sift(&mut sent, senders, |path, _| {
            if !senders.may_have_sent(path) {
                // The container of a third engine stays, and ours may fill its fields.
                Fate::of(true, || !path.is_whole_container())
            } else if is_filled_whole(path) {
                Fate::Stays
            } else {
                Fate::ByItsParts
            }
        });
        let mut policies = self.matching.clone();
        policies.retain(|policy| in_force(policy));
        let object = &self.request.object;
        let built = self.with_build(object, &sent, None, |build| build.as_if_enforced(&policies));
        // The real build must have as much to spend as it has offline, where nothing is adopted.
        self.facts.budget.renew();

        let record = Record::read(built.editable.get(TEMPLATE)).and_then(Result::ok);
        let additions = record.map(|record| record.additions(&built.editable));
        let data = DataPlaces::of([object].into_iter().chain(&self.request.old));
        let lookups = Lookups::default();
        let adoptable = additions.into_iter().flatten().filter(|addition| {
            adopting.iter().any(|policy| policy.id == addition.policy)
                && !addition.path.is_whole_container()
                && !data.covers(
                    &addition.path,
                    lookups.find(&self.incoming.author, &addition.path),
                )
        });
        adoptable
            .map(|addition| (addition.path, addition.value))
            .collect()
    }
}

impl SplitWorkload {
    /// Takes the containers and volumes of these names out of the author's part.
    fn give_up(
        &mut self,
        names: &AdoptedNames,
        manifest: &Manifest,
        senders: &Senders,
        has_blueprint: bool,
    ) {
        let is_named = |name: &str| names.containers.iter().any(|own| own == name);
        let authors = pod_of(&self.author).clone();
        let mut regular = ContainerList::Regular.containers(&authors);
        // Such a container is the application, and without it the pod would run nothing but sidecars.
        let is_all_there_is = !has_blueprint && regular.all(|one| is_named(one.name()));
        let (adopted, others): (Vec<_>, Vec<_>) = pod::containers(&authors).partition(|one| {
            is_named(one.name()) && !(is_all_there_is && one.list == ContainerList::Regular)
        });

        // A volume that the author sent goes only with a container that they sent, as an export has both.
        let declared = pod::containers(pod_of(&self.editable)).filter(|one| {
            is_named(one.name())
                && manifest.sets(&KeyPath::in_container(*one, &[]))
                && !manifest.is_rendered()
        });
        let sent = adopted.iter().copied();
        let sent = sent.filter(|one| senders.may_have_sent(&KeyPath::in_container(*one, &[])));
        let (brought, needed) = (mounted(sent.chain(declared)), mounted(others.into_iter()));
        let volumes = authors.get("volumes").items();
        let is_adopted = |volume: &Json| {
            let name = volume.name();
            names.volumes.contains(name)
                && !is_claim_volume(volume)
                && (brought.contains(name) && !needed.contains(name)
                    || !senders.may_have_sent(&KeyPath::in_pod(&["volumes", name])))
        };
        if volumes.iter().any(is_adopted) {
            let own: Json = volumes.iter().filter(|one| !is_adopted(one)).collect();
            self.author
                .entry_at(&[TEMPLATE, "spec"])
                .set("volumes", Some(own).filter(|own| !own.is_empty()));
        }
        let mut adopted = Vec::from_iter(adopted.iter().map(|one| Text::from(one.name())));
        // Nothing has checked yet that the names differ.
        adopted.sort();
        adopted.dedup();
        self.disown_containers(&adopted);
        self.adopted.extend(adopted);
    }
}

fn pod_of(editable: &Json) -> &Json {
    editable.at(&[TEMPLATE, "spec"])
}

fn mounted<'c>(containers: impl Iterator<Item = pod::Container<'c>>) -> HashSet<&'c str> {
    let mounts = containers.flat_map(|container| container.get("volumeMounts").items());
    mounts.map(Json::name).collect()
}

/// Whether the merge never fills a part of what is at this place.
fn is_filled_whole(path: &KeyPath) -> bool {
    match path.list() {
        Some(list) => !shape::is_container_list(list) && list != "volumes",
        None => shape::is_whole(path.leaf()),
    }
}

/// The names of the volumes that hold stored data.
struct DataPlaces<'w>(HashSet<&'w str>);

impl<'w> DataPlaces<'w> {
    fn of<'a: 'w>(versions: impl Iterator<Item = &'w Workload<'a>>) -> Self {
        DataPlaces(versions.flat_map(Workload::data_volumes).collect())
    }

    /// Whether the data depends on this value, which then stays the author's whoever set it (promise 7).
    fn covers(&self, path: &KeyPath, value: &Json) -> bool {
        match path.list() {
            Some("volumes" | "volumeMounts" | "volumeDevices") => self.0.contains(value.name()),
            _ => !self.0.is_empty() && goes_with_ids(path),
        }
    }
}

enum Fate {
    Stays,
    Goes,
    ByItsParts,
}

impl Fate {
    fn of(is_decided_here: bool, goes: impl FnOnce() -> bool) -> Fate {
        match is_decided_here.then(goes) {
            Some(true) => Fate::Goes,
            Some(false) => Fate::Stays,
            None => Fate::ByItsParts,
        }
    }
}

/// Removes values from an editable, and with them each parent that only they had filled.
fn sift(editable: &mut Json, senders: &Senders, fate: impl Fn(&KeyPath, &Json) -> Fate) {
    for branch in [TEMPLATE, METADATA] {
        sift_parts(
            editable.entry(branch),
            &mut KeyPath::new(&[branch]),
            senders,
            &fate,
        );
    }
}

/// Returns whether the node stays.
fn sift_parts(
    node: &mut Json,
    path: &mut KeyPath,
    senders: &Senders,
    fate: &dyn Fn(&KeyPath, &Json) -> Fate,
) -> bool {
    if node.is_empty() {
        return true;
    }
    let list = List::of(path.leaf()).filter(|_| node.is_array());
    let mut stays = |key: Text, part: &mut Json| {
        path.push(key);
        let stays = match fate(path, part) {
            Fate::Stays => true,
            Fate::Goes => false,
            Fate::ByItsParts => sift_parts(part, path, senders, fate),
        };
        path.pop();
        stays
    };
    if let Some(list) = list {
        node.items_mut()
            .retain_mut(|item| stays(list.key(item).into(), item));
    } else if node.is_object() {
        node.members_mut()
            .retain_mut(|(key, member)| stays(key.clone(), member));
    }
    let was_written_empty = || shape::is_optional_group(path.leaf()) && senders.may_have_sent(path);
    !node.is_empty() || path.is_always_stored() || path.leaf() == "emptyDir" || was_written_empty()
}
