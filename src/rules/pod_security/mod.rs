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
use crate::k8s::{Invalid, require};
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
    /// Only these of the level's checks, such as privileged or hostPorts. Omitted: all of them.
    pub only: Option<Vec<String>>,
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
    let in_level = levels
        .iter()
        .filter(|(level, _)| settings.is_some_and(|settings| settings.level >= *level));
    let mut chosen = Vec::from_iter(
        in_level
            .flat_map(|(_, checks)| *checks)
            .map(|(name, _)| *name),
    );
    if let Some(only) = settings.and_then(|settings| settings.only.as_deref()) {
        chosen = choose(&chosen, only).map_err(|fault| fault.under("only"))?;
    }
    let chosen = &chosen;
    let rules = levels.into_iter().flat_map(|(_, checks)| {
        checks.iter().map(move |&(name, check)| {
            Rule::new(
                name,
                chosen.contains(&name),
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

/// The checks of a level that `only` names, and those that they build on.
fn choose(in_level: &[&'static str], only: &[String]) -> Result<Vec<&'static str>, Invalid> {
    require(
        !only.is_empty(),
        "",
        "is empty; name a check or leave it out",
    )?;
    let short = |name: &'static str| name.trim_start_matches("podSecurity.");
    let mut chosen = Vec::new();
    for (index, wanted) in only.iter().enumerate() {
        let Some(&name) = in_level
            .iter()
            .find(|name| *name == wanted || short(name) == wanted)
        else {
            let choices = Vec::from_iter(in_level.iter().copied().map(short)).join(", ");
            return Err(Invalid::new(
                index,
                format!("is no check of this level; choose from {choices}"),
            ));
        };
        chosen.push(name);
        chosen.extend(restricted::builds_on(name));
    }
    Ok(chosen)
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
