//! Workloads that are free from some of a policy's rules or defaults.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Finding;
use super::images::AllowedSource;
use crate::json::Json;
use crate::k8s::image::Image;
use crate::k8s::selector::Selector;
use crate::k8s::{Invalid, names, pod, require};
use crate::model::budget::{Allowance, Limit, Share};
use crate::model::facts::Facts;
use crate::model::{Origin, RuleId, Workload};

/// An exception names a setting of the defaults as if it were a rule of this group.
pub const DEFAULTS_GROUP: &str = "defaults";
const EVERY_NAMESPACE: &str = "*";
/// Parsing one image takes about this many steps of the review's budget.
const IMAGE_STEPS: usize = 10;

/// Frees workloads from some of this policy's rules or defaults. All that is given must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Exception {
    /// The workload's namespace, or "*" for any. A cluster policy needs this or namespaceSelector.
    pub namespace: Option<String>,
    /// Selects by the labels of the workload's namespace.
    pub namespace_selector: Selector,
    /// The workload's name. Omitted: every workload in the namespace.
    pub name: Option<String>,
    /// Only containers with an image from one of these, written as in allowedRegistries. A field of the pod is
    /// excepted only if all of its containers have such an image.
    pub images: Vec<String>,
    /// Only these offending values, such as a capability, a host path, a port or the name of a sysctl.
    #[schemars(extend("items" = {}))]
    pub values: Vec<Json>,
    /// Required: rules as violations name them, such as podSecurity.hostPorts; settings such as defaults.sidecars;
    /// or groups, such as images or defaults.
    pub rules: Vec<String>,
    /// Required: why the exception is made.
    pub reason: String,
    /// When it ends, such as 2030-01-01T00:00:00Z. What it let in then stays, with a warning. Omitted: never.
    pub expires: Option<String>,
}

pub struct Exceptions {
    by_namespace: HashMap<String, Vec<Grant>>,
    names_defaults: bool,
    share: Share,
}

struct Grant {
    namespaces: Selector,
    name: Option<String>,
    images: Vec<AllowedSource>,
    values: BTreeSet<String>,
    rules: Vec<RuleId>,
    expires: Timestamp,
}

/// The exceptions of one policy that are for one workload.
pub struct Grants<'a> {
    grants: Vec<&'a Grant>,
    pod: &'a Json,
    now: Timestamp,
    allowance: &'a Allowance,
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
        share: Share,
    ) -> Result<Self, Invalid> {
        let (mut by_namespace, mut names_defaults) = (HashMap::<_, Vec<_>>::new(), false);
        for (index, exception) in exceptions.iter().enumerate() {
            let (namespace, grant) = exception
                .compile(rules, origin)
                .map_err(|fault| fault.under(index))?;
            names_defaults |= grant.defaults().next().is_some();
            by_namespace.entry(namespace).or_default().push(grant);
        }
        Ok(Exceptions {
            by_namespace,
            names_defaults,
            share,
        })
    }

    fn grants(&self, workload: &Workload, facts: &Facts) -> Vec<&Grant> {
        let is_for_workload = |grant: &&Grant| {
            grant.name.as_ref().is_none_or(|own| own == workload.name())
                && (grant.namespaces.is_empty()
                    || grant.namespaces.matches(&facts.namespace_labels()))
        };
        let lists =
            [facts.namespace, EVERY_NAMESPACE].map(|namespace| self.by_namespace.get(namespace));
        lists
            .into_iter()
            .flatten()
            .flatten()
            .filter(is_for_workload)
            .collect()
    }

    pub fn of<'a>(&'a self, workload: &'a Workload, facts: &'a Facts) -> Grants<'a> {
        Grants {
            grants: self.grants(workload, facts),
            pod: workload.pod(),
            now: facts.surroundings().now,
            allowance: facts.budget.of(self.share),
        }
    }

    /// The settings of the defaults that the workload is free from today, such as `sidecars`.
    pub fn freed_defaults(&self, workload: &Workload, facts: &Facts) -> Vec<&str> {
        if !self.names_defaults {
            return Vec::new();
        }
        let grants = self.grants(workload, facts).into_iter();
        let current = grants.filter(|grant| facts.surroundings().now < grant.expires);
        Vec::from_iter(BTreeSet::from_iter(current.flat_map(Grant::defaults)))
    }
}

impl Grant {
    fn defaults(&self) -> impl Iterator<Item = &str> {
        let settings = self
            .rules
            .iter()
            .filter(|rule| rule.group() == Some(DEFAULTS_GROUP));
        settings.map(|rule| &rule.as_str()[DEFAULTS_GROUP.len() + 1..])
    }
}

impl Grants<'_> {
    pub fn exemption(&self, finding: &Finding) -> Exemption {
        let covers = |grant: &&&Grant| {
            grant.rules.contains(finding.rule)
                && (grant.values.is_empty()
                    || spelling(finding.value()).is_some_and(|value| grant.values.contains(&value)))
                && (grant.images.is_empty() || self.covers_images(&grant.images, finding))
        };
        match self
            .grants
            .iter()
            .filter(covers)
            .map(|grant| grant.expires)
            .max()
        {
            Some(end) if self.now < end => Exemption::Excepted,
            Some(end) => Exemption::Expired(end),
            None => Exemption::Bound,
        }
    }

    /// Sources times images times findings can be large, so this draws on the budget. Past that, nothing is excepted.
    fn covers_images(&self, sources: &[AllowedSource], finding: &Finding) -> bool {
        let is_listed = |reference: &Json| {
            self.allowance
                .charge(Limit::Steps, IMAGE_STEPS + sources.len())
                .is_ok()
                && Image::parse(reference.text())
                    .is_some_and(|image| sources.iter().any(|source| source.admits(image)))
        };
        match finding.image() {
            Some(own) => is_listed(own),
            None => pod::containers(self.pod).all(|container| is_listed(container.get("image"))),
        }
    }
}

/// A scalar as text, so that the port 80 may be written with or without quotes.
fn spelling(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(_) | Json::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Exception {
    fn namespace<'a>(&'a self, origin: &'a Origin) -> Result<&'a str, Invalid> {
        self.namespace_selector
            .check()
            .map_err(|fault| fault.under("namespaceSelector"))?;
        let own = origin.namespace.as_deref();
        let selected = (!self.namespace_selector.is_empty()).then_some(EVERY_NAMESPACE);
        let namespace = self.namespace.as_deref().or(own).or(selected).ok_or_else(|| {
            Invalid::new("namespace", "is required in a cluster policy; name one, write \"*\" or give namespaceSelector")
        })?;
        if namespace != EVERY_NAMESPACE {
            names::require_dns_label(namespace, "namespace")?;
        }
        require(
            own.is_none_or(|own| own == namespace),
            "namespace",
            "must be the policy's own, or left out",
        )?;
        Ok(namespace)
    }

    fn compile(&self, known: &[RuleId], origin: &Origin) -> Result<(String, Grant), Invalid> {
        let namespace = self.namespace(origin)?;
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
        let values = self.values.iter().enumerate().map(|(index, value)| {
            spelling(value).ok_or_else(|| {
                Invalid::new(
                    format!("values[{index}]"),
                    "must be a string, a number or a bool",
                )
            })
        });
        let grant = Grant {
            namespaces: self.namespace_selector.clone(),
            name: self.name.clone(),
            images: AllowedSource::parse_all("images", &self.images)?,
            values: values.collect::<Result<_, _>>()?,
            rules,
            expires,
        };
        require(
            grant.defaults().next().is_none() || grant.images.is_empty() && grant.values.is_empty(),
            "rules",
            "cannot name defaults beside images or values; use match.conditions for that",
        )?;
        Ok((namespace.into(), grant))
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
