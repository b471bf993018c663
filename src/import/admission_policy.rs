//! Kubernetes' ValidatingAdmissionPolicy, with its bindings and parameters.

use super::coverage::Coverage;
use super::foreign_cel::CelRule;
use super::formula::Formula;
use super::portion::Portion;
use super::reason::{Converted, demand, list, only_known, refuse, require_failing_closed, texts};
use super::{Attempt, Sources, name_of};
use crate::json::Json;
use crate::k8s::fragment;
use crate::k8s::selector::Selector;
use crate::model::Kind;

pub const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "ValidatingAdmissionPolicy";
pub const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const EPHEMERAL: &str = "pods/ephemeralcontainers";

pub fn binds(binding: &Json, policy: &Json) -> bool {
    binding.at(&["spec", "policyName"]).text() == name_of(policy)
}

pub fn convert(policy: &Json, sources: &Sources) -> Vec<Attempt> {
    let bindings = sources.of_kind(GROUP, BINDING);
    let bindings = Vec::from_iter(bindings.filter(|binding| binds(binding, policy)));
    if bindings.is_empty() {
        return Attempt::whole(refuse("the input has no binding for it"));
    }
    let attempt = |binding: &Json| Attempt {
        part: Some(format!("binding {}", name_of(binding))),
        outcome: bound(policy.get("spec"), binding, sources),
    };
    bindings.into_iter().map(attempt).collect()
}

fn bound(spec: &Json, binding: &Json, sources: &Sources) -> Converted<Vec<Portion>> {
    let (name, binding) = (name_of(binding), binding.get("spec"));
    let known = "failurePolicy paramKind matchConstraints matchConditions variables validations auditAnnotations";
    only_known(spec, "spec", known)?;
    let known = "policyName validationActions paramRef matchResources";
    only_known(binding, "spec", known)?;
    let found = parameters(spec.get("paramKind"), binding.get("paramRef"), sources)?;
    let with = |parameters: &Json| {
        let mut portion = validating(name, spec, binding.get("matchResources"), parameters)?;
        portion.is_enforced = denies(&texts(binding, "validationActions")?)?;
        Ok(portion)
    };
    found.into_iter().map(with).collect()
}

pub fn denies(actions: &[&str]) -> Converted<bool> {
    let is_known = |action: &&str| ["Deny", "Warn", "Audit"].contains(action);
    demand(
        !actions.is_empty() && actions.iter().all(is_known),
        "validationActions must list Deny, Warn or Audit",
    )?;
    Ok(actions.contains(&"Deny"))
}

/// Converts a spec that has the fields of a ValidatingAdmissionPolicy's. `narrowing` is a binding's `matchResources`.
pub fn validating(name: &str, spec: &Json, narrowing: &Json, params: &Json) -> Converted<Portion> {
    require_failing_closed(spec.get("failurePolicy"))?;
    let constraints = spec.get("matchConstraints");
    let (rules, narrower) = (
        list(constraints, "resourceRules")?,
        list(narrowing, "resourceRules")?,
    );
    demand(
        !rules.is_empty(),
        "it has no matchConstraints.resourceRules",
    )?;
    let test = |kind, coverage: &Coverage| {
        Ok(matches(constraints, kind, coverage)? & matches(narrowing, kind, coverage)?)
    };
    let mut portion = Portion::new(name, &test, spec)?;
    for resources in [constraints, narrowing] {
        let selectors = ["objectSelector", "namespaceSelector"].map(|key| resources.get(key));
        portion.select(selectors[0], selectors[1])?;
    }
    // What either of the two leaves out was never judged.
    let unjudged = beyond_workloads(rules)?;
    if !unjudged.is_empty() && (narrower.is_empty() || !beyond_workloads(narrower)?.is_empty()) {
        portion.leave_out_resources(&unjudged);
    }
    note_audit_annotations(spec, &mut portion);
    CelRule::of(spec, params)?.add_to(&mut portion)?;
    Ok(portion)
}

pub fn note_audit_annotations(spec: &Json, portion: &mut Portion) {
    if !spec.get("auditAnnotations").is_empty() {
        let gap = "auditAnnotations, which have no counterpart";
        portion.gaps.push(gap.into());
    }
}

fn matches(resources: &Json, kind: Kind, coverage: &Coverage) -> Converted<Formula> {
    let known = "resourceRules excludeResourceRules objectSelector namespaceSelector matchPolicy";
    only_known(resources, "the match", known)?;
    let any_of = |rules: &[Json]| -> Converted<Formula> {
        let mut formula = Formula::FALSE;
        for rule in rules {
            if names_kind(rule, kind)? {
                let names = coverage.has_name(kind, &texts(rule, "resourceNames")?)?;
                formula = formula | coverage.has_operation(kind, rule)? & names;
            }
        }
        Ok(formula)
    };
    let included = list(resources, "resourceRules")?;
    let is_included = Formula::Constant(included.is_empty()) | any_of(included)?;
    Ok(is_included & !any_of(list(resources, "excludeResourceRules")?)?)
}

fn names_kind(rule: &Json, kind: Kind) -> Converted<bool> {
    let known = "apiGroups apiVersions resources operations resourceNames scope";
    only_known(rule, "a resource rule", known)?;
    let has = |key, name: &str| -> Converted<bool> {
        let mut listed = texts(rule, key)?.into_iter();
        Ok(listed.any(|own| [name, "*"].contains(&own.strip_suffix("/*").unwrap_or(own))))
    };
    Ok(has("apiGroups", kind.group())?
        && has("apiVersions", kind.version())?
        && has("resources", kind.plural())?
        && rule.get("scope").text() != "Cluster")
}

/// The resources and operations in these rules that fitout does not judge.
fn beyond_workloads(rules: &[Json]) -> Converted<Vec<&str>> {
    let (mut beyond, mut judged) = (Vec::new(), Vec::new());
    for rule in rules {
        for resource in texts(rule, "resources")? {
            let mut kinds = Kind::BUILT_IN.into_iter();
            match kinds.find(|kind| kind.plural() == resource) {
                Some(kind) if names_kind(rule, kind)? => judged.push(kind),
                _ => beyond.push(resource),
            }
        }
        let operations = texts(rule, "operations")?;
        if operations.contains(&"DELETE") || operations.contains(&"*") {
            beyond.push("deletions");
        }
    }
    beyond.retain(|resource| *resource != EPHEMERAL || !judged.contains(&Kind::POD));
    Ok(beyond)
}

/// The parameter objects that a reference picks, or one null if it needs none.
pub fn parameters<'a>(
    kind: &Json,
    reference: &Json,
    sources: &Sources<'a>,
) -> Converted<Vec<&'a Json>> {
    if kind.is_null() || reference.is_null() {
        return Ok(vec![&crate::json::NULL]);
    }
    let name = kind.get("kind").text();
    demand(
        name != "Secret",
        "its parameters are in a Secret, whose values do not belong in a policy",
    )?;
    let selector = Some(reference.get("selector")).filter(|selector| selector.is_set());
    let Ok(selector) = selector.map(fragment::decode::<Selector>).transpose() else {
        return refuse("paramRef.selector is no label selector");
    };
    let namespace = reference.get("namespace").text();
    let namespace_of = |object: &'a Json| object.at(&["metadata", "namespace"]).text();
    let group = crate::model::group_of(kind).unwrap_or_default();
    let found = Vec::from_iter(sources.of_kind(group, name).filter(|object| {
        let is_picked = match &selector {
            Some(selector) => selector.matches(object.at(&["metadata", "labels"])),
            None => name_of(object) == reference.name(),
        };
        let own = namespace_of(object);
        is_picked && (namespace.is_empty() || own.is_empty() || own == namespace)
    }));
    demand(
        !found.is_empty(),
        format!("the input lacks the {name} that holds its parameters"),
    )?;
    let is_shared = name != "ConfigMap" && found.iter().all(|one| namespace_of(one).is_empty());
    demand(
        is_shared || !namespace.is_empty(),
        "it looks up its parameters in each workload's namespace",
    )?;
    Ok(found)
}
