//! Kubernetes' Pod Security Standards, under Kubernetes' names for the checks.
//!
//! Upstream, some restricted checks replace a baseline one. Here each reports only what baseline lets pass, with
//! the same verdict in sum, so that an exception from a restricted check leaves baseline in force.

mod baseline;
mod restricted;

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Finding, Findings, Inspection, Place, Rule, RuleId, TEMPLATE};
use crate::json::Json;
use crate::k8s::Invalid;
use crate::model::neighbours::Constraints;

/// Minor versions of Kubernetes 1.
const VERSIONS: RangeInclusive<u32> = 25..=37;

/// A level of Kubernetes' Pod Security Standards.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PodSecurity {
    /// baseline (the default) refuses known ways to escalate privilege. restricted also demands hardening.
    pub level: Level,
    /// The version of the standards, from v1.25 to v1.37. Omitted or latest: the newest that fitout knows.
    pub version: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Baseline,
    Restricted,
}

/// What a check looks at.
struct Pod<'a> {
    template: &'a Place<'a>,
    spec: &'a Place<'a>,
    version: u32,
}

type NamedCheck = (&'static str, fn(&Pod, &mut Findings));

pub(super) fn compile(settings: Option<&PodSecurity>) -> Result<Vec<Rule>, Invalid> {
    let version = match settings.and_then(|settings| settings.version.as_deref()) {
        None | Some("latest") => *VERSIONS.end(),
        Some(text) => VERSIONS
            .clone()
            .find(|minor| format!("v1.{minor}") == text)
            .ok_or_else(|| {
                Invalid::new(
                    "version",
                    format!(
                        "must be latest, or from v1.{} to v1.{}",
                        VERSIONS.start(),
                        VERSIONS.end()
                    ),
                )
            })?,
    };
    let levels = [
        (Level::Baseline, baseline::CHECKS),
        (Level::Restricted, restricted::CHECKS),
    ];
    let rules = levels.into_iter().flat_map(|(level, checks)| {
        let is_on = settings.is_some_and(|settings| settings.level >= level);
        checks.iter().map(move |&(name, check)| {
            Rule::new(
                name,
                is_on,
                move |&Inspection { template, pod, .. }, report| {
                    check(
                        &Pod {
                            template,
                            spec: pod,
                            version,
                        },
                        report,
                    );
                },
            )
        })
    });
    Ok(rules.collect())
}

/// Gives `sink` what a namespace's Pod Security labels refuse in a pod template.
pub fn check_enforced_level(
    constraints: &Constraints,
    template: &Json,
    sink: &mut dyn FnMut(&Finding),
) {
    /// The cluster's own version is not known, and later ones allow more.
    const LATEST: u32 = 34;
    let (level, version) = constraints.pod_security();
    let levels: &[&[NamedCheck]] = match level {
        "baseline" => &[baseline::CHECKS],
        "restricted" => &[baseline::CHECKS, restricted::CHECKS],
        _ => return,
    };
    let version = version
        .strip_prefix("v1.")
        .and_then(|minor| minor.parse().ok())
        .unwrap_or(LATEST);
    let template = &Place::root(&[TEMPLATE], template);
    for (name, check) in levels.iter().copied().flatten() {
        let pod = Pod {
            template,
            spec: &template.child("spec"),
            version,
        };
        check(
            &pod,
            &mut Findings {
                rule: &RuleId::new(name),
                sink,
            },
        );
    }
}

impl Pod<'_> {
    /// Visits a field of each container's security context, set or not.
    fn for_container_field(&self, field: &str, mut visit: impl FnMut(&Place)) {
        self.spec
            .for_containers(|container| visit(&container.below(&["securityContext", field])));
    }

    /// Visits a security context field wherever it is set: on the pod, then on containers.
    fn for_field(&self, field: &str, mut visit: impl FnMut(&Place)) {
        let mut visit_if_set = |place: &Place| {
            if place.is_set() {
                visit(place);
            }
        };
        visit_if_set(&self.spec.below(&["securityContext", field]));
        self.for_container_field(field, visit_if_set);
    }

    /// Visits the field of each container that neither sets it nor inherits it.
    fn for_missing_field(&self, field: &str, mut visit: impl FnMut(&Place)) {
        if self.spec.at(&["securityContext", field]).is_null() {
            self.for_container_field(field, |place| {
                if place.is_null() {
                    visit(place);
                }
            });
        }
    }

    fn forbid_added_capabilities(
        &self,
        report: &mut Findings,
        is_forbidden: impl Fn(&Json) -> bool,
    ) {
        self.for_container_field("capabilities", |capabilities| {
            for name in capabilities
                .child("add")
                .each_item()
                .filter(|name| is_forbidden(name))
            {
                report.forbid(&name, "remove this capability");
            }
        });
    }

    fn forbid_unmasked_proc(&self, report: &mut Findings) {
        self.for_container_field("procMount", |mount| {
            if mount.is_set() && mount.text() != "Default" {
                report.forbid(mount, "remove the field");
            }
        });
    }

    /// Whether the checks that a user namespace makes needless are waived.
    fn is_in_user_namespace(&self) -> bool {
        self.version >= 35 && self.spec.get("hostUsers").is_false()
    }

    /// Kubernetes goes by this field alone, not by the node selector.
    fn is_windows(&self) -> bool {
        self.spec.at(&["os", "name"]).text() == "windows"
    }
}
