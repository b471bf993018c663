//! Rules: each looks at a final workload and lists what is wrong with it.

mod exceptions;
mod finding;
mod images;
mod place;
mod pod_security;
mod require;
mod reserved_names;
mod signatures;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::k8s::Invalid;
use crate::k8s::pod::Container;
use crate::model::facts::Facts;
use crate::model::path::TEMPLATE;
use crate::model::{Origin, RuleId, Workload};
pub use exceptions::{Exception, Exceptions, Exemption};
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
    pub exceptions: Exceptions,
    /// The entries of `images.signatures[].images`.
    pub signed_sources: Vec<String>,
}

impl RuleSet {
    /// Faults are named from `spec`: `rules...` or `exceptions...`.
    pub fn compile(
        rules: &Rules,
        exceptions: &[Exception],
        origin: &Origin,
    ) -> Result<RuleSet, Invalid> {
        let signed = rules.images.signatures.iter();
        let signed_sources = signed.flat_map(|entry| entry.images.clone()).collect();
        let rules = rules.compile().map_err(|fault| fault.under("rules"))?;
        let names: Vec<_> = rules.iter().map(|rule| rule.id.clone()).collect();
        let exceptions = Exceptions::compile(exceptions, &names, origin)
            .map_err(|fault| fault.under("exceptions"))?;
        let checks = rules
            .into_iter()
            .filter_map(|rule| Some((rule.id, rule.check?)))
            .collect();
        Ok(RuleSet {
            checks,
            exceptions,
            signed_sources,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty()
    }

    pub fn has_any(&self, scope: RuleScope) -> bool {
        self.checks.iter().any(|(rule, _)| scope.includes(rule))
    }

    /// Gives `sink` all that is wrong, exceptions aside.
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
