//! Defaults for any other field of the pod template.

use k8s_openapi::api::core::v1::PodTemplateSpec;

use super::Step;
use super::computed::{self, Computed};
use crate::expression::{Compiler, InputSet};
use crate::json::{FieldPath, Json};
use crate::k8s::{Invalid, fragment, require};
use crate::model::KeyPath;
use crate::model::path::TEMPLATE;

/// Only the checks on load can tell whether Kubernetes would accept a Pod with these.
const NEVER_COMPUTED: [&str; 3] = ["spec.priority", "spec.preemptionPolicy", "spec.overhead"];

/// The template as the API server would store it, without what is computed.
pub fn prepare(template: &Json) -> Result<Json, Invalid> {
    computed::require_written(template, &NEVER_COMPUTED)?;
    check_settable(template)?;
    computed::prepare_written(template, &prepare_resolved)
}

fn prepare_resolved(template: &Json) -> Result<Json, Invalid> {
    check_settable(template)?;
    fragment::prepare::<PodTemplateSpec>("template", template)
}

fn check_settable(template: &Json) -> Result<(), Invalid> {
    for (field, instead) in [
        ("containers", "use defaults.containers or defaults.sidecars"),
        ("initContainers", "use defaults.initContainers"),
        ("volumes", "use defaults.volumes"),
        ("ephemeralContainers", "a pod template cannot have them"),
        ("restartPolicy", "the workload's kind decides it"),
    ] {
        require(
            template.get("spec").get(field).is_null(),
            format!("spec.{field}"),
            format!("cannot be set here; {instead}"),
        )?;
    }
    for (field, map) in template.get("metadata").members() {
        let at = format!("metadata.{field}");
        require(
            field == "labels" || field == "annotations",
            &at,
            "only labels and annotations can be set",
        )?;
        for (key, _) in map.members() {
            require(
                !key.starts_with("fitout.dev/"),
                FieldPath::from(&at).join(key),
                "the prefix fitout.dev/ is reserved",
            )?;
        }
    }
    Ok(())
}

pub fn compile(template: &Json, compiler: &mut Compiler) -> Result<Step, Invalid> {
    let written = prepare(template)?;
    let computed =
        Computed::compile::<PodTemplateSpec>("template", template, InputSet::WORKLOAD, compiler)?;
    let Some(computed) = computed else {
        return Ok(Box::new(move |draft| draft.want_template(&written)));
    };
    Ok(Box::new(move |draft| {
        let scene = computed::scene(draft);
        let (template, setbacks) =
            computed.resolve(&mut scene.evaluation(computed.share), &prepare_resolved);
        draft.want_template(&template);
        for setback in setbacks {
            setback.report(
                draft,
                &KeyPath::new(&[TEMPLATE]),
                draft.inputs().author.get(TEMPLATE),
            );
        }
    }))
}
