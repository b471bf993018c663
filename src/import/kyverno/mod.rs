//! Kyverno's ClusterPolicy and Policy, rule by rule.

mod conditions;
pub mod exceptions;
mod filters;
mod jmespath;
mod mutation;
mod pattern;
mod pod_security;
mod scalars;
pub mod validating_policy;
mod validation;

use std::cell::RefCell;

use super::coverage::{Coverage, is_in_namespace, selects};
use super::fields::Operand;
use super::foreign_cel::CelRule;
use super::formula::Formula;
use super::portion::Portion;
use super::reason::{Converted, demand, list, only_known, refuse, require_failing_closed, texts};
use super::{Attempt, Sources, admission_policy, type_of};
use crate::json::{Json, NULL};
use crate::model::Kind;
use filters::Filters;
use jmespath::Scope;

pub const GROUP: &str = "kyverno.io";
pub const CEL_GROUP: &str = "policies.kyverno.io";

/// The namespace of a namespaced policy, which is empty if its file names none.
pub fn namespace_of(policy: &Json) -> Option<&str> {
    let is_namespaced = matches!(
        type_of(policy),
        (GROUP, "Policy") | (CEL_GROUP, "NamespacedValidatingPolicy")
    );
    is_namespaced.then(|| policy.at(&["metadata", "namespace"]).text())
}

pub(super) fn convert(policy: &Json, sources: &Sources) -> Vec<Attempt> {
    let attempt = |rule: &Json| Attempt {
        part: Some(format!("rule {}", rule.name())),
        outcome: KyvernoRule {
            policy,
            rule,
            sources,
        }
        .convert(),
    };
    match rules(policy.get("spec")) {
        Ok(rules) => rules.iter().map(attempt).collect(),
        Err(reason) => Attempt::whole(Err(reason)),
    }
}

fn rules(spec: &Json) -> Converted<&[Json]> {
    let known = "rules applyRules admission background emitWarning failurePolicy validationFailureAction \
        validationFailureActionOverrides schemaValidation webhookTimeoutSeconds webhookConfiguration \
        useServerSideApply generateExisting mutateExistingOnPolicyUpdate";
    only_known(spec, "spec", known)?;
    let webhook = spec.get("webhookConfiguration");
    only_known(
        webhook,
        "webhookConfiguration",
        "failurePolicy timeoutSeconds",
    )?;
    let rules = list(spec, "rules")?;
    demand(!rules.is_empty(), "it has no rules")?;
    demand(!spec.get("admission").is_false(), "it is not for admission")?;
    demand(
        spec.get("applyRules").text() != "One" || rules.len() == 1,
        "applyRules: One stops at the first rule that applies",
    )?;
    Ok(rules)
}

/// Kyverno makes a rule for controllers by replacing text, so other spellings go on reading the workload itself.
fn note_unrewritten_reads(rule: &Json, portion: &mut Portion) {
    let spellings = [
        r#"request.\"object\""#,
        "object.?spec",
        "object.?metadata",
        "object.kind",
        "object[",
    ];
    let rule = rule.to_string();
    if spellings.iter().any(|spelling| rule.contains(spelling)) {
        let gap =
            "what it reads of a workload itself, since fitout reads the pod template there too";
        portion.gaps.push(gap.into());
    }
}

struct KyvernoRule<'a> {
    policy: &'a Json,
    rule: &'a Json,
    sources: &'a Sources<'a>,
}

impl KyvernoRule<'_> {
    fn convert(&self) -> Converted<Vec<Portion>> {
        let rule = self.rule;
        demand(
            list(rule, "context")?
                .iter()
                .all(|entry| entry.get("variable").is_set()),
            "its context looks something up, and a policy here makes no look-ups",
        )?;
        let known = "name context match exclude preconditions celPreconditions validate mutate \
                     skipBackgroundRequests reportProperties";
        only_known(rule, "the rule", known)?;
        let (validate, mutate) = (rule.get("validate"), rule.get("mutate"));
        let known = "message cel pattern anyPattern podSecurity deny foreach failureAction \
                     failureActionOverrides allowExistingViolations";
        only_known(validate, "validate", known)?;
        demand(
            validate.is_empty() != mutate.is_empty(),
            "it must have either validate or mutate",
        )?;
        let mut portion = self.matched()?;
        let cel = validate.get("cel");
        demand(
            cel.is_set() || rule.get("celPreconditions").is_empty(),
            "it has celPreconditions without validate.cel",
        )?;
        self.add_body(&mut portion)?;
        let mut portions = if cel.is_set() {
            self.with_cel(&portion, cel)?
        } else {
            vec![portion]
        };
        for portion in &mut portions {
            let generated = self.generated_kinds(&portion.coverage);
            if !generated.is_empty() {
                note_unrewritten_reads(rule, portion);
            }
            exceptions::add_to_rule(portion, self.policy, &generated, self.sources)?;
        }
        if validate.is_empty() {
            return Ok(portions);
        }
        let is_enforced = self.is_enforced()?;
        let in_modes = portions.iter().flat_map(|portion| {
            let modes = [(true, is_enforced.clone()), (false, !is_enforced.clone())].into_iter();
            modes
                .filter(|(_, applies)| *applies != Formula::FALSE)
                .map(|(is_enforced, applies)| {
                    let mut portion = portion.clone();
                    portion.is_enforced = is_enforced;
                    portion
                        .add_condition(if is_enforced { "enforced" } else { "audited" }, applies);
                    portion
                })
        });
        Ok(in_modes.collect())
    }

    fn matched(&self) -> Converted<Portion> {
        // The selectors of a single filter become the policy's own.
        let mut matching = self.rule.get("match").clone();
        let mut selectors = [Json::Null, Json::Null];
        if let [resources] = Vec::from_iter(Filters::of(self.rule.get("match"))?.resources())[..] {
            let mut resources = resources.clone();
            selectors = ["selector", "namespaceSelector"].map(|key| resources.remove(key));
            matching = crate::object! {"resources" => resources};
        }
        let (included, excluded) = (
            Filters::of(&matching)?,
            Filters::of(self.rule.get("exclude"))?,
        );
        let test = |kind, coverage: &Coverage| {
            Ok(included.test(kind, coverage)? & !excluded.test(kind, coverage)?)
        };
        let mut portion = Portion::new(self.rule.name(), &test, self.rule)?;
        portion.select(&selectors[0], &selectors[1])?;
        portion.leave_out_resources(&included.beyond_workloads()?);
        if self
            .rule
            .at(&["validate", "allowExistingViolations"])
            .is_false()
        {
            let gap = "allowExistingViolations: false, since an update may keep a violation here";
            portion.gaps.push(gap.into());
        }
        Ok(portion)
    }

    /// Adds the preconditions, and all that the rule does but its CEL.
    fn add_body(&self, portion: &mut Portion) -> Converted<()> {
        let (validate, mutate) = (self.rule.get("validate"), self.rule.get("mutate"));
        let (coverage, variables) = (portion.coverage.clone(), RefCell::default());
        let scope = Scope {
            coverage: &coverage,
            // A default is the same for every request.
            operation: validate.is_empty().then_some("CREATE"),
            element: None,
            context: self.rule.get("context").items(),
            variables: &variables,
        };
        let subject = Operand::object(coverage.subject());
        let preconditions =
            |scope: &Scope| conditions::convert(self.rule.get("preconditions"), scope);
        let is_formula = !validate.is_empty()
            && validate.get("cel").is_null()
            && validate.get("podSecurity").is_null();
        let broken = is_formula
            .then(|| validation::violation(validate, &subject, &scope))
            .transpose()?;
        let applies = preconditions(&scope)?;
        demand(
            applies.holds != Formula::FALSE,
            "its preconditions hold for no creation or update",
        )?;
        portion.add_condition("preconditions", applies.fails.clone() | applies.holds);
        let Some(broken) = broken else {
            demand(
                applies.fails == Formula::FALSE,
                "a variable in its preconditions may have no value; give it a default with ||",
            )?;
            if validate.is_empty() {
                return mutation::add(portion, mutate, &scope);
            } else if validate.get("podSecurity").is_set() {
                return pod_security::add(portion, validate.get("podSecurity"));
            }
            return Ok(());
        };
        let fails = applies.fails | broken.fails;
        if fails != Formula::FALSE {
            self.require_failing_closed()?;
        }
        if validate.get("deny").is_set() && self.rule.to_string().contains("DELETE") {
            let deleting = Scope {
                operation: Some("DELETE"),
                ..scope.clone()
            };
            let is_denied = validation::violation(validate, &subject, &deleting)?.holds;
            if preconditions(&deleting)?.holds & is_denied != Formula::FALSE {
                portion.leave_out_resources(&["deletions"]);
            }
        }
        validation::add(portion, !(fails | broken.holds), validate, &scope);
        Ok(())
    }

    fn require_failing_closed(&self) -> Converted<()> {
        let spec = self.policy.get("spec");
        require_failing_closed(spec.get("failurePolicy"))?;
        require_failing_closed(spec.at(&["webhookConfiguration", "failurePolicy"]))
    }

    /// A portion for each object of parameters.
    fn with_cel(&self, portion: &Portion, cel: &Json) -> Converted<Vec<Portion>> {
        let known = "expressions variables paramKind paramRef auditAnnotations generate";
        only_known(cel, "cel", known)?;
        self.require_failing_closed()?;
        let found =
            admission_policy::parameters(cel.get("paramKind"), cel.get("paramRef"), self.sources)?;
        let with = |parameters| {
            let mut portion = portion.clone();
            let rule = CelRule {
                conditions: list(self.rule, "celPreconditions")?,
                validations: list(cel, "expressions")?,
                message: self.rule.at(&["validate", "message"]),
                name: Some(self.rule.name()),
                parameters,
                ..CelRule::of(cel, &NULL)?
            };
            rule.add_to(&mut portion)?;
            admission_policy::note_audit_annotations(cel, &mut portion);
            Ok(portion)
        };
        found.into_iter().map(with).collect()
    }

    /// Where the rule denies. The first override for a namespace decides, and the rule's settings go before the policy's.
    fn is_enforced(&self) -> Converted<Formula> {
        let (validate, spec) = (self.rule.get("validate"), self.policy.get("spec"));
        let enforces = |action: &Json| match action.as_str().unwrap_or("Audit") {
            "Enforce" | "enforce" => Ok(Formula::TRUE),
            "Audit" | "audit" => Ok(Formula::FALSE),
            other => refuse(format!("the failure action {other:?} is unknown")),
        };
        let levels = [
            (
                list(validate, "failureActionOverrides")?,
                validate.get("failureAction"),
            ),
            (
                list(spec, "validationFailureActionOverrides")?,
                spec.get("validationFailureAction"),
            ),
        ];
        let mut is_enforced = Formula::FALSE;
        for (overrides, action) in levels.into_iter().rev() {
            if action.is_set() {
                is_enforced = enforces(action)?;
            }
            for entry in overrides.iter().rev() {
                let (names, selector) =
                    (texts(entry, "namespaces")?, entry.get("namespaceSelector"));
                let is_named = Formula::Constant(names.is_empty() && selector.is_set())
                    | is_in_namespace(&names);
                let applies = is_named & selects("namespaceObject", selector)?;
                is_enforced = applies.choose(enforces(entry.get("action"))?, is_enforced);
            }
        }
        Ok(is_enforced)
    }

    /// The kinds for which Kyverno makes rules of its own from a rule for Pods.
    fn generated_kinds(&self, coverage: &Coverage) -> Vec<Kind> {
        const SETTING: &str = "pod-policies.kyverno.io/autogen-controllers";
        let rules = self.policy.at(&["spec", "rules"]).items().iter();
        let mut filters = rules.flat_map(|rule| [rule.get("match"), rule.get("exclude")]);
        let is_allowed = filters.all(|one| Filters::of(one).is_ok_and(|one| one.allow_autogen()));
        let named = self
            .policy
            .at(&["metadata", "annotations", SETTING])
            .as_str();
        let is_named =
            |kind: &Kind| named.is_none_or(|list| list.split(',').any(|name| name == kind.name()));
        let mut kinds = coverage.stand_ins.clone();
        kinds.retain(|kind| is_allowed && is_named(kind));
        kinds
    }
}
