//! The `match` and `exclude` of a Kyverno rule or exception.

use crate::import::coverage::{self, Coverage, is_in_namespace};
use crate::import::fields::Operand;
use crate::import::formula::Formula;
use crate::import::reason::{Converted, demand, list, only_known, texts};
use crate::import::wildcard;
use crate::json::Json;
use crate::model::Kind;

/// The filters of a `match` or `exclude`, of which any or all must hold.
pub struct Filters<'a> {
    filters: &'a [Json],
    needs_all: bool,
}

impl<'a> Filters<'a> {
    pub fn of(settings: &'a Json) -> Converted<Filters<'a>> {
        let (any, all) = (list(settings, "any")?, list(settings, "all")?);
        let (filters, needs_all) = match (any, all) {
            ([], []) if settings.is_null() => (any, false),
            ([], []) => (std::slice::from_ref(settings), false),
            ([], all) => (all, true),
            (any, _) => (any, false),
        };
        for filter in filters {
            demand(
                ["subjects", "roles", "clusterRoles"]
                    .iter()
                    .all(|key| filter.get(key).is_empty()),
                "it goes by who sends the request; write that as a condition on request.userInfo",
            )?;
            only_known(filter, "a filter", "resources")?;
            let known =
                "kinds name names namespaces annotations selector namespaceSelector operations";
            only_known(filter.get("resources"), "resources", known)?;
        }
        Ok(Filters { filters, needs_all })
    }

    /// The `resources` of each filter.
    pub fn resources(&self) -> impl Iterator<Item = &'a Json> + use<'a> {
        self.filters.iter().map(|filter| filter.get("resources"))
    }

    /// When an object of this kind passes.
    pub fn test(&self, kind: Kind, coverage: &Coverage) -> Converted<Formula> {
        // Kyverno writes `resources: {}` into what it stores, and such a filter selects nothing.
        let given = self.resources().filter(|resources| !resources.is_empty());
        let tests = given.map(|resources| test(resources, kind, coverage));
        let tests = tests.collect::<Converted<Vec<_>>>()?;
        if self.needs_all && !tests.is_empty() {
            Ok(Formula::all(tests))
        } else {
            Ok(Formula::any(tests))
        }
    }

    /// The kinds and operations that the filters name and fitout does not judge.
    pub fn beyond_workloads(&self) -> Converted<Vec<&'a str>> {
        let mut beyond = Vec::new();
        for resources in self.resources() {
            let kinds = texts(resources, "kinds")?;
            let is_judged = |name: &&str| {
                let is_built_in = Kind::BUILT_IN.iter().any(|kind| names_kind(name, *kind));
                is_built_in && !name.ends_with('*')
                    || *name == "Pod/ephemeralcontainers" && kinds.contains(&"Pod")
            };
            beyond.extend(kinds.iter().filter(|name| !is_judged(name)));
            if texts(resources, "operations")?.contains(&"DELETE") {
                beyond.push("deletions");
            }
        }
        Ok(beyond)
    }

    /// Whether Kyverno would make rules for controllers from a rule with these filters.
    pub fn allow_autogen(&self) -> bool {
        self.resources().all(|resources| {
            let kinds = resources.get("kinds").items();
            let is_mixed = kinds.len() > 1 && kinds.contains(&"Pod".into());
            let of_one_object = ["name", "names", "selector", "annotations"];
            !is_mixed && of_one_object.iter().all(|key| resources.get(key).is_null())
        })
    }
}

/// Reads `Kind`, `version/Kind` and `group/version/Kind`. A subresource names no kind.
fn names_kind(name: &str, kind: Kind) -> bool {
    let own = [kind.name(), kind.version(), kind.group()];
    let mut parts = name.rsplit('/').zip(own);
    name.split('/').count() <= own.len() && parts.all(|(part, own)| wildcard::matches(part, own))
}

fn test(resources: &Json, kind: Kind, coverage: &Coverage) -> Converted<Formula> {
    let kinds = texts(resources, "kinds")?;
    if !kinds.is_empty() && !kinds.iter().any(|name| names_kind(name, kind)) {
        return Ok(Formula::FALSE);
    }
    let namespaces = texts(resources, "namespaces")?;
    let name = resources
        .get("name")
        .as_str()
        .filter(|name| !name.is_empty());
    Ok(Formula::all([
        coverage.has_operation(kind, resources)?,
        Formula::Constant(namespaces.is_empty()) | is_in_namespace(&namespaces),
        coverage.has_name(kind, name.as_slice())?,
        coverage.has_name(kind, &texts(resources, "names")?)?,
        has_annotations(coverage.subject(), resources.get("annotations"))?,
        coverage.has_labels(resources.get("selector"))?,
        coverage::selects("namespaceObject", resources.get("namespaceSelector"))?,
    ]))
}

fn has_annotations(subject: &str, wanted: &Json) -> Converted<Formula> {
    let (_, metadata) = Operand::object(subject).member("metadata");
    let (has_any, annotations) = metadata.member("annotations");
    let mut formula = Formula::TRUE;
    for (key, value) in wanted.members() {
        demand(
            value.as_str().is_some() && !wildcard::has_wildcards(key),
            "resources.annotations must have plain keys and strings as values",
        )?;
        let (has, annotation) = annotations.member(key);
        let is_wanted = wildcard::test(&annotation.cel, &[value.text()]);
        formula = Formula::all([formula, has_any.clone(), has, is_wanted]);
    }
    Ok(formula)
}
