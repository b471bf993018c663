//! Gatekeeper's templates that have CEL, with their constraints.

pub mod mutation;

use super::coverage::{Coverage, is_in_namespace};
use super::foreign_cel::CelRule;
use super::formula::Formula;
use super::portion::Portion;
use super::reason::{Converted, demand, list, only_known, refuse, require_failing_closed, texts};
use super::{Sources, name_of};
use crate::json::Json;
use crate::model::Kind;

pub const TEMPLATES: &str = "templates.gatekeeper.sh";
pub const CONSTRAINTS: &str = "constraints.gatekeeper.sh";
pub const MUTATIONS: &str = "mutations.gatekeeper.sh";

/// The kind of a template's constraints.
pub fn constraint_kind(template: &Json) -> &str {
    template
        .at(&["spec", "crd", "spec", "names", "kind"])
        .text()
}

pub fn convert(constraint: &Json, sources: &Sources) -> Converted<Vec<Portion>> {
    let mut templates = sources.of_kind(TEMPLATES, "ConstraintTemplate");
    let kind = constraint.get("kind").text();
    let Some(template) = templates.find(|template| constraint_kind(template) == kind) else {
        return refuse("the input lacks its ConstraintTemplate");
    };
    let targets = list(template.get("spec"), "targets")?.iter();
    let mut engines = targets.flat_map(|target| target.get("code").items());
    let Some(code) = engines.find(|code| code.get("engine").text() == "K8sNativeValidation") else {
        return refuse("its template has only Rego, and no CEL");
    };
    let (code, spec) = (code.get("source"), constraint.get("spec"));
    let known = "validations variables matchConditions failurePolicy generateVAP";
    only_known(code, "source", known)?;
    let known = "match parameters enforcementAction scopedEnforcementActions";
    only_known(spec, "spec", known)?;
    require_failing_closed(code.get("failurePolicy"))?;
    let mut portion = matched(spec.get("match"), &Kind::BUILT_IN, code)?;
    exempt_namespaces(&mut portion, "webhook", sources)?;
    portion.is_enforced = denies(spec)?;
    let schema = template.at(&["spec", "crd", "spec", "validation", "openAPIV3Schema"]);
    let parameters = with_schema_defaults(spec.get("parameters"), schema);
    let rule = CelRule {
        name: Some(name_of(constraint)),
        is_gatekeepers: true,
        ..CelRule::of(code, &parameters)?
    };
    rule.add_to(&mut portion)?;
    Ok(vec![portion])
}

/// A portion for those of `kinds` that a `match` selects.
fn matched(matching: &Json, kinds: &[Kind], rule: &Json) -> Converted<Portion> {
    let known =
        "kinds scope namespaces excludedNamespaces labelSelector namespaceSelector name source";
    only_known(matching, "match", known)?;
    demand(
        matching.get("source").text() != "Generated",
        "it is only for resources that Gatekeeper expands",
    )?;
    let entries = list(matching, "kinds")?;
    let test = |kind: Kind, coverage: &Coverage| {
        let mut is_listed = entries.is_empty();
        for entry in entries {
            is_listed |=
                admits(entry, "apiGroups", kind.group())? && admits(entry, "kinds", kind.name())?;
        }
        let is_in_scope = matching.get("scope").text() != "Cluster" && kinds.contains(&kind);
        let name = matching
            .get("name")
            .as_str()
            .filter(|name| !name.is_empty());
        Ok(Formula::Constant(is_listed && is_in_scope)
            & coverage.has_name(kind, name.as_slice())?)
    };
    let mut portion = Portion::new("", &test, rule)?;
    let mut others = Vec::new();
    for entry in entries {
        let names = texts(entry, "kinds")?;
        others.extend(names.is_empty().then_some("other kinds"));
        let listed = &portion.coverage.listed;
        let is_other = |name: &&str| listed.iter().all(|kind| kind.name() != *name);
        others.extend(names.into_iter().filter(is_other));
    }
    others.extend(entries.is_empty().then_some("other kinds"));
    // A mutation that names its kinds elsewhere accounts for the others itself.
    if kinds.len() == Kind::BUILT_IN.len() {
        portion.leave_out_resources(&others);
    }
    let namespaces = texts(matching, "namespaces")?;
    let is_included = Formula::Constant(namespaces.is_empty()) | is_in_namespace(&namespaces);
    let is_excluded = is_in_namespace(&texts(matching, "excludedNamespaces")?);
    portion.add_condition("namespaces", is_included & !is_excluded);
    let selectors = ["labelSelector", "namespaceSelector"].map(|key| matching.get(key));
    portion.select(selectors[0], selectors[1])?;
    Ok(portion)
}

fn admits(entry: &Json, key: &str, name: &str) -> Converted<bool> {
    let names = texts(entry, key)?;
    Ok(names.is_empty() || names.contains(&name) || names.contains(&"*"))
}

/// Leaves out the namespaces that Gatekeeper's `Config` keeps from one of its processes.
fn exempt_namespaces(portion: &mut Portion, process: &str, sources: &Sources) -> Converted<()> {
    for config in sources.of_kind("config.gatekeeper.sh", "Config") {
        for entry in list(config.get("spec"), "match")? {
            let processes = texts(entry, "processes")?;
            if processes.contains(&process) || processes.contains(&"*") {
                let is_exempt = is_in_namespace(&texts(entry, "excludedNamespaces")?);
                portion.add_condition("not-exempt", !is_exempt);
            }
        }
    }
    Ok(())
}

fn denies(spec: &Json) -> Converted<bool> {
    match spec.get("enforcementAction").as_str().unwrap_or("deny") {
        "deny" => Ok(true),
        "warn" | "dryrun" => Ok(false),
        "scoped" => Ok(list(spec, "scopedEnforcementActions")?
            .iter()
            .any(|scoped| {
                let is_admission = |point: &Json| {
                    ["*", "validation.gatekeeper.sh", "vap.k8s.io"].contains(&point.name())
                };
                let points = scoped.get("enforcementPoints").items();
                scoped.get("action").text() == "deny" && points.iter().any(is_admission)
            })),
        other => refuse(format!("the enforcementAction {other:?} is unknown")),
    }
}

/// The parameters as the API server stores them.
fn with_schema_defaults(value: &Json, schema: &Json) -> Json {
    let fallback = schema.get("default");
    let mut value = if value.is_set() { value } else { fallback }.clone();
    if value.is_array() {
        let items = value.items().iter();
        return Json::from_iter(items.map(|item| with_schema_defaults(item, schema.get("items"))));
    }
    for (key, property) in schema.get("properties").members() {
        let member = with_schema_defaults(value.get(key), property);
        if value.is_object() && member.is_set() {
            value.set(key, member);
        }
    }
    value
}
