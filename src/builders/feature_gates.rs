//! A variable that lists feature gates.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{ContainerTargets, Step};
use crate::k8s::{Invalid, names, require};
use crate::{array, object};

/// A variable that lists feature gates, as in Alpha=true,Beta=true.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureGates {
    /// The containers' names. Omitted: the author's regular containers.
    pub containers: Vec<String>,
    /// The variable; FEATURE_GATES by default.
    pub env: Option<String>,
    /// The gates to turn on.
    pub enabled: Vec<String>,
}

impl FeatureGates {
    pub fn compile(&self) -> Result<Step, Invalid> {
        let targets = ContainerTargets::new("containers", &self.containers)?;
        let variable = self.env.as_deref().unwrap_or("FEATURE_GATES");
        names::require_env_name(variable, "env")?;
        for (index, gate) in self.enabled.iter().enumerate() {
            require(
                names::is_label_key(gate),
                format!("enabled[{index}]"),
                "a gate's name is letters, digits and inner -_.",
            )?;
        }
        let gates: BTreeSet<_> = self.enabled.iter().collect();
        let list = gates
            .iter()
            .map(|gate| format!("{gate}=true"))
            .collect::<Vec<_>>()
            .join(",");
        let want = object! {"env" => array![object! {"name" => variable, "value" => (!list.is_empty()).then_some(list)}]};
        Ok(Box::new(move |draft| {
            draft.want_containers(|draft, container| {
                targets
                    .include_regular(draft, container)
                    .then(|| want.clone())
            });
        }))
    }
}
