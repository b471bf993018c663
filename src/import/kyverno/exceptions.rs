//! Kyverno's two kinds of PolicyException. A rule whose exception cannot be converted is left out, since it would
//! refuse what runs today.

use super::filters::Filters;
use super::{CEL_GROUP, GROUP, namespace_of};
use crate::import::coverage::{Coverage, is_in_namespace};
use crate::import::foreign_cel::Rewriter;
use crate::import::formula::Formula;
use crate::import::portion::Portion;
use crate::import::reason::{Converted, Reason, demand, list, only_known, texts};
use crate::import::{Sources, name_of, type_of, wildcard};
use crate::json::Json;
use crate::model::Kind;

const KIND: &str = "PolicyException";

pub fn is_for(exception: &Json, policy: &Json) -> bool {
    let (group, kind) = type_of(policy);
    let mut references = exception.at(&["spec", "policyRefs"]).items().iter();
    let is_referred_to =
        references.any(|one| one.name() == name_of(policy) && one.get("kind").text() == kind);
    let is_named = entries(exception, policy).next().is_some();
    group == type_of(exception).0 && kind != KIND && (is_referred_to || is_named)
}

/// The items of `spec.exceptions` that name a ClusterPolicy or Policy.
fn entries<'a>(exception: &'a Json, policy: &Json) -> impl Iterator<Item = &'a Json> + use<'a> {
    let name = match namespace_of(policy) {
        Some(namespace) => format!("{namespace}/{}", name_of(policy)),
        None => name_of(policy).into(),
    };
    let entries = exception.at(&["spec", "exceptions"]).items().iter();
    entries.filter(move |entry| entry.get("policyName").text() == name)
}

fn in_exception(exception: &Json) -> impl Fn(Reason) -> Reason {
    move |reason| Reason(format!("{KIND} {}: {reason}", name_of(exception)))
}

/// `generated` has the kinds for which Kyverno made rules of its own from this one.
pub fn add_to_rule(
    portion: &mut Portion,
    policy: &Json,
    generated: &[Kind],
    sources: &Sources,
) -> Converted<()> {
    for exception in sources.of_kind(GROUP, KIND) {
        let mut rules = Vec::new();
        for entry in entries(exception, policy) {
            rules.extend(texts(entry, "ruleNames").map_err(in_exception(exception))?);
        }
        let rule = portion.name.clone();
        let lifts = |prefix: &str| {
            let name = format!("{prefix}{rule}");
            rules.iter().any(|own| wildcard::matches(own, &name))
        };
        if lifts("") {
            add(portion, exception, generated, &lifts).map_err(in_exception(exception))?;
        }
    }
    Ok(())
}

fn add(
    portion: &mut Portion,
    exception: &Json,
    generated: &[Kind],
    lifts: &dyn Fn(&str) -> bool,
) -> Converted<()> {
    let spec = exception.get("spec");
    only_known(spec, "spec", "exceptions match background")?;
    let filters = Filters::of(spec.get("match"))?;
    let own = |kind, coverage: &Coverage| filters.test(kind, coverage);
    let mut is_excepted = portion.coverage.condition(&own)?;
    // A workload ran only if it was free from the generated rule, and its pods from the rule itself.
    if !generated.is_empty() {
        let as_themselves = Coverage {
            listed: Vec::from(Kind::BUILT_IN),
            stand_ins: Vec::new(),
        };
        let passed = |kind: Kind, coverage: &Coverage| {
            let prefix = if kind == Kind::CRON_JOB {
                "autogen-cronjob-"
            } else {
                "autogen-"
            };
            if !generated.contains(&kind) {
                return Ok(Formula::TRUE);
            }
            Ok(Formula::Constant(lifts(prefix)) & own(kind, coverage)?)
        };
        let is_implied = |formula: Formula| formula == Formula::TRUE || formula == is_excepted;
        let mut adds_nothing = true;
        for kind in Kind::BUILT_IN {
            adds_nothing &= is_implied(passed(kind, &as_themselves)?);
        }
        if !adds_nothing {
            is_excepted = is_excepted & as_themselves.condition(&passed)?;
        }
    }
    let mut namespaces = Vec::new();
    for resources in filters.resources() {
        namespaces.extend(texts(resources, "namespaces")?);
    }
    let is_by_namespace = is_excepted == is_in_namespace(&namespaces)
        && !namespaces.iter().any(|name| wildcard::has_wildcards(name));
    if is_by_namespace {
        let reason = format!("{KIND} {}", name_of(exception));
        for namespace in namespaces {
            portion.add_exception(namespace, Vec::new(), &reason);
        }
    } else {
        portion.add_condition(&format!("except-{}", name_of(exception)), !is_excepted);
    }
    Ok(())
}

pub fn add_to_validating_policy(
    portion: &mut Portion,
    policy: &Json,
    sources: &Sources,
) -> Converted<()> {
    let exceptions = sources.of_kind(CEL_GROUP, KIND);
    for exception in exceptions.filter(|exception| is_for(exception, policy)) {
        let is_excepted = by_conditions(exception.get("spec"), &portion.coverage);
        let is_excepted = is_excepted.map_err(in_exception(exception))?;
        portion.add_condition(&format!("except-{}", name_of(exception)), !is_excepted);
    }
    Ok(())
}

/// A workload ran only if the conditions held both for it and for its pods.
fn by_conditions(spec: &Json, coverage: &Coverage) -> Converted<Formula> {
    only_known(spec, "spec", "policyRefs matchConditions reportResult")?;
    let mut terms = Vec::new();
    for condition in list(spec, "matchConditions")? {
        for coverage in [&Coverage::default(), coverage] {
            let text = Rewriter::new(coverage).rewrite(condition.get("expression"))?;
            demand(!text.is_empty(), "an expression is empty")?;
            // A comment in it would take the closing parenthesis.
            let end = if text.contains("//") { "\n)" } else { ")" };
            terms.push(Formula::call(format!("({text}{end}")));
        }
    }
    Ok(Formula::all(terms))
}
