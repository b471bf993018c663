//! Workloads that are free from some of a policy's rules.

use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::k8s::{Invalid, names, require};
use crate::model::{Origin, RuleId};

/// Frees workloads from some of this policy's rules.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exception {
    /// The workload's namespace. Required in a cluster policy.
    pub namespace: Option<String>,
    /// The workload's name. Omitted: every workload in the namespace.
    pub name: Option<String>,
    /// Required: rules as violations name them, such as podSecurity.hostPorts, or groups, such as images.
    pub rules: Vec<String>,
    /// Required: why the exception is made.
    pub reason: String,
    /// When it ends, such as 2030-01-01T00:00:00Z. What it let in then stays, with a warning. Omitted: never.
    pub expires: Option<String>,
}

/// A policy's exceptions, by namespace.
pub struct Exceptions(HashMap<String, Vec<CompiledException>>);

struct CompiledException {
    name: Option<String>,
    rules: Vec<RuleId>,
    expires: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exemption {
    Bound,
    Excepted,
    Expired(Timestamp),
}

impl Exceptions {
    pub(super) fn compile(
        exceptions: &[Exception],
        rules: &[RuleId],
        origin: &Origin,
    ) -> Result<Self, Invalid> {
        let mut grants: HashMap<_, Vec<_>> = HashMap::new();
        for (index, exception) in exceptions.iter().enumerate() {
            let (namespace, grant) = exception
                .compile(rules, origin)
                .map_err(|fault| fault.under(index))?;
            grants.entry(namespace).or_default().push(grant);
        }
        Ok(Exceptions(grants))
    }

    pub fn exemption(
        &self,
        namespace: &str,
        name: &str,
        rule: &RuleId,
        now: Timestamp,
    ) -> Exemption {
        let covers = |grant: &&CompiledException| {
            grant.name.as_ref().is_none_or(|own| own == name) && grant.rules.contains(rule)
        };
        match self
            .0
            .get(namespace)
            .into_iter()
            .flatten()
            .filter(covers)
            .map(|grant| grant.expires)
            .max()
        {
            Some(end) if now < end => Exemption::Excepted,
            Some(end) => Exemption::Expired(end),
            None => Exemption::Bound,
        }
    }
}

impl Exception {
    fn compile(
        &self,
        known: &[RuleId],
        origin: &Origin,
    ) -> Result<(String, CompiledException), Invalid> {
        let own = origin.namespace.as_deref();
        let namespace = self.namespace.as_deref().or(own);
        let namespace = namespace
            .ok_or_else(|| Invalid::new("namespace", "is required in a cluster policy"))?;
        names::require_dns_label(namespace, "namespace")?;
        require(
            own.is_none_or(|own| own == namespace),
            "namespace",
            "must be the policy's own, or left out",
        )?;
        self.name
            .iter()
            .try_for_each(|name| names::require_object_name(name, "name"))?;
        require(
            !self.rules.is_empty(),
            "rules",
            "is required: name a rule, such as podSecurity.hostPorts",
        )?;
        require(!self.reason.trim().is_empty(), "reason", "is required")?;
        let mut rules = Vec::new();
        for (index, wanted) in self.rules.iter().enumerate() {
            let before = rules.len();
            rules.extend(
                known
                    .iter()
                    .filter(|rule| rule.as_str() == wanted || rule.group() == Some(wanted))
                    .cloned(),
            );
            if rules.len() == before {
                return Err(Invalid::new(
                    format!("rules[{index}]"),
                    unknown_rule(wanted, known),
                ));
            }
        }
        let expires = self
            .expires
            .as_deref()
            .map_or(Ok(Timestamp::MAX), str::parse);
        let expires = expires
            .map_err(|_| Invalid::new("expires", "must be a time such as 2030-01-01T00:00:00Z"))?;
        Ok((
            namespace.into(),
            CompiledException {
                name: self.name.clone(),
                rules,
                expires,
            },
        ))
    }
}

/// Lists the rules of the group that was probably meant, or else the groups.
fn unknown_rule(wanted: &str, known: &[RuleId]) -> String {
    let wanted_group = wanted.split('.').next();
    let in_group = known
        .iter()
        .filter(|rule| rule.group().or(Some(rule.as_str())) == wanted_group);
    let mut choices: Vec<_> = in_group.map(RuleId::as_str).collect();
    if choices.is_empty() {
        choices.extend(
            known
                .iter()
                .map(|rule| rule.group().unwrap_or(rule.as_str())),
        );
        choices.dedup();
    }
    format!("is not a rule; choose from {}", choices.join(", "))
}
