//! `/mutate`: withdraw what we added, then either keep the stored template or add today's defaults.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::authorship::SplitWorkload;
use super::build::Build;
use super::{Request, Verdict, forecast};
use crate::builders::restart_on_change::{self, Restarts, digest_in};
use crate::engine::draft::{Built, DraftInputs, StorageLock};
use crate::engine::manifest::Manifest;
use crate::json::{Json, Text};
use crate::model::facts::Facts;
use crate::model::path::{METADATA, TEMPLATE};
use crate::model::view::View;
use crate::model::{
    KeyPath, PolicyId, RuleId, Tolerance, Violation, ViolationId, Warning, Workload,
    is_claim_volume,
};
use crate::policy::matching::Candidate;
use crate::policy::{FailedCondition, Policy, PolicySet};
use crate::rules::RuleScope;

/// The API server's limit on the keys and values of one object's annotations.
const ANNOTATION_BYTES: usize = 256 << 10;

pub fn mutate(request: &Request, policies: &PolicySet, facts: &Facts) -> Verdict {
    facts.budget.renew();
    let manifest = Manifest::new(&request.object, &request.field_manager);
    match Mutation::new(request, &manifest, policies, facts) {
        Some(mutation) => mutation.verdict(),
        None => Verdict::default(),
    }
}

/// The editable of an admitted workload, had the policies in Warn mode been enforced.
pub(super) fn foresee(request: &Request, policies: &PolicySet, facts: &Facts) -> Option<Json> {
    let manifest = Manifest::new(&request.object, &request.field_manager);
    let mutation =
        Mutation::new(request, &manifest, policies, facts).filter(|_| !is_fixed(request))?;
    let mutation = mutation.with_warned_adoption().unwrap_or(mutation);
    // The record of a new workload was written a moment ago, and shows no restore.
    let lock = mutation
        .evident_lock(&request.object)
        .filter(|lock| request.old.is_some() || lock.has_ids());
    Some(
        mutation
            .under_lock(lock, |build| build.as_if_enforced(&mutation.matching))
            .editable,
    )
}

/// Whether the template is never built again. A change could trap such a workload (promise 7).
pub(super) fn is_fixed(request: &Request) -> bool {
    let object = &request.object;
    request.old.is_some() && (object.is_being_deleted() || object.kind.has_fixed_template())
}

/// The editable that the enforced policies would give a workload with no controller, and none of their containers.
pub(super) fn build_anew(workload: &Workload, policies: &PolicySet, facts: &Facts) -> Json {
    let mut parts = SplitWorkload::stored(workload);
    let uncontrolled = Candidate::new(workload, &parts.author).uncontrolled();
    let names = injected_names(&policies.defaulting(uncontrolled, facts));
    parts.disown_containers(&names);
    parts.author.entry(METADATA).remove("ownerReferences");
    let request = Request::create(facts.namespace, workload.with_editable(&parts.author));
    let manifest = Manifest::new(&request.object, "");
    let Some(mutation) = Mutation::new(&request, &manifest, policies, facts) else {
        return Json::Null;
    };
    mutation.build(&mut Verdict::default()).editable
}

/// The containers that the enforced ones among these policies add.
pub(super) fn injected_names(matching: &[&Policy]) -> Vec<Text> {
    let mut names = Vec::new();
    for policy in matching.iter().filter(|policy| policy.is_enforced()) {
        names.extend_from_slice(&policy.injected);
        names.extend(
            policy
                .blueprint
                .iter()
                .flat_map(|blueprint| blueprint.container_names()),
        );
    }
    names
}

/// The enforced policy whose `restartOnChange` is for a stored workload.
pub fn restarting_policy<'p>(
    stored: &Workload,
    policies: &'p PolicySet,
    facts: &Facts,
) -> Option<&'p Policy> {
    let author = SplitWorkload::stored(stored).author;
    restarting(
        &policies.defaulting(Candidate::new(stored, &author), facts),
        stored,
        facts,
    )
}

fn restarting<'p>(
    matching: &[&'p Policy],
    workload: &Workload,
    facts: &Facts,
) -> Option<&'p Policy> {
    let is_freed = |policy: &Policy| {
        policy
            .rules
            .exceptions
            .freed_defaults(workload, facts)
            .contains(&"restartOnChange")
    };
    matching
        .iter()
        .copied()
        .find(|policy| policy.is_enforced() && policy.restarts.is_some() && !is_freed(policy))
}

/// One request to `/mutate`, taken apart.
pub(super) struct Mutation<'a> {
    pub request: &'a Request<'a>,
    pub policies: &'a PolicySet,
    pub facts: &'a Facts<'a>,
    pub manifest: &'a Manifest<'a>,
    pub incoming: SplitWorkload,
    pub stored: Option<SplitWorkload>,
    /// Whether the author's part of the template is the same in both versions.
    pub has_same_template: bool,
    /// The policies that have defaults for the workload, those in Warn mode too.
    pub matching: Vec<&'a Policy>,
    /// The policies that might have, had one of their conditions not failed.
    pub failed: Vec<(&'a Policy, FailedCondition)>,
}

impl<'a> Mutation<'a> {
    /// `None` if the workload is to be left as it is.
    fn new(
        request: &'a Request<'a>,
        manifest: &'a Manifest<'a>,
        policies: &'a PolicySet,
        facts: &'a Facts<'a>,
    ) -> Option<Self> {
        let object = &request.object;
        let is_stored_pod = object.kind.is_pod() && request.old.is_some();
        if is_stored_pod || request.is_from_controller() || !object.has_sound_shape() {
            return None;
        }
        let stored = request.old.as_ref().map(SplitWorkload::stored);
        let incoming =
            SplitWorkload::incoming(object, manifest, request.old.as_ref().zip(stored.as_ref()));
        let (matching, failed) =
            policies.defaulting_and_failed(Candidate::new(object, &incoming.author), facts);
        let may_be_a_copy = object.has_controller() || !object.kind.controllers().is_empty();
        let is_new_copy = may_be_a_copy && stored.is_none();
        let mut mutation = Mutation {
            request,
            policies,
            facts,
            manifest,
            incoming,
            stored,
            has_same_template: false,
            matching,
            failed,
        };
        if mutation.is_outdated_job() {
            mutation.matching = policies.defaulting(mutation.candidate().uncontrolled(), facts);
        }
        // What a copy carries stays, where no policy rebuilds it.
        if mutation.matching.is_empty() && (is_new_copy || mutation.is_copy()) {
            return None;
        }
        mutation.claim_unrecorded_containers();
        mutation.compare_templates();
        mutation.adopt(Policy::is_enforced);
        Some(mutation)
    }

    pub fn compare_templates(&mut self) {
        let stored = self.stored.as_ref();
        self.has_same_template =
            stored.is_some_and(|stored| stored.has_same_template(&self.incoming));
    }

    /// An unreadable record is never a reason to deny: containers with injected names are then ours.
    fn claim_unrecorded_containers(&mut self) {
        if !self.incoming.is_unreadable()
            && !self
                .stored
                .as_ref()
                .is_some_and(SplitWorkload::is_unreadable)
        {
            return;
        }
        let mut names = injected_names(&self.matching);
        match &mut self.stored {
            Some(stored) if stored.is_unreadable() => stored.disown_containers(&names),
            Some(stored) => names.retain(|name| !stored.declares_container(name)),
            None => {}
        }
        self.incoming.disown_containers(&names);
    }

    fn verdict(&self) -> Verdict {
        let edits = self
            .incoming
            .edited
            .iter()
            .map(|name| Warning::EditsDropped {
                container: name.clone(),
            });
        let mut verdict = Verdict {
            policies: self
                .matching
                .iter()
                .map(|policy| policy.id.clone())
                .collect(),
            warnings: edits.collect(),
            ..Verdict::default()
        };
        let unchanged = self.stored.as_ref().filter(|_| self.has_same_template);
        let mut admitted = match unchanged {
            Some(stored) if is_fixed(self.request) => self.keep(stored),
            None if let Some(stored) = &self.stored
                && is_fixed(self.request) =>
            {
                self.carry_over(stored)
            }
            // No surprise rollouts (promise 5).
            Some(stored) if !self.opts_in_or_out(stored) => {
                let kept = self.keep(stored);
                self.report_waiting(&kept, &mut verdict);
                kept
            }
            _ => self.rebuild(&mut verdict),
        };
        self.drop_dangling_owners(&mut admitted);
        if verdict.is_allowed() && admitted != self.incoming.editable {
            verdict.admitted = Some(admitted);
        }
        verdict
    }

    pub fn candidate(&self) -> Candidate<'_> {
        Candidate::new(&self.request.object, &self.incoming.author)
    }

    /// The policies all of whose rules bind the workload.
    pub fn ruling(&self) -> Vec<&'a Policy> {
        let applicable = self.policies.applicable(self.candidate(), self.facts);
        let ruling = applicable
            .into_iter()
            .filter(|(_, applies)| applies.rules.is_ok() && applies.rule_scope == RuleScope::All);
        ruling.map(|(policy, _)| policy).collect()
    }

    /// The stored version, under the incoming one's controller: losing a controller is no opting in.
    pub fn old_candidate(&self) -> Option<Candidate<'_>> {
        let old = Candidate::new(self.request.old.as_ref()?, &self.stored.as_ref()?.author);
        Some(old.controlled_as(&self.request.object))
    }

    fn report_waiting(&self, kept: &Json, verdict: &mut Verdict) {
        let Built {
            editable: mut fresh,
            mut violations,
            ..
        } = self.build(verdict);
        violations.extend(self.lost_blueprint());
        let is_blocked = !violations.iter().all(Violation::can_be_tolerated);
        for violation in violations {
            verdict.tolerate(violation, Tolerance::Existing);
        }
        let digest = digest_in(kept.get(TEMPLATE));
        let digest_waits = self.restarts().is_some() && digest.is_null();
        if digest.is_set() {
            set_digest(&mut fresh, digest.clone());
        }
        // The digests forgive empty values that the API server drops.
        let differs = fresh != *kept && fresh.digest() != kept.digest();
        if !is_blocked && (digest_waits || differs) {
            verdict.warnings.insert(0, Warning::Waiting);
            verdict.waiting = Some(fresh);
        }
    }

    /// Today's additions in place of the earlier ones (promise 6).
    fn rebuild(&self, verdict: &mut Verdict) -> Json {
        self.check_named_policies(verdict);
        let Built {
            mut editable,
            violations,
            ..
        } = self.build(verdict);
        let existing = LazyCell::new(|| self.existing_violations());
        for violation in violations {
            // Only what an update introduces is denied (promise 7).
            if violation.can_be_tolerated() && existing.contains(&violation.id()) {
                verdict.tolerate(violation, Tolerance::Existing);
            } else {
                verdict.violations.push(violation);
            }
        }
        let digest = self.config_digest(editable.get(TEMPLATE));
        if digest.is_set() {
            set_digest(&mut editable, digest);
        }
        let annotations = editable.at(&[TEMPLATE, METADATA, "annotations"]).members();
        let bytes: usize = annotations
            .iter()
            .map(|(key, value)| key.len() + value.text().len())
            .sum();
        // To store the workload without its defaults would let an author shed them by padding it (promise 9).
        if bytes > ANNOTATION_BYTES
            && let Some(policy) = self.matching.iter().find(|policy| policy.is_enforced())
        {
            let advice = format!(
                "with what policy {} adds, these are {} bytes over the limit of 256 KiB; shorten them",
                policy.id,
                bytes - ANNOTATION_BYTES
            );
            let field = KeyPath::new(&[TEMPLATE, METADATA, "annotations"]);
            verdict.violations.push(Violation::new(
                field.field(self.request.object.kind),
                policy.id.clone(),
                RuleId::UNBUILDABLE,
                Json::Null,
                advice,
            ));
        }
        editable
    }

    pub fn with_build<T>(
        &self,
        workload: &Workload,
        author: &Json,
        storage: Option<&StorageLock>,
        run: impl FnOnce(&Build) -> T,
    ) -> T {
        let earlier = self.stored.as_ref().unwrap_or(&self.incoming);
        let inputs = DraftInputs {
            workload,
            author,
            view: &View::authored(workload, author, self.facts.namespace),
            previous: &earlier.editable,
            looks_up_images: self.request.is_assessment
                || !self.has_same_template
                || self.opts_in_or_out(earlier),
            manifest: self.manifest,
            storage,
            facts: self.facts,
            explains: self.request.explains,
        };
        let ruling = LazyCell::new(|| self.ruling());
        run(&Build {
            inputs,
            ruling: &|| &ruling,
            versions: &[earlier, &self.incoming],
        })
    }

    /// Builds the incoming workload under a lock. Without one, the result's claims may turn out to hold data
    /// already, and it is then built again under theirs.
    fn under_lock(&self, lock: Option<StorageLock>, run: impl Fn(&Build) -> Built) -> Built {
        let (object, author) = (&self.request.object, &self.incoming.author);
        let built = self.with_build(object, author, lock.as_ref(), &run);
        let volumes = built.editable.at(&[TEMPLATE, "spec", "volumes"]).items();
        let has_claims =
            object.claim_templates().next().is_some() || volumes.iter().any(is_claim_volume);
        if lock.is_none()
            && has_claims
            && let Some(lock) = self.lock_by_claims(&object.with_editable(&built.editable))
        {
            return self.with_build(object, author, Some(&lock), run);
        }
        built
    }

    /// Builds under the enforced policies, and warns of all that is not simply made.
    fn build(&self, verdict: &mut Verdict) -> Built {
        let object = &self.request.object;
        let mut built = self.under_lock(self.evident_lock(object), |build| {
            if self.is_copy() {
                let is_rebuilt = |id: &PolicyId| {
                    self.matching
                        .iter()
                        .any(|policy| policy.is_enforced() && policy.id == *id)
                };
                build.keeping(&self.matching, &self.incoming, |id| !is_rebuilt(id))
            } else {
                build.enforced(&self.matching, self.policies)
            }
        });
        built.violations.extend(self.overspending());
        built.notes.extend(self.notes_on_failed_conditions());
        verdict
            .warnings
            .extend(built.notes.drain(..).map(Warning::Note));
        if !self.matching.iter().all(|policy| policy.is_enforced()) {
            let adopted = self.with_warned_adoption();
            let enforced = adopted.as_ref().unwrap_or(self);
            let foreseen = enforced.under_lock(enforced.evident_lock(object), |build| {
                build.as_if_enforced(&enforced.matching)
            });
            verdict.warnings.extend(forecast::warnings(
                object.kind,
                &self.matching,
                &built,
                foreseen,
            ));
        }
        built
    }

    /// What the stored workload breaks already, under those of the policies that apply to it too.
    fn existing_violations(&self) -> HashSet<ViolationId> {
        let (Some(old), Some(stored), Some(candidate)) =
            (&self.request.old, &self.stored, self.old_candidate())
        else {
            return HashSet::new();
        };
        let mut matching = self.matching.clone();
        matching.retain(|policy| policy.applicability(candidate, self.facts).defaults.is_ok());
        let built = self.with_build(
            old,
            &stored.author,
            StorageLock::of(old, stored.readable_record(), old).as_ref(),
            |build| build.enforced(&matching, self.policies),
        );
        built.violations.iter().map(Violation::id).collect()
    }

    /// The settings by which we keep the config digest current, if we do.
    pub fn restarts(&self) -> Option<&Restarts> {
        let policy = restarting(&self.matching, &self.request.object, self.facts)
            .filter(|_| self.facts.surroundings().tracks_content)?;
        policy.restarts.as_ref()
    }

    /// The config digest for a rebuilt template, or null.
    fn config_digest(&self, template: &Json) -> Json {
        if let Some(restarts) = self.restarts() {
            restarts
                .coverage(self.request.object.annotations(), template)
                .digest(|reference| self.facts.content_digest(reference))
                .into()
        } else if self.matching.iter().any(|policy| policy.restarts.is_some()) {
            digest_in(self.request.object.template()).clone()
        } else {
            Json::Null
        }
    }
}

pub(super) fn set_digest(editable: &mut Json, digest: Json) {
    editable
        .entry_at(&[TEMPLATE, METADATA, "annotations"])
        .set(restart_on_change::ANNOTATION, digest);
}
