//! `/mutate`: withdraw what we added, then either keep the stored template or add today's defaults.

use super::authorship::Parts;
use super::build::Build;
use super::{Request, Verdict};
use crate::builders::ownership::{foreign_controller, is_controlled_by_cron_job};
use crate::builders::restart_on_change::{self, digest_in};
use crate::engine::draft::{Built, Held, Setting, policy_name};
use crate::engine::manifest::Manifest;
use crate::json::{Json, MemberIndex, Text};
use crate::model::facts::{Facts, Need};
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::{Kind, Violation, Workload};
use crate::policy::matching::{Candidate, SKIP, USE};
use crate::policy::{Policy, PolicySet};

/// The API server's limit on the keys and values of one object's annotations.
const ANNOTATION_BYTES: usize = 256 << 10;

/// The policies whose defaults are for this workload, in order of precedence, Warn mode too.
pub fn defaulting_policies<'p>(
    workload: &Workload,
    candidate: Candidate,
    policies: &'p PolicySet,
    facts: &dyn Facts,
) -> Result<Vec<&'p Policy>, Need> {
    let is_owned = foreign_controller(&workload.owner_references).is_some();
    let mut matching = policies.matching(candidate, facts)?;
    matching.retain(|policy| {
        policy.has_defaults() && (!is_owned || policy.matching.include_operator_owned)
    });
    Ok(matching)
}

pub fn mutate(request: &Request, policies: &PolicySet, facts: &dyn Facts) -> Result<Verdict, Need> {
    let object = &request.object;
    let controller = foreign_controller(&object.owner_references);
    // A CronJob's template already has its defaults.
    let from_cron_job =
        object.kind == Kind::Job && is_controlled_by_cron_job(&object.owner_references);
    if from_cron_job || !object.has_sound_shape() {
        return Ok(Verdict::default());
    }
    let manifest = Manifest::new(object, &request.field_manager);
    let mut stored = request.old.as_ref().map(Parts::stored);
    let mut incoming =
        Parts::incoming(object, &manifest, request.old.as_ref().zip(stored.as_ref()));
    let matching = defaulting_policies(
        object,
        Candidate::new(object, &request.namespace, &incoming.author),
        policies,
        facts,
    )?;
    if controller.is_some() && matching.is_empty() && stored.is_none() {
        return Ok(Verdict::default());
    }
    adopt_unrecorded_containers(&matching, &mut incoming, stored.as_mut());
    Mutation {
        request,
        policies,
        facts,
        manifest: &manifest,
        incoming: &incoming,
        stored: stored.as_ref(),
        matching,
    }
    .decide()
}

/// An unreadable record is never a reason to deny: containers with injected names are then ours.
fn adopt_unrecorded_containers(
    matching: &[&Policy],
    incoming: &mut Parts,
    stored: Option<&mut Parts>,
) {
    if !incoming.is_unreadable() && !stored.as_ref().is_some_and(|stored| stored.is_unreadable()) {
        return;
    }
    let enforced = || matching.iter().filter(|policy| policy.is_enforced());
    let mut names: Vec<Text> = enforced()
        .flat_map(|policy| policy.injected.clone())
        .collect();
    names.extend(
        enforced()
            .filter_map(|policy| policy.blueprint.as_ref())
            .flat_map(|blueprint| blueprint.container_names()),
    );
    match stored {
        Some(stored) if stored.is_unreadable() => stored.disown_containers(&names),
        Some(stored) => names.retain(|name| !stored.declares_container(name)),
        None => {}
    }
    incoming.disown_containers(&names);
}

struct Mutation<'a> {
    request: &'a Request<'a>,
    policies: &'a PolicySet,
    facts: &'a dyn Facts,
    manifest: &'a Manifest<'a>,
    incoming: &'a Parts,
    stored: Option<&'a Parts>,
    matching: Vec<&'a Policy>,
}

impl Mutation<'_> {
    fn decide(&self) -> Result<Verdict, Need> {
        let (object, incoming) = (&self.request.object, self.incoming);
        let mut verdict = Verdict {
            policies: self
                .matching
                .iter()
                .map(|policy| policy.id.clone())
                .collect(),
            ..Verdict::default()
        };
        for name in &incoming.edited {
            verdict.warnings.push(format!(
                "container {name:?} is added by a policy; edits to it are dropped"
            ));
        }
        let unchanged = self
            .stored
            .filter(|stored| stored.has_same_template(incoming));
        let is_fixed = self.stored.is_some() && (object.deleting || object.kind == Kind::Job);
        let admitted = match unchanged {
            Some(stored) if is_fixed => self.keep(stored),
            None if is_fixed => incoming.editable.clone(),
            Some(stored) if !self.opts_in_or_out(stored)? => {
                let kept = self.keep(stored);
                self.report_waiting(&kept, &mut verdict);
                kept
            }
            _ => self.rebuild(&mut verdict)?,
        };
        verdict.admitted = Some(admitted)
            .filter(|admitted| verdict.is_allowed() && *admitted != incoming.editable);
        Ok(verdict)
    }

    fn candidate(&self) -> Candidate<'_> {
        Candidate::new(
            &self.request.object,
            &self.request.namespace,
            &self.incoming.author,
        )
    }

    fn old_candidate(&self) -> Option<Candidate<'_>> {
        Some(Candidate::new(
            self.request.old.as_ref()?,
            &self.request.namespace,
            &self.stored?.author,
        ))
    }

    /// Whether the update's own labels or annotations change which policies add to it.
    fn opts_in_or_out(&self, stored: &Parts) -> Result<bool, Need> {
        let (new, Some(old)) = (self.candidate(), self.old_candidate()) else {
            return Ok(false);
        };
        if new.labels == old.labels
            && [USE, SKIP]
                .iter()
                .all(|list| new.names(list).eq(old.names(list)))
        {
            return Ok(false);
        }
        let before = defaulting_policies(&self.request.object, old, self.policies, self.facts)?;
        let enforced = |policies: &[&Policy]| -> Vec<Text> {
            policies
                .iter()
                .filter(|policy| policy.is_enforced())
                .map(|policy| policy.id.clone())
                .collect()
        };
        let is_missing = |name: &str| self.policies.named(new.namespace, name).next().is_none();
        let recorded = stored
            .readable_record()
            .map_or(&[][..], |record| record.policies());
        let only_in = |one: Candidate, other: Candidate, name: &str| {
            one.names(USE).any(|n| n == name) && other.names(USE).all(|n| n != name)
        };
        Ok(enforced(&before) != enforced(&self.matching)
            || new
                .names(USE)
                .any(|name| is_missing(name) && only_in(new, old, name))
            || recorded
                .iter()
                .map(|id| policy_name(id))
                .any(|name| is_missing(name) && only_in(old, new, name)))
    }

    /// The stored template exactly, but for a new config digest. Our labels on the workload come back too; an
    /// owner reference does not, since the garbage collector removes one to orphan the workload.
    fn keep(&self, stored: &Parts) -> Json {
        let mut kept = self.incoming.editable.clone();
        kept.set(TEMPLATE, stored.editable.get(TEMPLATE));
        let digest = digest_in(&self.request.object.template);
        // Where we keep the digest current, anyone else's is a stale one, from an export or an undo.
        let is_stale =
            self.keeps_digest() && self.request.field_manager != restart_on_change::FIELD_MANAGER;
        if digest.is_set() && !is_stale && digest != digest_in(kept.get(TEMPLATE)) {
            set_digest(&mut kept, digest.clone());
        }
        let [all, authors] =
            [&stored.editable, &stored.author].map(|editable| editable.at(&[METADATA, "labels"]));
        if all != authors {
            let mut authors = MemberIndex::new(authors);
            for (key, value) in all.members() {
                if authors.find(key).is_none() && self.request.object.labels.get(key).is_null() {
                    kept.entry_at(&[METADATA, "labels"]).set(key, value);
                }
            }
        }
        kept
    }

    fn report_waiting(&self, kept: &Json, verdict: &mut Verdict) {
        let Built {
            editable: mut fresh,
            violations,
            ..
        } = self.build(verdict);
        let gone = self.missing_blueprint();
        let is_blocked = gone.is_some()
            || violations
                .iter()
                .any(|violation| violation.rule == Violation::UNBUILDABLE);
        violations
            .into_iter()
            .chain(gone)
            .for_each(|violation| verdict.tolerate(violation, "existing"));
        let digest = digest_in(kept.get(TEMPLATE));
        let digest_waits = self.keeps_digest() && digest.is_null();
        if digest.is_set() {
            set_digest(&mut fresh, digest.clone());
        }
        // The digests forgive empty values that the API server drops.
        if !is_blocked && (digest_waits || fresh != *kept && fresh.digest() != kept.digest()) {
            verdict.warnings.insert(0, Verdict::WAITING.into());
            verdict.waiting = Some(fresh);
        }
    }

    fn rebuild(&self, verdict: &mut Verdict) -> Result<Json, Need> {
        self.check_named_policies(verdict)?;
        let Built {
            mut editable,
            violations,
            need,
            ..
        } = self.build(verdict);
        need.map_or(Ok(()), Err)?;
        let old_violations = if violations.is_empty() {
            Vec::new()
        } else {
            self.old_violations()
        };
        for violation in violations {
            // The index in the field may have moved; the message names the container or value.
            if violation.rule != Violation::UNBUILDABLE
                && old_violations
                    .iter()
                    .any(|old| old.message == violation.message)
            {
                verdict.tolerate(violation, "existing");
            } else {
                verdict.violations.push(violation);
            }
        }
        if let Some(digest) = self.config_digest(editable.get(TEMPLATE))? {
            set_digest(&mut editable, digest);
        }
        let annotations = editable.at(&[TEMPLATE, METADATA, "annotations"]).members();
        if annotations
            .iter()
            .map(|(key, value)| key.len() + value.text().len())
            .sum::<usize>()
            > ANNOTATION_BYTES
        {
            verdict.warnings.insert(
                0,
                "no defaults were made: the pod template's annotations would pass 256 KiB".into(),
            );
            return Ok(self.incoming.editable.clone());
        }
        Ok(editable)
    }

    fn with_build<T>(
        &self,
        workload: &Workload,
        author: &Json,
        run: impl FnOnce(&Build) -> T,
    ) -> T {
        // A create that carries a record is a restore, and its data exists already.
        let existing = match (&self.request.old, self.stored) {
            (Some(old), Some(stored)) => Some((old, stored)),
            _ => self
                .incoming
                .record
                .is_some()
                .then_some((workload, self.incoming)),
        };
        let held =
            existing.and_then(|(old, parts)| Held::of(old, parts.readable_record(), workload));
        let setting = Setting {
            workload,
            namespace: &self.request.namespace,
            author,
            manifest: self.manifest,
            held: held.as_ref(),
            facts: self.facts,
            explains: self.request.explains,
        };
        run(&Build {
            setting,
            versions: &[self.stored.unwrap_or(self.incoming), self.incoming],
        })
    }

    fn build(&self, verdict: &mut Verdict) -> Built {
        self.with_build(&self.request.object, &self.incoming.author, |build| {
            let mut built = build.enforced(&self.matching, self.policies);
            verdict.add_notes(self.request.object.kind, std::mem::take(&mut built.notes));
            verdict
                .warnings
                .extend(build.forecast(&self.matching, &built));
            built
        })
    }

    /// What the stored workload breaks already, under those of the policies that match it too.
    fn old_violations(&self) -> Vec<Violation> {
        let (Some(old), Some(stored), Some(candidate)) =
            (&self.request.old, self.stored, self.old_candidate())
        else {
            return Vec::new();
        };
        let mut matching = self.matching.clone();
        matching.retain(|policy| policy.mismatch(candidate, self.facts) == Ok(None));
        self.with_build(old, &stored.author, |build| {
            build.enforced(&matching, self.policies).violations
        })
    }

    fn check_named_policies(&self, verdict: &mut Verdict) -> Result<(), Need> {
        let candidate = self.candidate();
        let gone = self.missing_blueprint();
        for name in candidate.names(USE).filter(|name| {
            self.policies
                .named(candidate.namespace, name)
                .next()
                .is_none()
        }) {
            self.facts.confirm_no_policy(candidate.namespace, name)?;
            let violation = use_violation(
                name,
                format!("policy {name:?} does not exist; create it, or remove it from {USE}"),
            );
            if !self
                .old_candidate()
                .is_some_and(|old| old.names(USE).any(|known| known == name))
            {
                verdict.violations.push(violation);
            } else if gone.is_none() {
                verdict.tolerate(violation, "existing");
            }
        }
        verdict.violations.extend(gone);
        for name in candidate.names(SKIP) {
            if self
                .policies
                .named(candidate.namespace, name)
                .any(|policy| !policy.matching.skippable)
            {
                verdict.warnings.push(format!(
                    "metadata.annotations[{SKIP}]: policy {name} is not skippable"
                ));
            }
        }
        Ok(())
    }

    /// Without its blueprint a stub would be stripped to nothing.
    fn missing_blueprint(&self) -> Option<Violation> {
        let id = self.stored?.readable_record()?.blueprint.as_ref()?;
        let name = policy_name(id);
        let is_built = self
            .matching
            .iter()
            .any(|policy| policy.blueprint.is_some());
        (!is_built && self.candidate().names(USE).any(|used| used == name)).then(|| {
            let problem = format!("policy {name} no longer has a blueprint for this workload");
            use_violation(
                name,
                format!(
                    "{problem}; restore the policy, or take the template over with fitout eject"
                ),
            )
        })
    }

    fn restarting(&self) -> Option<&Policy> {
        self.matching
            .iter()
            .copied()
            .filter(|policy| policy.restarts.is_some())
            .min_by_key(|policy| !policy.is_enforced())
    }

    fn keeps_digest(&self) -> bool {
        self.facts.tracks_content() && self.restarting().is_some_and(Policy::is_enforced)
    }

    fn config_digest(&self, template: &Json) -> Result<Option<Json>, Need> {
        let Some(policy) = self.restarting() else {
            return Ok(None);
        };
        match policy.restarts.as_ref().filter(|_| self.keeps_digest()) {
            Some(restarts) => Ok(Some(
                restarts
                    .digest(template, "", &self.request.namespace, self.facts)?
                    .into(),
            )),
            None => Ok(Some(digest_in(&self.request.object.template).clone()).filter(Json::is_set)),
        }
    }
}

fn set_digest(editable: &mut Json, digest: Json) {
    editable
        .entry_at(&[TEMPLATE, METADATA, "annotations"])
        .set(restart_on_change::ANNOTATION, digest);
}

fn use_violation(policy: &str, message: String) -> Violation {
    Violation {
        field: format!("metadata.annotations[{USE}]"),
        policy: policy.into(),
        policy_id: Text::default(),
        rule: Violation::UNBUILDABLE.into(),
        message,
    }
}
