//! Refuses a policy whose own containers or volumes break its own rules, so that it would deny all that it matches.

use jiff::Timestamp;

use super::matching::Match;
use super::soundness;
use super::spec::Defaults;
use crate::builders::computed;
use crate::builders::sidecars::Injected;
use crate::json::Json;
use crate::k8s::Invalid;
use crate::model::facts::{Facts, NoCluster};
use crate::model::{Kind, RuleId, Workload};
use crate::object;
use crate::rules::{Exception, Finding, Provenance, RuleScope, RuleSet};

pub(super) fn check(
    defaults: &Defaults,
    injected: &Injected,
    rules: &RuleSet,
    exceptions: &[Exception],
    matching: &Match,
) -> Result<(), Invalid> {
    // What is computed is missing here, and may be just what a rule asks for.
    let is_computed = defaults
        .injected()
        .into_iter()
        .flatten()
        .any(computed::is_computed);
    if rules.is_empty() || is_computed {
        return Ok(());
    }
    let given = defaults.template.as_ref();
    let mut pod = given.map_or(Json::Null, |template| template.get("spec").clone());
    pod.set("containers", &injected.sidecars);
    pod.set("initContainers", &injected.init_containers);
    pod.set("volumes", &injected.volumes);
    let mut kinds = matching.kinds().iter();
    let kind = if kinds.all(|kind| kind.runs_to_completion()) {
        Kind::JOB
    } else {
        Kind::DEPLOYMENT
    };
    let object = object! {"spec" => object! {"template" => object! {"spec" => pod}}};
    let workload = Workload::manifest(kind, &object);

    let is_excepted = |rule: &RuleId| {
        let mut named = exceptions.iter().flat_map(|one| &one.rules);
        named.any(|name| name == rule.as_str() || rule.group() == Some(name))
    };
    let mut fault = None;
    let mut note = |finding: &Finding| {
        if fault.is_none() && is_certain(finding) && !is_excepted(finding.rule) {
            let in_pod = finding.place.field(kind).below("spec.template.spec");
            let ours = ["containers", "initContainers", "volumes"];
            let in_ours =
                in_pod.filter(|field| ours.iter().any(|list| field.below(*list).is_some()));
            fault = in_ours.map(|field| {
                let message = format!(
                    "breaks this policy's own rule {}, so every workload would be denied; {}",
                    finding.rule, finding.fix
                );
                Invalid::new(soundness::injected_setting(field), message)
            });
        }
    };
    // Nothing is lacking where there is no cluster.
    let _complete = Facts::decide(&NoCluster::at(Timestamp::UNIX_EPOCH), "", |facts| {
        rules.check(
            &workload,
            facts,
            RuleScope::All,
            &|_| Provenance::Policy,
            &|_| false,
            &mut note,
        )
    });
    fault.map_or(Ok(()), Err)
}

/// A value that the policy wrote is never changed. A missing one may yet come: from the security builder of any
/// policy, from the namespace's Pod Security level, or as a small request. Limits come from nowhere.
fn is_certain(finding: &Finding) -> bool {
    match finding.rule.as_str() {
        "images.allowedRegistries" | "images.forbidLatest" | "images.requireDigest" => true,
        "require.limits" => true,
        _ if finding.rule.group() == Some("podSecurity") => {
            finding.place.is_set() && !finding.place.is_array()
        }
        _ => false,
    }
}
