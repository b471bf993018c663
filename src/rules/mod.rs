//! Rules: each looks at a final workload and lists what is wrong with it.

mod exceptions;
mod expressions;
mod finding;
mod images;
mod place;
mod pod_security;
mod require;
mod reserved_names;
mod signatures;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::expression::{Compiler, Failure, Scene};
use crate::k8s::Invalid;
use crate::k8s::pod::Container;
use crate::model::budget::Share;
use crate::model::facts::Facts;
use crate::model::path::TEMPLATE;
use crate::model::{Origin, RuleId, Workload};
pub use exceptions::{DEFAULTS_GROUP, Exception, Exceptions, Exemption, Grants};
use expressions::{CompiledRule, Examination};
pub use finding::Finding;
use finding::{Findings, Inspection};
use place::Place;
pub use pod_security::check_enforced_level;
pub use reserved_names::Provenance;

/// Which of a policy's rules apply to a workload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuleScope {
    All,
    /// Those on what may run at all, which bind every built-in kind unless the policy lists kinds.
    EveryKind,
}

impl RuleScope {
    fn includes(self, rule: &RuleId) -> bool {
        self == RuleScope::All || matches!(rule.group(), Some("podSecurity" | "images"))
    }
}

/// What a workload must satisfy once its defaults are in.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Rules {
    /// Container names that authors may not use.
    pub reserved_container_names: Vec<String>,
    /// A level of Kubernetes' Pod Security Standards.
    pub pod_security: Option<pod_security::PodSecurity>,
    /// Where images come from, and how they are pinned.
    pub images: images::Images,
    /// Labels, resources, probes and containers that must be there.
    pub require: require::Require,
    /// Rules of your own, in CEL.
    pub expressions: Vec<expressions::ExpressionRule>,
}

impl Rules {
    fn compile(&self) -> Result<Vec<Rule>, Invalid> {
        let mut rules = Vec::new();
        let mut add = |setting: &str, compiled: Result<Vec<Rule>, Invalid>| {
            compiled
                .map(|compiled| rules.extend(compiled))
                .map_err(|fault| fault.under(setting))
        };
        add(
            "reservedContainerNames",
            reserved_names::compile(&self.reserved_container_names),
        )?;
        add(
            "podSecurity",
            pod_security::compile(self.pod_security.as_ref()),
        )?;
        add("images", self.images.compile())?;
        add("require", self.require.compile())?;
        Ok(rules)
    }
}

type RuleCheck = Box<dyn Fn(&Inspection, &mut Findings) + Send + Sync>;

struct Rule {
    id: RuleId,
    /// The check is `None` if the settings leave the rule off. An exception may still name it.
    check: Option<RuleCheck>,
}

impl Rule {
    fn new(
        name: &'static str,
        is_on: bool,
        check: impl Fn(&Inspection, &mut Findings) + Send + Sync + 'static,
    ) -> Rule {
        Rule {
            id: RuleId::new(name),
            check: is_on.then(|| Box::new(check) as RuleCheck),
        }
    }
}

pub struct RuleSet {
    checks: Vec<(RuleId, RuleCheck)>,
    expressions: Vec<CompiledRule>,
    share: Share,
    pub exceptions: Exceptions,
    /// The entries of `images.signatures[].images`.
    pub signed_sources: Vec<String>,
    /// The names in `require.containers`.
    pub required_containers: BTreeSet<String>,
    /// The names in `reservedContainerNames`.
    pub reserved_containers: BTreeSet<String>,
}

impl RuleSet {
    /// Faults are named from `spec`: `rules...` or `exceptions...`. An exception may also name those in `others`.
    pub fn compile(
        rules: &Rules,
        exceptions: &[Exception],
        others: &[RuleId],
        origin: &Origin,
        compiler: &mut Compiler,
    ) -> Result<RuleSet, Invalid> {
        let signed = rules.images.signatures.iter();
        let signed_sources = signed.flat_map(|entry| entry.images.clone()).collect();
        let expressions = expressions::compile(&rules.expressions, compiler)
            .map_err(|fault| fault.under("rules.expressions"))?;
        let required_containers = rules.require.containers.iter().cloned().collect();
        let reserved_containers = rules.reserved_container_names.iter().cloned().collect();
        let rules = rules.compile().map_err(|fault| fault.under("rules"))?;
        let names = rules.iter().map(|rule| &rule.id);
        let names = names.chain(expressions.iter().map(|rule| &rule.id));
        let names: Vec<_> = names.chain(others).cloned().collect();
        let exceptions = Exceptions::compile(exceptions, &names, origin, compiler.share)
            .map_err(|fault| fault.under("exceptions"))?;
        let checks = rules
            .into_iter()
            .filter_map(|rule| Some((rule.id, rule.check?)))
            .collect();
        Ok(RuleSet {
            checks,
            expressions,
            share: compiler.share,
            exceptions,
            signed_sources,
            required_containers,
            reserved_containers,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.expressions.is_empty()
    }

    pub fn has_any(&self, scope: RuleScope) -> bool {
        self.checks.iter().any(|(rule, _)| scope.includes(rule))
            || scope == RuleScope::All && !self.expressions.is_empty()
    }

    /// Gives `sink` all that is wrong by the fixed rules, exceptions aside.
    pub fn check(
        &self,
        workload: &Workload,
        facts: &Facts,
        scope: RuleScope,
        provenance: &dyn Fn(Container) -> Provenance,

        is_kept: &dyn Fn(&str) -> bool,
        sink: &mut dyn FnMut(&Finding),
    ) {
        let template = &Place::root(&[TEMPLATE], workload.template());
        let inspection = Inspection {
            workload,
            facts,
            template,
            pod: &template.child("spec"),
            provenance,

            is_kept,
        };
        for (rule, check) in self.checks.iter().filter(|(rule, _)| scope.includes(rule)) {
            check(&inspection, &mut Findings { rule, sink });
        }
    }

    /// As [`RuleSet::check`], for the expressions. `failed` is a condition of the policy that had no value.
    pub fn check_expressions(
        &self,
        scene: &Scene,
        scope: RuleScope,
        failed: Option<(&str, &Failure)>,
        sink: &mut dyn FnMut(&Finding),
    ) {
        if self.expressions.is_empty() && failed.is_none() {
            return;
        }
        let mut examination = Examination {
            scene,
            evaluation: scene.evaluation(self.share),
            sink,
        };
        for rule in self
            .expressions
            .iter()
            .filter(|rule| scope.includes(&rule.id))
        {
            examination.check(rule);
        }
        if let Some((name, failure)) = failed {
            examination.report_failure(
                &RuleId::CONDITIONS,
                &format!("the condition {name}"),
                failure,
            );
        }
    }
}

/// Checks each item of a list in the settings.
fn check_each(
    field: &str,
    items: &[String],
    check: fn(&str, String) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    items
        .iter()
        .enumerate()
        .try_for_each(|(index, item)| check(item, format!("{field}[{index}]")))
}
