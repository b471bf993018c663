//! Defaults for any field of the author's containers.

use k8s_openapi::api::core::v1::Container;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ContainerTargets, Step};
use crate::json::Json;
use crate::k8s::{Invalid, fragment, require, shape};

/// Defaults for some of the author's containers.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContainerDefaults {
    /// The containers' names. Omitted: all of them, init containers too where the field is legal.
    #[serde(default)]
    pub names: Vec<String>,
    /// Any Container fields but name and restartPolicy.
    pub fill: Json,
}

impl ContainerDefaults {
    pub fn prepare(&self) -> Result<Json, Invalid> {
        for field in ["name", "restartPolicy"] {
            require(
                self.fill.get(field).is_null(),
                format!("fill.{field}"),
                "cannot be a default",
            )?;
        }
        fragment::prepare::<Container>("containers", &self.fill)
            .map_err(|fault| fault.under("fill"))
    }

    pub fn compile(&self) -> Result<Step, Invalid> {
        let (targets, fill) = (
            ContainerTargets::new("names", &self.names)?,
            self.prepare()?,
        );
        let mut for_init = fill.clone();
        for_init
            .members_mut()
            .retain(|(field, _)| !shape::ONLY_WHILE_RUNNING.contains(&field.as_str()));
        Ok(Box::new(move |draft| {
            draft.want_containers(|draft, container| {
                let fill = if container.keeps_running() {
                    &fill
                } else {
                    &for_init
                };
                targets.include(draft, container).then(|| fill.clone())
            });
        }))
    }
}
