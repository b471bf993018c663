//! Defaults for any field of the author's containers.

use k8s_openapi::api::core::v1::Container;
use schemars::JsonSchema;
use serde::Deserialize;

use super::computed::{self, Computed};
use super::{ContainerTargets, Step};
use crate::engine::draft::Draft;
use crate::expression::{Compiler, Input, InputSet};
use crate::json::Json;
use crate::k8s::{Invalid, fragment, pod, require, shape};
use crate::model::KeyPath;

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

const NEVER_FILLED: [&str; 2] = ["name", "restartPolicy"];

fn prepare(fill: &Json) -> Result<Json, Invalid> {
    for field in NEVER_FILLED {
        require(fill.get(field).is_null(), field, "cannot be a default")?;
    }
    fragment::prepare::<Container>("containers", fill)
}

/// The part of a fill that a plain init container can have.
fn for_init(fill: &Json) -> Json {
    let mut part = fill.clone();
    part.members_mut()
        .retain(|(field, _)| !shape::ONLY_WHILE_RUNNING.contains(&field.as_str()));
    part
}

impl ContainerDefaults {
    /// The fill as the API server would store it, without what is computed.
    pub fn prepare(&self) -> Result<Json, Invalid> {
        computed::require_written(&self.fill, &NEVER_FILLED)
            .and_then(|()| computed::prepare_written(&self.fill, &prepare))
            .map_err(|fault| fault.under("fill"))
    }

    pub fn compile(&self, compiler: &mut Compiler) -> Result<Step, Invalid> {
        let (targets, fill) = (
            ContainerTargets::new("names", &self.names)?,
            self.prepare()?,
        );
        let inputs = InputSet::WORKLOAD.with(Input::Container);
        let computed = Computed::compile::<Container>("containers", &self.fill, inputs, compiler);
        if let Some(computed) = computed.map_err(|fault| fault.under("fill"))? {
            return Ok(Box::new(move |draft| fill_each(draft, &targets, &computed)));
        }
        let for_init = for_init(&fill);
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

fn fill_each(draft: &mut Draft, targets: &ContainerTargets, computed: &Computed) {
    let (scene, pod) = (computed::scene(draft), draft.pod().clone());
    let mut evaluation = scene.evaluation(computed.share);
    for container in pod::containers(&pod) {
        if evaluation.charge(1).is_err() {
            return;
        }
        if !targets.include(draft, container) {
            continue;
        }
        // A blueprint's container is in no author's part, and is seen as it has been built so far.
        let authors = draft
            .lookups()
            .container(scene.view.pod().get("spec"), container.name());
        let seen = authors.unwrap_or(container).json;
        evaluation.set_item(Input::Container, seen);
        let (mut fill, setbacks) = computed.resolve(&mut evaluation, &prepare);
        if !container.keeps_running() {
            fill = for_init(&fill);
        }
        draft.want_container(container, &fill);
        for setback in setbacks {
            setback.report(draft, &KeyPath::in_container(container, &[]), seen);
        }
    }
}
