//! Defaults for any other field of the pod template.

use k8s_openapi::api::core::v1::PodTemplateSpec;

use super::Step;
use crate::json::{FieldPath, Json};
use crate::k8s::{Invalid, fragment, require};

pub fn prepare(template: &Json) -> Result<Json, Invalid> {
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
    fragment::prepare::<PodTemplateSpec>("template", template)
}

pub fn compile(template: &Json) -> Result<Step, Invalid> {
    let template = prepare(template)?;
    Ok(Box::new(move |draft| draft.want_template(&template)))
}
