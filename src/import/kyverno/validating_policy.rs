//! Kyverno's ValidatingPolicy, which is a ValidatingAdmissionPolicy and its binding in one.

use super::{exceptions, note_unrewritten_reads};
use crate::import::portion::Portion;
use crate::import::reason::{Converted, demand, only_known, texts};
use crate::import::{Sources, admission_policy};
use crate::json::{Json, NULL};

pub fn convert(policy: &Json, sources: &Sources) -> Converted<Vec<Portion>> {
    let spec = policy.get("spec");
    let known = "failurePolicy matchConstraints matchConditions variables validations auditAnnotations \
                 validationActions evaluation autogen webhookConfiguration";
    only_known(spec, "spec", known)?;
    let evaluation = spec.get("evaluation");
    demand(
        evaluation.get("mode").text() != "JSON"
            && !evaluation.at(&["admission", "enabled"]).is_false(),
        "it is not for admission",
    )?;
    let mut portion = admission_policy::validating("", spec, &NULL, &NULL)?;
    if portion.coverage.is_for_pods_alone() {
        note_unrewritten_reads(spec, &mut portion);
    }
    let actions = texts(spec, "validationActions")?;
    portion.is_enforced = actions.is_empty() || admission_policy::denies(&actions)?;
    exceptions::add_to_validating_policy(&mut portion, policy, sources)?;
    Ok(vec![portion])
}
